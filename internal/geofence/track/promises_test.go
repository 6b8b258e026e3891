package track_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/gnss"
)

// creepThroughAGate stands, and then goes 14 m with no speed. Those fixes are held, and they cross a gate.
func creepThroughAGate(t *testing.T) *tracktest.Drive {
	d := tracktest.New(t)
	d.Spoil = tracktest.NoSpeed
	d.Begin("enter,exit,gap", d.Zone("gate", 9, 12))
	d.Go(100, 0)
	d.Go(25, 1)
	d.Expect()
	return d
}

func TestAReloadWhileFixesAreHeldLosesNoCrossing(t *testing.T) {
	d := creepThroughAGate(t)
	d.SetIndex(d.Index(d.Zone("gate", 9, 12), d.Zone("new", 30, 33)))
	d.Go(40, 1)
	events := d.Expect("enter gate crossed", "exit gate crossed", "enter new crossed", "exit new crossed")
	d.At(events[0].Time, 109, 0.01)
}

func TestAStopWhileFixesAreHeldLeavesThemWithinItsGap(t *testing.T) {
	d := creepThroughAGate(t)
	d.Restart()
	d.Go(60, 1)
	gap := d.Expect("gap restart")[0]
	if secondsOf(gap.Since) > 109 || secondsOf(gap.Time) < 112 {
		t.Errorf("the gap is from %v to %v", gap.Since, gap.Time)
	}
}

func flagged(f *gnss.Fix) { f.Spoofed = true }

func TestFlaggedFixesGiveTheirCrossingsOnlyIfTheyTurnOutRight(t *testing.T) {
	d := tracktest.New(t)
	d.Begin("enter,exit", d.Zone("gate", 95, 105))
	d.Go(100, 0)
	d.Spoil = flagged
	d.Go(60, 3) // out and home again
	d.Go(60, -3)
	d.Spoil = nil
	d.Go(30, 0)
	d.Expect()

	d.Spoil = flagged
	d.Go(60, 3)
	d.Expect()
	d.Spoil = nil
	d.Go(1, 3)
	d.At(d.Expect("enter gate crossed", "exit gate crossed")[0].Time, 250+95.0/3, 0.01)
}

func TestAReturnToAMovingTrackIsBelievedAtOnce(t *testing.T) {
	d := tracktest.New(t)
	d.Begin("enter,gap", d.Zone("yard", 1100, 2000))
	d.Go(100, 10)
	d.GoOut(20, 10, 0, 3000)
	d.Go(2, 10)
	d.Expect("gap jump", "enter yard gap")
}

func TestAPoorFixMustBeWellInside(t *testing.T) {
	poorDrive := func(westM, eastM float64) *tracktest.Drive {
		d := tracktest.New(t)
		d.Spoil = func(f *gnss.Fix) { f.AccuracyM = 26 } // which asks for a depth of 10 m
		d.Begin("enter", d.Zone("yard", westM, eastM))
		d.Go(51, 2)
		return d
	}
	d := poorDrive(99, 400)
	d.Go(4, 2)
	d.Expect()
	d.Go(1, 2)
	d.At(d.Expect("enter yard crossed")[0].Time, 49.5, 0.01)

	d = poorDrive(99, 400) // It turns back.
	d.Go(30, -2)
	d.Expect()

	d = poorDrive(99, 400) // It parks just inside.
	d.Go(29, 0)
	d.Expect()
	d.Go(1, 0)
	d.At(d.Expect("enter yard crossed")[0].Time, 49.5, 0.01)

	d = poorDrive(99, 103) // The zone has no such depth.
	d.Go(2, 2)
	d.Expect("enter yard crossed")
}

// stepClock steps the receiver's clock. The host's shows that with the next fix but one.
func stepClock(d *tracktest.Drive, by time.Duration, speedMPS float64) {
	d.Seconds += by.Seconds()
	d.Step(speedMPS, 0, 0)
	d.Spoil = func(f *gnss.Fix) { f.ClockStep = by }
	d.Step(speedMPS, 0, 0)
	d.Spoil = nil
}

