package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/receiver/ntrip"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/serve/chrony"
	"github.com/gnssd/gnssd/internal/serve/gpsd"
	"github.com/gnssd/gnssd/internal/serve/nmea"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/status/page"
)

// New loads the zones, opens the store and the sinks, and listens. It touches neither the receiver nor a sink.
func New(ctx context.Context, o Options) (*Daemon, error) {
	if o.Config.Receiver.Device == "" {
		return nil, errors.New("no receiver: give --device or set receiver.device ('gnssd devices' lists the ports)")
	}
	d := &Daemon{
		Options:    o,
		startedAt:  time.Now(),
		statuses:   make(chan record.Status, statusBacklog),
		processors: processors{setByUser: os.Getenv("GOMAXPROCS") != ""},
	}
	if err := d.openStore(); err != nil {
		return nil, err
	}
	if err := d.openParts(ctx); err != nil {
		d.abandon()
		return nil, err
	}
	d.Log.Debug("opened", zap.String("state_dir", d.Config.StateDir), zap.Int("consumers", len(d.Config.Consumers)))
	return d, nil
}

// openParts opens each part after those that it is built from. The order has no bearing on who hears of what first.
func (d *Daemon) openParts(ctx context.Context) error {
	openers := []func() error{
		d.openReader,
		d.openController,
		func() error { return d.openZones(ctx) },
		d.openFlow,
		d.openGPSD,
		d.openNMEA,
		d.openChrony,
		d.openCorrections,
		d.openRecorder,
		d.openHTTP,
	}
	for _, open := range openers {
		if err := open(); err != nil {
			return err
		}
	}
	return nil
}

// abandon releases what a failed start had opened.
func (d *Daemon) abandon() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for _, run := range d.services() {
		run(ended)
	}
	if d.flow != nil {
		d.flow.outbox.Close()
	}
	_ = d.store.Close() // it has written nothing
}

func (d *Daemon) openStore() (err error) {
	dir := d.Config.StateDir
	d.store, err = store.Open(dir)
	if err != nil || d.ThrowawayState {
		return err
	}
	switch medium := store.MediumOf(dir); medium {
	case store.Memory:
		d.store.Warn(medium.Caution(dir))
	case store.Overlay:
		// Many overlays outlast a reboot, as on OpenWrt, so health stays ok.
		d.Log.Info(medium.Caution(dir))
	}
	return nil
}

func (d *Daemon) openReader() (err error) {
	d.reader, err = reader.New(d.readerOptions(), d.readerHandler())
	if err != nil {
		return err
	}
	return checkWritable(d.Config, d.reader)
}

func (d *Daemon) readerOptions() reader.Options {
	c := d.Config.Receiver
	baud := d.store.Setting("baud")
	lastBaud, _ := strconv.Atoi(string(baud.Load())) // It is 0 until one has been found.
	return reader.Options{
		Device: c.Device, Baud: c.Baud, ExpectWithin: c.ExpectWithin, Start: c.Start,
		TimeArrivals: d.Config.Chrony.Socket != "",
		LastBaud:     lastBaud,
		OnBaud:       func(found int) { baud.Set([]byte(strconv.Itoa(found))) },
	}
}

func (d *Daemon) openController() (err error) {
	c := d.Config.Receiver
	o := receiver.Options{
		Device: c.Device, Protocol: c.Protocol, RateHz: c.RateHz, RestoreAfter: d.Config.Ladder.RestoreAfter,
		Memory: d.store.Setting("receiver"), OnStatus: d.queueStatus,
		Init: c.Init, OnInitFailure: func(err error) { d.Log.Warn(err.Error()) },
	}
	if d.reader.Writable() {
		o.Port = d.reader
	}
	d.controller, err = receiver.New(o)
	return err
}

func (d *Daemon) openZones(ctx context.Context) (err error) {
	o := layer.Options{
		Layers: d.Config.Layers, Emit: d.Config.Emitted(), OnLoad: d.logLayer,
		CacheDir: filepath.Join(d.Config.StateDir, "layers"), Refresh: d.Config.ZonesRefresh,
	}
	d.zones, err = layer.NewWatcher(ctx, o, d.onZones, d.queueStatus)
	return err
}

func (d *Daemon) openFlow() (err error) {
	var follower track.Follower
	if d.Config.HTTP.Listen != "" {
		d.view = page.NewView()
		follower = d.view
	}
	d.flow, err = NewFlow(FlowOptions{
		Config: d.Config, Store: d.store, Watch: d.Config.StateDir, Stdout: d.Stdout, OpenSink: d.OpenSink,
		OnStatus: d.queueStatus, OnEvent: d.onEvent, Follower: follower, Log: d.Log.Logger,
	}, d.firstIndex)
	// Otherwise these zones would stay in memory after others have replaced them.
	d.firstIndex = nil
	return err
}

func (d *Daemon) openGPSD() error {
	if d.Config.GPSD.Listen == "" {
		return nil
	}
	server, err := gpsd.Listen(d.Config.GPSD.Listen, d.Config.Receiver.Device, d.reader.Baud)
	if err != nil {
		return err
	}
	d.gpsd = server
	d.gpsdMaker = nmea.NewMaker(server.Made)
	return nil
}

func (d *Daemon) openNMEA() error {
	if d.Config.NMEA.Listen == "" {
		return nil
	}
	server, err := nmea.Listen(d.Config.NMEA.Listen)
	if err != nil {
		return err
	}
	d.nmea = server
	d.nmeaMaker = nmea.NewMaker(server.Made)
	return nil
}

func (d *Daemon) openChrony() (err error) {
	if d.Config.Chrony.Socket == "" {
		return nil
	}
	d.chrony, err = chrony.New(d.Config.Chrony.Socket, d.queueStatus)
	return err
}

func (d *Daemon) openCorrections() (err error) {
	c := d.Config.NTRIP
	if c.URL == "" {
		return nil
	}
	d.corrections, err = ntrip.New(ntrip.Options{
		URL: c.URL.Reveal(), SendPosition: c.SendPosition, Version: d.Version, Inject: d.reader.Inject, OnStatus: d.queueStatus,
	})
	return err
}

func (d *Daemon) openRecorder() error {
	c := d.Config.Recorder
	if c.Dir == "" {
		return nil
	}
	d.recorder = recorder.New(recorder.Options{
		Dir: c.Dir, MaxBytes: c.MaxBytes, Gateway: d.Config.Gateway, Geofence: d.Config.Geofence, Index: d.flow.Index(),
		State: d.flow.RestoredState(), Stopping: d.stopping.Load, OnStatus: d.queueStatus,
		Follower: replay.NewFollower(c.Dir),
	})
	return nil
}

func (d *Daemon) openHTTP() (err error) {
	c := d.Config.HTTP
	if c.Listen == "" {
		return nil
	}
	host, _ := os.Hostname() // Without either name the page shows none.
	pages := page.Page{
		Gateway: cmp.Or(d.Config.Gateway, host), ExpectWithin: d.Config.Receiver.ExpectWithin,
		View: d.view, Snapshot: d.Health, Index: d.flow.Index, State: d.flow.State,
	}
	d.http, err = health.Listen(health.Options{
		Listen: c.Listen, Token: c.Token, Snapshot: d.Health, Guarded: pages.Routes(),
		ErrorLog: zap.NewStdLog(d.Log.Logger),
	})
	return err
}
