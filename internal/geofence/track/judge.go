// Package track decides where the receiver is, and puts out that believed track as a stream of points.
//
//	                 each fix, at once                       some goroutine, later
//	fix --> Judge: does it fit? (rival.go, clock.go)  -->  Track: holds what is doubted or leaving,  --> points
//	               how good is it? (gauge.go)                     and releases it or lets it go
//	               is it going anywhere? (leash.go, rest.go)
//
// The Judge decides everything, in constant time and with no buffer. The Track only carries that out, so its points
// may lag, and each has its own time. Events, the odometer, simplification and maps all read those points, so they
// cannot disagree. The package knows nothing of zones or of the kind of vehicle, and reads no clock.
package track

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Judge judges the fixes of one run of one receiver, in order.
//
// A fix that fits the believed track is believed at once. Any other is doubted, as part of the one rival track, which
// prevails if it lasts for long enough.
type Judge struct {
	maxGapS float64
	ruler   gnss.Ruler
	clock   clock

	believes bool
	believed lead
	rival    rival
	former   former

	heldOffS float64 // for how long fixes have been flagged as spoofed, or have been guesses
}

// NewJudge returns a judge that has seen no fix. Fixes further apart than maxGap have a gap between them.
func NewJudge(maxGap time.Duration) Judge { return Judge{maxGapS: maxGap.Seconds()} }

// Resume says where the receiver was when gnssd last ran, so that it has not moved if it turns up near there.
func (j *Judge) Resume(last Moment) {
	j.believed.last.Place = last.Place
	j.believed.rest.resume(last.Place, float64(last.AccuracyM))
}

// Assess fills in the Judgement of the next fix, and widens its AccuracyM to what the track has shown.
func (j *Judge) Assess(f *gnss.Fix) {
	next := newSample(f, &j.ruler)
	elapsedS := j.align(&next, f.DateAssumed)
	heldOff := j.holdsOff(&next, elapsedS)
	f.Judgement = gnss.Judgement{}
	out := &f.Judgement

	var toBelieved fit
	if j.believes {
		toBelieved = j.believed.fit(&next)
	}
	fitsBelieved := j.believes && !heldOff && j.continues(&j.believed, &toBelieved) && !j.believed.isFrozen(&next)
	toRival, fitsRival := j.fitRival(&next, heldOff)
	switch {
	case fitsRival && (!fitsBelieved || toRival.misfitM < toBelieved.misfitM):
		j.rival.extend(&next, &toRival.step, j.wayAlong(&toRival), out)
		j.weighRival(&next, &toRival, heldOff, out)
	case fitsBelieved:
		j.rival.active = false
		j.believed.extend(&next, &toBelieved.step, j.wayAlong(&toBelieved), out)
		j.former.follow(&toBelieved, j.believed.ageS)
	default:
		j.challenge(&next, &toBelieved, heldOff, out)
	}
	j.witness(f.ClockStep, out)
	if out.Belief == gnss.Believed {
		j.clock.lostSince = false
	}

	// The fix's own figure is kept where it is no better, as a float32 would round it.
	f.AccuracyM = next.statedM
	if out.ShownAccuracyM > float32(next.statedM) {
		f.AccuracyM = float64(out.ShownAccuracyM)
	}
	if out.Belief == gnss.Doubted {
		f.AccuracyM = max(f.AccuracyM, j.rival.strayM)
	}
}

// continues says whether a fix may follow the end of a track. In a sparse log every fix comes after a gap.
func (j *Judge) continues(l *lead, f *fit) bool {
	if f.excessM > 0 || f.backwards {
		return false
	}
	if f.seconds <= j.maxGapS {
		return !f.worse
	}
	return l.last.afterGap && !j.clock.redated
}

func (j *Judge) wayAlong(f *fit) gnss.Way {
	if f.seconds > j.maxGapS {
		return gnss.AfterGap
	}
	return gnss.Travelled
}

// holdsOff says whether the receiver itself tells against a fix, and has not done so for long.
func (j *Judge) holdsOff(next *sample, elapsedS float64) bool {
	last := &j.believed.last
	guess := j.believes && next.statedM > max(veryPoorM, veryPoorTimes*last.statedM)
	if !guess && (!next.spoofed || last.spoofed) {
		j.heldOffS = 0
		return false
	}
	if j.rival.active && j.rival.heldOff {
		j.heldOffS += elapsedS
	}
	return j.heldOffS < mostPatienceS
}
