package ingest

import (
	"math"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/gnssd/gnssd/internal/gnss"
)

// driftAccuracies is how far, in multiples of its accuracy, a receiver at rest may wander without having crept away.
const driftAccuracies = 3

// longestLeg keeps a long heartbeat, meant for parking, from hiding a vehicle on a straight road.
const longestLeg = 5 * time.Minute

// simplifier keeps the fixes that a line needs to pass within a tolerance of every believed fix.
//
// It remembers no list of fixes. Each one since the last that was kept narrows the bearings in which the line may
// leave from there, so a straight road of any length costs the same.
type simplifier struct {
	toleranceM float64
	heartbeat  time.Duration

	anchor   gnss.Fix // the last that was kept
	started  bool
	resting  bool
	latest   gnss.Fix // the last believed one since the anchor, if pending
	pending  bool
	doubted  gnss.Fix // a later one that the next may bear out, if doubting
	doubting bool

	reachM       float64 // of the furthest fix since the anchor
	bearing, arc float64 // the line may leave within arc degrees of bearing

	kept []gnss.Fix
}

func newSimplifier(toleranceM float64, heartbeat time.Duration) *simplifier {
	const sphereError = 0.995 // distances are measured on a sphere
	return &simplifier{toleranceM: toleranceM * sphereError, heartbeat: heartbeat, kept: make([]gnss.Fix, 0, 4)}
}

// offer returns the fixes that f shows to be needed, oldest first. They are valid until the next call.
func (s *simplifier) offer(f *gnss.Fix) []gnss.Fix {
	s.kept = s.kept[:0]
	if s.doubting && f.Confirms {
		s.follow(&s.doubted, f.ConfirmedWay)
	}
	s.doubting = false
	switch {
	case !f.Doubted:
		s.follow(f, f.Way)
	case f.AtRest && s.resting && f.Time.Sub(s.anchor.Time) >= s.heartbeat:
		// Drift or dead reckoning may last for hours, while the receiver stands where it was last believed.
		standing := *f
		standing.Lat, standing.Lon = s.anchor.Lat, s.anchor.Lon
		s.keep(&standing)
	default:
		s.doubted = *f
		s.doubting = true
	}
	return s.kept
}

// flush returns the end of the line so far, unless that is kept already.
func (s *simplifier) flush() []gnss.Fix {
	s.kept = s.kept[:0]
	s.doubting = false
	s.keepLatest()
	return s.kept
}

// held counts the fixes that may yet be kept.
func (s *simplifier) held() (n int) {
	if s.pending {
		n++
	}
	if s.doubting {
		n++
	}
	return n
}

func (s *simplifier) follow(f *gnss.Fix, way gnss.Way) {
	wasResting := s.resting
	s.resting = f.AtRest
	if !s.started || way != gnss.Travelled {
		s.keepLatest()
		s.keep(f)
		return
	}
	distanceM, bearing := offset(&s.anchor, f)
	needed := s.resting && !wasResting
	switch {
	case s.resting && wasResting:
		needed = distanceM > max(s.toleranceM, driftAccuracies*f.AccuracyM)
	case wasResting || !s.mayEndAt(distanceM, bearing):
		s.keepLatest()
		distanceM, bearing = offset(&s.anchor, f)
	}
	if since := f.Time.Sub(s.anchor.Time); needed || since >= s.heartbeat || !s.resting && since >= longestLeg {
		s.keep(f)
		return
	}
	s.narrow(distanceM, bearing)
	s.latest = *f
	s.pending = true
}

// mayEndAt says whether a line from the anchor to that place passes close enough to every fix since.
func (s *simplifier) mayEndAt(distanceM, bearing float64) bool {
	return s.reachM <= s.toleranceM || distanceM >= s.reachM && math.Abs(turn(s.bearing, bearing)) <= s.arc
}

func (s *simplifier) narrow(distanceM, bearing float64) {
	if distanceM <= s.toleranceM {
		return
	}
	arc := math.Asin(s.toleranceM/distanceM) * 180 / math.Pi
	if s.reachM > 0 {
		off := turn(s.bearing, bearing)
		left, right := max(-s.arc, off-arc), min(s.arc, off+arc)
		bearing = s.bearing + (left+right)/2
		arc = (right - left) / 2
	}
	s.bearing = bearing
	s.arc = arc
	s.reachM = max(s.reachM, distanceM)
}

func (s *simplifier) keepLatest() {
	if s.pending {
		s.keep(&s.latest)
	}
}

func (s *simplifier) keep(f *gnss.Fix) {
	s.kept = append(s.kept, *f)
	s.anchor = *f
	s.started = true
	s.pending = false
	s.reachM = 0
}

func offset(from, to *gnss.Fix) (distanceM, bearing float64) {
	a, b := orb.Point{from.Lon, from.Lat}, orb.Point{to.Lon, to.Lat}
	return geo.DistanceHaversine(a, b), geo.Bearing(a, b)
}

// turn is the angle from one bearing to another, from -180 to 180 degrees.
func turn(from, to float64) float64 { return math.Remainder(to-from, 360) }
