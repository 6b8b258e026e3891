package ingest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
	"github.com/gnssd/gnssd/internal/status"
)

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func TestRandomLoadKeepsThePromises(t *testing.T) {
	for seed := range spatialtest.Seeds(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { randomLoad(t, rand.New(rand.NewPCG(seed, 4))) })
		})
	}
}

func randomLoad(t *testing.T, random *rand.Rand) {
	const ms = time.Millisecond
	cfg := config.Default()
	cfg.Consumers = nil
	cfg.Ladder.Sustained = 2 * time.Second
	cfg.Ladder.Geometry = pick(random, config.GeometryAuto, config.GeometryEnvelope, config.GeometryExact)
	for i := range 3 {
		c := consumerOf(fmt.Sprint("c", i), pick(random, 25*ms, 300*ms, 4000*ms), pick(random, config.DropOldest, config.DropNewest), pick(random, 1, 3, 90))
		c.Workers, c.Sample, c.Burst = pick(random, 1, 2, 5), pick(random, 0, 0, 700*ms), pick(random, 1, 3)
		cfg.Consumers = append(cfg.Consumers, c)
	}
	layers := []*spatial.Index{lapZones(t), indexOf(t, boxAt("north", -2, 35, 2, 45), boxAt("west", -50, -50, 0, 50))}
	r := newRig(t, cfg, layers[0])
	for _, c := range cfg.Consumers {
		r.sinks[c.Name].batch, r.sinks[c.Name].piped = pick(random, 1, 64), pick(random, true, false)
	}
	unloaded := geofence.New(geofence.Options{Index: layers[0], Settings: cfg.Geofence, IDs: &geofence.IDs{Run: "run"}})
	var want []record.Event
	zonesOf := map[uint64][]string{}
	r.onOffer = func(f *gnss.Fix) {
		want = unloaded.Step(f, r.Index(), want)
		var v record.Verdict
		r.Index().Exact(f.Lon, f.Lat, &v)
		zonesOf[f.Seq] = v.Zones
	}
	r.start()

	for range 25 {
		r.sinks[pick(random, cfg.Consumers...).Name].change(pick(random, 0, 3*ms, 170*ms), random.IntN(5) == 0, random.IntN(8) == 0)
		r.period = pick(random, 0, 10*ms, 50*ms, 100*ms, 1000*ms)
		if random.IntN(5) == 0 {
			r.SetIndex(pick(random, layers...))
		}
		for range pick(random, 0, 0, 60) { // a lump, as after a stopped process
			r.offerAt(time.Since(r.began))
			r.ledgers()
		}
		r.drive(pick(random, 300*ms, 3*time.Second, 7*time.Second))
	}
	for _, s := range r.sinks {
		s.change(0, false, false)
	}
	r.period = 0
	r.drive(15 * time.Second)

	for i, k := range r.ledgers() {
		got := r.sinks[cfg.Consumers[i].Name].records()
		if k.Pending != 0 || k.Mode != status.Full || k.Shedding || uint64(len(got)) != k.Full+k.Degraded-k.Conflated {
			t.Errorf("at rest, with %d records written: %+v", len(got), k)
		}
		for n, w := range got {
			right := slices.Equal(w.Zones, zonesOf[w.Seq])
			if w.Precision == "envelope" {
				right = cfg.Ladder.Geometry == config.GeometryEnvelope &&
					within(w.Zones, zonesOf[w.Seq]) && within(zonesOf[w.Seq], slices.Concat(w.Zones, w.Maybe))
			}
			if !right || w.AgeMS > k.BudgetMS || n > 0 && w.Seq <= got[n-1].Seq {
				t.Fatalf("record %d is wrong, stale or out of order: %+v, in %v", n, w, zonesOf[w.Seq])
			}
		}
	}
	r.stop()
	if len(want) == 0 || !slices.Equal(story(r.events), story(want)) {
		t.Errorf("events:\n%q\nunloaded:\n%q", story(r.events), story(want))
	}
	last := map[string]string{}
	for _, s := range r.statuses {
		condition := s.Consumer + string(s.What)
		if last[condition] == s.State {
			t.Errorf("said twice in a row: %+v", s)
		}
		last[condition] = s.State
	}
}

func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

func TestTrailOverflowIsAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default(), lapZones(t))
		for n := range trailCapacity + 500 {
			r.offerAt(time.Duration(n) * 100 * time.Millisecond)
		}
		time.Sleep(trailStuckAfter + time.Second)
		if !r.Stuck(time.Now()) {
			t.Error("a tracker that takes nothing from a full trail is not stuck")
		}
		r.start().stop()
		if gap := r.events[0]; gap.Type != record.TypeGap || gap.Cause != record.CauseOverload || gap.Lost != 500 {
			t.Errorf("first event: %+v", gap)
		}
		if k := r.Tracker(); k.Lost != 500 || k.Gaps != 1 || k.Backlog != 0 || k.Enters < 150 || r.Stuck(time.Now()) {
			t.Errorf("tracker: %+v", k)
		}
	})
}

// fan has long, thin blades that all meet where the track begins, so no cell of the index there holds few edges.
func fan(tb testing.TB) *spatial.Index {
	var corners []orb.Point
	for i := range 2 * edgeAllowance {
		angle := float64(i) / edgeAllowance * math.Pi
		if corners = append(corners, orb.Point{40 + 5000*math.Cos(angle), 5000 * math.Sin(angle)}); i%2 == 1 {
			corners = append(corners, orb.Point{40, 0})
		}
	}
	return indexOf(tb, zoneAt("fan", corners...))
}

