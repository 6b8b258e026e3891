package tracker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

func TestGateBetweenFixesIsInterpolated(t *testing.T) {
	everyRate(t, func(d *drive, period float64) {
		gate := d.zone("gate", -5, 5)
		gate.Properties = []byte(`{"lane":1}`)
		d.begin(gate)
		d.steady(0, 20, period, -320, 30)
		events := d.expect("enter gate crossed", "exit gate crossed")
		d.expectAt(events[0], 10.5, -5)
		d.expectAt(events[1], 325.0/30, 5)
		if !events[1].Since.Equal(events[0].Time) || string(events[1].Properties) != `{"lane":1}` {
			d.t.Errorf("exit: %+v", events[1])
		}
	})
}

func TestParkedOnTheBoundaryEntersOnce(t *testing.T) {
	everyRate(t, func(d *drive, period float64) {
		for _, speed := range []float64{0, noSpeed} {
			r := rand.New(rand.NewPCG(5, 6))
			noise := func() float64 { return min(7, max(-7, 2*r.NormFloat64())) }
			d.begin(d.zone("yard", 0, 200))
			d.fix(0, 1, 0, speed)
			for i := range 3000 {
				d.fix(float64(i+1)*period, noise(), noise(), speed)
			}
			d.expect("enter yard start")
		}
	})
}

func TestMargin(t *testing.T) {
	everywhere(t, func(d *drive) {
		for _, c := range []struct {
			accuracyM     float32
			setting, zone *float64
			want          float64
		}{
			{3.3, nil, nil, 9.9},
			{0.03, nil, nil, 0.25},
			{90, nil, nil, 40},
			{3.3, new(25.0), nil, 25},
			{3.3, new(25.0), new(2.0), 2},
			{3.3, nil, new(0.0), 0.02},
		} {
			yard := d.zone("yard", -50, -1)
			d.accuracyM, d.settings.MarginM, yard.MarginM = c.accuracyM, c.setting, c.zone
			d.begin(yard)
			d.fix(0, -2, 0, 5)
			d.fix(10, c.want-1.025, 0, 5)
			d.expect("enter yard start")
			d.fix(11, c.want-0.975, 0, 5)
			d.expect("exit yard crossed")
		}
	})
}

func TestExitCarriesTheLastCrossing(t *testing.T) {
	everywhere(t, func(d *drive) {
		d.begin(d.zone("yard", -50, 0))
		for i, x := range []float64{-4, 4, -4, 4, 8, 12} {
			d.fix(float64(i), x, 0, 8)
		}
		d.expectAt(d.expect("enter yard start", "exit yard crossed")[1], 2.5, 0)
	})
}

func TestAZonesOwnSeamsAreNoBoundary(t *testing.T) {
	everyRate(t, func(d *drive, period float64) {
		d.settings.MarginM = new(0.0)
		d.begin(zoneOf("parts", d.band(-100, 0), d.band(0, 60), d.band(30, 100), d.band(70, 80)))
		d.steady(0, 30, period, -150, 10)
		events := d.expect("enter parts crossed", "exit parts crossed")
		d.expectAt(events[0], 5, -100)
		d.expectAt(events[1], 25, 100)
	})
}

func TestASlotIsAnExitOnlyIfWiderThanTheMargin(t *testing.T) {
	everyRate(t, func(d *drive, period float64) {
		d.begin(zoneOf("comb", d.band(0, 20), d.band(30, 50), d.band(90, 110)))
		d.steady(0, 5, period, -10, 30)
		events := d.expect("enter comb crossed", "exit comb crossed", "enter comb crossed", "exit comb crossed")
		d.expectAt(events[1], 2, 50)
	})
}

func TestExitComesBeforeEnterAtTheSameInstant(t *testing.T) {
	everywhere(t, func(d *drive) {
		// The narrow zone's enter is found before the exit is confirmed.
		d.begin(d.zone("z", -100, 7), d.zone("b", 7, 9), d.zone("a", 9, 100))
		d.steady(0, 1, 1, -5, 40)
		d.expect("enter z start", "exit z crossed", "enter b crossed", "exit b crossed", "enter a crossed")
	})
}

