// Package demo runs the real daemon against a simulated receiver on a pty, and makes its sink slow for a while.
// Only the sink's delay is scripted; what the ladder and the receiver then do is the daemon's own doing.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/daemon"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sim"
)

//go:embed harbour.geojson
var harbour []byte

const (
	rateHz   = 10
	speedMPS = 20
	slowCost = 250 * time.Millisecond

	standFor  = 4 * time.Second
	stopAfter = 2 * time.Second
)

var route = []orb.Point{
	{9.96, 53.53}, {9.96332, 53.53}, {9.96393, 53.53036}, {9.96393, 53.53117}, {9.9634, 53.53148}, {9.96, 53.53148},
}

// withAStop stands at the start of the track before it drives.
func withAStop(track sim.Track) sim.Track {
	return func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64) {
		lon, lat, speedMPS, courseDeg = track(max(elapsed-standFor, 0))
		if elapsed < standFor {
			speedMPS = 0
		}
		return lon, lat, speedMPS, courseDeg
	}
}

// Script times the story.
type Script struct {
	SlowFrom, SlowFor       time.Duration
	Sustained, RestoreAfter time.Duration
}

// Story takes under a minute.
var Story = Script{SlowFrom: 12 * time.Second, SlowFor: 22 * time.Second, Sustained: 8 * time.Second, RestoreAfter: 6 * time.Second}

// Options says where the demo shows itself.
type Options struct {
	Script  Script
	Listen  string
	Version string
	Stdout  *os.File
	Stderr  io.Writer
	JSON    bool // write the records, rather than tell them
}

// Run runs the demo until ctx ends or the reader of its records has gone, and leaves nothing behind.
func Run(ctx context.Context, o Options) error {
	dir, err := os.MkdirTemp("", "gnssd-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cfg := config.Default()
	layer := filepath.Join(dir, "harbour.geojson")
	cfg.StateDir = filepath.Join(dir, "state")
	cfg.Gateway = "demo-truck"
	cfg.Layers = []config.ZoneSource{{Path: layer}}
	cfg.Consumers[0].Types = record.TypesOf(record.AllTypes...) &^ record.TypesOf(record.TypeHealth)
	cfg.Geofence.StopAfter = stopAfter
	cfg.HTTP.Listen = o.Listen
	cfg.Ladder.Sustained = o.Script.Sustained
	cfg.Ladder.RestoreAfter = o.Script.RestoreAfter
	if err := os.WriteFile(layer, harbour, 0o600); err != nil {
		return err
	}

	vehicle, err := sim.Open(sim.Options{RateHz: rateHz, Track: withAStop(sim.Loop(speedMPS, route...)), Sky: true})
	if err != nil {
		return err
	}
	cfg.Receiver.Device = vehicle.Path()
	cfg.Receiver.Baud = 115200
	// The receiver outlives ctx, because the daemon restores its rate on the way out.
	driving, park := context.WithCancel(context.WithoutCancel(ctx))
	parked := make(chan error)
	go func() { parked <- vehicle.Run(driving) }()
	err = o.show(ctx, cfg)
	park()
	return errors.Join(err, <-parked)
}

func (o Options) show(ctx context.Context, cfg *config.Config) error {
	teller := &narrator{out: o.Stdout, began: time.Now()}
	level := "error"
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	screen := &slowSink{Sink: teller, closed: stop}
	if o.JSON {
		teller.out = o.Stderr
		level = "info"
	}
	log, err := daemon.NewLog(o.Stderr, level)
	if err != nil {
		return err
	}
	defer log.Close()
	d, err := daemon.New(ctx, daemon.Options{
		Config: cfg, Version: o.Version, Stdout: o.Stdout, Log: log, ThrowawayState: true,
		OpenSink: func(c config.Sink, env sink.Environment) (_ sink.Sink, err error) {
			if o.JSON {
				screen.Sink, err = sink.Open(c, env)
			}
			return screen, err
		},
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(teller.out, "A simulated truck drives round a harbour, with a u-blox receiver at %d Hz on %s.\n", rateHz, cfg.Receiver.Device)
	fmt.Fprintf(teller.out, "Watch it at %s or read on. Ctrl-C stops it.\n\n", d.URL())

	var directing sync.WaitGroup
	directing.Go(func() {
		if pause(ctx, o.Script.SlowFrom) != nil {
			return
		}
		screen.slow.Store(true)
		teller.say("demo", fmt.Sprintf("the sink turns slow: %v for each position", slowCost))
		if pause(ctx, o.Script.SlowFor) != nil {
			return
		}
		screen.slow.Store(false)
		teller.say("demo", "the sink is quick again")
	})
	defer directing.Wait()
	return d.Run(ctx)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
