package track_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	. "github.com/gnssd/gnssd/internal/geofence/track/tracktest" //nolint:revive // the scenarios read better
	"github.com/gnssd/gnssd/internal/gnss"
)

func stuck(f *gnss.Fix) { f.SpeedMPS, f.CourseDeg = gnss.Some(0), gnss.Some(0) }

func TestEnterComesWithTheFirstFixInside(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, d.Spoil = range []func(*gnss.Fix){nil, NoSpeed, RTK, stuck} {
			d.Begin("event", d.Zone("yard", 599, 900))
			d.Go(20+d.Period, 30)
			d.At(d.Expect("enter yard crossed")[0].Time, 599.0/30, 0.002)
		}
	})
}

func TestOneStrayFixMakesNoEvent(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, d.Spoil = range []func(*gnss.Fix){nil, NoSpeed} {
			d.Begin("event", d.Zone("yard", -50, 50), d.Zone("between", 200, 250), d.Zone("other", 450, 550))
			strayThenPark := func() {
				d.Step(0, 500, 0)
				d.Go(20, 0)
			}
			strayThenPark()
			d.Expect("enter yard start")
			strayThenPark()
			d.Step(0, -700, 0)
			strayThenPark()
			d.Expect()
			d.Seconds += 80
			strayThenPark()
			d.Expect("gap no_fix")
			d.Restart()
			strayThenPark()
			d.Expect("gap restart")
		}
	})
}

func TestStrayFixWhileDrivingHidesNoGate(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		step, aside := 30*d.Period, 25+20*d.Period
		d.Begin("event", d.Zone("gate", 600-0.6*step, 600-0.4*step), d.Box("aside", 0, 2000, aside-5, aside+5))
		d.Go(20, 30)
		d.Step(30, 0, aside)
		d.Go(20, 30)
		d.Expect("enter gate crossed", "exit gate crossed")
		d.Near("accuracy_m", d.Last.AccuracyM, 3.3, 0.01)
	})
}

func TestStrayFixCannotExcuseItself(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("yard", -50, 50))
	d.Go(5, 0)
	d.Spoil = func(f *gnss.Fix) { f.AccuracyM, f.SpeedMPS = 150, gnss.Some(500) }
	d.Step(0, 500, 0)
	d.Spoil = nil
	d.Go(5, 0)
	d.Expect("enter yard start")
}

func TestJumpThatLastsIsBelievedWithoutALine(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, d.Spoil = range []func(*gnss.Fix){nil, NoSpeed} {
			d.Begin("event", d.Zone("yard", -50, 50), d.Zone("between", 200, 250), d.Zone("other", 450, 550))
			d.Go(20, 0)
			d.GoOut(10, 0, 500, 0)
			d.Expect("enter yard start")
			d.GoOut(15, 0, 500, 0) // as long as the track before it
			d.Expect("gap jump", "exit yard gap", "enter other gap")
		}
	})
}

func TestParkedReceiverStaysPutThroughDrift(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Geofence.Dwell = 11 * time.Minute
		d.Begin("event", d.Zone("yard", -50, 7), d.Zone("next door", 20, 90))
		d.Go(600, 0)
		d.GoOut(120, 0, 35, 0)
		d.Go(10, 0)
		d.At(d.Expect("enter yard start", "dwell yard")[1].Time, 660, 0.01)
	})
}

func TestAMoveWithinTheRadiusIsFollowedOnceItStays(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Spoil = stuck
		d.Begin("event", d.Zone("yard", -50, 7), d.Zone("next door", 20, 90))
		d.Go(600, 0)
		d.Go(50, 0.6)
		d.Go(200, 0)
		d.Expect("enter yard start")
		d.Go(120, 0)
		events := d.Expect("exit yard crossed", "enter next door crossed")
		d.At(events[0].Time, 600+7/0.6, 0.1)
		d.At(events[1].Time, 600+20/0.6, 0.1)
	})
}

func TestOneWildSpeedFreesNoDrift(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("yard", -50, 7), d.Zone("next door", 20, 90))
	d.Go(100, 0)
	d.GoOut(5, 0, 40, 0)
	d.Spoil = func(f *gnss.Fix) { f.SpeedMPS = gnss.Some(2) }
	d.GoOut(2, 0, 40, 0)
	d.Spoil = nil
	d.GoOut(5, 0, 40, 0)
	d.Go(10, 0)
	d.Expect("enter yard start")
}