func TestFixExactlyOnTheBoundaryEnters(t *testing.T) {
	d := newDrive(t, point{8.25, 47.5})
	d.begin(d.zone("yard", 0, 100))
	for i, x := range []float64{-20, 0, -20} {
		d.fix(float64(i), x, 0, 20)
	}
	for _, e := range d.expect("enter yard crossed", "exit yard crossed") {
		d.expectAt(e, 1, 0)
	}
}

func TestCirclingAPoleStaysInItsCap(t *testing.T) {
	d := newDrive(t, point{0, 89.999})
	d.settings.MarginM = new(0.0)
	d.begin(zoneOf("cap", rectangle(-180, 89.99, 180, 90)), zoneOf("sector", orb.Polygon{{{100, 89}, {101, 89}, {101, 90}, {100, 90}}}))
	for i := range 36 {
		d.origin.x = gnss.Unwrap(float64(i*10+5), 0)
		d.fix(float64(i), 0, 0, 19.5)
	}
	d.expect("enter cap start", "enter sector crossed", "exit sector crossed")
}

func TestGapIsNotInterpolated(t *testing.T) {
	everywhere(t, func(d *drive) {
		d.begin(d.zone("b", -50, 50), d.zone("over", 100, 200), d.zone("a", 300, 400))
		d.fix(0, 0, 0, 20)
		d.fix(15.001, 320, 0, 20)
		events := d.expect("enter b start", "gap no_fix", "exit b gap", "enter a gap")
		d.expectAt(events[2], 15.001, 320)
		if !events[1].Since.Equal(start) {
			d.t.Errorf("the gap began at %v", events[1].Since)
		}
		d.fix(30.001, 20, 0, 20)
		d.expect("exit a crossed", "enter over crossed", "exit over crossed", "enter b crossed")
	})
}

func TestLineThroughATangleEndsInAGap(t *testing.T) {
	d := newDrive(t, point{10.5, 50.5})
	d.begin(append(makeLayer(40, spatialtest.Star), d.zone("before", -20, -14), d.zone("beyond", 14, 20))...)
	d.fix(0, -15, 0.3, 30)
	d.fix(1, 15, 0.3, 30)
	ledger{}.read(t, d.events)
	d.events = slices.DeleteFunc(d.events, func(e record.Event) bool { return strings.HasPrefix(e.Zone, "z") })
	d.expect("enter before start", "gap overload", "exit before crossed", "enter beyond gap")
	if d.visits.spent > spatial.MaxEffort+spatial.MaxEffort/10 {
		t.Errorf("the step took an effort of %d", d.visits.spent)
	}
}

func TestLineThroughAThousandOverlappingZonesIsFollowed(t *testing.T) {
	d := newDrive(t, point{5, 5})
	var zones []spatial.Zone
	for i := range 1000 {
		zones = append(zones, d.zone(fmt.Sprint(i), float64(i)/100, 20+float64(i)/100))
	}
	d.begin(zones...)
	d.steady(0, 1, 1, -1, 50)
	if len(d.events) != 2*len(zones) || slices.ContainsFunc(d.events, func(e record.Event) bool { return e.Cause != record.CauseCrossed }) {
		t.Errorf("got %d events, want an enter and an exit for each zone, all crossed", len(d.events))
	}
}

func TestExitStaysBeforeTheNextEnterWhenTimeRanBackwards(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(zoneOf("yard", d.band(-50, 0), d.band(60, 100)))
	d.steady(100, 101, 1, -5, 10)
	d.fix(0, 5, 0, 70)
	d.fix(1, 75, 0, 70)
	d.expect("enter yard start", "gap no_fix", "exit yard crossed", "enter yard crossed")
}

func TestBreakGivesOneGap(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("gate", 5, 6))
	d.fix(0, 0, 0, 30)
	d.Break(3)
	d.Break(4)
	d.steady(1, 3, 1, 30, 30)
	if gap := d.expect("gap overload")[0]; gap.Lost != 7 {
		t.Errorf("lost %d", gap.Lost)
	}
}

