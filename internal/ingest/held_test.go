package ingest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// road makes a fix a second along a road that runs east.
type road struct {
	fixes  []gnss.Fix
	eastM  float64
	offset time.Duration // of the receiver's clock
}

// add goes on for some seconds, with every fix spoiled in the same way.
func (r *road) add(seconds int, speedMPS float64, spoil func(*gnss.Fix)) {
	for range seconds {
		r.eastM += speedMPS
		n := len(r.fixes)
		f := gnss.Fix{
			Seq: uint64(n + 1), Time: time.Unix(1.8e9+int64(n), 0).Add(r.offset).UTC(), Lon: 1 + r.eastM*metre, Lat: 0.1,
			AccuracyM: 3.3, SpeedMPS: gnss.Some(speedMPS), CourseDeg: gnss.Some(90),
		}
		if spoil != nil {
			spoil(&f)
		}
		r.fixes = append(r.fixes, f)
	}
}

func farAway(f *gnss.Fix)   { f.Lat++ }
func nextYear(f *gnss.Fix)  { f.Time = f.Time.AddDate(1, 0, 0) }
func flagged(f *gnss.Fix)   { f.Spoofed = true }
func speedless(f *gnss.Fix) { f.SpeedMPS = gnss.Optional{} }

// troubledRoad has every reason for which fixes are held, in a random order.
func troubledRoad(seed uint64) []gnss.Fix {
	random := rand.New(rand.NewPCG(seed, 24))
	spoils := []func(*gnss.Fix){nil, nil, farAway, nextYear, flagged, speedless}
	speeds := []float64{0, 0, 0.3, 3}
	var r road
	for range 14 {
		speedMPS := speeds[random.IntN(len(speeds))]
		r.add(20+random.IntN(40), speedMPS, nil)
		r.add(1+random.IntN(80), speedMPS, spoils[random.IntN(len(spoils))])
		if random.IntN(5) == 0 {
			r.offset += 20 * time.Second
		}
	}
	return r.fixes
}

func gates(t *testing.T) *spatial.Index {
	var zones []spatial.Zone
	for i := range 40 {
		zones = append(zones, boxAt(fmt.Sprint("gate", i), float64(50*i+20), -50, float64(50*i+35), 50))
	}
	return indexOf(t, zones...)
}

// offerAll hands over a fix a second.
func (r *rig) offerAll(fixes []gnss.Fix) {
	for _, f := range fixes {
		r.seq++
		f.Read = time.Now()
		r.Offer(&f)
		time.Sleep(time.Second)
		synctest.Wait()
		r.Tick(time.Now())
		r.ledgers()
	}
}

func simplifying() *config.Config {
	cfg := config.Default()
	c := &cfg.Consumers[0]
	c.SimplifyM = 5
	c.Heartbeat = 30 * time.Second
	c.LatencyBudget = 3 * time.Second
	c.Types = record.TypesOf(record.TypeFix, record.TypeEnter, record.TypeExit, record.TypeGap, record.TypeStop, record.TypeMove)
	return cfg
}

// replayed returns the events of some fixes, and the fixes that the simplifying consumer writes.
func replayed(index *spatial.Index, fixes []gnss.Fix) (events []record.Event, kept []gnss.Fix) {
	cfg := simplifying()
	replay := StartReplay(index, cfg.Geofence, cfg.Consumers[0], ReplayHandler{
		Event: func(e *record.Event, _ bool) { events = append(events, *e) },
		Fix:   func(f *record.Fix) { kept = append(kept, *f.Fix) },
	})
	for _, f := range fixes {
		replay.Play(&f)
	}
	replay.Flush()
	return events, kept
}

// unwritten counts the corners that a sink did not get.
func unwritten(corners []gnss.Fix, sink *fakeSink) (count uint64) {
	written := map[uint64]bool{}
	for _, r := range sink.records() {
		written[r.Seq] = true
	}
	for _, corner := range corners {
		if !written[corner.Seq] {
			count++
		}
	}
	return count
}

