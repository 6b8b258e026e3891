package daemon

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

// SinkOpener opens one of a consumer's sinks. The demo and the load test bring their own.
type SinkOpener func(config.Sink, sink.Environment) (sink.Sink, error)

// FlowOptions wires a Flow.
type FlowOptions struct {
	Config   *config.Config
	Store    *store.Store
	Watch    string // the store's folder, if requests may be left in it
	Stdout   *os.File
	OpenSink SinkOpener
	OnStatus func(record.Status) // must not wait
	OnEvent  func(*record.Event) // may be nil
	Follower track.Follower      // of the believed track; may be nil
	Log      *zap.Logger         // may be nil
}

func (o FlowOptions) logAlreadyHad(name delivery.SinkName, line record.Line) {
	if o.Log == nil {
		return
	}
	fields := []zap.Field{zap.String("consumer", name.Consumer), zap.String("sink", name.Sink), zap.String("type", string(line.Type))}
	if line.Event != nil {
		fields = append(fields, zap.String("id", line.Event.ID))
	}
	o.Log.Info("the server answered 409 to a repeat, so it already has the record", fields...)
}

func (o FlowOptions) logSignal(s status.Signal) {
	switch {
	case o.Log == nil:
	case s.Trouble():
		o.Log.Warn(health.SignalReason(s), zap.String("cause", string(s.Cause)))
	default:
		o.Log.Info(health.SignalReason(s))
	}
}

// Flow is all that lies between the reader and the sinks: the pipeline and the outbox behind it.
type Flow struct {
	*ingest.Pipeline
	outbox  *delivery.Outbox
	onEvent func(*record.Event)
}

// NewFlow opens the sinks and carries on from the stored tracker state. Nothing is delivered before Run.
func NewFlow(o FlowOptions, index *spatial.Index) (*Flow, error) {
	f := &Flow{onEvent: o.OnEvent}
	var err error
	f.outbox, err = delivery.Open(o.Store, delivery.Options{
		Consumers: o.Config.Consumers, Outbox: o.Config.Outbox, Watch: o.Watch,
		OpenSink: func(c *config.Consumer, s config.Sink) (sink.Sink, error) {
			return o.OpenSink(s, sink.Environment{
				Stdout: o.Stdout, GatewayID: o.Store.GatewayID(), Gateway: c.Gateway, Consumer: c.Name, Spool: c.Policy == config.Spool,
			})
		},
		Locate: f.locate, Clock: delivery.SystemClock(), OnStatus: o.OnStatus, OnAlreadyHad: o.logAlreadyHad,
	})
	if err != nil {
		return nil, err
	}
	f.Pipeline = ingest.New(ingest.Options{
		Config: o.Config, Index: index, RunID: newRunID(),
		Outlet:         func(consumer string) ingest.Outlet { return f.outbox.Outlet(consumer) },
		Spool:          func(consumer string) ingest.Spool { return f.outbox.Spool(consumer) },
		PublishChanges: f.publish, OnSignal: o.logSignal, Follower: o.Follower, OnStatus: o.OnStatus,
	})
	standing, err := f.RestoreState(f.RestoredState())
	if err != nil {
		o.OnStatus(record.Status{
			What: record.WhatStore, State: "warning", Time: time.Now(), Trouble: true,
			Detail: fmt.Sprintf("the stored zone state cannot be read, so zones are entered anew: %v", err),
		})
	}
	f.outbox.Resume(standing)
	return f, nil
}

// newRunID is random, as neither a gateway's clock nor a counter on its disk is safe from repeating.
func newRunID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// RestoredState returns the tracker's state that this start carries on from. Call it before Run.
func (f *Flow) RestoredState() map[string][]byte { return f.outbox.TrackerState() }

func (f *Flow) publish(changes map[string][]byte, events []record.Event) {
	f.outbox.Publish(changes, events)
	if f.onEvent == nil {
		return
	}
	for i := range events {
		f.onEvent(&events[i])
	}
}

func (f *Flow) locate(fix *gnss.Fix) *record.Verdict {
	verdict := new(record.Verdict)
	f.Index().Exact(fix.Lon, fix.Lat, verdict)
	return verdict
}

// Announce sends a status record to the consumer that it names, or to all of them.
func (f *Flow) Announce(s record.Status) { f.outbox.Announce(s) }

// Run works until ctx ends. The outbox stops last, since the pipeline's last events go through it.
func (f *Flow) Run(ctx context.Context) {
	stopOutbox := start(f.outbox.Run)
	f.Pipeline.Run(ctx)
	stopOutbox()
}

// Report returns each consumer's ledger, load and sinks.
func (f *Flow) Report(now time.Time) map[string]status.Consumer {
	reports := map[string]status.Consumer{}
	for _, c := range f.Consumers() {
		name := c.Settings().Name
		r := c.Report(now)
		r.Sinks = f.outbox.Sinks(name)
		reports[name] = r
	}
	return reports
}

// TickEvery is how often Tick should be called. Each tick is a wake-up, so it is rare unless a promise needs more.
func (f *Flow) TickEvery() time.Duration {
	every := time.Second
	for _, c := range f.Consumers() {
		if within := c.Settings().PromiseWithin; within > 0 {
			every = min(every, max(within/2, 10*time.Millisecond))
		}
	}
	return every
}
