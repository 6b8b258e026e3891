package page

import (
	"math"
	"strconv"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	metresPerDegree = orb.EarthRadius * math.Pi / 180
	unitsPerDegree  = 1e7 // about a centimetre

	// straySpacingM keeps hours of drift from covering the map in markers.
	straySpacingM = 20
	// longestStayStep keeps a stray with a wrong date from lengthening a stay.
	longestStayStep = time.Minute
)

// trackPoint is a fix as the map draws it, small enough to keep a week of.
type trackPoint struct {
	unixMilli int64
	lon, lat  int32 // in unitsPerDegree
	speedMPS  float32
	way       gnss.Way
}

func newTrackPoint(f *gnss.Fix) trackPoint {
	return trackPoint{
		unixMilli: f.Time.UnixMilli(), speedMPS: f.GroundSpeedMPS, way: f.Way,
		lon: int32(math.Round(f.Lon * unitsPerDegree)), lat: int32(math.Round(f.Lat * unitsPerDegree)),
	}
}

func (p trackPoint) degrees() orb.Point {
	return orb.Point{float64(p.lon) / unitsPerDegree, float64(p.lat) / unitsPerDegree}
}

// offsetM returns how far east and north of p a nearby point lies, the short way round.
func (p trackPoint) offsetM(other trackPoint) (east, north float64) {
	from, to := p.degrees(), other.degrees()
	east = (nearLongitude(to[0], from[0]) - from[0]) * math.Cos(from[1]*math.Pi/180)
	return east * metresPerDegree, (to[1] - from[1]) * metresPerDegree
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

// tracer sorts judged fixes into the track and its strays. A stay takes two points, however long it lasts.
type tracer struct {
	spacing time.Duration // the least time between two points of a line
	onPoint func(trackPoint)
	onStray func(trackPoint)
	strays  uint64 // all of them, marked or not

	started   bool
	last      trackPoint // given to onPoint
	stayUntil int64      // the time of the latest fix at rest there
	lastStray trackPoint // given to onStray
	doubted   trackPoint // waits for the next fix to confirm it
	waiting   bool
	standing  bool // by that fix, the receiver is still at rest at the last point
}

func (t *tracer) add(f *gnss.Fix) {
	if t.waiting && f.Confirms {
		t.doubted.way = f.ConfirmedWay
		t.waiting = false
		t.keep(t.doubted)
	}
	t.dismissDoubted()

	p := newTrackPoint(f)
	joined := t.started && p.way == gnss.Travelled
	switch {
	case f.Doubted:
		t.doubted = p
		t.waiting = true
		t.standing = f.AtRest
	case joined && f.AtRest && t.last.distanceM(p) <= f.AccuracyM:
		t.stayUntil = p.unixMilli
	case joined && p.unixMilli-t.last.unixMilli < t.spacing.Milliseconds():
	default:
		t.keep(p)
	}
}

// flush ends the track. A last fix that is still doubted made no event, so it is a stray.
func (t *tracer) flush() {
	t.dismissDoubted()
	t.endStay()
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

func (t *tracer) dismissDoubted() {
	if !t.waiting {
		return
	}
	if t.strays == 0 || t.lastStray.distanceM(t.doubted) > straySpacingM {
		t.lastStray = t.doubted
		t.onStray(t.doubted)
	}
	if step := t.doubted.unixMilli - t.stayUntil; t.standing && t.started && step > 0 && step <= longestStayStep.Milliseconds() {
		t.stayUntil = t.doubted.unixMilli
	}
	t.strays++
	t.waiting = false
}
