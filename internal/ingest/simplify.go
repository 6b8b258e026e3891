package ingest

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
)

// longestLeg keeps a long heartbeat, meant for parking, from hiding a vehicle on a straight road.
const longestLeg = 5 * time.Minute

// simplifier follows the believed track, and keeps the fixes that a line needs to pass within a tolerance of it.
//
// It remembers no list of fixes. Each one since the last that was kept narrows the bearings in which the line may
// leave from there, so a straight road of any length costs the same.
type simplifier struct {
	toleranceM float64
	heartbeat  time.Duration
	kept       func(*gnss.Fix) // must not keep the pointer

	corner  gnss.Fix // the last that was kept
	started bool
	resting bool
	latest  gnss.Fix // the end of the track
	pending bool     // that has not been kept

	heardAt time.Time // of the latest fix, even a held one
	ahead   bool      // the corner is a heartbeat that went out while fixes were held

	reachM       float64 // of the furthest fix since the corner
	bearing, arc float64 // the line may leave within arc degrees of bearing
}

// Point takes the next point of the track.
func (s *simplifier) Point(p *track.Point) {
	if s.ahead && p.Fix.Seq <= s.corner.Seq {
		s.started = false // A heartbeat has overtaken this point, so the line begins anew.
		return
	}
	s.ahead = false
	s.heardAt = p.Fix.Time
	wasResting := s.resting
	s.resting = p.AtRest()
	since := p.Fix.Time.Sub(s.corner.Time)
	switch {
	case !s.started || p.Way != gnss.Travelled:
		s.flush()
		s.extend(p)
		s.flush()
	case s.resting:
		if !wasResting && !s.mayEndAt(offset(&s.corner, p.Place)) {
			s.flush()
		}
		s.extend(p)
		if !wasResting || since >= s.heartbeat {
			s.flush()
		}
	default:
		if wasResting || !s.mayEndAt(offset(&s.corner, p.Place)) {
			s.flush()
		}
		s.extend(p)
		s.narrow(offset(&s.corner, p.Place))
		if p.Fix.Time.Sub(s.corner.Time) >= min(s.heartbeat, longestLeg) {
			s.flush()
		}
	}
}

// Wait keeps the heartbeat going while fixes are held, by repeating the last fix at the place of rest.
func (s *simplifier) Wait(p *track.Point) {
	f := &p.Fix
	// A doubted fix tells the time only if its clock has run on from the one before.
	if step := f.Time.Sub(s.heardAt); f.Belief == gnss.Doubted && (step < 0 || step > s.heartbeat) {
		return
	}
	s.heardAt = f.Time
	if f.Time.Sub(s.corner.Time) < s.heartbeat {
		return
	}
	// Doubted fixes that drive off may well be right, and a heartbeat would take the place of their line.
	if s.resting && (p.AtRest() || f.Impossible) {
		s.latest.Seq, s.latest.Time, s.latest.Read = f.Seq, f.Time, f.Read
		s.pending = true
		s.ahead = true
	}
	s.flush()
}

// Stray does nothing, since the line passes strays by.
func (*simplifier) Stray(*track.Point) {}

// extend makes a point the end of the line. A fix that wanders at rest is put at the last one that did not.
func (s *simplifier) extend(p *track.Point) {
	s.latest = p.Fix
	s.latest.Lat, s.latest.Lon = p.Lat, p.Lon
	s.pending = true
}

// flush keeps the end of the line so far, unless that is kept already.
func (s *simplifier) flush() {
	if !s.pending {
		return
	}
	s.corner = s.latest
	s.started = true
	s.pending = false
	s.reachM = 0
	s.kept(&s.corner)
}

// mayEndAt says whether a line from the corner to that place passes close enough to every fix since.
func (s *simplifier) mayEndAt(distanceM, bearing float64) bool {
	return s.reachM <= s.toleranceM || distanceM >= s.reachM && math.Abs(turn(s.bearing, bearing)) <= s.arc
}

func (s *simplifier) narrow(distanceM, bearing float64) {
	if distanceM <= s.toleranceM {
		return
	}
	arc := math.Asin(s.toleranceM/distanceM) / gnss.Radian
	if s.reachM > 0 {
		off := turn(s.bearing, bearing)
		left, right := max(-s.arc, off-arc), min(s.arc, off+arc)
		bearing, arc = s.bearing+(left+right)/2, (right-left)/2
	}
	s.bearing, s.arc = bearing, arc
	s.reachM = max(s.reachM, distanceM)
}

func offset(from *gnss.Fix, to gnss.Place) (distanceM, bearing float64) {
	east, north := from.Place().OffsetTo(to)
	return math.Hypot(east, north), math.Atan2(east, north) / gnss.Radian
}

// turn is the angle from one bearing to another, from -180 to 180 degrees.
func turn(from, to float64) float64 { return math.Remainder(to-from, 360) }
