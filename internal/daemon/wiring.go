package daemon

import (
	"context"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/serve/chrony"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/system/uptime"
)

// This file is all that the parts hear of each other. Each function names its hearers in the order in which they hear.

// readerHandler takes what the receiver sends. Its functions run on the reader's goroutine, so none of them may wait.
func (d *Daemon) readerHandler() reader.Handler {
	return reader.Handler{
		Fix:      d.onFix,
		NoFix:    d.onNoFix,
		Radio:    d.onRadio,
		Frame:    d.onFrame,
		Epoch:    d.onEpoch,
		Sky:      d.onSky,
		WantsSky: d.wantsSky,
		Bytes:    d.onBytes,
		Cue:      d.onCue,
		State:    d.onReceiverState,
	}
}

// onFix gives a fix to the witness and the flow first, because they change it in place.
// Once a stop has begun nobody gets a fix, so that all end on the same one.
func (d *Daemon) onFix(f *gnss.Fix) {
	if d.stopping.Load() {
		return
	}
	d.witness.Hear(f, uptime.Now()-time.Since(f.Arrived))
	d.flow.Offer(f)
	d.onJudgedFix(f)
}

func (d *Daemon) onJudgedFix(f *gnss.Fix) {
	if d.gpsd != nil {
		d.gpsd.Fix(f)
		d.gpsdMaker.Fix(f)
	}
	if d.nmea != nil {
		d.nmeaMaker.Fix(f)
	}
	if d.chrony != nil && !d.flow.TimeSuspect() {
		d.chrony.Fix(f)
	}
	if d.corrections != nil {
		d.corrections.Fix(f)
	}
	if d.recorder != nil {
		d.recorder.Fix(f, d.flow.OfferedIndex())
	}
}

func (d *Daemon) onNoFix(at time.Time) {
	if !d.stopping.Load() {
		d.flow.OfferVoid(at, time.Now())
	}
	if d.gpsd != nil {
		d.gpsd.NoFix()
		d.gpsdMaker.NoFix()
	}
	if d.nmea != nil {
		d.nmeaMaker.NoFix()
	}
}

func (d *Daemon) onRadio(r gnss.Radio) { d.flow.OfferRadio(r, time.Now()) }

func (d *Daemon) onFrame(f gnss.Frame) {
	d.controller.Frame(f)
	if d.gpsd != nil {
		d.gpsdMaker.Frame(f)
		d.gpsd.Frame(f)
	}
	if d.nmea != nil {
		d.nmeaMaker.Frame(f)
		d.nmea.Frame(f)
	}
}

func (d *Daemon) onEpoch(timeOfDay time.Duration) {
	d.controller.Epoch(timeOfDay)
	if d.gpsd != nil {
		d.gpsdMaker.Epoch(timeOfDay)
	}
	if d.nmea != nil {
		d.nmeaMaker.Epoch(timeOfDay)
	}
}

func (d *Daemon) onSky(sky *gnss.Sky) {
	if d.gpsd != nil {
		d.gpsd.Sky(sky)
	}
	if d.view != nil {
		d.view.Sky(sky)
	}
}

// wantsSky spares the reader the satellites while nobody is looking at them.
func (d *Daemon) wantsSky() bool {
	if d.gpsd != nil && d.gpsd.WantsSky() {
		return true
	}
	return d.view != nil && d.view.WantsSky()
}

func (d *Daemon) onBytes(p []byte) {
	if d.recorder != nil {
		d.recorder.Bytes(p)
	}
}

func (d *Daemon) onCue(cue reader.Cue) {
	if cue == reader.CueCut {
		d.witness.Cut()
	}
	if d.recorder != nil {
		d.recorder.Cue(cue)
	}
}

func (d *Daemon) onReceiverState(state status.ReceiverState, detail string) {
	d.controller.Link(state)
	if d.gpsd != nil {
		d.gpsd.Link(state)
	}
	d.queueStatus(record.Status{
		What: record.WhatReceiver, State: string(state), Time: time.Now(), Detail: detail,
		Trouble: state != status.ReceiverOK || detail != "",
	})
}

// onEvent runs on the tracker's goroutine, after the outbox has taken the event for the sinks.
func (d *Daemon) onEvent(e *record.Event) {
	if d.recorder != nil {
		d.recorder.Event()
	}
	if d.view != nil {
		d.view.Event(e)
	}
	if d.debugging() {
		d.logEvent(e)
	}
}