func TestAStepThatTheHostWitnessedAddsNoDwellAndNoStop(t *testing.T) {
	for _, by := range []time.Duration{8 * time.Second, 40 * time.Second, 4 * time.Hour, 48 * time.Hour, -8 * time.Second, -time.Hour} {
		for _, speedMPS := range []float64{0, 5} {
			t.Run(by.String(), func(t *testing.T) {
				d := tracktest.New(t)
				d.Geofence.Dwell = 2 * time.Minute
				d.Geofence.StopAfter = 2 * time.Minute
				d.Begin("enter,dwell,stop", d.Zone("dock", -50, 5000))
				d.Go(60, speedMPS)
				stepClock(d, by, speedMPS)
				d.Go(56, speedMPS)
				enter := d.Expect("enter dock start")[0]
				d.Go(6, speedMPS)
				want := []string{"dwell dock", "stop"}
				if speedMPS > 0 {
					want = want[:1]
				}
				if dwell := d.Expect(want...)[0]; !dwell.Since.Equal(enter.Time) {
					t.Errorf("the dwell is since %v, and the enter at %v", dwell.Since, enter.Time)
				}
			})
		}
	}
}

// troubledFixes returns the fixes of an hour with rests, gaps, jumps and flags in it.
func troubledFixes() []gnss.Fix {
	fixes := make([]gnss.Fix, 3600)
	lon := 8.0
	for n := range fixes {
		speedMPS := max(0, 20*math.Sin(float64(n)/100))
		lon += speedMPS * 1.315e-5
		fixes[n] = gnss.Fix{
			Time: tracktest.Start.Add(time.Duration(n+60*(n/1000)) * time.Second), Lat: 47, Lon: lon,
			AccuracyM: 3.3, SpeedMPS: gnss.Some(speedMPS), CourseDeg: gnss.Some(90), Spoofed: n%700 > 680,
		}
		if n%450 > 440 {
			fixes[n].Lat++
		}
	}
	return fixes
}

func TestJudgingAllocatesNothingOnceRunning(t *testing.T) {
	fixes := troubledFixes()
	judge := track.NewJudge(15 * time.Second)
	var believed track.Track
	var nobody track.Follower = track.Followers{}
	var f gnss.Fix
	allocations := testing.AllocsPerRun(2, func() {
		for _, f = range fixes {
			judge.Assess(&f)
			believed.Add(&f, nobody)
		}
	})
	if allocations > 0 {
		t.Errorf("an hour's fixes took %g allocations", allocations)
	}
}

func BenchmarkAssessInTrouble(b *testing.B) {
	fixes := troubledFixes()
	judge := track.NewJudge(15 * time.Second)
	for n := 0; b.Loop(); n++ {
		f := fixes[n%len(fixes)]
		judge.Assess(&f)
	}
}

func TestAQuarterOfAnHourOfDoubtAt100HzIsBoundedAndThenFollowed(t *testing.T) {
	judge := track.NewJudge(15 * time.Second)
	var believed track.Track
	var times pointTimes
	for n := range 92_000 {
		f := gnss.Fix{Time: tracktest.Start.Add(time.Duration(n) * 10 * time.Millisecond), Lat: 47, Lon: 8, AccuracyM: 3.3, Spoofed: n >= 1000}
		judge.Assess(&f)
		believed.Add(&f, &times)
		if held, _ := believed.Held(); held > 1024 {
			t.Fatalf("%d fixes are held", held)
		}
	}
	if !slices.IsSorted(times.unixMilli) || times.unixMilli[len(times.unixMilli)-1]-times.unixMilli[0] != 919_990 {
		t.Errorf("the track has %d points, out of order or short of its end", len(times.unixMilli))
	}
	for i := 1; i < len(times.unixMilli); i++ {
		if apart := times.unixMilli[i] - times.unixMilli[i-1]; apart > 2000 {
			t.Fatalf("two points are %d ms apart", apart)
		}
	}
}

type pointTimes struct {
	track.Followers
	unixMilli []int64
}

func (p *pointTimes) Point(point *track.Point) { p.unixMilli = append(p.unixMilli, point.UnixMilli) }
