package track

import "github.com/gnssd/gnssd/internal/gnss"

// leash finds out when a receiver that is under way comes to rest. A mark is moved up each time that the receiver gets
// a leash's length from it, which gives its pace. Rest is relative to that pace, so a mower is followed as a car is.
type leash struct {
	fromMark  vector  // without any sudden steps
	furthest  vector  // from the mark, which counts as one too, or a U-turn would look like a stop
	sinceS    float64 // the mark was set
	reportedM float64 // the way since then, by the reported speed
	paceMPS   float64
	vouched   bool    // the reported speed bore that pace out
	speedMPS  float64 // the reported one, over the last second
	followedS float64 // since it set off
	velocity  vector  // of the positions, over the last few
}

// follow says whether the receiver has come to rest, and how long ago.
func (l *leash) follow(next *sample, s *step, g *gnss.Gauge) (rests bool, restedS float64) {
	l.sinceS += s.seconds
	l.followedS += s.seconds
	if !s.sudden {
		l.fromMark = l.fromMark.plus(s.metres)
	}
	l.reportedM += next.speedMPS * s.seconds
	l.speedMPS = blend(l.speedMPS, next.speedMPS, s.seconds, recentMemory)
	l.velocity = l.velocity.follow(s, speedBaseS)
	if l.hasFallen(g) {
		return true, 0
	}

	lengthM := max(leashAccuracies*float64(g.StatedAccuracyM), min(float64(g.ShownAccuracyM), mostLeashM), minLeashM)
	awayM := l.fromMark.length()
	if awayM > l.furthest.length() {
		l.furthest = l.fromMark
	}
	if backM := l.fromMark.minus(l.furthest).length(); max(awayM, backM) >= lengthM && l.sinceS > 0 {
		awayM = max(awayM, l.furthest.length()+backM)
		vouched := g.SpeedReported && l.reportedM > awayM/2
		*l = leash{paceMPS: awayM / l.sinceS, vouched: vouched, speedMPS: l.speedMPS, velocity: l.velocity, followedS: l.followedS}
		return false, 0
	}
	if l.sinceS > clamp(slowdown*lengthM/l.paceMPS, leastLeashS, mostLeashS) {
		return true, l.sinceS - awayM/max(l.paceMPS, lengthM/l.sinceS)
	}
	return false, 0
}

// hasFallen says whether a speed that showed the pace now shows none.
func (l *leash) hasFallen(g *gnss.Gauge) bool {
	if g.GroundSpeedMPS >= restMPS || g.SpeedReported && !l.vouched {
		return false
	}
	if l.paceMPS > slowdown*restMPS {
		return true
	}
	// A low pace is read through much noise, and may flicker to 0. There the speed must stay down, and the positions slow.
	slowing := l.followedS >= speedBaseS && l.velocity.length() < max(slowingShare*l.paceMPS, slowingMPS)
	return g.SpeedReported && l.speedMPS < l.paceMPS/slowdown && slowing
}
