package ingest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

var eastDegreeM, northDegreeM = gnss.MetresPerDegree(0)

// fixesAlong gives a judged fix a second at the equator, with seq counting from 0.
func fixesAlong(seconds int, at func(second int) (eastM, northM float64, j gnss.Judgement)) []gnss.Fix {
	fixes := make([]gnss.Fix, seconds)
	for s := range fixes {
		east, north, j := at(s)
		fixes[s] = gnss.Fix{
			Seq: uint64(s), Time: time.Unix(1.8e9+int64(s), 0), Lon: east / eastDegreeM, Lat: north / northDegreeM,
			AccuracyM: 3, Judgement: j,
		}
	}
	return fixes
}

func seqsPicked(c config.Consumer, fixes []gnss.Fix) (seqs []int) {
	note := func(f *gnss.Fix) { seqs = append(seqs, int(f.Seq)) }
	selector, line := newSelector(&c), simplifier{toleranceM: c.SimplifyM, heartbeat: c.Heartbeat, kept: note}
	var believed track.Track
	for i := range fixes {
		if f := &fixes[i]; c.SimplifyM > 0 {
			believed.Add(f, &line)
		} else if selector.picks(f) {
			note(f)
		}
	}
	line.flush()
	return seqs
}

func TestTheSimplifiedLinePassesEveryFix(t *testing.T) {
	metres := func(f gnss.Fix) orb.Point { return orb.Point{f.Lon * eastDegreeM, f.Lat * northDegreeM} }
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		var east, north, heading float64
		speed, tolerance := 0.5+30*random.Float64(), 0.1+20*random.Float64()
		fixes := fixesAlong(1000, func(int) (float64, float64, gnss.Judgement) {
			if heading += random.NormFloat64() * 0.02; random.IntN(60) == 0 {
				heading += float64(1+random.IntN(3)) * math.Pi / 2 // a corner, or back the same way
			}
			east, north = east+speed*math.Cos(heading), north+speed*math.Sin(heading)
			return east, north, gnss.Judgement{}
		})
		kept := seqsPicked(config.Consumer{SimplifyM: tolerance, Heartbeat: time.Hour}, fixes)
		if kept[0] != 0 || kept[len(kept)-1] != 999 || len(kept) > 400 {
			t.Fatalf("seed %d kept %v", seed, kept)
		}
		for i := 1; i < len(kept); i++ {
			for _, f := range fixes[kept[i-1]:kept[i]] {
				if off := planar.DistanceFromSegment(metres(fixes[kept[i-1]]), metres(fixes[kept[i]]), metres(f)); off > tolerance {
					t.Fatalf("seed %d: fix %d is %.2f m from the line, over %.2f", seed, f.Seq, off, tolerance)
				}
			}
		}
	}
}

func TestWhichFixesArePicked(t *testing.T) {
	simplify := config.Consumer{SimplifyM: 5, Heartbeat: 100 * time.Second}
	// parking stands from second 13 to 250 of a straight drive.
	parking := func(s int) (float64, float64, gnss.Judgement) {
		var j gnss.Judgement
		if s >= 13 && s <= 250 {
			j.Stance = gnss.Standing
		}
		return 10 * float64(min(s, 13)+max(s-250, 0)), 0, j
	}
	straightBut := func(odd map[int]gnss.Judgement, northM float64) func(int) (float64, float64, gnss.Judgement) {
		return func(s int) (float64, float64, gnss.Judgement) {
			if odd[s].Belief == gnss.Doubted {
				return 10 * float64(s), northM, odd[s]
			}
			return 10 * float64(s), 0, odd[s]
		}
	}
	for name, c := range map[string]struct {
		consumer config.Consumer
		seconds  int
		at       func(int) (float64, float64, gnss.Judgement)
		want     []int
	}{
		"both ends of a rest, and heartbeats": {simplify, 260, parking, []int{0, 13, 113, 213, 250, 259}},
		"a sample, and the place of parking":  {config.Consumer{Sample: 10 * time.Second, Burst: 1}, 30, parking, []int{0, 10, 13, 20}},
		"no stray":                            {simplify, 20, straightBut(map[int]gnss.Judgement{7: {Belief: gnss.Doubted}}, 900), []int{0, 19}},
		"both ends of a gap": {simplify, 20, straightBut(map[int]gnss.Judgement{
			7: {Belief: gnss.Doubted, Way: gnss.AfterGap}, 8: {Prevails: true},
		}, 0), []int{0, 6, 7, 19}},
		"heartbeats while fixes are held at rest": {simplify, 250, func(s int) (float64, float64, gnss.Judgement) {
			if s == 0 {
				return 0, 0, gnss.Judgement{Stance: gnss.Standing}
			}
			return float64(s), 0, gnss.Judgement{Stance: gnss.Leaving}
		}, []int{0, 100, 200}},
	} {
		if got := seqsPicked(c.consumer, fixesAlong(c.seconds, c.at)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheEndOfTheLineIsWrittenWithinItsBudget(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"when fixes cease": func(*rig) { time.Sleep(2 * time.Second) },
		"at a stop":        func(r *rig) { r.stop() },
	} {
		synctest.Test(t, func(t *testing.T) {
			cfg := config.Default()
			cfg.Consumers[0].SimplifyM = 50
			r := newRig(t, cfg, lapZones(t)).start()
			r.drive(time.Second)
			end(r)
			got, k := r.sinks["main"].records(), r.ledgers()[0]
			if len(got) != 2 || got[1].Seq != r.seq || k.Full != 2 || k.Decimated != r.seq-2 || k.Pending != 0 {
				t.Errorf("%s: wrote %+v; %+v", name, got, k.Ledger)
			}
		})
	}
}

type endedSpool struct {
	fakeSpool
	ends []int
}

func (s *endedSpool) StoreEnd(f *gnss.Fix, _ *record.Verdict) { s.ends = append(s.ends, int(f.Seq)) }

func TestASpoolStoresTheEndOfTheLineEachMinuteOnTheMove(t *testing.T) {
	cfg, spool := config.Default(), new(endedSpool)
	cfg.Consumers[0].SimplifyM = 5
	c := newConsumer(cfg.Consumers[0], cfg.Ladder, nil, time.Now())
	c.spool = spool
	// It drives east, turns north at second 130, and parks at second 200.
	fixes := fixesAlong(450, func(s int) (eastM, northM float64, j gnss.Judgement) {
		if s >= 200 {
			j.Stance = gnss.Standing
		}
		return 10 * float64(min(s, 130)), 10 * float64(min(max(s-130, 0), 70)), j
	})
	var believed track.Track
	for i := range fixes {
		believed.Add(&fixes[i], c.line)
	}
	if want := []int{60, 120, 190}; !slices.Equal(spool.ends, want) {
		t.Errorf("got %v, want %v", spool.ends, want)
	}
}
