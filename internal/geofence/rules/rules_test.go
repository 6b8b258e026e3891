package rules_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/gnssd/gnssd/internal/geofence/track/tracktest" //nolint:revive // the scenarios read better
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial"
)

func limited(z spatial.Zone, mps float64) spatial.Zone {
	z.SpeedLimitMPS = mps
	return z
}

func approached(z spatial.Zone, metres float64) spatial.Zone {
	z.ApproachM = metres
	return z
}

func TestOverspeed(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for _, d.Spoil = range []func(*gnss.Fix){nil, NoSpeed} {
			d.Geofence.SpeedLimitMPS = 10
			d.Begin("overspeed")
			d.Go(30, 8)
			d.Go(20, 13)
			d.Go(20, 8)
			events := d.Expect("overspeed over", "overspeed ok")
			d.At(events[0].Time, 30, max(1, d.Period))
			d.At(events[1].Time, 50, max(1.5, d.Period))
			d.At(events[1].Since, 30, max(1, d.Period))
			d.Near("limit_mps", events[0].LimitMPS.Value, 10, 0)
			d.Near("max_speed_mps", events[1].MaxSpeedMPS.Value, 13, 0.01)
		}
	})
}

func TestOneWildSpeedNeitherBeginsNorEndsNorTopsAnOverspeed(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Geofence.SpeedLimitMPS = 10
		d.Begin("overspeed")
		wild := func(speed, reported float64) {
			d.Go(20, speed)
			d.Spoil = func(f *gnss.Fix) { f.SpeedMPS = gnss.Some(reported) }
			d.Step(speed, 0, 0)
			d.Spoil = nil
			d.Go(20, speed)
		}
		wild(8, 40)
		d.Expect()
		wild(12, 40)
		wild(12, 2)
		d.Go(10, 8)
		d.Near("max_speed_mps", d.Expect("overspeed over", "overspeed ok")[1].MaxSpeedMPS.Value, 12, 0.001)
	})
}

func TestHoldingTheLimitDoesNotChatter(t *testing.T) {
	d := New(t)
	d.Geofence.SpeedLimitMPS = 10
	d.Begin("overspeed")
	for range 20 {
		d.Go(10, 10.3)
		d.Go(10, 9.7)
	}
	d.Expect("overspeed over")
	d.Go(30, 9.7)
	d.At(d.Expect("overspeed ok")[0].Time, 390, 0)
}

func TestLowestLimitHoldsAndAZonesWinsOverTheOverallOne(t *testing.T) {
	d := New(t)
	d.Geofence.SpeedLimitMPS = 5
	d.Begin("overspeed", limited(d.Zone("motorway", -100, 900), 30), limited(d.Zone("works", 300, 600), 10), d.Zone("county", -100, 9000))
	d.Go(100, 15)
	events := d.Expect("overspeed works over", "overspeed works ok", "overspeed over")
	d.At(events[0].Time, 20, 1)
	d.At(events[1].Time, 40, 1)
	d.At(events[2].Time, 60, 1)
}

func TestOverspeedPassesFromOneLimitToTheNext(t *testing.T) {
	d := New(t)
	d.Begin("overspeed", limited(d.Zone("site", -100, 9000), 10), limited(d.Zone("dock", 295, 600), 3))
	d.Go(30, 15)
	events := d.Expect("overspeed site over", "overspeed site ok", "overspeed dock over")
	d.At(events[1].Time, 20, 0)
	d.At(events[2].Time, 20, 0)
}

func TestOverspeedInASparseLog(t *testing.T) {
	d := New(t)
	d.Period, d.Geofence.SpeedLimitMPS = 30, 10
	d.Begin("overspeed")
	d.Go(90, 8)
	d.Go(60, 14)
	d.Go(60, 8)
	d.Expect("overspeed over", "overspeed ok")
}

func TestOpenOverspeedSurvivesARestart(t *testing.T) {
	d := New(t)
	d.Begin("overspeed", limited(d.Zone("site", -100, 9000), 10))
	d.Go(10, 14)
	d.Restart()
	d.Go(10, 12)
	d.Restart()
	d.Go(10, 5)
	ok := d.Expect("overspeed site over", "overspeed site ok")[1]
	d.At(ok.Since, 0, 0)
	d.At(ok.Time, 19, 0)
	d.Near("max_speed_mps", ok.MaxSpeedMPS.Value, 14, 0)
}

func TestOverspeedEndsWhereItWasLastSeen(t *testing.T) {
	const night = 12 * 3600
	over, ok := "overspeed over", "overspeed ok"
	for _, c := range []struct {
		unseenSeconds, thenMPS float64
		want                   []string
	}{
		{night, 0, []string{over, ok}},
		{night, 14, []string{over, ok, over}},
		{60, 5, []string{over, ok}},
		{60, 14, []string{over}},
	} {
		for _, restart := range []bool{false, true} {
			d := New(t)
			d.Geofence.SpeedLimitMPS = 10
			d.Begin("overspeed")
			d.Go(30, 14)
			last := d.Last
			if restart {
				d.Restart()
			}
			d.Seconds += c.unseenSeconds
			d.X += 500
			d.Go(20, c.thenMPS)
			if events := d.Expect(c.want...); len(events) > 1 {
				d.At(events[1].Time, 29, 0)
				d.Near("the longitude", events[1].Lon, last.Lon, 0)
			}
		}
	}
}