func TestSlowMotionIsFollowed(t *testing.T) {
	for _, speed := range []float64{0.1, 0.3, 0.6} {
		for _, spoil := range []func(*gnss.Fix){nil, RTK, NoSpeed} {
			d := New(t)
			d.Spoil = spoil
			d.Begin("event", d.Zone("anchorage", -30, 30))
			d.Go(600, 0)
			d.Go(45/speed, speed)
			d.At(d.Expect("enter anchorage start", "exit anchorage crossed")[1].Time, 600+30/speed, 1)
		}
	}
}

func TestTheSlowestCreepLeavesInTheEnd(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("anchorage", -30, 30))
	d.Go(600, 0)
	d.Go(60/0.02, 0.02)
	d.Expect("enter anchorage start", "exit anchorage crossed")
}

func TestSpeedThatSticksOnTheWayMissesNoGate(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, speed := range []float64{1.4, 22} {
			d.Spoil = nil
			d.Begin("event", d.Zone("near", 20*speed+30, 20*speed+40), d.Zone("far", 100*speed, 100*speed+10))
			d.Go(20, speed)
			d.Spoil = stuck
			d.Go(120, speed)
			events := d.Expect("enter near crossed", "exit near crossed", "enter far crossed", "exit far crossed")
			d.At(events[2].Time, 100, 0.01)
			if speed > d.Period { // A long step says little of the speed at its end.
				d.Near("the event's speed", events[2].SpeedMPS.Value, speed, 0.01)
			}
		}
	})
}

func TestHardBrakingAndTurningAreBelieved(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Spoil = RTK
		d.Begin("event", d.Zone("middle", -1, 1))
		for d.Seconds <= 60 { // to and fro over 400 m, at up to 31 m/s
			phase := d.Seconds * math.Pi / 20
			d.X = 200 * math.Cos(phase)
			d.Step(-10*math.Pi*math.Sin(phase), 0, 0)
		}
		const enter, exit = "enter middle crossed", "exit middle crossed"
		d.Expect(enter, exit, enter, exit, enter, exit)
		d.Near("accuracy_m", d.Last.AccuracyM, 0.03, 0)
	})
}

func TestPullingAwayHardWithoutSpeedsIsInterpolated(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Spoil = func(f *gnss.Fix) { RTK(f); NoSpeed(f) }
		d.Begin("event", d.Zone("near", 1, 2), d.Zone("far", 100, 101))
		for d.Seconds <= 25 {
			moving := max(0, d.Seconds-5)
			d.Step(0, 2*moving*moving, 0)
		}
		d.Expect("enter near crossed", "exit near crossed", "enter far crossed", "exit far crossed")
	})
}

func TestWrongCourseHidesNoGate(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Spoil = func(f *gnss.Fix) { f.CourseDeg = gnss.Some(270) } // a heading, while it reverses
		d.Begin("event", d.Zone("gate", 100, 102))
		d.Go(60, 3)
		d.Expect("enter gate crossed", "exit gate crossed")
	})
}

func TestPoorFixesEnterNoZoneNextDoor(t *testing.T) {
	for _, speed := range []float64{0, 2} {
		for _, spoil := range []func(*gnss.Fix){func(*gnss.Fix) {}, NoSpeed} {
			d := New(t)
			d.Spoil = spoil
			d.Begin("event", d.Box("home", -25, 500, -25, 25), d.Box("next door", -25, 500, 34, 54))
			d.Go(30, speed)
			d.Spoil = func(f *gnss.Fix) { spoil(f); f.AccuracyM = 28 }
			for _, north := range []float64{13, 25, 41, 44, 27, 12} {
				d.Step(speed, 0, north)
			}
			d.Spoil = spoil
			d.Go(30, speed)
			d.Expect("enter home start")
		}
	}
}

func TestAccuracyWidensWithDisagreementAndRecovers(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Begin("event")
		d.Go(30, 10)
		d.Near("accuracy_m on a good track", d.Last.AccuracyM, 3.3, 0)
		for from := d.Seconds; d.Seconds <= from+20; {
			d.Step(10, 0, 3*(d.Seconds-from))
		}
		if d.Last.AccuracyM < 10 {
			t.Errorf("accuracy_m is %g after straying 60 m from the course", d.Last.AccuracyM)
		}
		d.GoOut(300, 10, 0, 60)
		d.Near("accuracy_m five minutes later", d.Last.AccuracyM, 3.3, 0)
	})
}

