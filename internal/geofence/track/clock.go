package track

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Only time that passed counts towards a dwell or a stop. A step of the clock took no time if it went back, was whole
// days, undid the step before it, left a moving receiver one fix further on, or was witnessed by the host's clock.

const dayMilli = 24 * 60 * 60 * 1000

func wholeDays(millis int64) int64 { return int64(math.Round(float64(millis)/dayMilli)) * dayMilli }

// clock is what the judge remembers of the receiver's time, whether or not the fixes were believed.
type clock struct {
	begun       bool
	unixMilli   int64
	dateAssumed bool
	lostSince   bool  // there has been a gap since the last believed fix
	daily       bool  // whole days passed before the latest fix
	redated     bool  // and not before the one before it too, as they would in a daily log
	backMilli   int64 // the latest step back that was believed
	stepMilli   int64 // the latest step that was believed, until the host has witnessed it too
}

// align takes out the steps of the clock that make no gap. It returns the seconds since the fix before.
func (j *Judge) align(next *sample, dateAssumed bool) (elapsedS float64) {
	c := &j.clock
	if c.dateAssumed && !dateAssumed {
		// A gateway that boots in 1970 and opens the port after an RMC dates one fix 57 years early.
		days := wholeDays(next.unixMilli - c.unixMilli)
		c.unixMilli += days
		j.believed.last.unixMilli += days
		j.rival.last.unixMilli += days
		j.former.last.unixMilli += days
	}
	if c.begun {
		next.unixMilli = withoutJitter(c.unixMilli, next.unixMilli)
		elapsedS = max(0, float64(next.unixMilli-c.unixMilli)/1000)
	}
	next.afterGap = !c.begun || elapsedS > j.maxGapS
	daily := c.begun && j.onlyDays(next.unixMilli-c.unixMilli) > 0
	c.redated = daily && !c.daily
	c.daily = daily
	c.lostSince = c.lostSince || next.afterGap
	c.begun = true
	c.unixMilli = next.unixMilli
	c.dateAssumed = dateAssumed
	return elapsedS
}

// withoutJitter returns a time, or the one before it if that is only just later.
func withoutJitter(before, unixMilli int64) int64 {
	if before > unixMilli && before-unixMilli < clockJitterMilli {
		return before
	}
	return unixMilli
}

// clockStep is the step of the clock with which a rival may have begun.
type clockStep struct {
	milli int64
	// ifMoving makes it one only if the receiver goes on moving, since it may have been switched off as it rolled in.
	ifMoving bool
	undoes   bool // the step before it
}

func (c clockStep) suspected() bool { return c.milli != 0 }

// isMoment says whether a time is too short for a gap.
func (j *Judge) isMoment(millis int64) bool {
	return millis >= 0 && float64(millis) <= 1000*min(j.maxGapS, sameTimeOfDayS)
}

// onlyDays returns the whole days of a step over which the time of day carried on, or else 0. A loss of signal hardly
// ever lasts whole days to the second, so the date before it or the one after is wrong.
func (j *Judge) onlyDays(elapsedMilli int64) int64 {
	days := wholeDays(elapsedMilli)
	if !j.isMoment(elapsedMilli - days) {
		return 0
	}
	return days
}

// suspectClock looks at the step from the believed track to a new rival.
func (j *Judge) suspectClock(f *fit) clockStep {
	elapsed, period := int64(math.Round(f.seconds*1000)), int64(math.Round(j.believed.usualS*1000))
	if f.backwards {
		return clockStep{milli: -elapsed - period}
	}
	if f.seconds <= j.maxGapS {
		return clockStep{}
	}
	if days := j.onlyDays(elapsed); days != 0 {
		return clockStep{milli: days}
	}
	if back := j.clock.backMilli; back > 0 && j.isMoment(elapsed-back) {
		return clockStep{milli: back, undoes: true}
	}
	velocity := j.believed.gauge.velocity
	oneFix := velocity.times(j.believed.usualS)
	if velocity.length() >= walkingMPS && f.metres.minus(oneFix).length() <= oneFixOnM+oneFix.length()/2 {
		return clockStep{milli: elapsed - period, ifMoving: true}
	}
	return clockStep{}
}

// settleClock returns the step with which a prevailing rival began.
func (j *Judge) settleClock(next *sample) (stepMilli int64) {
	r := &j.rival
	if r.clockStep.ifMoving && next.from(j.believed.last.Place).length() < 2*oneFixOnM {
		return 0
	}
	if r.clockStep.suspected() {
		j.clock.backMilli = max(0, -r.clockStep.milli)
		j.clock.stepMilli = r.clockStep.milli
	}
	return r.clockStep.milli
}

// witness takes a step that the host's clock has shown, unless the fixes have shown it already.
func (j *Judge) witness(step time.Duration, out *gnss.Judgement) {
	switch {
	case step == 0:
	case j.rival.active && j.rival.way != gnss.Travelled:
		j.rival.clockStep = clockStep{milli: step.Milliseconds()}
		if j.rival.way != gnss.Jumped {
			j.rival.patienceS = 0 // Only its time was in doubt.
		}
	case out.Prevails, j.clock.stepMilli == 0:
		out.StepMilli = step.Milliseconds()
	}
	if !out.Prevails {
		j.clock.stepMilli = 0
	}
}
