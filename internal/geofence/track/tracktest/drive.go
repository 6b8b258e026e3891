// Package tracktest drives invented tracks through the judge, the tracker and the rules, for tests.
package tracktest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Start is when every drive begins.
var Start = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

// Drive is a receiver on a road that runs east, in metres from its origin and seconds from Start.
type Drive struct {
	*ingest.Replay
	T        testing.TB
	Origin   gnss.Place
	Geofence config.Geofence
	Period   float64
	Spoil    func(*gnss.Fix) // changes each fix, if set

	Seconds, X float64  // of the next fix
	Last       gnss.Fix // as it was judged
	Events     []record.Event

	index *spatial.Index
}

// New returns a drive at 1 Hz with the default settings.
func New(t testing.TB) *Drive {
	return &Drive{T: t, Origin: gnss.Place{Lat: 47, Lon: 8}, Geofence: config.Default().Geofence, Period: 1}
}

// EveryRate runs a test at 25 Hz at the equator, at 1 Hz far north, and at 0.2 Hz astride the antimeridian.
func EveryRate(t *testing.T, test func(d *Drive)) {
	for period, origin := range map[float64]gnss.Place{0.04: {Lon: 30}, 1: {Lat: 80, Lon: -60}, 5: {Lat: -45, Lon: 180}} {
		t.Run(fmt.Sprint(period, "s"), func(t *testing.T) {
			d := New(t)
			d.Period, d.Origin = period, origin
			test(d)
		})
	}
}

// Box returns a zone between two eastings and two northings.
func (d *Drive) Box(name string, west, east, south, north float64) spatial.Zone {
	x, y := gnss.MetresPerDegree(d.Origin.Lat)
	at := func(east, north float64) orb.Point { return orb.Point{d.Origin.Lon + east/x, d.Origin.Lat + north/y} }
	return spatial.Zone{Name: name, Polygons: []orb.Polygon{orb.Bound{Min: at(west, south), Max: at(east, north)}.ToPolygon()}}
}

// Zone returns a zone that lies across the road.
func (d *Drive) Zone(name string, west, east float64) spatial.Zone {
	return d.Box(name, west, east, -100, 100)
}

// Index indexes zones.
func (d *Drive) Index(zones ...spatial.Zone) *spatial.Index {
	index, err := spatial.NewIndex(zones)
	if err != nil {
		d.T.Fatal(err)
	}
	return index
}

// Begin starts afresh at the origin, and keeps the events of the types that emit lists with commas.
func (d *Drive) Begin(emit string, zones ...spatial.Zone) {
	var consumer config.Consumer
	for word := range strings.SplitSeq(emit, ",") {
		types, err := record.ParseTypes(word)
		if err != nil {
			d.T.Fatal(err)
		}
		consumer.Types |= types
	}
	d.index, d.Seconds, d.X, d.Events = d.Index(zones...), 0, 0, nil
	d.Replay = ingest.StartReplay(d.index, d.Geofence, consumer, ingest.ReplayHandler{Event: func(e *record.Event, wanted bool) {
		if wanted {
			d.Events = append(d.Events, *e)
		}
	}})
}

// Restart stops gnssd and starts it again.
func (d *Drive) Restart() { d.Replay.Restart(d.index, d.Geofence, nil) }

// Shift moves a fix by some metres.
func (d *Drive) Shift(f *gnss.Fix, east, north float64) {
	x, y := gnss.MetresPerDegree(d.Origin.Lat)
	f.Lon, f.Lat = gnss.Unwrap(f.Lon+east/x, 0), f.Lat+north/y
}

// Step gives one fix that is out by some metres, and drives on for a period. West is a negative speed.
func (d *Drive) Step(speedMPS, east, north float64) {
	d.Last = gnss.Fix{
		Time: Start.Add(time.Duration(math.Round(d.Seconds*1000)) * time.Millisecond), Lat: d.Origin.Lat, Lon: d.Origin.Lon,
		AccuracyM: 3.3, SpeedMPS: gnss.Some(math.Abs(speedMPS)), CourseDeg: gnss.Some(180 - math.Copysign(90, speedMPS)),
	}
	d.Shift(&d.Last, d.X+east, north)
	if d.Spoil != nil {
		d.Spoil(&d.Last)
	}
	d.Play(&d.Last)
	d.Seconds, d.X = d.Seconds+d.Period, d.X+speedMPS*d.Period
}

// Go drives at one speed for some seconds.
func (d *Drive) Go(seconds, speedMPS float64) { d.GoOut(seconds, speedMPS, 0, 0) }

// GoOut is Go with every fix out by some metres.
func (d *Drive) GoOut(seconds, speedMPS, east, north float64) {
	for range int(math.Ceil(seconds/d.Period - 1e-9)) {
		d.Step(speedMPS, east, north)
	}
}

// NoSpeed spoils a fix as a receiver that sends only GGA does.
func NoSpeed(f *gnss.Fix) { f.SpeedMPS, f.CourseDeg = gnss.Optional{}, gnss.Optional{} }

// RTK makes a fix an RTK fixed one.
func RTK(f *gnss.Fix) { f.Quality, f.AccuracyM = gnss.QualityRTKFixed, 0.03 }

// Expect checks and returns the events since it was last called, each written as "TYPE ZONE CAUSE STATE".
func (d *Drive) Expect(want ...string) []record.Event {
	d.T.Helper()
	events := d.Events
	d.Events = nil
	var got []string
	for _, e := range events {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Type, e.Zone, e.Cause, e.State)), " "))
	}
	if !slices.Equal(got, want) {
		d.T.Fatalf("got %q, want %q", got, want)
	}
	return events
}

// Near checks a figure.
func (d *Drive) Near(what string, got, want, tolerance float64) {
	d.T.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		d.T.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

// At checks a time, in seconds from Start.
func (d *Drive) At(got time.Time, want, tolerance float64) {
	d.T.Helper()
	d.Near("the time", got.Sub(Start).Seconds(), want, tolerance)
}
