package epoch

import "time"

const (
	// shortestPeriod is that of 100 Hz. Magellans stamp the sentences of one epoch closer together than this.
	shortestPeriod = 10 * time.Millisecond
	// slowPeriod is that of 0.2 Hz. A lone step that is longer was an outage rather than a new rate.
	slowPeriod = 5 * time.Second
	// longestStep tells lost epochs from a clock that was set, or two recordings joined.
	longestStep = time.Minute
	// stepsToSettle equal steps in a row make a new period.
	stepsToSettle = 3
)

// Cadence follows the spacing of epochs by the receiver's clock.
type Cadence struct {
	// missed counts holes once the period has resumed after them: until then they may be a change of rate.
	missed uint64

	begun    bool
	last     time.Duration // time of day
	period   time.Duration
	lastStep time.Duration
	repeats  int // of lastStep
	holes    uint64
	untimed  bool // epochs without a time have come since the last, so the next step hides no loss
}

// Longest is how long the next epoch may be in coming if nothing is wrong; 0 until two have been seen.
func (c *Cadence) Longest() time.Duration { return max(c.period, min(c.lastStep, slowPeriod)) }

// Unsettle says that the rate may be changing, so that the latest long steps are not holes.
func (c *Cadence) Unsettle() { c.holes, c.period = 0, 0 }

func (c *Cadence) step(timeOfDay time.Duration) {
	step, begun, untimed := between(c.last, timeOfDay), c.begun, c.untimed
	c.last, c.begun, c.untimed = timeOfDay, true, false
	if !begun || step < shortestPeriod || step > longestStep {
		return
	}
	if !alike(step, c.lastStep) {
		c.repeats = 0
	}
	c.lastStep, c.repeats = step, min(c.repeats+1, stepsToSettle)
	switch {
	case alike(step, c.period):
		c.missed += c.holes
		c.holes = 0
	case c.period == 0 || c.repeats == stepsToSettle:
		c.period, c.holes = step, 0
	case step > c.period && !untimed:
		c.holes += uint64((step+c.period/2)/c.period - 1)
	}
}

// alike allows for times that are rounded to hundredths, and for the jitter of a software clock.
func alike(a, b time.Duration) bool { return (a - b).Abs() <= b/4 }