func TestDwellFiresOnceAVisit(t *testing.T) {
	everyRate(t, func(d *drive, period float64) {
		own, never := d.zone("own", 0, 100), d.zone("never", 0, 100)
		d.settings.Dwell, own.Dwell, never.Dwell = 42*time.Second, 21*time.Second, -1
		d.begin(d.zone("usual", 0, 100), own, never, d.zone("brief", 50, 80))
		d.steady(0, 115, period, -2, 1)
		events := d.expect("enter never crossed", "enter own crossed", "enter usual crossed", "dwell own", "dwell usual",
			"enter brief crossed", "exit brief crossed", "exit never crossed", "exit own crossed", "exit usual crossed")
		d.expectAt(events[3], 23, 21)
		d.expectAt(events[4], 44, 42)
	})
}

func TestDwellWaitsUntilTheReceiverIsInside(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.settings.Dwell = 10 * time.Second
	d.begin(d.zone("yard", -50, 0))
	d.fix(0, -2, 0, 0)
	d.steady(1, 30, 1, 2, 0)
	d.expect("enter yard start")
	d.fix(31, -2, 0, 0)
	d.expectAt(d.expect("dwell yard")[0], 30.5, 0)
}

func TestTimeRunningBackwardsIsAGapThatKeepsTheDwell(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.settings.Dwell = 10 * time.Second
	d.begin(d.zone("yard", -50, 50))
	d.steady(1000, 1006, 1, 0, 0)
	d.steady(0, 9, 1, 0, 0)
	d.expectAt(d.expect("enter yard start", "gap no_fix", "dwell yard")[2], 4, 0)
}

func TestStepDoesNotAllocate(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("a", 0, 30), d.zone("b", 20, 50))
	now := 0.0
	if n := testing.AllocsPerRun(5, func() {
		d.events = d.events[:0]
		d.steady(now, now+20, 1, -50, 10)
		d.steady(now+21, now+39, 1, 140, -10)
		now += 40
	}); n > 0 || len(d.events) != 8 {
		t.Errorf("%v allocations for %d events", n, len(d.events))
	}
}

func TestJumpOverABoundaryIsAGap(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("yard", -50, 50), d.zone("between", 200, 250), d.zone("other", 450, 550))
	d.fix(0, 0, 0, 0)
	jump := d.point(1, 500, 0, 0)
	jump.Way = gnss.Jumped
	d.events = d.Step(&jump, d.events)
	d.expect("enter yard start", "gap jump", "exit yard gap", "enter other gap")
	jump = d.point(2, 520, 0, 0)
	jump.Way = gnss.Jumped
	d.events = d.Step(&jump, d.events)
	d.expect()
}

func TestLineFromAPoorFixKeepsItsMargin(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("yard", -50, 0))
	d.accuracyM = 12
	d.fix(0, -5, 0, 0)
	d.fix(1, 30, 0, 0)
	d.accuracyM = 3
	d.fix(2, -5, 0, 0)
	d.expect("enter yard start")
}

func TestEventsCarryTheFixOfTheirCrossing(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("yard", -50, 0))
	d.fix(0, -2, 0, noSpeed)
	d.fix(1, 2, 0, 4)
	d.restart(d.zone("yard", -50, 0))
	d.fix(2, 40, 0, 30)
	events := d.expect("gap restart", "exit yard crossed")
	if exit := events[1]; exit.SpeedMPS != gnss.Some(4) || exit.CourseDeg != gnss.Some(90) || !exit.AccuracyM.Valid {
		t.Errorf("got %+v", exit)
	}
}

func TestGapSaysWhatIsOpenAfterIt(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("a", -50, 50), d.zone("b", 400, 600), d.zone("site", -50, 600))
	d.fix(0, 0, 0, 0)
	d.events = nil
	d.fix(100, 500, 0, 0)
	if gap := d.expect("gap no_fix", "exit a gap", "enter b gap")[0]; !slices.Equal(gap.Inside, []string{"b", "site"}) {
		t.Errorf("inside %q", gap.Inside)
	}
	d.fix(200, 900, 0, 0)
	if gap := d.events[0]; gap.Inside == nil || len(gap.Inside) > 0 {
		t.Errorf("inside %#v, want an empty list", gap.Inside)
	}
}
