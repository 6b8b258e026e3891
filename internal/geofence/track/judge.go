// Package track judges each fix by those before it: whether it is believed, how accurate it is, and whether the
// receiver is at rest. Events, simplification and maps all read that one judgement, so they cannot disagree.
//
// The package knows nothing of zones, reads no clock, and never allocates.
package track

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// sparseMemory is how many intervals it takes to find that a log has turned sparse, or dense.
	sparseMemory = 4
	// holeIntervals is how many times longer than the last an interval may be before fixes count as missing.
	holeIntervals = 2
)

// Judge judges the fixes of one run of one receiver, in order.
type Judge struct {
	maxGapMilli int64
	ruler       gnss.Ruler

	begun       bool
	dateAssumed bool
	previous    sample // the fix before the one being judged
	earlier     sample // and the one before that
	doubting    bool   // previous is doubted
	alone       bool   // previous is doubted and follows a gap
	sparse      int    // above 0 if fixes are usually further apart than max_gap

	believes   bool
	last       sample // the latest believed fix
	seenMilli  int64  // when the receiver's place was last known, which at rest may be later
	sinceMilli int64  // when the track last had a gap or a jump

	motion       motion
	rest         rest
	reception    reception
	lost         lost
	disagreement disagreement
}

// NewJudge returns a judge that has seen no fix. Fixes further apart than maxGap have a gap between them.
func NewJudge(maxGap time.Duration) Judge { return Judge{maxGapMilli: maxGap.Milliseconds()} }

// Assess fills in the Judgement of the next fix, and widens its AccuracyM to what the track has shown.
func (j *Judge) Assess(f *gnss.Fix) {
	var next sample
	next.read(f, &j.ruler)
	j.alignClock(&next, f.DateAssumed)
	j.motion.screen(&next)
	j.reception.follow(&j.previous, &next)

	v := j.verdict(&next)
	if v.Confirms {
		j.believe(&j.previous, v.ConfirmedWay)
	}
	if v.Doubted {
		v.GroundSpeedMPS = float32(j.motion.speed(&j.last))
	} else {
		j.believe(&next, v.Way)
		v.AtRest = j.motion.atRest(&next)
		v.GroundSpeedMPS = float32(j.motion.speed(&next))
	}
	v = j.lost.withhold(v, j.disagreement.hasLostItsWay(), next.unixMilli, j.maxGapMilli)
	v.StatedAccuracyM = float32(next.accuracyM)
	f.AccuracyM = max(next.accuracyM+j.disagreement.reckonedM, j.disagreement.metres(&next), j.strayM(&next, v.Doubted))
	f.Judgement = v
	j.begun = true
	j.earlier = j.previous
	j.previous = next
	j.doubting = v.Doubted
}

// strayM returns how far a doubted fix is from where the track would have it.
func (j *Judge) strayM(next *sample, doubted bool) float64 {
	if !doubted || j.alone || !j.follows(j.seenMilli, next) {
		return 0
	}
	if j.rest.resting {
		return j.rest.place.MetresTo(next.Place)
	}
	s := newStep(&j.last, next)
	return s.misfit(j.motion.recent)
}

var doubted = gnss.Judgement{Doubted: true}

func confirms(way gnss.Way) gnss.Judgement { return gnss.Judgement{Confirms: true, ConfirmedWay: way} }

func (j *Judge) verdict(next *sample) gnss.Judgement {
	wasAlone := j.alone
	j.alone = false
	followsPrevious := j.begun && j.follows(j.previous.unixMilli, next)
	j.noteInterval(next)
	switch {
	case j.believes && j.follows(j.seenMilli, next):
		j.doubting = j.doubting && followsPrevious && !wasAlone // else it was its time that strayed
		if j.rest.holds(&j.previous, next) {
			return j.verdictAtRest(next)
		}
		return j.verdictUnderWay(next)
	case followsPrevious && j.bearsOutFirst(next, wasAlone):
		return confirms(j.wayAfterGap(&j.previous))
	case j.begun && !followsPrevious && j.standsByItself(next, wasAlone):
		return gnss.Judgement{Confirms: wasAlone, ConfirmedWay: gnss.AfterGap, Way: gnss.AfterGap}
	}
	j.alone = true
	return doubted
}

// follows says whether there is no gap between a time and a fix.
func (j *Judge) follows(unixMilli int64, next *sample) bool {
	elapsed := next.unixMilli - unixMilli
	return elapsed >= 0 && elapsed <= j.maxGapMilli
}

