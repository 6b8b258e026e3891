package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// rest decides whether the receiver goes anywhere. At rest it has an anchor, the mean of its fixes, with three rings
// round it:
//
//	anchor ---- play ------------- stay ------------------- radius
//	  Standing    | Leaving or Wandering | Leaving, and has left   | has left
//	              | by whether it makes  | once it has stayed for  |
//	              | way outward          | some minutes            |
//
// Each metre that the reported speed vouches for counts several times towards the radius.
type rest struct {
	known   bool // there has been a fix, in this run or the last
	resting bool
	leash   leash // while it is not
	scatter scatter

	anchor    gnss.Place
	weight    float64 // of the fixes in the anchor
	accuracyM float64 // the stated one, which recovers slowly
	restedS   float64
	vouchedM  float64

	outFromM float64 // how far from the anchor it began to make way
	outS     float64 // and how long ago
	stayedS  float64 // beyond the second ring

	lastMPS      float64
	roughnessMPS float64 // the mean change of the reported speed from fix to fix
}

// resume takes up the rest in which gnssd may have left the receiver.
func (r *rest) resume(at gnss.Place, accuracyM float64) {
	r.known = true
	r.begin(at, max(accuracyM, minUnitM), 0)
	r.stayedS = -mostStayS // The fixes of a cold start may take minutes to close in.
}

func (r *rest) begin(at gnss.Place, accuracyM, restedS float64) {
	*r = rest{
		known: true, resting: true, scatter: r.scatter, roughnessMPS: r.roughnessMPS,
		anchor: at, weight: 1 / (accuracyM * accuracyM), accuracyM: accuracyM, restedS: restedS,
	}
	r.scatter.restart()
}

func (r *rest) setOff(next *sample, paceMPS float64, vouched bool) {
	r.known = true
	r.resting = false
	r.leash = leash{mark: next.Place, paceMPS: paceMPS, vouched: vouched, speedMPS: next.speedMPS}
}

// follow fills in the stance of a fix whose Way and Gauge are known, and what goes with that.
func (r *rest) follow(before gnss.Place, next *sample, s *step, out *gnss.Judgement) {
	switch {
	case out.Way != gnss.Travelled:
		out.Stance = r.turnUp(before, next, s, out)
	case r.resting:
		out.Stance = r.stay(next, s, &out.Gauge)
	default:
		r.scatter.travel(float64(out.GroundSpeedMPS) * s.seconds)
		if rests, restedS := r.leash.follow(next, s, &out.Gauge); rests {
			r.begin(next.Place, max(next.statedM, minUnitM), restedS)
			out.Stance = gnss.Standing
		}
	}
	out.RestRadiusM = float32(r.radiusM(&out.Gauge))
	if out.SpeedReported {
		out.RestRadiusM = max(out.RestRadiusM/vouchedTimes, min(1, out.RestRadiusM))
	}
	if next.quality != gnss.QualityRTKFixed {
		out.ShownAccuracyM = max(out.ShownAccuracyM, float32(r.scatter.metres()))
	}
	if out.Stance != gnss.UnderWay {
		out.RestedMilli = int64(r.restedS * 1000)
	}
}

// turnUp takes a fix to which no line leads.
func (r *rest) turnUp(before gnss.Place, next *sample, s *step, out *gnss.Judgement) gnss.Stance {
	moving := out.SpeedReported && !next.saysStill()
	first := !r.known
	if !first && !r.resting {
		if out.Way == gnss.Jumped || !HardlyMoved(s.lengthM, s.seconds) {
			r.setOff(next, r.leash.paceMPS, r.leash.vouched)
			return gnss.UnderWay
		}
		r.begin(before, max(next.statedM, minUnitM), 0)
	}
	if !first && !moving {
		r.accuracyM = max(r.accuracyM, next.statedM)
		r.scatter.restart()
		if awayM := next.from(r.anchor).length(); awayM < r.radiusM(&out.Gauge) {
			r.outFromM, r.outS = awayM, 0
			if awayM <= r.playM() {
				return gnss.Standing
			}
			return gnss.Wandering
		}
	}
	if moving {
		r.setOff(next, next.speedMPS, true)
		return gnss.UnderWay
	}
	r.begin(next.Place, max(next.statedM, minUnitM), 0)
	if first {
		return gnss.Standing
	}
	return gnss.UnderWay // for this one fix, which ends the rest before
}

