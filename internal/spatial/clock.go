package spatial

import "math"

const (
	dayMilli = 24 * 60 * 60 * 1000
	// jitterMilli is the step back that is no gap. A Magellan eXplorist 210 takes 3 ms, a Telit HE910 300 ms.
	jitterMilli = 1000
)

// alignClock takes out the steps of the receiver's clock that are not time passing.
func (t *Tracker) alignClock(next *fix, dateAssumed bool) {
	if t.dateAssumed && !dateAssumed {
		// A gateway that boots in 1970 and opens the port after an RMC dates one fix 57 years early.
		t.redate(int64(math.Round(float64(next.unixMilli-t.last.unixMilli)/dayMilli)) * dayMilli)
	}
	t.dateAssumed = dateAssumed
	if behind := t.last.unixMilli - next.unixMilli; t.started && behind > 0 && behind < jitterMilli {
		next.unixMilli = t.last.unixMilli
	}
}

// redate moves what was timed by an assumed date to the true one.
func (t *Tracker) redate(millis int64) {
	for i := range t.visits.open {
		if v := &t.visits.open[i]; v.entered <= t.last.unixMilli { // else it dates from before the assumption
			v.entered += millis
		}
	}
	t.visits.turnBack(-millis)
	t.last.unixMilli += millis
	t.doubted.unixMilli += millis
}