// onZones runs once while the zones are opened, and from then on on the watcher's goroutine, whenever they change.
func (d *Daemon) onZones(index *spatial.Index) {
	if d.flow == nil {
		d.firstIndex = index
		return
	}
	d.flow.SetIndex(index)
}

// onStatus runs on Run's goroutine, for each status that a part has given to queueStatus.
func (d *Daemon) onStatus(s record.Status) {
	if s.Trouble {
		d.processors.useAll()
	}
	d.logStatus(s)
	d.flow.Announce(s)
}

// onTick runs on Run's goroutine, at least once a second.
func (d *Daemon) onTick(now time.Time) {
	d.flow.Tick(now)
	d.flow.OfferTick(now, d.reader.Report(now).State)
	d.controller.Steer(now, d.demands(now))
	if d.view != nil {
		d.view.Sample(now, d.flow.Report(now))
	}
	if d.debugging() {
		d.logFiguresIfDue(now)
	}
	if d.Config.Emitted().Has(record.TypeHealth) && d.bulletin.wantsLook(now) {
		news, due := d.bulletin.look(now, d.Health(), d.Config.Digest)
		if due {
			d.flow.outbox.AnnounceHealth(news)
		}
	}
	d.processors.tick(now)
}

// zoneTypes are the events that a receiver could miss by passing a zone between two fixes.
var zoneTypes = record.TypesOf(
	record.TypeEnter, record.TypeExit, record.TypeDwell, record.TypeApproach, record.TypeOverspeed, record.TypeCross,
)

// demands returns what each part asks of the receiver's rate.
func (d *Daemon) demands(now time.Time) []receiver.Demand {
	var all []receiver.Demand
	if d.Config.Emitted()&zoneTypes != 0 && d.zones.Report().Count > 0 {
		all = append(all, receiver.Floor(d.Config.Geofence.MinRateHz))
	}
	all = append(all, d.flow.Demands(now)...)
	normalRate := receiver.Floor(math.Inf(1))
	if d.gpsd != nil && d.gpsd.Report().Clients > 0 {
		all = append(all, normalRate)
	}
	if d.nmea != nil && d.nmea.Report().Clients > 0 {
		all = append(all, normalRate)
	}
	if d.chrony != nil {
		all = append(all, receiver.Floor(chrony.SampleHz))
	}
	return all
}

// Health returns a snapshot of every part, with its status and reasons. It may be called from any goroutine.
func (d *Daemon) Health() status.Health {
	now := time.Now()
	h := status.Health{
		Version:     d.Version,
		UptimeS:     now.Sub(d.startedAt).Round(time.Millisecond).Seconds(),
		LogsDropped: d.Log.Dropped() + d.statusesDropped.Load(),
		Signal:      d.flow.Signal(),
		Receiver:    d.reader.Report(now),
		Rate:        d.controller.Report(),
		Zones:       d.zones.Report(),
		Tracker:     d.flow.Tracker(),
		Consumers:   d.flow.Report(now),
		Store:       d.flow.outbox.Store(),
	}
	if d.gpsd != nil {
		h.GPSD = new(d.gpsd.Report())
	}
	if d.nmea != nil {
		h.NMEA = new(d.nmea.Report())
	}
	if d.chrony != nil {
		h.Chrony = new(d.chrony.Report(now))
	}
	if d.corrections != nil {
		h.Corrections = new(d.corrections.Report(now))
	}
	if d.recorder != nil {
		h.Recorder = new(d.recorder.Report())
	}
	health.Diagnose(&h)
	return h
}

// A service runs until its context ends, which may be at once, and then releases what it holds.
type service func(context.Context)

// services returns the open parts that stop together, after the reader.
func (d *Daemon) services() []service {
	var all []service
	if d.zones != nil {
		all = append(all, d.zones.Run)
	}
	if d.gpsd != nil {
		all = append(all, d.gpsd.Run)
	}
	if d.nmea != nil {
		all = append(all, d.nmea.Run)
	}
	if d.chrony != nil {
		all = append(all, func(ctx context.Context) {
			<-ctx.Done()
			d.chrony.Close()
		})
	}
	if d.corrections != nil {
		all = append(all, d.corrections.Run)
	}
	if d.recorder != nil {
		all = append(all, d.recorder.Run)
	}
	if d.http != nil {
		all = append(all, d.http.Run)
	}
	return all
}
