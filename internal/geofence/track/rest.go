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
	vouch     vouch
	leaptM    float64 // of its distance from the anchor, the part that came in sudden steps

	outward outward
	stayedS float64 // beyond the second ring
}

// resume takes up the rest in which gnssd may have left the receiver.
func (r *rest) resume(at gnss.Place, accuracyM float64) {
	r.begin(at, accuracyM, 0)
	r.stayedS = -mostStayS // The fixes of a cold start may take minutes to close in.
}

func (r *rest) begin(at gnss.Place, accuracyM, restedS float64) {
	accuracyM = max(accuracyM, minUnitM)
	*r = rest{
		known: true, resting: true, scatter: r.scatter, vouch: vouch{roughnessMPS: r.vouch.roughnessMPS},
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
		if !r.resting && vouchedTimes*r.vouch.metres > next.from(r.anchor).length() {
			out.SetOffMilli = int64(math.Round(r.vouch.seconds * 1000))
		}
	default:
		if rests, restedS := r.leash.follow(next, s, &out.Gauge); rests {
			r.begin(next.Place, next.statedM, restedS)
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
	poorM := r.poorM(&out.Gauge)
	unseen := out.Way != gnss.Jumped
	if r.known && !r.resting {
		wentOn := !HardlyMoved(s.lengthM, s.seconds) && s.lengthM > radiusPoors*poorM
		if wentOn || !unseen {
			r.setOff(next, r.leash.paceMPS, r.leash.vouched)
			return gnss.UnderWay
		}
		r.begin(before, next.statedM, 0)
	}
	r.accuracyM = max(r.accuracyM, next.statedM)
	awayM := next.from(r.anchor).length()
	switch {
	case out.SpeedReported && next.speedMPS >= restMPS+poorMPS*poorM:
		r.setOff(next, next.speedMPS, true)
	case !r.known:
		r.begin(next.Place, next.statedM, 0)
		return gnss.Standing
	case awayM < r.radiusM(next, &out.Gauge):
		r.scatter.restart()
		return r.wander(awayM)
	case !unseen && r.outward.seconds > 0:
		r.setOff(next, r.outward.paceMPS(before.MetresTo(r.anchor)), false) // A jump does not halt one that makes way.
	case !next.hasSpeed && unseen && s.lengthM > restMPS*s.seconds:
		r.setOff(next, s.lengthM/s.seconds, false)
	default:
		r.begin(next.Place, next.statedM, 0) // It is under way for just this fix, which ends the rest before.
	}
	return gnss.UnderWay
}

// wander gives up any way that was being made.
func (r *rest) wander(awayM float64) gnss.Stance {
	r.outward = outward{fromM: awayM}
	if awayM > r.playM() {
		return gnss.Wandering
	}
	return gnss.Standing
}

// HardlyMoved says whether a receiver stood for most of a gap, as when its power goes with the ignition.
func HardlyMoved(metres, seconds float64) bool {
	const slowMPS, nearM = 0.1, 1000
	return metres < min(slowMPS*seconds, nearM)
}

// stay takes a step along a line, at rest.
func (r *rest) stay(next *sample, s *step, g *gnss.Gauge) gnss.Stance {
	r.restedS += s.seconds
	r.accuracyM = max(next.statedM, minUnitM, r.accuracyM*fade(s.seconds, accuracyMemory))
	if next.reckoned() && next.saysStill() {
		return gnss.Wandering // Dead reckoning knows of no way but what its speed shows.
	}
	awayM, radiusM := next.from(r.anchor).length(), r.radiusM(next, g)
	if s.sudden {
		r.leaptM += s.lengthM
		r.scatter.skip(s.metres)
	}
	r.scatter.sample(next, s.seconds)
	r.outward.follow(next.Place, awayM, s.seconds)
	r.leaptM = min(r.leaptM, awayM)
	madeM := awayM - r.leaptM
	r.vouch.seconds += s.seconds
	if g.SpeedReported {
		r.vouch.follow(next.speedMPS, s.seconds, r.poorM(g))
	}
	r.vouch.metres = clamp(r.vouch.metres, 0, madeM)

	countedM := madeM + (vouchedTimes-1)*r.vouch.metres
	astray := awayM > r.playM()
	if astray && countedM >= radiusM || awayM >= mostRadiusM {
		r.setOff(next, r.outward.paceMPS(awayM), r.vouch.metres > awayM/2)
		return gnss.UnderWay
	}
	// Sound fixes that the speed took beyond the second ring stay beyond it until they are back within the first.
	sound := g.ShownAccuracyM == g.StatedAccuracyM && r.poorM(g) == 0
	if awayM > stayShare*radiusM || astray && sound && (countedM > stayShare*radiusM || r.stayedS > 0) {
		r.stayedS += s.seconds
		if r.stayedS < clamp(2*(r.restedS-r.stayedS), leastStayS, mostStayS) {
			return gnss.Leaving
		}
		if r.outward.hasArrived(next, stayShare*radiusM) {
			r.begin(next.Place, next.statedM, r.outward.sinceBestS)
		} else {
			r.setOff(next, r.outward.paceMPS(awayM), false)
		}
		return gnss.UnderWay
	}
	r.stayedS = min(r.stayedS+s.seconds, 0)
	if astray && r.outward.makesWay(awayM, sound) {
		return gnss.Leaving
	}

	r.scatter.confirm()
	r.drawAnchor(next, s, awayM)
	return r.wander(awayM)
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