func TestAutoFallsBackOnlyWhereGeometryIsCostly(t *testing.T) {
	for name, c := range map[string]struct {
		index     *spatial.Index
		geometry  config.Geometry
		envelopes bool
	}{
		"ordinary":      {lapZones(t), config.GeometryAuto, false},
		"costly":        {fan(t), config.GeometryAuto, true},
		"costly, exact": {fan(t), config.GeometryExact, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			cfg := config.Default()
			cfg.Ladder.Geometry = c.geometry
			r := newRig(t, cfg, c.index).start()
			r.parked = true
			r.drive(time.Second)
			if k := r.ledgers()[0]; k.Envelope > 0 {
				t.Errorf("%s: envelopes in full mode: %+v", name, k)
			}
			r.sinks["main"].change(410*time.Millisecond, false, false)
			r.drive(5 * time.Second)
			labelled := slices.ContainsFunc(r.sinks["main"].records(), func(w written) bool { return w.Precision == "envelope" })
			if k := r.ledgers()[0]; k.Mode != status.Degraded || k.Envelope > 0 != c.envelopes || labelled != c.envelopes {
				t.Errorf("%s: labelled %v, %+v", name, labelled, k)
			}
		})
	}
}

func TestBottleneck(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		sink, geometry time.Duration
		costly         bool
		want           status.Bottleneck
	}{
		{sink: 200 * time.Millisecond, geometry: time.Microsecond, costly: true, want: status.BottleneckSink},
		{sink: time.Millisecond, geometry: 400 * time.Millisecond, costly: true, want: status.BottleneckGeometry},
		{sink: time.Millisecond, geometry: 400 * time.Millisecond, want: status.BottleneckCPU}, // few edges, yet slow
		{sink: time.Millisecond, geometry: time.Microsecond, want: status.BottleneckCPU},       // cheap, yet behind
	} {
		consumer := newConsumer(config.Default().Consumers[0], config.Default().Ladder, nil, now)
		consumer.arrivals.add(now.Add(-100 * time.Millisecond))
		consumer.arrivals.add(now)
		consumer.cost.sink.add(now, c.sink, 1)
		consumer.cost.geometry.add(now, c.geometry, 1)
		if c.costly {
			consumer.costlyAt = now
		}
		if got := consumer.bottleneck(now); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestGate(t *testing.T) {
	g, start := newSampler(time.Second, 3), time.Unix(1000, 0)
	var passed []int
	for _, tenths := range []int{0, 1, 2, 3, 9, 10, 11, 20, 100, 101, 102, 103, -500, -499, -493} {
		if g.admits(start.Add(time.Duration(tenths) * 100 * time.Millisecond)) {
			passed = append(passed, tenths)
		}
	}
	if want := []int{0, 1, 2, 10, 20, 100, 101, 102, -493}; !slices.Equal(passed, want) {
		t.Errorf("passed %v, want %v", passed, want)
	}
}

func TestQuantilesAreWithinAnEighth(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var h Histogram
	var all []time.Duration
	for range 5000 {
		age := time.Duration(math.Exp(7 + 21*random.Float64()))
		h.add(age)
		all = append(all, age)
	}
	slices.Sort(all)
	for _, q := range []float64{0.01, 0.5, 0.99, 1} {
		got, want := h.Quantile(q), all[int(q*5000)-1]
		if got < want || got > want+want/8+time.Microsecond {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

// idle returns a pipeline whose workers do not run, and a fix for it.
func idle(tb testing.TB) (*Pipeline, *gnss.Fix) {
	return New(Options{
		Config: config.Default(), Index: lapZones(tb), OnStatus: func(record.Status) {},
		Outlet: func(string) Outlet { return new(fakeSink) },
	}), &gnss.Fix{Time: time.Now().UTC(), Read: time.Now()}
}

func TestOfferAllocatesNothing(t *testing.T) {
	p, f := idle(t)
	if n := testing.AllocsPerRun(2*trailCapacity, func() { p.Offer(f) }); n != 0 {
		t.Errorf("%v allocations an offer", n)
	}
}

func BenchmarkOffer(b *testing.B) {
	for _, queue := range []string{"empty", "full"} {
		b.Run(queue, func(b *testing.B) {
			p, f := idle(b)
			b.ReportAllocs()
			for b.Loop() {
				f.Read = f.Read.Add(time.Microsecond)
				p.Offer(f)
				if queue == "empty" {
					p.consumers[0].queue.size, p.trail.points.size = 0, 0
				}
			}
		})
	}
}

// stuckOutlet is a write that nothing can interrupt.
type stuckOutlet chan struct{}

func (s stuckOutlet) Send(context.Context, func(int) []record.Line) (int, error) {
	<-s
	return 0, nil
}

func TestAStopDoesNotWaitForAHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, r := make(stuckOutlet), newRig(t, config.Default(), lapZones(t))
		defer close(disk)
		r.consumers[0].outlet = disk
		r.start().drive(time.Second)
		began := time.Now()
		if r.stop(); time.Since(began) > time.Second {
			t.Errorf("the stop took %v", time.Since(began))
		}
	})
}
