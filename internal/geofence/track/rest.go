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
	leaptM    float64 // of its distance from the anchor, the part that came in sudden steps

	outward outward
	stayedS float64 // beyond the second ring

	lastMPS, lastChangeMPS float64
	roughnessMPS           float64 // by how much the reported speed changes from fix to fix, but for a steady acceleration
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
		anchor: at, weight: anchorS / (accuracyM * accuracyM), accuracyM: accuracyM, restedS: restedS,
	}
	r.scatter.restart()
}

func (r *rest) setOff(next *sample, paceMPS float64, vouched bool) {
	r.known = true
	r.resting = false
	r.leash = leash{paceMPS: paceMPS, vouched: vouched, speedMPS: next.speedMPS}
}

// follow fills in the stance of a fix whose Way and Gauge are known, and what goes with that.
func (r *rest) follow(before gnss.Place, next *sample, s *step, out *gnss.Judgement) {
	r.scatter.follow(next, s.seconds)
	switch {
	case out.Way == gnss.Jumped && r.resting && s.seconds <= leastLeashS && next.from(r.anchor).length() < mostRadiusM:
		out.Stance = r.stay(next, s, &out.Gauge)
	case out.Way != gnss.Travelled:
		out.Stance = r.turnUp(before, next, s, out)
	case r.resting:
		out.Stance = r.stay(next, s, &out.Gauge)
	default:
		if rests, restedS := r.leash.follow(next, s, &out.Gauge); rests {
			r.begin(next.Place, max(next.statedM, minUnitM), restedS)
			out.Stance = gnss.Standing
		}
	}
	out.RestRadiusM = float32(r.radiusM(next, &out.Gauge))
	if out.SpeedReported {
		out.RestRadiusM = max(out.RestRadiusM/vouchedTimes, min(1, out.RestRadiusM))
	}
	if next.quality != gnss.QualityRTKFixed {
		out.ShownAccuracyM = max(out.ShownAccuracyM, float32(r.scatter.metres()))
	}
	if out.Stance != gnss.UnderWay {
		out.RestedMilli = int64(math.Round(r.restedS * 1000))
	}
}

// turnUp takes a fix to which no line leads.
func (r *rest) turnUp(before gnss.Place, next *sample, s *step, out *gnss.Judgement) gnss.Stance {
	moving := out.SpeedReported && next.speedMPS >= restMPS+poorMPS*r.poorM(&out.Gauge)
	first := !r.known
	if !first && !r.resting {
		if out.Way == gnss.Jumped || !HardlyMoved(s.lengthM, s.seconds) && s.lengthM > radiusPoors*r.poorM(&out.Gauge) {
			r.setOff(next, r.leash.paceMPS, r.leash.vouched)
			return gnss.UnderWay
		}
		r.begin(before, max(next.statedM, minUnitM), 0)
	}
	if !first && !moving {
		r.accuracyM = max(r.accuracyM, next.statedM)
		r.scatter.restart()
		if awayM := next.from(r.anchor).length(); awayM < r.radiusM(next, &out.Gauge) {
			r.outward = outward{fromM: awayM}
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
	if !first && !next.hasSpeed && out.Way != gnss.Jumped && s.lengthM > restMPS*s.seconds {
		r.setOff(next, s.lengthM/s.seconds, false)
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

// statedM returns the stated accuracy, which at rest recovers slowly.
func (r *rest) statedM(g *gnss.Gauge) float64 {
	if r.resting {
		return max(float64(g.StatedAccuracyM), r.accuracyM)
	}
	return max(float64(g.StatedAccuracyM), minUnitM)
}

// poorM returns by how much the sky is worse than an open one.
func (r *rest) poorM(g *gnss.Gauge) float64 {
	return (max(r.statedM(g), r.scatter.metres(), plainM) - plainM) * r.grown(youngShare)
}

// grown returns a share that rises to 1 while the receiver stays in one haunt.
func (r *rest) grown(share float64) float64 { return min(1, share+r.scatter.hauntS/grownS) }

func (r *rest) radiusM(next *sample, g *gnss.Gauge) float64 {
	radiusM := radiusUnits*min(r.statedM(g), plainM) + radiusPoors*r.poorM(g)
	if !next.hasSpeed {
		radiusM *= min(1, speedlessShare+r.restedS/grownS)
	}
	return min(max(radiusM, 2*max(r.statedM(g), float64(g.ShownAccuracyM))), mostRadiusM)
}

// stay takes a step along a line, at rest.
func (r *rest) stay(next *sample, s *step, g *gnss.Gauge) gnss.Stance {
	r.restedS += s.seconds
	r.accuracyM = max(next.statedM, minUnitM, r.accuracyM*fade(s.seconds, accuracyMemory))
	if next.reckoned() && next.saysStill() {
		return gnss.Wandering // Dead reckoning knows of no way but what its speed shows.
	}
	away := next.from(r.anchor)
	awayM, radiusM := away.length(), r.radiusM(next, g)
	r.vouch(next, s, g, awayM)
	r.scatter.sample(next, s.seconds)
	r.outward.follow(awayM, s.seconds)
	if s.sudden {
		r.leaptM += s.lengthM
	}
	r.leaptM = min(r.leaptM, awayM)

	if awayM > r.playM() && awayM-r.leaptM+(vouchedTimes-1)*r.vouchedM >= radiusM || awayM >= mostRadiusM {
		r.setOff(next, r.outward.paceMPS(awayM), r.vouchedM > awayM/2)
		return gnss.UnderWay
	}
	if awayM > stayShare*radiusM {
		r.stayedS += s.seconds
		if r.stayedS < clamp(2*(r.restedS-r.stayedS), leastStayS, mostStayS) {
			return gnss.Leaving
		}
		r.setOff(next, 0, false)
		return gnss.UnderWay
	}
	r.stayedS = min(r.stayedS+s.seconds, 0)
	sound := g.ShownAccuracyM == g.StatedAccuracyM && r.poorM(g) == 0
	if awayM > r.playM() && r.outward.makesWay(awayM, sound) {
		return gnss.Leaving
	}

	r.outward = outward{fromM: awayM}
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
		// A speed well above its noise counts in full, and one below it counts against the rest.
		noiseMPS := roughTimes*r.roughnessMPS + poorMPS*r.poorM(g)
		r.vouchedM += min(next.speedMPS, 2*(next.speedMPS-noiseMPS)) * s.seconds
		changeMPS := next.speedMPS - r.lastMPS
		roughMPS := min(math.Abs(changeMPS), math.Abs(changeMPS-r.lastChangeMPS), restMPS)
		r.roughnessMPS = blend(r.roughnessMPS, roughMPS, min(s.seconds, 1), roughnessMemory)
		r.lastMPS = next.speedMPS
		r.lastChangeMPS = changeMPS
	}
	r.vouchedM = clamp(r.vouchedM, 0, max(0, awayM-r.leaptM))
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