func TestTurningUnseenKeepsTheMarginTight(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Begin("event", d.Zone("yard", 320, 340))
		d.Go(30, 10)
		d.Seconds, d.X = d.Seconds+8, d.X+5 // round the loop of a car park's ramp
		d.Go(8, 10)
		d.Expect("enter yard crossed", "exit yard crossed")
		d.Near("accuracy_m", d.Last.AccuracyM, 3.3, 0)
	})
}

func TestAccuracyWidensWhileDeadReckoningLasts(t *testing.T) {
	for _, speed := range []float64{0, 20} {
		d := New(t)
		d.Begin("event")
		d.Go(10, speed)
		d.Spoil = func(f *gnss.Fix) { f.Quality, f.AccuracyM = gnss.QualityEstimated, 15 }
		d.Go(100, speed)
		d.Near("accuracy_m", d.Last.AccuracyM, 25+5*speed, 1)
		d.Spoil = nil
		d.Go(5, speed)
		d.Near("accuracy_m with satellites again", d.Last.AccuracyM, 3.3, 0)
	}
}

func TestFindingTheHeightWithAJumpHidesNoGate(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Box("gate", 200, 210, -1000, 1000))
	d.Spoil = func(f *gnss.Fix) { f.AltM = gnss.Some(0) }
	d.GoOut(10, 10, 0, 300)
	d.Spoil = func(f *gnss.Fix) { f.AltM = gnss.Some(1500) }
	d.Go(20, 10)
	d.Expect("enter gate crossed", "exit gate crossed")
}

func TestLateRepeatIsNeverBorneOut(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("site", 100, 200))
	d.Go(25, 10)
	d.Seconds, d.X = 17, 170
	d.Step(10, 0, 0)
	d.Seconds, d.X = 25, 250
	d.Go(5, 10)
	d.Expect("enter site crossed", "exit site crossed")
}

func TestParkedOnTheBoundaryEntersOnce(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, d.Spoil = range []func(*gnss.Fix){nil, NoSpeed} {
			random := rand.New(rand.NewPCG(5, 6))
			noise := func() float64 { return min(7, max(-7, 2*random.NormFloat64())) }
			d.Begin("event", d.Zone("yard", 0, 200))
			d.Step(0, 1, 0)
			for range 3000 {
				d.Step(0, noise(), noise())
			}
			d.Expect("enter yard start")
		}
	})
}

func TestInASparseLogEachFixStandsByItself(t *testing.T) {
	d := New(t)
	d.Period = 60
	d.Begin("enter,exit", d.Zone("a", -50, 50), d.Zone("b", 1150, 1250))
	d.Go(240, 10)
	d.Expect("enter a start", "exit a gap", "enter b gap", "exit b gap")
}

func TestLogThatTurnsSparseAtRestIsBelieved(t *testing.T) {
	d := New(t)
	d.Begin("enter", d.Zone("depot", 950, 1050))
	d.Go(20, 10)
	d.Period, d.X, d.Seconds = 300, 1000, 300
	d.Go(600, 0)
	d.At(d.Expect("enter depot gap")[0].Time, 300, 0)
}

func TestWrongDateAddsNoDwell(t *testing.T) {
	for _, days := range []int{-3000, 1, 3000} {
		for _, c := range []struct{ after, lasts float64 }{{0, 1}, {1, 1}, {20, 1}, {20, 10}, {0, 10}} {
			d := New(t)
			d.Geofence.Dwell = time.Minute
			d.Begin("enter,dwell", d.Zone("dock", -50, 50))
			d.Go(c.after, 0)
			d.Spoil = func(f *gnss.Fix) { f.Time = f.Time.AddDate(0, 0, days) }
			d.Go(c.lasts, 0)
			d.Spoil = nil
			d.Go(55-d.Seconds, 0)
			d.Expect("enter dock start")
			d.Go(10, 0)
			d.At(d.Expect("dwell dock")[0].Time, 60, 2)
		}
	}
}

func TestGapCountsTowardsDwellOnceBorneOut(t *testing.T) {
	d := New(t)
	d.Geofence.Dwell = time.Hour
	d.Begin("event", d.Zone("dock", -50, 50))
	d.Go(10, 0)
	d.Seconds += 7200
	d.Step(0, 0, 0)
	d.Expect("enter dock start")
	d.Step(0, 0, 0)
	d.Expect("gap no_fix", "dwell dock")
}

