package tracker

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

var start = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

// drive feeds a tracker a believed track, in metres east and north of a place, and in seconds from start.
type drive struct {
	*Tracker
	t         *testing.T
	origin    point
	settings  Settings
	accuracyM float32
	events    []record.Event
	stored    map[string][]byte
}

const (
	noSpeed     = -1
	maxGapMilli = 15_000
)

func newDrive(t *testing.T, origin point) *drive {
	return &drive{t: t, origin: origin, settings: Settings{MaxGap: maxGapMilli * time.Millisecond}, accuracyM: 3.3}
}

// everywhere runs a test at the equator, far north, and astride the antimeridian.
func everywhere(t *testing.T, test func(d *drive)) {
	for _, origin := range []point{{30, 0}, {-60, 80}, {180, -45}} {
		t.Run(fmt.Sprint(origin), func(t *testing.T) { test(newDrive(t, origin)) })
	}
}

// everyRate runs a test everywhere, at 25, 1 and 0.2 Hz.
func everyRate(t *testing.T, test func(d *drive, period float64)) {
	for _, period := range []float64{0.04, 1, 5} {
		t.Run(fmt.Sprint(period, "s"), func(t *testing.T) { everywhere(t, func(d *drive) { test(d, period) }) })
	}
}

func (d *drive) lonLat(x, y float64) point {
	scale := scaleAt(d.origin.y)
	return point{d.origin.x + x/scale.x, d.origin.y + y/scale.y}
}

// band returns a polygon 200 m from north to south that lies across the line y = 0.
func (d *drive) band(west, east float64) orb.Polygon {
	a, b := d.lonLat(west, -100), d.lonLat(east, 100)
	return rectangle(a.x, a.y, b.x, b.y)
}

func (d *drive) zone(name string, west, east float64) spatial.Zone {
	return zoneOf(name, d.band(west, east))
}

// begin starts over with a new tracker.
func (d *drive) begin(zones ...spatial.Zone) {
	d.Tracker, d.events, d.stored = New(indexOf(d.t, zones...), d.settings), nil, map[string][]byte{}
}

// store folds the tracker's changes into what is stored, and returns them.
func (d *drive) store() map[string][]byte {
	changes := map[string][]byte{}
	d.Save(changes)
	maps.Copy(d.stored, changes)
	maps.DeleteFunc(d.stored, func(_ string, value []byte) bool { return value == nil })
	return changes
}

// restart is begin with the state carried over.
func (d *drive) restart(zones ...spatial.Zone) {
	d.store()
	d.crash(zones...)
}

// crash is begin with what was last stored.
func (d *drive) crash(zones ...spatial.Zone) {
	stored := d.stored
	d.begin(zones...)
	d.stored = stored
	if err := d.Restore(stored); err != nil {
		d.t.Fatal(err)
	}
}

func pointOf(unixMilli int64, lon, lat, speed float64, accuracyM float32) track.Point {
	return track.Point{Moment: track.Moment{
		UnixMilli: unixMilli, Place: gnss.Place{Lat: lat, Lon: lon},
		Evidence: track.Evidence{SpeedMPS: float32(speed), CourseDeg: 90, AccuracyM: accuracyM},
	}}
}

func (d *drive) point(seconds, x, y, speed float64) track.Point {
	at := d.lonLat(x, y)
	p := pointOf(start.UnixMilli()+int64(math.Round(seconds*1000)), gnss.Unwrap(at.x, 0), at.y, speed, d.accuracyM)
	if elapsed := p.UnixMilli - d.last.UnixMilli; elapsed < 0 || elapsed > maxGapMilli {
		p.Way = gnss.AfterGap
		p.StepMilli = min(0, elapsed)
	}
	return p
}

func (d *drive) fix(seconds, x, y, speed float64) {
	d.events = d.Step(new(d.point(seconds, x, y, speed)), d.events)
}

// steady gives fixes from one time to another, starting at x and going east at a speed that they report.
func (d *drive) steady(from, to, period, x, speed float64) {
	for i := range int(math.Round((to-from)/period)) + 1 {
		d.fix(from+float64(i)*period, x+speed*float64(i)*period, 0, math.Abs(speed))
	}
}

// expect checks and returns the events since it was last called, each written as "TYPE ZONE CAUSE".
func (d *drive) expect(want ...string) []record.Event {
	d.t.Helper()
	events := d.events
	d.events = nil
	var got []string
	for _, e := range events {
		got = append(got, strings.Join(strings.Fields(fmt.Sprint(e.Type, " ", e.Zone, " ", e.Cause)), " "))
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("got %q, want %q", got, want)
	}
	return events
}

func (d *drive) expectAt(e record.Event, seconds, x float64) {
	d.t.Helper()
	gotSeconds, gotX := e.Time.Sub(start).Seconds(), (gnss.Unwrap(e.Lon, d.origin.x)-d.origin.x)*scaleAt(d.origin.y).x
	if math.Abs(gotSeconds-seconds) > 0.001 || math.Abs(gotX-x) > 0.001 || math.Abs(e.Lon) > 180 {
		d.t.Errorf("%s %s at %g s and %g m, want %g s and %g m", e.Type, e.Zone, gotSeconds, gotX, seconds, x)
	}
}