func TestApproachComesOnceUntilTheReceiverHasGoneClear(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Begin("approach,enter", approached(d.Zone("depot", 1000, 1100), 300.2))
		d.Go(70, 10)
		d.Expect()
		for range 3 {
			d.Go(5, 2)
			d.Go(10, -2)
			d.Restart()
			d.Go(5, 2)
		}
		d.At(d.Expect("approach depot")[0].Time, 70.5, 0.5)
		d.Go(80, 10)
		d.Expect("enter depot crossed")
		d.Go(20, -10)
		d.Expect("approach depot")
	})
}

func TestApproachNeedsAWayFromFurtherOut(t *testing.T) {
	d := New(t)
	depot := approached(d.Zone("depot", 100, 200), 300)
	d.Begin("approach", depot)
	d.Go(10, 0)
	d.SetIndex(d.Index(depot, approached(d.Zone("new", 100, 200), 300)))
	d.Go(30, 10)
	d.Expect()
}

func TestApproachGoesBeforeAnEnterOfTheSameFix(t *testing.T) {
	d := New(t)
	d.Begin("approach,event", approached(d.Zone("depot", 1000, 1100), 50))
	d.Go(10, 10)
	d.Seconds, d.X = 100, 1050
	d.Go(2, 10)
	d.Expect("gap no_fix", "approach depot gap", "enter depot gap")
}

func TestStopAndMove(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		for i, spoil := range []func(*gnss.Fix){nil, RTK, NoSpeed} {
			d.Spoil = spoil
			d.Begin("stop,move")
			d.Go(100, 10)
			d.Go(40, 0) // traffic lights
			d.Go(100, 10)
			d.Go(300, 0)
			d.Restart()
			d.Go(300, 0)
			d.Go(100, 10)
			events := d.Expect("stop", "move")
			late := []float64{0, 0, 5}[i]
			d.At(events[0].Time, 240, late)
			d.At(events[1].Time, 840, max(1, d.Period))
			d.At(events[1].Since, 240, late)
			d.Near("the stop's odometer_m", events[0].OdometerM.Value, 2000, 20+10*d.Period)
			d.Near("the move's odometer_m", events[1].OdometerM.Value, events[0].OdometerM.Value, 0)
		}
	})
}

func TestMovedWhileSwitchedOff(t *testing.T) {
	d := New(t)
	d.Begin("stop,move")
	d.Go(100, 0)
	d.Restart()
	d.Seconds, d.X = 5000, 30_000
	d.Go(100, 0)
	events := d.Expect("stop", "move gap", "stop")
	d.At(events[2].Time, 5000, 0)
	d.Near("odometer_m", events[2].OdometerM.Value, 30_000, 1)
}

func TestWrongDateMakesNoStop(t *testing.T) {
	d := New(t)
	d.Begin("stop")
	d.Go(20, 0)
	d.Spoil = func(f *gnss.Fix) { f.Time = f.Time.AddDate(3, 0, 0) }
	d.Go(20, 0)
	d.Expect()
}

func TestNightParkedAddsNothing(t *testing.T) {
	for name, spoil := range map[string]func(*gnss.Fix){"with speed": func(*gnss.Fix) {}, "without": NoSpeed} {
		t.Run(name, func(t *testing.T) {
			d, random := New(t), rand.New(rand.NewPCG(1, 2))
			d.Spoil = func(f *gnss.Fix) {
				f.SpeedMPS, f.CourseDeg = gnss.Some(0.15*random.ExpFloat64()), gnss.Some(360*random.Float64())
				spoil(f)
			}
			d.Begin("stop,move")
			var east, north float64
			for d.Seconds < 12*3600 {
				east, north = 0.99*east+0.4*random.NormFloat64(), 0.99*north+0.4*random.NormFloat64()
				if d.Step(0, east, north); random.IntN(2000) == 0 {
					d.Seconds += 100
				}
			}
			d.Expect("stop")
			d.Near("the odometer", d.State().OdometerM, 0, 0)
			if d.State().Moving {
				t.Error("it is moving")
			}
		})
	}
}

func TestOdometerCountsCreepingShuttlingAndGaps(t *testing.T) {
	d := New(t)
	d.Begin("stop")
	d.Go(2000, 0.3)
	d.Near("after creeping", d.State().OdometerM, 600, 25)
	d.Expect()

	d.Begin("stop")
	for d.Seconds < 1000 { // a loader, to and fro over 13 m
		d.Step(2*math.Sin(d.Seconds*math.Pi/10+0.5), 0, 0)
	}
	d.Near("after shuttling", d.State().OdometerM, 1273, 60)

	d.Begin("stop")
	d.Go(50, 10)
	d.Seconds, d.X = 150, 1500
	d.Go(50, 10)
	d.Step(0, 0, 0)
	d.Near("over a gap", d.State().OdometerM, 2000, 5)
}

func TestNoisySpeedOnAHeldCourseIsNoCreep(t *testing.T) {
	d := New(t)
	d.Spoil = func(f *gnss.Fix) { f.SpeedMPS = gnss.Some(0.25) }
	d.Begin("stop,move")
	d.Go(3600, 0)
	d.Expect("stop")
	d.Near("the odometer", d.State().OdometerM, 0, 0)
}

func TestRestartOrReloadShiftsNoApproach(t *testing.T) {
	var times []time.Time
	for _, seconds := range []float64{5, 5.2, 5.44, 5.72} {
		d := New(t)
		d.Period = 0.04
		depot := approached(d.Zone("depot", 200, 300), 101)
		d.Begin("approach", depot)
		d.Go(seconds, 4)
		d.Restart()
		d.Go(seconds, 4)
		d.SetIndex(d.Index(depot))
		d.Go(20, 4)
		times = append(times, d.Expect("approach depot")[0].Time)
	}
	if len(slices.Compact(times)) > 1 {
		t.Errorf("the approach came at %v", times)
	}
}
