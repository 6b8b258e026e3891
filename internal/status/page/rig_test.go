package page

import (
	"math"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// rig is a real server on a port of its own, in front of a snapshot that a test can change.
type rig struct {
	*health.Server
	*statustest.Rig
	options health.Options
	page    Page
	view    *View
	state   atomic.Pointer[geofence.State]
}

func newRig(t testing.TB, token config.Secret, zones ...spatial.Zone) *rig {
	t.Helper()
	r := &rig{Rig: statustest.NewRig(health.Diagnose), view: NewView()}
	ix := newIndex(t, zones...)
	r.state.Store(&geofence.State{})
	r.page = Page{
		Gateway: "van-7", View: r.view, Snapshot: r.Snapshot, Index: func() *spatial.Index { return ix },
		State: func() geofence.State { return *r.state.Load() }, ExpectWithin: time.Hour,
	}
	r.start(t, health.Options{Listen: "127.0.0.1:0", Token: token, Snapshot: r.Snapshot, Guarded: r.page.Routes()})
	return r
}

func (r *rig) start(t testing.TB, o health.Options) {
	t.Helper()
	var err error
	r.options = o
	if r.Server, err = health.Listen(o); err != nil {
		t.Fatal(err)
	}
	r.Serve(t, r.Server)
}

// fix passes on a judged fix as the daemon does, with the zones that the tracker has it in.
func (r *rig) fix(f *gnss.Fix, inside ...geofence.Visit) {
	show(r.view, f)
	if f.Belief == gnss.Believed {
		r.state.Store(&geofence.State{Fix: f, Read: f.Read, Moving: f.Stance == gnss.UnderWay, OdometerM: 18211.44, Inside: inside})
	}
}

func newIndex(t testing.TB, zones ...spatial.Zone) *spatial.Index {
	t.Helper()
	ix, err := spatial.NewIndex(zones)
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

func around(lon, lat, halfWidth, halfHeight float64) orb.Bound {
	return orb.Bound{Min: orb.Point{lon - halfWidth, lat - halfHeight}, Max: orb.Point{lon + halfWidth, lat + halfHeight}}
}

func box(name string, b orb.Bound) spatial.Zone {
	return spatial.Zone{Name: name, Polygons: []orb.Polygon{b.ToPolygon()}}
}

// star is a closed ring about a point, whose radius is a function of the angle.
func star(lon, lat float64, vertices int, radius func(angle float64) float64) orb.Ring {
	ring := make(orb.Ring, 0, vertices+1)
	for i := range vertices {
		angle := 2 * math.Pi * float64(i) / float64(vertices)
		r := radius(angle)
		ring = append(ring, orb.Point{lon + r*math.Cos(angle), lat + r*math.Sin(angle)})
	}
	return append(ring, ring[0])
}

func fixAt(second, lon, lat float64) *gnss.Fix {
	at := noon.Add(time.Duration(second * float64(time.Second)))
	return &gnss.Fix{
		Time: at, Read: time.Now(), Lon: lon, Lat: lat, AccuracyM: 3.3, SpeedMPS: gnss.Some(10), CourseDeg: gnss.Some(90),
		Judgement: gnss.Judgement{Gauge: gnss.Gauge{GroundSpeedMPS: 10}},
	}
}

// metre is in degrees, near 0 N 10 E.
const (
	metresPerDegree = 111319.49
	metre           = 1 / metresPerDegree
)

// judgedAt is a fix some metres east and north of 0 N 10 E.
func judgedAt(second, eastM, northM float64, j gnss.Judgement) *gnss.Fix {
	f := fixAt(second, 10+eastM*metre, northM*metre)
	f.Judgement = j
	return f
}

func pointAt(f *gnss.Fix) *track.Point {
	return &track.Point{Moment: track.Moment{UnixMilli: f.Time.UnixMilli(), Place: f.Place()}, Way: f.Way, Fix: *f}
}

// show gives a fix to a view or a report: as a point of the track or, if it is doubted, as a stray.
func show(to interface {
	Point(*track.Point)
	Stray(*track.Point)
}, f *gnss.Fix,
) {
	if report, ok := to.(*Report); ok {
		report.CountFix()
	}
	if f.Belief == gnss.Doubted {
		to.Stray(pointAt(f))
	} else {
		to.Point(pointAt(f))
	}
}

func eventAt(kind record.Type, zone string, second, eastM float64) *record.Event {
	f := judgedAt(second, eastM, 0, driving)
	return &record.Event{Type: kind, Zone: zone, Time: f.Time, Lon: f.Lon, Lat: f.Lat}
}

var (
	driving = gnss.Judgement{Gauge: gnss.Gauge{GroundSpeedMPS: 10}}
	resting = gnss.Judgement{Stance: gnss.Standing}
	doubted = gnss.Judgement{Belief: gnss.Doubted}
)

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(statustest.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