func TestHeldFixesGiveTheSameEventsLiveOverloadedAndInReplay(t *testing.T) {
	for seed := range uint64(8) {
		fixes, index := troubledRoad(seed), gates(t)
		want, corners := replayed(index, fixes)
		for _, hung := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, simplifying(), index)
				r.sinks["main"].change(0, hung, false)
				r.start().offerAll(fixes)
				r.stop()
				if len(want) < 5 || !slices.Equal(story(r.events), story(want)) {
					t.Errorf("seed %d: live\n%q\nand in replay\n%q", seed, story(r.events), story(want))
				}
				heldTooLong := unwritten(corners, r.sinks["main"])
				if k := r.ledgers()[0]; k.Pending > 200 || !hung && k.Shed > heldTooLong {
					t.Errorf("seed %d: %+v", seed, k.Ledger)
				}
			})
		}
	}
}

func TestTheSimplifiedLineNeverTurnsBackNorRepeats(t *testing.T) {
	for seed := range uint64(100) {
		_, kept := replayed(indexOf(t), troubledRoad(seed))
		for i := 1; i < len(kept); i++ {
			if kept[i].Seq <= kept[i-1].Seq {
				t.Fatalf("seed %d: fix %d follows fix %d", seed, kept[i].Seq, kept[i-1].Seq)
			}
		}
	}
}

func TestTheHeartbeatGoesOnAtThePlaceOfRestWhileFixesAreDoubted(t *testing.T) {
	for name, c := range map[string]struct {
		seconds int
		spoil   func(*gnss.Fix)
	}{"a jump": {200, farAway}, "a flag": {200, flagged}, "a wrong date": {5, nextYear}} {
		var r road
		r.add(310, 0, nil)
		r.add(c.seconds, 0, c.spoil)
		r.add(100, 0, nil)
		r.add(100, 3, nil)
		_, kept := replayed(indexOf(t), r.fixes)
		for i := 1; i < len(kept); i++ {
			if f, apart := &kept[i], kept[i].Time.Sub(kept[i-1].Time); apart <= 0 || apart > 30*time.Second || f.Lat != 0.1 {
				t.Errorf("%s: fix %d is at %g, %v after the one before", name, f.Seq, f.Lat, apart)
			}
		}
		if last := kept[len(kept)-1].Seq; last != uint64(len(r.fixes)) {
			t.Errorf("%s: the line ends with fix %d", name, last)
		}
	}
}

func TestTheLineBeforeAJumpIsWrittenWithinItsBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var way road
		way.add(20, 3, nil)
		way.add(10, 3, farAway)
		r := newRig(t, simplifying(), indexOf(t)).start()
		r.offerAll(way.fixes)
		if got := r.sinks["main"].records(); len(got) == 0 || got[len(got)-1].Seq != 20 {
			t.Errorf("wrote %+v", got)
		}
	})
}

func TestAnEventIsAsOldAsTheFixThatGaveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var way road
		way.add(60, 0, speedless)
		way.add(45, 1, speedless) // It is held from 5 m to 40 m.
		r := newRig(t, config.Default(), indexOf(t, boxAt("gate", 19.5, -50, 100, 50))).start()
		r.offerAll(way.fixes)
		r.stop()
		if len(r.events) != 1 || r.events[0].Read.Sub(r.began) != 79*time.Second {
			t.Errorf("got %+v", r.events)
		}
	})
}

func TestACornerThatWasHeldPastItsBudgetIsShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var way road
		way.add(60, 0, speedless)
		way.add(60, 1, speedless) // It is held from 5 m to 40 m.
		_, corners := replayed(indexOf(t), way.fixes)
		r := newRig(t, simplifying(), indexOf(t)).start()
		r.offerAll(way.fixes)
		r.stop()
		lost := uint64(len(corners) - len(r.sinks["main"].records()))
		k := r.ledgers()[0]
		if lost == 0 || k.Shed != lost || k.Expired != lost || k.Decimated != uint64(len(way.fixes)-len(corners)) {
			t.Errorf("%d of %d corners were lost: %+v", lost, len(corners), k.Ledger)
		}
		if modes := r.modes(); len(modes) > 0 {
			t.Errorf("it passed for overload: %q", modes)
		}
	})
}
