package epoch

import "time"

const (
	// shortestPeriod is that of 100 Hz. Magellans stamp the sentences of one epoch closer together than this.
	shortestPeriod = 10 * time.Millisecond
	// slowPeriod is that of 0.2 Hz. A lone interval that is longer was an outage rather than a new rate.
	slowPeriod = 5 * time.Second
	// longestInterval tells lost epochs from a clock that was set, or two recordings joined.
	longestInterval = time.Minute
	// repeatsToSettle is how many equal intervals in a row make a new period.
	repeatsToSettle = 3
)

// Cadence follows the intervals between epochs by the receiver's clock.
type Cadence struct {
	// missed counts holes once the period has resumed after them: until then they may be a change of rate.
	missed uint64
	holes  uint64

	begun        bool
	last         time.Duration // time of day
	period       time.Duration
	lastInterval time.Duration
	repeats      int  // of lastInterval
	untimed      bool // Epochs without a time have come since the last, so the next interval hides no loss.
}

// Longest is how long the next epoch may be in coming if nothing is wrong. It is 0 until two have been seen.
func (c *Cadence) Longest() time.Duration { return max(c.period, min(c.lastInterval, slowPeriod)) }

// Unsettle says that the rate may be changing, so that the latest long intervals are not holes.
func (c *Cadence) Unsettle() {
	c.holes = 0
	c.period = 0
}

// hear takes the time of each epoch.
func (c *Cadence) hear(timeOfDay time.Duration) {
	interval := between(c.last, timeOfDay)
	if c.begun && interval >= shortestPeriod && interval <= longestInterval {
		c.measure(interval)
	}
	c.begun = true
	c.last = timeOfDay
	c.untimed = false
}

func (c *Cadence) measure(interval time.Duration) {
	if !alike(interval, c.lastInterval) {
		c.repeats = 0
	}
	c.lastInterval = interval
	c.repeats = min(c.repeats+1, repeatsToSettle)
	switch {
	case alike(interval, c.period):
		c.missed += c.holes
		c.holes = 0
	case c.period == 0 || c.repeats == repeatsToSettle:
		c.period = interval
		c.holes = 0
	case interval > c.period && !c.untimed:
		periods := (interval + c.period/2) / c.period
		c.holes += uint64(periods - 1)
	}
}

// alike allows for times that are rounded to hundredths, and for the jitter of a software clock.
func alike(a, b time.Duration) bool { return (a - b).Abs() <= b/4 }
