// Package daemon wires gnssd's parts together, and owns their lifetimes: the order in which they start and stop,
// the tick that drives their timers, the log, and what systemd is told. It decides nothing about a fix.
package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gpsd"
	"github.com/gnssd/gnssd/internal/health"
	"github.com/gnssd/gnssd/internal/layer"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/store"
)

// Options says what to run, and where its output goes.
type Options struct {
	Config   *config.Config
	Version  string
	Stdout   *os.File
	Log      *Log
	OpenSink SinkOpener
}

// Daemon is a gnssd that is ready to run.
type Daemon struct {
	Options
	startedAt time.Time

	store      *store.Store
	zones      *layer.Watcher
	flow       *Flow
	reader     *reader.Reader
	controller *receiver.Controller
	view       *health.View
	http       *health.Server // nil unless configured
	gpsd       *gpsd.Server   // likewise

	statuses        chan record.Status
	statusesDropped atomic.Uint64
}

// New loads the zones, opens the store and the sinks, and listens. It does not touch the receiver.
func New(ctx context.Context, o Options) (*Daemon, error) {
	if o.Config.Receiver.Device == "" {
		return nil, errors.New("no receiver: give --device or set receiver.device ('gnssd devices' lists the ports)")
	}
	d := &Daemon{
		Options: o, startedAt: time.Now(), view: health.NewView(), statuses: make(chan record.Status, statusBacklog),
	}
	var err error
	if d.store, err = store.Open(o.Config.StateDir); err != nil {
		return nil, err
	}
	if err := d.open(ctx); err != nil {
		d.abandon()
		return nil, err
	}
	return d, nil
}

func (d *Daemon) open(ctx context.Context) error {
	if err := d.openReceiver(); err != nil {
		return err
	}
	if err := d.openFlow(ctx); err != nil {
		return err
	}
	return d.listen()
}

func (d *Daemon) openReceiver() (err error) {
	c := d.Config.Receiver
	d.reader, err = reader.New(reader.Options{Device: c.Device, Baud: c.Baud, ExpectWithin: c.ExpectWithin}, reader.Handler{
		Fix:      d.onFix,
		Epoch:    func(timeOfDay time.Duration) { d.controller.Epoch(timeOfDay) },
		Frame:    d.onFrame,
		Sky:      d.onSky,
		WantsSky: func() bool { return d.view.WantsSky() || d.gpsd != nil && d.gpsd.WantsSky() },
		State:    d.onReceiverState,
	})
	if err != nil {
		return err
	}
	o := receiver.Options{
		Device: c.Device, Protocol: c.Protocol, RateHz: c.RateHz, RestoreAfter: d.Config.Ladder.RestoreAfter,
		Memory: d.store.Cell("receiver"), OnStatus: d.onStatus,
	}
	if d.reader.Writable() {
		o.Port = port{d.reader}
	}
	d.controller, err = receiver.New(o)
	return err
}

type port struct{ reader *reader.Reader }

func (p port) Write(command []byte) (int, error) {
	if err := p.reader.Write(command); err != nil {
		return 0, err
	}
	return len(command), nil
}

func (d *Daemon) openFlow(ctx context.Context) (err error) {
	var first *spatial.Index
	swap := func(index *spatial.Index) {
		if d.flow == nil {
			first = index
		} else {
			d.flow.SetIndex(index)
		}
	}
	sources := layer.Options{
		Sources: d.Config.Zones, CacheDir: filepath.Join(d.Config.StateDir, "layers"), Refresh: d.Config.ZonesRefresh,
	}
	if d.zones, err = layer.NewWatcher(ctx, sources, swap, d.onStatus); err != nil {
		return err
	}
	d.flow, err = NewFlow(FlowOptions{
		Config: d.Config, Store: d.store, Stdout: d.Stdout, OpenSink: d.OpenSink,
		OnStatus: d.onStatus, OnEvent: d.view.Event,
	}, first)
	first = nil // swap lives on, and must not keep these zones once they are replaced
	return err
}

func (d *Daemon) listen() (err error) {
	if c := d.Config.HTTP; c.Listen != "" {
		d.http, err = health.Listen(health.Options{
			Listen: c.Listen, Token: c.Token, Snapshot: d.Health, Index: d.flow.Index, View: d.view,
			ErrorLog: zap.NewStdLog(d.Log.Logger),
		})
	}
	if address := d.Config.GPSD.Listen; address != "" && err == nil {
		d.gpsd, err = gpsd.Listen(address, d.Config.Receiver.Device)
	}
	return err
}

// abandon releases what a failed start had opened. Each part does that when its Run returns.
func (d *Daemon) abandon() {
	if d.http != nil {
		start(d.http.Run)()
	}
	if d.flow != nil {
		start(d.flow.Run)()
	}
	if d.zones != nil {
		start(d.zones.Run)()
	}
	d.store.Close()
}

// Run works until ctx ends, and then stops within 5 s whatever the sinks do.
func (d *Daemon) Run(ctx context.Context) {
	stopFlow, stopController := start(d.flow.Run), start(d.controller.Run)
	stopRest := []func(){start(d.reader.Run), start(d.zones.Run)}
	if d.http != nil {
		stopRest = append(stopRest, start(d.http.Run))
	}
	if d.gpsd != nil {
		stopRest = append(stopRest, start(d.gpsd.Run))
	}
	d.Log.Info("started", zap.String("version", d.Version), zap.String("device", d.Config.Receiver.Device),
		zap.Int("zones", d.zones.Report().Count), zap.String("page", d.URL()))

	d.supervise(ctx)

	// Restoring the rate needs the reader for the replies, and draining the sinks needs neither.
	together(stopFlow, func() { stopController(); together(stopRest...) })
	d.logRemaining()
	d.Log.Info("stopped")
	if err := d.store.Close(); err != nil {
		d.Log.Warn("the last state could not be stored", zap.Error(err))
	}
}

// ReloadZones loads the layers again, beside the running ones.
func (d *Daemon) ReloadZones() { d.zones.Reload() }

// URL is the address of the status page, or empty if there is none.
func (d *Daemon) URL() string {
	if d.http == nil {
		return ""
	}
	return d.http.URL()
}

// Health returns a judged snapshot.
func (d *Daemon) Health() figures.Health {
	now := time.Now()
	h := figures.Health{
		Version:     d.Version,
		UptimeS:     now.Sub(d.startedAt).Round(time.Millisecond).Seconds(),
		Receiver:    d.reader.Report(now),
		Rate:        d.controller.Report(),
		Zones:       d.zones.Report(),
		Tracker:     d.flow.Tracker(),
		Consumers:   d.flow.Report(now),
		Store:       d.store.Report(),
		LogsDropped: d.Log.Dropped() + d.statusesDropped.Load(),
	}
	if d.gpsd != nil {
		h.GPSD = new(d.gpsd.Report())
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
