package track

import "github.com/gnssd/gnssd/internal/gnss"

// outward says whether a receiver is making way from its anchor. A slow departure fits the track at every step, and
// differs from wander only in that it keeps on.
type outward struct {
	fromM   float64 // how far from the anchor it began
	seconds float64 // and how long ago

	bestM      float64 // its greatest lead over the slowest that counts as making way
	bestAt     gnss.Place
	sinceBestS float64
}

func (o *outward) follow(at gnss.Place, awayM, seconds float64) {
	o.seconds += seconds
	o.sinceBestS += seconds
	if leadM := o.leadM(awayM); leadM > o.bestM {
		o.bestM = leadM
		o.bestAt = at
		o.sinceBestS = 0
	}
}

func (o *outward) leadM(awayM float64) float64 { return awayM - o.fromM - makingWayMPS*o.seconds }

// makesWay asks more of fixes that are not sound, as one quick wander would else put them ahead for many minutes.
func (o *outward) makesWay(awayM float64, sound bool) bool {
	return o.leadM(awayM) >= 0 && (sound || !o.stalled())
}

func (o *outward) stalled() bool { return o.sinceBestS >= stalledS }

// hasArrived says whether the receiver is still near where it stalled. One that swings round its anchor is not.
func (o *outward) hasArrived(next *sample, nearM float64) bool {
	return o.stalled() && next.from(o.bestAt).length() <= nearM
}

func (o *outward) paceMPS(awayM float64) float64 {
	return max(0, awayM-o.fromM) / max(o.seconds, 0.001)
}
