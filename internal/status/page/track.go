package page

import (
	"math"
	"strconv"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	unitsPerDegree = 1e7 // about a centimetre

	// straySpacingM keeps hours of drift from covering the map in markers.
	straySpacingM = 20
)

// trackPoint is a fix as the map draws it, small enough to keep a week of.
type trackPoint struct {
	unixMilli int64
	lon, lat  int32 // in unitsPerDegree
	speedMPS  float32
	way       gnss.Way
}

func newTrackPoint(p *track.Point) trackPoint {
	return trackPoint{
		unixMilli: p.UnixMilli, speedMPS: p.Fix.GroundSpeedMPS, way: p.Way,
		lon: int32(math.Round(p.Lon * unitsPerDegree)), lat: int32(math.Round(p.Lat * unitsPerDegree)),
	}
}

func (p trackPoint) degrees() orb.Point {
	return orb.Point{float64(p.lon) / unitsPerDegree, float64(p.lat) / unitsPerDegree}
}

// offsetM returns how far east and north of p a nearby point lies, the short way round.
func (p trackPoint) offsetM(other trackPoint) (east, north float64) {
	from, to := p.degrees(), other.degrees()
	return gnss.Place{Lat: from[1], Lon: from[0]}.OffsetTo(gnss.Place{Lat: to[1], Lon: to[0]})
}

func (p trackPoint) distanceM(other trackPoint) float64 { return math.Hypot(p.offsetM(other)) }

// nearLongitude moves lon by whole turns to within 180 degrees of near.
func nearLongitude(lon, near float64) float64 { return lon - 360*math.Round((lon-near)/360) }

type trackPoints []trackPoint

// MarshalJSON writes five integers a point, as track.js reads them: the changes of time, longitude and latitude
// since the point before, the speed in tenths of a metre a second, and the way.
func (points trackPoints) MarshalJSON() ([]byte, error) {
	const usualBytes = 24 // of a point
	text := append(make([]byte, 0, usualBytes*len(points)), '[')
	var before trackPoint
	for _, p := range points {
		for _, n := range [...]int64{
			p.unixMilli - before.unixMilli, int64(p.lon) - int64(before.lon), int64(p.lat) - int64(before.lat),
			int64(p.speedMPS*10 + 0.5), int64(p.way),
		} {
			if len(text) > 1 {
				text = append(text, ',')
			}
			text = strconv.AppendInt(text, n, 10)
		}
		before = p
	}
	return append(text, ']'), nil
}

// tracer picks the points of the believed track, and the strays, that the map draws. A stay takes two points, however long it lasts.
type tracer struct {
	spacing time.Duration // the least time between two points of a line
	onPoint func(trackPoint)
	onStray func(trackPoint)
	strays  uint64 // all of them, marked or not

	started   bool
	last      trackPoint // given to onPoint
	stayUntil int64      // the time of the latest fix at rest there
	lastStray trackPoint // given to onStray
	resting   bool
}

func (t *tracer) add(point *track.Point) {
	p := newTrackPoint(point)
	joined := t.started && p.way == gnss.Travelled
	stays := t.resting && point.AtRest()
	arrives := !t.resting && point.AtRest()
	t.resting = point.AtRest()
	switch {
	case joined && stays:
		t.stayUntil = p.unixMilli
	case joined && !arrives && p.unixMilli-t.last.unixMilli < t.spacing.Milliseconds():
	default:
		t.keep(p)
	}
}

func (t *tracer) keep(p trackPoint) {
	t.endStay()
	if !t.started {
		p.way = gnss.AfterGap
	}
	t.started = true
	t.last = p
	t.stayUntil = p.unixMilli
	t.onPoint(p)
}

func (t *tracer) endStay() {
	if t.stayUntil > t.last.unixMilli {
		t.last.unixMilli = t.stayUntil
		t.last.speedMPS = 0
		t.last.way = gnss.Travelled
		t.onPoint(t.last)
	}
}

func (t *tracer) stray(point *track.Point) {
	if p := newTrackPoint(point); t.strays == 0 || t.lastStray.distanceM(p) > straySpacingM {
		t.lastStray = p
		t.onStray(p)
	}
	t.strays++
}
