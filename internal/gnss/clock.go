package gnss

import "time"

// ClockTolerance is how far a receiver's clock may part from the host's before it counts as having stepped.
const ClockTolerance = 3 * time.Second

// released is a day before any true fix. An earlier one is a recording, or a week number that has wrapped.
var released = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// DateCurrent says whether the receiver gave the fix's date, and that date can be today's.
func (f *Fix) DateCurrent() bool { return !f.DateAssumed && !f.Time.Before(released) }
