package rules_test

import (
	"math/rand/v2"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// line returns a line through points that are in metres east and north of the drive's origin.
func line(d *tracktest.Drive, name string, cross spatial.Cross, points ...orb.Point) spatial.Zone {
	east, north := gnss.MetresPerDegree(d.Origin.Lat)
	var drawn orb.LineString
	for _, p := range points {
		drawn = append(drawn, orb.Point{d.Origin.Lon + p[0]/east, d.Origin.Lat + p[1]/north})
	}
	return spatial.Zone{Name: name, Cross: cross, Lines: []orb.LineString{drawn}}
}

// gate is drawn northward across the road, so east is its right.
func gate(d *tracktest.Drive, name string, cross spatial.Cross, x float64) spatial.Zone {
	return line(d, name, cross, orb.Point{x, -30}, orb.Point{x, 0}, orb.Point{x, 30})
}

func wantSides(d *tracktest.Drive, events []record.Event, sides ...record.Side) {
	d.T.Helper()
	for i, e := range events {
		if e.Side != sides[i] {
			d.T.Errorf("%s was crossed to the %s, not the %s", e.Zone, e.Side, sides[i])
		}
	}
}

func TestCrossHasASideAndTheTimeOfTheCrossing(t *testing.T) {
	tracktest.EveryRate(t, func(d *tracktest.Drive) {
		d.Begin("event,cross", gate(d, "a", spatial.CrossAny, 100), gate(d, "l", spatial.CrossLeft, 205), gate(d, "r", spatial.CrossRight, 305))
		d.Go(40, 10)
		d.Go(20, 0)
		d.Go(40, -10)
		events := d.Expect("cross a", "cross r", "cross l", "cross a")
		wantSides(d, events, record.SideRight, record.SideRight, record.SideLeft, record.SideLeft)
		for i, seconds := range []float64{10, 30.5, 79.5, 90} {
			d.At(events[i].Time, seconds, 0.01)
		}
	})
}

func TestBentLineIsCrossedOnceForEachArmThatIsCleared(t *testing.T) {
	tracktest.EveryRate(t, func(d *tracktest.Drive) {
		d.Begin("cross",
			line(d, "wide", spatial.CrossAny, orb.Point{105, -50}, orb.Point{105, 50}, orb.Point{145, 50}, orb.Point{145, -50}),
			line(d, "hairpin", spatial.CrossAny, orb.Point{300, -50}, orb.Point{303, 50}, orb.Point{306, -50}),
			line(d, "touched", spatial.CrossAny, orb.Point{380, -50}, orb.Point{400, 0}, orb.Point{420, -50}),
			line(d, "arrow", spatial.CrossAny, orb.Point{450, 5}, orb.Point{500, 0}, orb.Point{450, -5}),
		)
		d.Go(60, 10)
		wantSides(d, d.Expect("cross wide", "cross wide", "cross arrow"), record.SideRight, record.SideLeft, record.SideLeft)
	})
}

func TestStopOnALineCountsOnlyIfTheReceiverGoesOn(t *testing.T) {
	for seed := range uint64(20) {
		for speed, want := range map[float64][]string{5: {"cross a"}, -5: nil} {
			random := rand.New(rand.NewPCG(seed, 1))
			d := tracktest.New(t)
			d.Begin("cross", gate(d, "a", spatial.CrossAny, 100))
			d.Go(20, 5)
			for range 4 {
				d.GoOut(30, 0, 6*random.Float64()-3, 0)
				d.Restart()
			}
			d.Go(3, 0)
			d.Expect()
			d.Go(20, speed)
			wantSides(d, d.Expect(want...), record.SideRight)
		}
	}
}

func TestGapGivesNoCross(t *testing.T) {
	for _, lastX := range []float64{80, 102} {
		d := tracktest.New(t)
		d.Begin("cross", gate(d, "a", spatial.CrossAny, 100))
		d.Go(lastX/2+1, 2)
		d.Seconds += 60
		d.X += 120
		d.Go(20, 2)
		d.Expect()
	}
}

func TestPassageOutlastsAReloadOnlyIfItsLineDoes(t *testing.T) {
	d := tracktest.New(t)
	other := gate(d, "0", spatial.CrossAny, -100)
	for _, c := range []struct {
		after spatial.Zone
		want  []string
	}{
		{gate(d, "a", spatial.CrossAny, 100), []string{"cross a"}},
		{gate(d, "a", spatial.CrossAny, 50), nil},
		{gate(d, "renamed", spatial.CrossAny, 100), nil},
		{line(d, "a", spatial.CrossAny, orb.Point{100, 30}, orb.Point{100, -30}), nil},
		{d.Zone("a", 0, 100), nil},
	} {
		d.Begin("cross", gate(d, "a", spatial.CrossAny, 100))
		d.Go(22, 5)
		d.SetIndex(d.Index(other, c.after))
		d.Go(10, 5)
		d.Expect(c.want...)
	}
}

func TestLinesOwnMarginWins(t *testing.T) {
	d := tracktest.New(t)
	wide := gate(d, "wide", spatial.CrossAny, 100)
	wide.MarginM = new(50.0)
	d.Geofence.MarginM = new(2.0)
	d.Begin("cross", gate(d, "narrow", spatial.CrossAny, 100), wide)
	d.Go(22, 5)
	d.Expect("cross narrow")
	d.Go(8, 5)
	d.Expect()
	d.Go(3, 5)
	d.Expect("cross wide")
}

func TestJumpOverALineIsAGap(t *testing.T) {
	for gateM, want := range map[float64][]string{200: {"gap jump"}, 900: nil} {
		d := tracktest.New(t)
		d.Begin("event,cross", gate(d, "a", spatial.CrossAny, gateM))
		d.Go(20, 0)
		d.GoOut(60, 0, 500, 0)
		d.Expect(want...)
	}
}
