package track

import "github.com/gnssd/gnssd/internal/gnss"

const (
	// wanderMPS is how fast a receiver may move and not report it. The place of rest follows the fixes that fast.
	wanderMPS = 0.05
	// Reflections move a position by less than farM, but may do so for minutes. A place further away than that is
	// believed after farSeconds, and a nearer one once it has lasted as long as the track, up to nearSeconds.
	farM        = 100
	farSeconds  = 8
	nearSeconds = 300
	// The speed is stuck once the positions have made stuckSteps even steps or more, at walking pace, over stuckM.
	stuckM      = 60
	stuckSteps  = 2
	walkingMPS  = 0.7
	slowSeconds = 5 // after which a slower run is given up
	drivingMPS  = 3 // faster than positions drift
	// movedSeconds is how long a brief report of speed is remembered.
	movedSeconds = 10
)

// rest holds a receiver that reports no motion to the place where it stopped. Speed is measured by Doppler shift,
// which reflections disturb far less than they do a position.
type rest struct {
	resting   bool
	place     gnss.Place // the mean of the believed fixes
	accuracyM float64    // about the best of theirs
	seconds   float64    // that they cover
	movedM    float64    // lately, by the reported speed

	awaySeconds float64 // of doubted fixes that agree with each other, weighted by their accuracy

	runFrom     sample // where the latest run of even steps began
	runSteps    int
	runVelocity vector // of its last step
}

// follow takes a step to a believed fix.
func (r *rest) follow(s *step, atRest bool) {
	next := s.to
	if !r.resting {
		if atRest {
			*r = rest{resting: true, place: next.Place, accuracyM: next.accuracyM, runFrom: *next, runVelocity: s.velocity()}
		}
		return
	}
	r.awaySeconds = 0
	r.seconds = min(r.seconds+s.seconds, r.accuracyM/wanderMPS)
	share := min(1, r.weight(next)*s.seconds/max(r.seconds+s.seconds, 1e-3))
	r.place = r.place.Towards(next.Place, share)
	r.accuracyM = min(next.accuracyM, r.accuracyM+share*(next.accuracyM-r.accuracyM))
	if !atRest && next.speedMPS < restMPS {
		r.resting = false // it creeps
	}
}

// weight returns what a fix counts for, against those that the place rests on.
func (r *rest) weight(s *sample) float64 {
	if s.reckoned() {
		return 0
	}
	ratio := max(r.accuracyM, 0.01) / max(s.accuracyM, 0.01)
	return ratio * ratio
}

// holds says whether the receiver is still held to its place. It is let go once its own speed has taken it half as
// far as noise could, so that one wild speed frees no drift.
func (r *rest) holds(previous, next *sample) bool {
	if !r.resting {
		return false
	}
	seconds := max(0, float64(next.unixMilli-previous.unixMilli)/1000)
	if next.speedMPS >= restMPS {
		r.movedM += next.speedMPS * seconds
	} else {
		r.movedM *= fade(seconds, movedSeconds)
	}
	r.resting = next.hasSpeed && r.movedM < noise(r.accuracyM)/2
	return r.resting
}

// run follows the positions alone, and returns the mean speed of the latest run of even steps, and its length.
func (r *rest) run(s *step) (speedMPS, metres float64) {
	whole := newStep(&r.runFrom, s.to)
	metres = whole.metres.length()
	even := s.isEven(r.runVelocity, r.accuracyM)
	r.runVelocity = s.velocity()
	slow := whole.seconds > slowSeconds && metres < walkingMPS*whole.seconds
	if !even || slow || whole.seconds <= 0 || s.to.reckoned() {
		r.runFrom = *s.to
		r.runSteps = 0
		return 0, 0
	}
	r.runSteps++
	return metres / whole.seconds, metres
}

// verdictAtRest believes a fix that is near the place of rest. Of any other it says that the receiver has not moved,
// until the positions show that it has.
func (j *Judge) verdictAtRest(next *sample) gnss.Judgement {
	r := &j.rest
	s := newStep(&j.previous, next)
	if !j.follows(j.previous.unixMilli, next) {
		s = newStep(&j.last, next)
	}
	runMPS, runM := r.run(&s)
	away := j.ruler.Metres(r.place, next.Place)
	if away <= noise(r.accuracyM)+r.movedM {
		return gnss.Judgement{}
	}
	if r.runSteps >= stuckSteps && min(runM, away) > max(stuckM, noise(next.accuracyM)) {
		j.findSpeedStuck(&s)
		return gnss.Judgement{Confirms: j.doubting}
	}
	if j.doubting && s.inReach(vector{}, r.accuracyM) {
		r.awaySeconds += s.seconds * r.weight(next)
		if r.awaySeconds >= j.secondsToLeave(away) {
			return confirms(gnss.Jumped)
		}
	}
	j.seenMilli = next.unixMilli
	if runMPS >= drivingMPS {
		return doubted
	}
	j.last.unixMilli = next.unixMilli
	return gnss.Judgement{Doubted: true, AtRest: true}
}

// secondsToLeave returns for how long fixes must agree on another place before it is believed.
func (j *Judge) secondsToLeave(awayM float64) float64 {
	if awayM > farM {
		return farSeconds
	}
	lasted := float64(j.seenMilli-j.sinceMilli)/1000 - j.rest.awaySeconds
	return min(max(2*lasted, farSeconds), nearSeconds)
}
