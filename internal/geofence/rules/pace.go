package rules

import (
	"cmp"
	"time"
)

const (
	// slowPeriod is assumed of a receiver that has yet to show its own.
	slowPeriod = 10 * time.Second
	// longestPeriod is that of the least rate_hz. A longer interval is a hole.
	longestPeriod = 100 * time.Second
	// leastPatience allows for a fast receiver's bytes coming in bursts.
	leastPatience = 1500 * time.Millisecond
)

// pace keeps a clock that goes by the receiver's epochs, and by the host's time while there are none. It never goes
// back. A hole or a step in the receiver's time counts as one period, so in a replay no time passes in silence.
type pace struct {
	clock time.Duration // since the run began

	epoch     time.Time        // the receiver's time of the latest epoch that had one
	read      time.Time        // the host's time of that epoch, or of the start; zero in a replay
	beyond    time.Duration    // how far the clock has gone since then
	untimed   bool             // Epochs without a time have come since then.
	intervals [2]time.Duration // between the latest epochs, the newest first
}

// period takes the shorter of two intervals, so that one hole does not count. It is 0 until there has been one.
func (p *pace) period() time.Duration {
	return min(p.intervals[0], cmp.Or(p.intervals[1], slowPeriod))
}

// patience is how long after an epoch the next has surely come.
func (p *pace) patience() time.Duration { return max(3*cmp.Or(p.period(), slowPeriod), leastPatience) }

// time returns the receiver's time, carried on since its latest epoch. Before any it is the host's.
func (p *pace) time() time.Time {
	return cmp.Or(p.epoch, p.read).Add(p.beyond).UTC().Truncate(time.Millisecond)
}

// hear takes an epoch, with the receiver's time and the host's. Either may be zero.
func (p *pace) hear(at, read time.Time) {
	switch {
	case !at.IsZero():
		p.hearTimed(at, read)
	case !read.IsZero():
		p.wait(read)
	default:
		p.reach(p.beyond + p.period())
	}
	p.untimed = at.IsZero()
}

func (p *pace) hearTimed(at, read time.Time) {
	interval := at.Sub(p.epoch)
	if interval > 0 && interval <= p.patience() {
		p.reach(interval)
	} else {
		p.reach(p.period())
	}
	if interval > 0 && interval <= longestPeriod && !p.untimed {
		p.intervals = [2]time.Duration{interval, p.intervals[0]}
	}
	p.epoch = at
	p.read = read
	p.beyond = 0
}

// wait takes the host's time.
func (p *pace) wait(now time.Time) {
	p.read = cmp.Or(p.read, now)
	p.reach(now.Sub(p.read))
}

// reach moves the clock to so long after the latest timed epoch, unless it is past that.
func (p *pace) reach(since time.Duration) {
	if since > p.beyond {
		p.clock += since - p.beyond
		p.beyond = since
	}
}