// HardlyMoved says whether a receiver stood for most of a gap, as when its power goes with the ignition.
func HardlyMoved(metres, seconds float64) bool {
	const slowMPS, nearM = 0.1, 1000
	return metres < min(slowMPS*seconds, nearM)
}

func (r *rest) playM() float64 { return min(playAccuracies*r.accuracyM, mostPlayM) }

func (r *rest) radiusM(g *gnss.Gauge) float64 {
	accuracyM, share := max(float64(g.StatedAccuracyM), minUnitM), 1.0
	if r.resting {
		accuracyM = max(accuracyM, r.accuracyM)
		share = min(1, youngShare+r.restedS/grownS)
	}
	poorM := max(accuracyM, r.scatter.metres(), plainM) - plainM
	radiusM := radiusUnits*min(accuracyM, plainM) + radiusPoors*share*poorM
	return min(max(radiusM, 2*accuracyM), mostRadiusM)
}

// stay takes a step along a line, at rest.
func (r *rest) stay(next *sample, s *step, g *gnss.Gauge) gnss.Stance {
	r.restedS += s.seconds
	r.accuracyM = max(next.statedM, minUnitM, r.accuracyM*fade(s.seconds, accuracyMemory))
	if next.reckoned() && next.saysStill() {
		return gnss.Wandering // Dead reckoning knows of no way but what its speed shows.
	}
	away := next.from(r.anchor)
	awayM, radiusM := away.length(), r.radiusM(g)
	r.vouch(next, s, g, awayM)
	r.scatter.sample(next, s.seconds)
	r.outS += s.seconds

	if awayM > r.playM() && awayM+(vouchedTimes-1)*r.vouchedM >= radiusM {
		r.setOff(next, (awayM-r.outFromM)/max(r.outS, 0.001), r.vouchedM > awayM/2)
		return gnss.UnderWay
	}
	if awayM > stayShare*radiusM {
		r.stayedS += s.seconds
		if r.stayedS < clamp(2*(r.restedS-r.stayedS), leastStayS, mostStayS) {
			return gnss.Leaving
		}
		r.setOff(next, (awayM-r.outFromM)/r.outS, false)
		return gnss.UnderWay
	}
	r.stayedS = min(r.stayedS+s.seconds, 0)
	if awayM > r.playM() && awayM-r.outFromM >= makingWayMPS*r.outS {
		return gnss.Leaving
	}

	r.outFromM, r.outS = awayM, 0
	r.scatter.confirm()
	r.drawAnchor(next, s, awayM)
	if awayM > r.playM() {
		return gnss.Wandering
	}
	return gnss.Standing
}

// vouch adds up the way that the reported speed shows beyond its own roughness.
func (r *rest) vouch(next *sample, s *step, g *gnss.Gauge, awayM float64) {
	if g.SpeedReported {
		r.vouchedM += (next.speedMPS - 2*r.roughnessMPS) * s.seconds
		// Setting off is no roughness.
		changeMPS := min(math.Abs(next.speedMPS-r.lastMPS), restMPS)
		r.roughnessMPS += (changeMPS - r.roughnessMPS) * min(s.seconds, 1) / roughnessMemory
		r.lastMPS = next.speedMPS
	}
	r.vouchedM = clamp(r.vouchedM, 0, awayM)
}

// drawAnchor adds a fix to the mean. That forgets nothing, so the slowest creep gets away from it in the end.
func (r *rest) drawAnchor(next *sample, s *step, awayM float64) {
	accuracyM := max(next.statedM, minUnitM)
	weight := s.seconds / (accuracyM * accuracyM)
	r.weight += weight
	// One long wander must not drag a young anchor along.
	cutM := max(r.playM(), r.scatter.metres())
	r.anchor = r.anchor.Towards(next.Place, weight/r.weight*cutM/max(awayM, cutM))
}
