package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	dayMilli = 24 * 60 * 60 * 1000
	// jitterMilli is the step back that is no gap. A Magellan eXplorist 210 takes 3 ms, a Telit HE910 300 ms.
	jitterMilli = 1000
)

func wholeDays(millis int64) int64 { return int64(math.Round(float64(millis)/dayMilli)) * dayMilli }

// withoutJitter returns a time, or the one before it if that is only just later.
func withoutJitter(before, unixMilli int64) int64 {
	if before > unixMilli && before-unixMilli < jitterMilli {
		return before
	}
	return unixMilli
}

// alignClock takes out the steps of the receiver's clock that make no gap.
func (j *Judge) alignClock(next *sample, dateAssumed bool) {
	if j.dateAssumed && !dateAssumed {
		// A gateway that boots in 1970 and opens the port after an RMC dates one fix 57 years early.
		days := wholeDays(next.unixMilli - j.previous.unixMilli)
		for _, at := range []*int64{&j.earlier.unixMilli, &j.previous.unixMilli, &j.last.unixMilli, &j.seenMilli, &j.sinceMilli} {
			*at += days
		}
	}
	j.dateAssumed = dateAssumed
	if j.begun {
		next.unixMilli = withoutJitter(j.previous.unixMilli, next.unixMilli)
	}
}

// onlyDateStepped says whether the time of day carried on over a step in time. A loss of signal hardly ever lasts
// whole days to the second, so the date before it or the one after is wrong.
func (j *Judge) onlyDateStepped(elapsedMilli int64) bool {
	days := wholeDays(elapsedMilli)
	return days != 0 && elapsedMilli-days >= 0 && elapsedMilli-days <= min(j.maxGapMilli, 60_000)
}

// DateLearnt returns by how many milliseconds m was misdated, if its date was assumed and next has a true one.
func (m *Moment) DateLearnt(next *gnss.Point) int64 {
	if !m.DateAssumed || next.DateAssumed {
		return 0
	}
	return wholeDays(next.UnixMilli - m.UnixMilli)
}

// ClockStep returns how much of the step in time to the next believed point did not really pass: a step back, or a
// change of date alone. Whatever measures a duration adds this to the time at which it began.
func (m *Moment) ClockStep(next *gnss.Point) int64 {
	elapsed, days := next.UnixMilli-m.UnixMilli, m.DateLearnt(next)
	if next.Way == gnss.Redated {
		days = wholeDays(elapsed)
	}
	return days + min(0, elapsed-days)
}
