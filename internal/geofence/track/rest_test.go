package track_test

import (
	"math"
	"testing"

	. "github.com/gnssd/gnssd/internal/geofence/track/tracktest" //nolint:revive // the scenarios read better
	"github.com/gnssd/gnssd/internal/gnss"
)

func TestWanderBeforeADepartureDoesNotDateTheMove(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Begin("stop,move")
		d.Go(600, 0)
		d.Spoil = stuck
		d.Go(40, 0.2)
		d.Spoil = nil
		d.Go(30, 2)
		d.At(d.Expect("stop", "move")[1].Time, 640, d.Period)
	})
}

func TestOneJumpAtRestDoesNotWidenTheRadiusForLong(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("bay", 20, 25))
	d.Go(125, 0)
	d.GoOut(12, 0, 0, 45)
	d.Go(300, 0)
	d.Go(20, 2)
	d.Expect("enter bay crossed", "exit bay crossed")
}

func TestTheWayBackFromAJumpIsNoLine(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Box("beside", 0, 5000, 25, 35))
	d.Go(30, 10)
	d.GoOut(20, 10, 0, 60)
	d.Go(20, 10)
	d.Expect("gap jump", "gap jump")
}

func TestAReceiverThatRestsWellOutsideExitsOnceItsMarginHasShrunk(t *testing.T) {
	d := New(t)
	d.Begin("event", d.Zone("berth", -40, 40))
	d.Go(40, 0)
	d.GoOut(600, 0, 70, 0)
	d.Expect("enter berth start", "gap jump", "exit berth gap")
}

func TestAPoorSkyMakesNoLineOfALongLeap(t *testing.T) {
	d := New(t)
	d.Spoil = func(f *gnss.Fix) { f.AccuracyM = 15 }
	d.Begin("event", d.Box("passed over", 0, 5000, 50, 90))
	d.Go(60, 5)
	d.GoOut(30, 5, 0, 140)
	d.Expect("gap jump")
}

func TestAJumpDoesNotHaltAReceiverThatMakesWay(t *testing.T) {
	d := New(t)
	d.Spoil = stuck
	d.Begin("event", d.Box("lane", 40, 50, 150, 250))
	d.Go(30, 0)
	d.Go(20, 0.6)
	d.GoOut(66, 0.6, 0, 200)
	d.Expect("enter lane crossed")
}

func TestACreepDoesNotWidenTheRadiusAheadOfIt(t *testing.T) {
	d := New(t)
	d.Spoil = NoSpeed
	d.Begin("stop,move")
	d.Go(70, 0)
	d.Go(36/0.15, 0.15)
	d.Expect("stop", "move")
}

func TestABriskStartWithNoSpeedLeavesTheAccuracyAsItIs(t *testing.T) {
	for _, period := range []float64{0.1, 1} {
		d := New(t)
		d.Period = period
		d.Spoil = func(f *gnss.Fix) {
			NoSpeed(f)
			f.Quality, f.AccuracyM = gnss.QualityRTKFloat, 0.5
		}
		d.Begin("event")
		d.Go(30, 0)
		for speed := 3.0; speed <= 15; speed += 3 {
			d.Go(1, speed)
		}
		d.Near("accuracy_m", d.Last.AccuracyM, 0.5, 0.01)
	}
}

func TestADragThatGetsNoFurtherOutIsNoNewStop(t *testing.T) {
	const outM, speedMPS = 25, 0.2
	d := New(t)
	d.Spoil = stuck
	d.Begin("stop,move")
	d.Go(600, 0)
	d.Go(outM/0.5, 0.5)
	for s := range 400 {
		sin, cos := math.Sincos(float64(s) * speedMPS / outM)
		d.Step(0, outM*(cos-1), outM*sin)
	}
	d.Expect("stop", "move")
}