func TestJitterOfTheClockIsNoGapButAStepBackIs(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("yard", -50, 50))
	for _, d.Seconds = range []float64{0, 1, 0.997, 2, 2, 1.7, 3} {
		d.Step(0, 0, 0)
	}
	d.Expect("enter yard start")
	d.Seconds = -100
	d.Go(5, 0)
	d.Expect("gap no_fix")
}

func TestFirstFixTakesTheDateThatTheSecondBrings(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("yard", -50, 50))
	d.Spoil = func(f *gnss.Fix) { f.Time, f.DateAssumed = f.Time.AddDate(-56, 0, 0), true }
	d.Step(0, 0, 0)
	d.Spoil = nil
	d.Go(5, 0)
	d.At(d.Expect("enter yard start")[0].Time, 0, 0)
}

func BenchmarkAssess(b *testing.B) {
	judge := track.NewJudge(15 * time.Second)
	f := gnss.Fix{Time: Start, Lat: 47, SpeedMPS: gnss.Some(10), CourseDeg: gnss.Some(90)}
	b.ReportAllocs()
	for b.Loop() {
		f.Time, f.Lon, f.AccuracyM = f.Time.Add(100*time.Millisecond), gnss.Unwrap(f.Lon+1.315e-5, 0), 3.3
		judge.Assess(&f)
	}
}

func TestPositionsThatSwerveWidenAccuracyWithoutASpeed(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Spoil = NoSpeed
		d.Begin("event")
		d.Go(60, 60)
		d.Near("accuracy_m on a smooth track", d.Last.AccuracyM, 3.3, 0.01)
	})
	d := New(t)
	d.Spoil = NoSpeed
	d.Begin("event", d.Zone("yard", -50, 1))
	d.Go(30, 0)
	for range 5 {
		d.GoOut(5, 0, 12, 0)
		d.Go(5, 0)
	}
	d.Expect("enter yard start")
}

func TestAFarJumpJustAfterALossMustStillLast(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("airport", 40_000, 60_000))
	d.Go(300, 10)
	d.Seconds, d.X = d.Seconds+40, d.X+400
	d.Go(8, 10)
	d.GoOut(120, 10, 45_000, 0)
	d.Go(20, 10)
	d.Expect("gap no_fix", "gap jump")
}

func TestStraysJustAfterALossDoNotKeepTheTrueFixesOut(t *testing.T) {
	d := New(t)
	d.Begin("enter", d.Zone("gate", 3700, 3710))
	d.Go(300, 10)
	d.Seconds, d.X = d.Seconds+40, d.X+400
	d.GoOut(4, 10, 0, 700)
	d.Go(30, 10)
	d.Expect("enter gate crossed")
}

func TestAnOutageAfterAHoleIsNoStepOfTheClock(t *testing.T) {
	d := New(t)
	d.Geofence.Dwell = 80 * time.Second
	d.Begin("dwell", d.Zone("street", -50, 5000))
	d.Go(20, 4)
	d.Seconds, d.X = d.Seconds+11, d.X+44
	d.Go(1, 4)
	d.Seconds, d.X = d.Seconds+36, d.X+44
	d.Go(20, 4)
	d.At(d.Expect("dwell street")[0].Time, 80, 0)
}

func TestATightCircleDeniesNoSpeed(t *testing.T) {
	d := New(t)
	d.Period = 0.1
	d.Begin("event")
	for d.Seconds < 30 { // 12 m/s round a radius of 15 m
		sin, cos := math.Sincos(0.8 * d.Seconds)
		d.Spoil = func(f *gnss.Fix) {
			f.SpeedMPS, f.CourseDeg = gnss.Some(12), gnss.Some(math.Mod(360+math.Atan2(-sin, cos)/gnss.Radian, 360))
		}
		d.Step(0, 15*cos, 15*sin)
	}
	if !d.Last.SpeedReported || d.Last.AccuracyM != 3.3 {
		t.Errorf("got %+v", d.Last.Gauge)
	}
}

func TestASpeedThatFlickersToZeroIsNoRest(t *testing.T) {
	d, random := New(t), rand.New(rand.NewPCG(3, 4))
	d.Begin("enter", d.Zone("turn", 95, 120))
	d.Spoil = func(f *gnss.Fix) {
		if random.IntN(3) == 0 {
			stuck(f)
		}
	}
	d.Go(60, 0.6)
	for d.X < 100 {
		if d.Go(1, 0.6); d.Last.Stance != gnss.UnderWay {
			t.Fatalf("at rest after %g m", d.X)
		}
	}
	d.Expect("enter turn crossed")
}
