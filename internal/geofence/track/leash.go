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
}

// follow says whether the receiver has come to rest, and how long ago.
func (l *leash) follow(next *sample, s *step, g *gnss.Gauge) (rests bool, restedS float64) {
	l.sinceS += s.seconds
	if !s.sudden {
		l.fromMark = l.fromMark.plus(s.metres)
	}
	l.reportedM += next.speedMPS * s.seconds
	l.speedMPS = blend(l.speedMPS, next.speedMPS, s.seconds, recentMemory)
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
		*l = leash{paceMPS: awayM / l.sinceS, vouched: vouched, speedMPS: l.speedMPS}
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
	// A low pace is read through much noise, so there it takes a reported speed that stays down.
	return l.paceMPS > slowdown*restMPS || g.SpeedReported && l.speedMPS < l.paceMPS/slowdown
}
