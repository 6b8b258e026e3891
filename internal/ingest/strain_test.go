package ingest

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

func (r *rig) modes() (states []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.statuses {
		if s.What == record.WhatLadder {
			states = append(states, s.State)
		}
	}
	return states
}

func TestTheLadderDoesNotDependOnWhenTicksFall(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		cfg := config.Default()
		cfg.Consumers[0].LatencyBudget = 500 * ms
		r := newRig(t, cfg, lapZones(t)).start()
		play := func(service, period, tickAfter time.Duration, fixes int) {
			r.sinks["main"].change(service, false, false)
			for range fixes {
				r.offerAt(time.Since(r.began))
				time.Sleep(tickAfter)
				r.Tick(time.Now())
				time.Sleep(period - tickAfter)
			}
		}
		for range 4 { // a sink that takes most of the budget, which only some ticks catch
			play(450*ms, time.Second, 400*ms, 1)
			play(450*ms, time.Second, 600*ms, 3)
		}
		if got := r.modes(); !slices.Equal(got, []string{"degraded"}) {
			t.Errorf("a steady load gave %q", got)
		}
		play(200*ms, 500*ms, 190*ms, 40) // one that fits, which every tick catches past recover_at
		if got := r.modes(); !slices.Equal(got, []string{"degraded", "full"}) {
			t.Errorf("a load that fits gave %q", got)
		}
	})
}

func TestASinkThatRecoversDoesNotBlameTheCPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default(), lapZones(t)).start()
		r.sinks["main"].change(0, true, false)
		r.drive(10 * time.Second)
		r.sinks["main"].change(0, false, false)
		for range 30 {
			r.drive(100 * time.Millisecond)
			if k := r.ledgers()[0]; k.Mode != status.Full && k.Bottleneck != status.BottleneckSink || k.Mode == status.Full && k.Bottleneck != "" {
				t.Fatalf("%s, for %q", k.Mode, k.Bottleneck)
			}
		}
	})
}

func TestATrackerThatFallsBehindPressesOnThoseWhoTakeEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config.Default()
		cfg.Consumers = append(cfg.Consumers, consumerOf("statuses", time.Second, config.DropOldest, 10))
		cfg.Consumers[0].Types, cfg.Consumers[1].Types = record.CrossingTypes, record.TypesOf(record.TypeStatus)
		r := newRig(t, cfg, fan(t))
		r.onOffer = func(f *gnss.Fix) { f.Lon, f.Lat = lapping(0) }
		// No work takes time on a fake clock, so this stands in for a tracker that needs 400 ms a fix.
		r.trail.costly.Store(true)
		r.trail.cost.add(time.Now(), 400*time.Millisecond, 1)
		r.drive(cfg.Ladder.Sustained + 5*time.Second)

		k, d := r.ledgers(), r.Demands(time.Now())
		if k[0].Mode != status.Overloaded || k[0].Bottleneck != status.BottleneckGeometry || k[0].Utilisation != 4 || !d[0].Slow || d[0].FitsHz != 2 {
			t.Errorf("the consumer of events: %+v, %+v", k[0], d[0])
		}
		if k[1].Mode != status.Full || d[1].Slow {
			t.Errorf("the other: %+v, %+v", k[1], d[1])
		}
		r.start().drive(5 * time.Second)
		if got := r.modes(); !slices.Equal(got, []string{"degraded", "overloaded", "full"}) {
			t.Errorf("modes: %q", got)
		}
	})
}

type fakeSpool struct {
	shed  uint64
	bytes int64
}

func (*fakeSpool) Offer(*gnss.Fix, *record.Verdict) {}

func (*fakeSpool) StoreEnd(*gnss.Fix, *record.Verdict) {}

func (*fakeSpool) Flush() {}

func (s *fakeSpool) Report(time.Time) (status.Ledger, status.Spool) {
	return status.Ledger{Offered: s.shed, Shed: s.shed}, status.Spool{Bytes: s.bytes, MaxBytes: 100}
}

func TestAFullSpoolShowsAsShedding(t *testing.T) {
	cfg, spool, now := config.Default(), new(fakeSpool), time.Now()
	cfg.Consumers[0].Policy = config.Spool
	p := New(Options{
		Config: cfg, Index: lapZones(t), Spool: func(string) Spool { return spool },
		OnStatus: func(s record.Status) { t.Errorf("a spool announces its own conditions: %+v", s) },
	})
	for _, step := range []struct {
		spool    fakeSpool
		shedding bool
	}{{fakeSpool{0, 90}, false}, {fakeSpool{7, 95}, true}, {fakeSpool{7, 80}, true}, {fakeSpool{7, 40}, false}} {
		*spool, now = step.spool, now.Add(time.Minute)
		p.Tick(now)
		if got := p.consumers[0].Report(now).Shedding; got != step.shedding {
			t.Errorf("%+v: shedding is %v", step.spool, got)
		}
	}
}

func TestAStarvedProcessDoesNotBlameItsSink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default(), lapZones(t)).start()
		r.sinks["main"].change(310*time.Millisecond, false, false)
		for _, c := range []struct {
			waitsOneIn time.Duration
			want       status.Bottleneck
		}{{1, status.BottleneckCPU}, {10, status.BottleneckSink}} {
			r.cpu.total = func() time.Duration { return time.Since(r.began) / c.waitsOneIn }
			r.drive(10 * time.Second)
			if got := r.ledgers()[0].Bottleneck; got != c.want {
				t.Errorf("%+v: %s", c, got)
			}
		}
	})
}
