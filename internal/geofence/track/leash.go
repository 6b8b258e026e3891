package track

import "github.com/gnssd/gnssd/internal/gnss"

// leash finds out when a receiver that is under way comes to rest. A mark is moved up each time that the receiver gets
// a leash's length from it, which gives its pace. Rest is relative to that pace, so a mower is followed as a car is.
type leash struct {
	mark      gnss.Place
	sinceS    float64 // the mark was set
	reportedM float64 // the way since then, by the reported speed
	paceMPS   float64
	vouched   bool    // the reported speed bore that pace out
	speedMPS  float64 // the reported one, over the last second
}

// follow says whether the receiver has come to rest, and how long ago.
func (l *leash) follow(next *sample, s *step, g *gnss.Gauge) (rests bool, restedS float64) {
	l.sinceS += s.seconds
	if g.SpeedReported {
		l.reportedM += next.speedMPS * s.seconds
		l.speedMPS = blend(l.speedMPS, next.speedMPS, s.seconds, recentMemory)
	}
	lengthM := max(leashAccuracies*float64(g.StatedAccuracyM), min(float64(g.ShownAccuracyM), mostLeashM), minLeashM)
	awayM := next.from(l.mark).length()
	if awayM >= lengthM && l.sinceS > 0 {
		*l = leash{mark: next.Place, paceMPS: awayM / l.sinceS, vouched: l.reportedM > awayM/2, speedMPS: l.speedMPS}
		awayM = 0
	}
	// A low pace is read through much noise, so there the speed must stay down for a second.
	fallen := l.speedMPS < l.paceMPS/slowdown || l.paceMPS > slowdown*restMPS
	if l.vouched && g.SpeedReported && next.saysStill() && fallen {
		return true, 0
	}
	slowMPS := max(l.paceMPS/slowdown, slowestMPS)
	if l.sinceS > max(lengthM/slowMPS, leastLeashS) {
		return true, max(0, l.sinceS-awayM/max(l.paceMPS, slowMPS))
	}
	return false, 0
}
