package track

// outward says whether a receiver is making way from its anchor. A slow departure fits the track at every step, and
// differs from wander only in that it keeps on.
type outward struct {
	fromM   float64 // how far from the anchor it began
	seconds float64 // and how long ago

	bestM      float64 // its greatest lead over the slowest that counts as making way
	sinceBestS float64
}

func (o *outward) follow(awayM, seconds float64) {
	o.seconds += seconds
	o.sinceBestS += seconds
	if leadM := o.leadM(awayM); leadM > o.bestM {
		o.bestM = leadM
		o.sinceBestS = 0
	}
}

func (o *outward) leadM(awayM float64) float64 { return awayM - o.fromM - makingWayMPS*o.seconds }

// makesWay asks more of fixes that are not sound, as one quick wander would else put them ahead for many minutes.
func (o *outward) makesWay(awayM float64, sound bool) bool {
	return o.leadM(awayM) >= 0 && (sound || !o.stalled())
}

func (o *outward) stalled() bool { return o.sinceBestS >= stalledS }

func (o *outward) paceMPS(awayM float64) float64 {
	return max(0, awayM-o.fromM) / max(o.seconds, 0.001)
}
