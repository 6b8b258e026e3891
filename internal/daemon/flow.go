package daemon

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/outbox"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/store"
)

// SinkOpener opens one of a consumer's sinks. The demo and the load test bring their own.
type SinkOpener func(config.Sink, sink.Environment) (sink.Sink, error)

// FlowOptions wires a Flow.
type FlowOptions struct {
	Config   *config.Config
	Store    *store.Store
	Stdout   *os.File
	OpenSink SinkOpener
	OnStatus func(record.Status) // must not wait
	OnEvent  func(*record.Event) // may be nil
}

// Flow is all that lies between the reader and the sinks: the pipeline and the outbox behind it.
type Flow struct {
	*ingest.Pipeline
	outbox    *outbox.Outbox
	consumers []config.Consumer
	onEvent   func(*record.Event)
}

// NewFlow opens the sinks and carries on from the stored tracker state.
func NewFlow(o FlowOptions, index *spatial.Index) (*Flow, error) {
	f := &Flow{consumers: o.Config.Consumers, onEvent: o.OnEvent}
	var err error
	f.outbox, err = outbox.Open(o.Store, outbox.Options{
		Consumers: o.Config.Consumers,
		MaxBytes:  o.Config.Outbox.MaxBytes,
		OpenSink: func(consumer string, c config.Sink) (sink.Sink, error) {
			spool := slices.ContainsFunc(f.consumers, func(c config.Consumer) bool { return c.Name == consumer && c.Policy == config.Spool })
			return o.OpenSink(c, sink.Environment{Stdout: o.Stdout, GatewayID: o.Store.GatewayID(), Consumer: consumer, Spool: spool})
		},
		RenderFix: f.renderSpooled,
		OnStatus:  o.OnStatus,
	})
	if err != nil {
		return nil, err
	}
	f.Pipeline = ingest.New(ingest.Options{
		Config:   o.Config,
		Index:    index,
		RunID:    newRunID(),
		Outlet:   func(consumer string) ingest.Outlet { return f.outbox.Outlet(consumer) },
		Spool:    func(consumer string) ingest.Spool { return f.outbox.Spool(consumer) },
		Publish:  f.publish,
		OnStatus: o.OnStatus,
	})
	if err := f.resume(); err != nil {
		o.OnStatus(record.Status{
			What: record.WhatStore, State: "warning", Time: time.Now(), Trouble: true,
			Detail: fmt.Sprintf("the stored zone state cannot be read, so zones are entered anew: %v", err),
		})
	}
	return f, nil
}

// newRunID is random, as neither a gateway's clock nor a counter on its disk is safe from repeating.
func newRunID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// resume also tells a new consumer where the receiver stands, so that its first event for a zone is not an exit.
func (f *Flow) resume() error {
	state := f.outbox.TrackerState()
	if state == nil {
		return nil
	}
	standing, err := f.Restore(state)
	if err != nil {
		return err
	}
	if events := f.address(standing, f.outbox.IsNew); len(events) > 0 {
		f.outbox.Post(state, events)
	}
	return nil
}

func (f *Flow) publish(trackerState []byte, events []record.Event) {
	f.outbox.Post(trackerState, f.address(events, func(string) bool { return true }))
	for i := 0; f.onEvent != nil && i < len(events); i++ {
		f.onEvent(&events[i])
	}
}

func (f *Flow) address(events []record.Event, wanted func(consumer string) bool) []outbox.Addressed {
	var addressed []outbox.Addressed
	for _, c := range f.consumers {
		if !c.Emit.Event || !wanted(c.Name) {
			continue
		}
		for _, e := range events {
			e.Consumer = c.Name
			addressed = append(addressed, outbox.Addressed{Consumer: c.Name, Line: e.Line()})
		}
	}
	return addressed
}

func (f *Flow) renderSpooled(dst []byte, consumer string, fix *gnss.Fix) []byte {
	var verdict record.Verdict
	f.Index().Exact(fix.Lon, fix.Lat, &verdict)
	r := record.Fix{Consumer: consumer, Fix: fix, Verdict: &verdict}
	if !fix.Read.IsZero() {
		r.Now = time.Now()
	}
	return r.Append(dst)
}

// Announce sends a status record to the consumer that it names, or to all of them.
func (f *Flow) Announce(s record.Status) {
	about := s.Consumer
	for _, c := range f.consumers {
		if c.Emit.Status && (about == "" || about == c.Name) {
			s.Consumer = c.Name
			f.outbox.Notify(c.Name, s.Line())
		}
	}
}

// Run works until ctx ends. The outbox stops last, since the pipeline's last events go through it.
func (f *Flow) Run(ctx context.Context) {
	stopOutbox := start(f.outbox.Run)
	f.Pipeline.Run(ctx)
	stopOutbox()
}

// Report returns each consumer's ledger, load and sinks.
func (f *Flow) Report(now time.Time) map[string]figures.Consumer {
	reports := make(map[string]figures.Consumer, len(f.consumers))
	for _, c := range f.Consumers() {
		name, r := c.Settings().Name, c.Report(now)
		r.Sinks = f.outbox.Sinks(name)
		reports[name] = r
	}
	return reports
}

// TickEvery is how often Tick should be called. Each tick is a wake-up, so it is rare unless a promise needs more.
func (f *Flow) TickEvery() time.Duration {
	every := time.Second
	for _, c := range f.consumers {
		if c.PromiseWithin > 0 {
			every = min(every, max(c.PromiseWithin/2, 10*time.Millisecond))
		}
	}
	return every
}
