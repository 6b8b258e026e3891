// Package daemon wires gnssd's parts together, and owns their lifetimes: the order in which they start and stop,
// the tick that drives their timers, the log, and what systemd is told. It decides nothing about a fix.
package daemon

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

// Options says what to run, and where its output goes.
type Options struct {
	Config   *config.Config
	Version  string
	Stdout   *os.File
	Log      *Log
	OpenSink SinkOpener

	ThrowawayState bool // the state folder is not meant to outlast this run
}

// Daemon is a gnssd that is ready to run. Each part is opened in a file of its own, and joins the hooks there.
type Daemon struct {
	Options
	hooks
	flowPart
	receiverPart
	ratePart
	zonesPart
	httpPart

	processors      processors
	startedAt       time.Time
	statuses        chan record.Status
	statusesDropped atomic.Uint64
}

// New loads the zones, opens the store and the sinks, and listens. It touches neither the receiver nor a sink.
func New(ctx context.Context, o Options) (*Daemon, error) {
	if o.Config.Receiver.Device == "" {
		return nil, errors.New("no receiver: give --device or set receiver.device ('gnssd devices' lists the ports)")
	}
	d := &Daemon{Options: o, startedAt: time.Now(), statuses: make(chan record.Status, statusBacklog)}
	if err := d.openStore(); err != nil {
		return nil, err
	}
	for _, open := range []func(context.Context) error{
		d.openReceiver, d.openRate, d.openZones, d.openFlow, d.openStack, d.openRecorder, d.openHTTP, d.openDebugLog, d.openProcessors,
	} {
		if err := open(ctx); err != nil {
			d.abandon()
			return nil, err
		}
	}
	return d, nil
}

// abandon releases what a failed start had opened.
func (d *Daemon) abandon() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for _, run := range d.services {
		run(ended)
	}
	d.abandonFlow()
}

// Run works until ctx ends, and then stops within 5 s whatever the sinks do. An error says what could not be stored.
func (d *Daemon) Run(ctx context.Context) error {
	stopFlow, stopController := start(d.flow.Run), start(d.controller.Run)
	var stopServices []func()
	for _, run := range d.services {
		stopServices = append(stopServices, start(run))
	}
	stopReader := start(d.reader.Run)
	d.Log.Info("started", zap.String("version", d.Version), zap.String("device", d.Config.Receiver.Device),
		zap.Int("zones", d.Health().Zones.Count), zap.String("page", d.URL()))

	d.supervise(ctx)
	d.stopping.Store(true)
	d.processors.useAll()

	// Restoring the rate needs the reader for the replies, and draining the sinks needs neither.
	together(stopFlow, func() {
		stopController()
		stopReader()
		together(stopServices...)
	})
	err := d.closeStore()
	d.logRemaining()
	d.Log.Info("stopped")
	return err
}

// Health returns a judged snapshot.
func (d *Daemon) Health() status.Health {
	now := time.Now()
	h := status.Health{
		Version:     d.Version,
		UptimeS:     now.Sub(d.startedAt).Round(time.Millisecond).Seconds(),
		LogsDropped: d.Log.Dropped() + d.statusesDropped.Load(),
	}
	for _, report := range d.reports {
		report(now, &h)
	}
	health.Judge(&h)
	return h
}

// start runs a part on a goroutine of its own, and returns the function that ends it and waits for it.
func start(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func together(jobs ...func()) {
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(job)
	}
	running.Wait()
}
