// Package loadtest drives the daemon's own pipeline and outbox at a chosen rate, and says whether it kept up.
// It opens no receiver, keeps its state in a temporary folder, and uses the configured sinks only when told to.
package loadtest

import (
	"context"
	"math"
	"os"
	"sync"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/daemon"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Options describes a load and the gate that it must pass.
type Options struct {
	Config   *config.Config
	Index    *spatial.Index
	RateHz   float64
	Burst    int // fixes that arrive together
	Duration time.Duration

	Service   time.Duration // what a stand-in sink spends on each record
	RealSinks bool
	Stdout    *os.File // for a real stdout sink

	MaxP99  time.Duration // 0 is each consumer's budget
	MaxLost float64       // the share of positions that may be shed or conflated
}

// Run offers the load, waits for what is pending, and fails with the result so far if ctx ends first.
func Run(ctx context.Context, o Options) (*Result, error) {
	dir, err := os.MkdirTemp("", "gnssd-loadtest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	state, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	defer state.Close()

	t := &trial{Options: o, troubleAt: map[trouble]time.Time{}, drainHz: map[string]float64{}, spoolPeaks: map[string][2]uint64{}}
	open := sink.Open
	if !o.RealSinks {
		open = func(config.Sink, sink.Environment) (sink.Sink, error) { return &standIn{service: o.Service}, nil }
	}
	t.flow, err = daemon.NewFlow(daemon.FlowOptions{
		Config: o.Config, Store: state, Stdout: o.Stdout, OpenSink: open, OnStatus: t.onStatus,
	}, o.Index)
	if err != nil {
		return nil, err
	}
	flowing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { t.flow.Run(flowing) })
	defer running.Wait()
	defer stop()

	t.offer(ctx)
	t.drain(ctx)
	return t.result(ctx.Err() != nil), nil
}

type trial struct {
	Options
	flow *daemon.Flow

	began, ended time.Time
	offered      uint64
	drainHz      map[string]float64   // what each consumer's measured cost could carry, at the end of the load
	spoolPeaks   map[string][2]uint64 // each spool's greatest backlog in the first half of the load, and in the second

	mu        sync.Mutex
	troubleAt map[trouble]time.Time // when each first began
}

type trouble struct {
	consumer string
	what     record.What
}

func (t *trial) onStatus(s record.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if key := (trouble{s.Consumer, s.What}); s.Trouble && t.troubleAt[key].IsZero() {
		t.troubleAt[key] = s.Time
	}
}

// secondsUntil is nil for a trouble that never began.
func (t *trial) secondsUntil(consumer string, what record.What) *float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	at, began := t.troubleAt[trouble{consumer, what}]
	if !began {
		return nil
	}
	return new(at.Sub(t.began).Seconds())
}

// offer plays the reader. Like a UART it keeps to its schedule whatever becomes of the fixes.
func (t *trial) offer(ctx context.Context) {
	track := alongABoundary(t.Index)
	t.began = time.Now()
	tickAt := t.began
	lookAt := t.began
	total := uint64(math.Ceil(t.Duration.Seconds() * t.RateHz))
	due := func() time.Duration { return time.Duration(float64(t.offered) / t.RateHz * float64(time.Second)) }
	var f gnss.Fix
	giveUpAt := t.began.Add(t.Duration + time.Second) // on a rate that this machine cannot offer
	for t.offered < total && f.Read.Before(giveUpAt) {
		if err := pause(ctx, time.Until(t.began.Add(due()))); err != nil {
			break
		}
		for range min(uint64(t.Burst), total-t.offered) {
			lon, lat, speed, course := track(due())
			f = gnss.Fix{
				Seq: t.offered + 1, Time: t.began.Add(due()).UTC().Truncate(time.Millisecond), Read: time.Now(),
				Lon: lon, Lat: lat, SpeedMPS: gnss.Some(speed), CourseDeg: gnss.Some(course), AccuracyM: 3.3,
				AltM: gnss.Some(34.1), HDOP: gnss.Some(1), Satellites: gnss.Some(11),
			}
			t.flow.Offer(&f)
			t.offered++
		}
		if f.Read.After(tickAt) {
			tickAt = f.Read.Add(t.flow.TickEvery())
			t.flow.Tick(time.Now())
		}
		if f.Read.After(lookAt) {
			lookAt = f.Read.Add(20 * time.Millisecond)
			t.noteSpools(f.Read, int(2*(t.offered-1)/total))
		}
	}
	for _, c := range t.flow.Consumers() {
		t.drainHz[c.Settings().Name] = c.DrainHz()
	}
	// The load lasts until the next fix would have been due. The result tells of an interruption.
	_ = pause(ctx, time.Until(t.began.Add(due())))
	t.ended = time.Now()
}

func (t *trial) noteSpools(now time.Time, half int) {
	for _, c := range t.flow.Consumers() {
		if settings := c.Settings(); settings.Policy == config.Spool {
			peaks := t.spoolPeaks[settings.Name]
			peaks[half] = max(peaks[half], c.Report(now).Pending)
			t.spoolPeaks[settings.Name] = peaks
		}
	}
}

// drain waits for the fixes still pending, for as long as the longest budget allows and a spool's sync takes.
func (t *trial) drain(ctx context.Context) {
	limit := 2 * time.Second
	for _, c := range t.Config.Consumers {
		limit = max(limit, c.LatencyBudget+time.Second)
	}
	for time.Since(t.ended) < limit {
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return
		}
		t.flow.Tick(time.Now())
		pending := uint64(t.flow.Tracker().Backlog)
		for _, c := range t.flow.Report(time.Now()) {
			pending += c.Pending
		}
		if pending == 0 {
			return
		}
	}
}

// alongABoundary drives round a zone's outline, where geometry costs most.
func alongABoundary(index *spatial.Index) sim.Track {
	const speedMPS, corners = 15, 100
	outline := orb.Ring{{10, 50}, {10.01, 50}, {10.01, 50.01}}
	if zones := index.Near(orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}, 1); len(zones) > 0 {
		outline = zones[0].Polygons[0][0]
	}
	return sim.Loop(speedMPS, outline[:min(len(outline), corners)]...)
}

func pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// standIn is a sink that discards records, and spends a fixed time on each.
type standIn struct {
	service time.Duration
	freeAt  time.Time
}

// oversleep is how late a timer may fire without that counting against the stand-in's rate.
const oversleep = 2 * time.Millisecond

func (s *standIn) Ready(ctx context.Context) error { return pause(ctx, time.Until(s.freeAt)) }

// Batch is a millisecond's work, as no timer is finer than that.
func (s *standIn) Batch() int { return int(min(max(time.Millisecond/max(s.service, 1), 1), 64)) }

func (s *standIn) Write(_ context.Context, lines []record.Line) (int, error) {
	if now := time.Now(); now.Sub(s.freeAt) > oversleep {
		s.freeAt = now
	}
	s.freeAt = s.freeAt.Add(s.service * time.Duration(len(lines)))
	return len(lines), nil
}

func (*standIn) Close() error { return nil }