func (j *Judge) noteInterval(next *sample) {
	elapsed, before := next.unixMilli-j.previous.unixMilli, j.previous.unixMilli-j.earlier.unixMilli
	next.afterHole = elapsed > holeIntervals*before
	daily := j.sparse > 0 || before > 0 && j.onlyDateStepped(before)
	switch {
	case !j.begun || elapsed < 0 || j.onlyDateStepped(elapsed) && !daily:
	case elapsed > j.maxGapMilli:
		j.sparse = min(j.sparse+1, sparseMemory)
	default:
		j.sparse = max(j.sparse-1, -sparseMemory)
	}
}

// standsByItself says whether a fix that follows a gap is believed at once: in a sparse log, or where the fix before
// it also came alone and was in the same place.
func (j *Judge) standsByItself(next *sample, wasAlone bool) bool {
	if j.sparse > 0 {
		return true
	}
	elapsed := next.unixMilli - j.previous.unixMilli
	return wasAlone && elapsed > 0 && !j.onlyDateStepped(elapsed) &&
		j.previous.MetresTo(next.Place) <= noise(min(j.previous.accuracyM, next.accuracyM))
}

// bearsOutFirst says whether next agrees with the fix before it, which has no believed track to go by.
func (j *Judge) bearsOutFirst(next *sample, wasAlone bool) bool {
	s := newStep(&j.previous, next)
	if s.inReach(vector{}, min(j.previous.accuracyM, next.accuracyM)) {
		return true
	}
	if !wasAlone || !j.follows(j.earlier.unixMilli, &j.previous) {
		return false
	}
	before := newStep(&j.earlier, &j.previous)
	if !s.hasSpeed() {
		return s.carriesOn(&before)
	}
	// The fixes of a cold start close in on the truth from one side too, but not in even steps.
	if !s.isEven(before.velocity(), next.accuracyM) {
		return false
	}
	if next.speedMPS < restMPS {
		j.findSpeedStuck(&s)
	}
	return true
}

// findSpeedStuck goes by the positions from a step on.
func (j *Judge) findSpeedStuck(s *step) {
	j.motion = motion{recent: s.velocity(), steady: s.velocity(), speedStuck: true}
	j.motion.screen(s.from)
	j.motion.screen(s.to)
	j.rest.resting = false
}

func (j *Judge) wayAfterGap(first *sample) gnss.Way {
	if j.believes && j.onlyDateStepped(first.unixMilli-j.seenMilli) {
		return gnss.Redated
	}
	return gnss.AfterGap
}

// verdictUnderWay believes a fix that fits the track. Only the believed fix's accuracy counts: a stray one must not
// excuse itself with a poor accuracy.
func (j *Judge) verdictUnderWay(next *sample) gnss.Judgement {
	recent := j.motion.recent
	direct := newStep(&j.last, next)
	shownM := j.disagreement.metres(&j.last)
	if j.reception.poor && next.accuracyM > shownM && direct.misfit(recent) > noise(j.reception.usualM/2) {
		return doubted
	}
	fits := direct.fits(recent, j.last.accuracyM)
	if !j.doubting {
		return gnss.Judgement{Doubted: !fits}
	}
	out, on := newStep(&j.last, &j.previous), newStep(&j.previous, next)
	carriesOn := on.carriesOn(&out)
	agrees := carriesOn || on.inReach(recent, j.last.accuracyM)
	switch {
	case fits && (!agrees || direct.misfit(recent) <= on.misfit(recent)):
		return gnss.Judgement{}
	case !agrees:
		return doubted
	case carriesOn && !out.hasSpeed(), out.inReach(recent, j.last.accuracyM):
		return confirms(gnss.Travelled)
	case out.misfit(recent) < min(shownM*2, farM): // noise, for this receiver
		return confirms(gnss.Travelled)
	}
	return confirms(gnss.Jumped)
}

// believe makes a fix the end of the track.
func (j *Judge) believe(next *sample, way gnss.Way) {
	s := newStep(&j.last, next)
	switch {
	case way == gnss.Travelled:
		j.disagreement.follow(&s, false, &j.motion)
		j.motion.follow(&s)
	case way == gnss.Jumped && !j.rest.resting:
		j.disagreement.follow(&s, true, &j.motion)
	default:
		j.motion.resume(&s, j.believes && j.sparse > 0)
		j.disagreement.resume(&s)
		j.sinceMilli = next.unixMilli
		j.rest = rest{}
	}
	j.rest.follow(&s, next.hasSpeed && j.motion.atRest(next))
	j.believes = true
	j.last = *next
	j.seenMilli = next.unixMilli
}
