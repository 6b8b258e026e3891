package epoch

import "time"

// The calendar counts in Unix milliseconds.
const (
	hour = int64(time.Hour / time.Millisecond)
	day  = 24 * hour
	era  = 1024 * 7 * day // after which the GPS week number wraps
)

// mark is a moment that undated epochs are dated by.
type mark struct {
	at      int64
	set     bool
	assumed bool
}

// calendar holds every assumption about dates.
//
// It follows the fixes with one mark. A date far from that mark is kept aside as an outlier until another bears it out.
// Until then, a fix whose time of day carries on from the last keeps the last one's date.
type calendar struct {
	firstDay int64 // the day on which a recording without dates begins
	dated    bool  // The receiver has given a date.
	last     mark
	outlier  mark
	dense    bool // The last fix came close after the one before.
	agreed   bool // The last fix carried on from an earlier one, or was the first.

	// These are of the latest date that did not come in time for its own fix: a ZDA, or a late RMC.
	heardDate time.Time
	heardAt   time.Duration

	latest mark // of any epoch, since the first fix
}

func newCalendar(assumedDate time.Time) calendar {
	if assumedDate.IsZero() {
		return calendar{}
	}
	y, m, d := assumedDate.Date()
	return calendar{firstDay: time.Date(y, m, d, 0, 0, 0, 0, time.UTC).UnixMilli()}
}

// hear takes a date that is not part of a fix.
func (c *calendar) hear(date time.Time, timeOfDay time.Duration) {
	if !date.IsZero() && timeOfDay != NoTime {
		c.heardDate = date
		c.heardAt = timeOfDay
	}
}

// stamp returns the time of a fix, and whether its date is assumed. date and host are zero when there is none.
func (c *calendar) stamp(date time.Time, timeOfDay time.Duration, host time.Time) (time.Time, bool) {
	if date.IsZero() && c.heardNear(timeOfDay) {
		if c.heardAt == timeOfDay {
			date = c.heardDate
		} else {
			c.stated(c.heardDate.UnixMilli()+millis(c.heardAt), host)
		}
	}
	c.heardDate = time.Time{}

	var m mark
	if date.IsZero() {
		m = c.undated(millis(timeOfDay), host)
	} else {
		onLastDate := c.last.nearest(millis(timeOfDay))
		unbroken := c.dense && onLastDate.soonAfter(c.last)
		m = c.stated(date.UnixMilli()+millis(timeOfDay), host)
		if unbroken && !c.agreed {
			m = mark{at: onLastDate.at, assumed: true}
		}
	}
	c.latest = mark{at: m.at, set: true}
	return time.UnixMilli(m.at).UTC(), m.assumed
}

// stampVoid returns the time of an epoch without a fix, or zero. A receiver with no position may be guessing its date,
// so that serves only until the first fix, and never dates one.
func (c *calendar) stampVoid(date time.Time, timeOfDay time.Duration) time.Time {
	switch {
	case c.latest.set:
		c.latest = c.latest.nearest(millis(timeOfDay))
		return time.UnixMilli(c.latest.at).UTC()
	case date.IsZero():
		return time.Time{}
	}
	return date.Add(timeOfDay)
}

// heardLast returns the moment of a date that came just after the latest epoch, or zero.
func (c *calendar) heardLast(timeOfDay time.Duration) time.Time {
	if !c.heardNear(timeOfDay) {
		return time.Time{}
	}
	return c.heardDate.Add(c.heardAt)
}

// heardNear reports whether a date was heard lately. A receiver that is still starting up sends ZDAs from a clock that
// is wrong, so no other counts.
func (c *calendar) heardNear(timeOfDay time.Duration) bool {
	return !c.heardDate.IsZero() && between(c.heardAt, timeOfDay).Abs() < time.Minute
}

// millis holds a leap second at the last millisecond of its day.
func millis(timeOfDay time.Duration) int64 { return min(timeOfDay.Milliseconds(), day-1) }

// stated takes note of a moment whose date the receiver gave, and returns it with a wrapped week number put right.
func (c *calendar) stated(at int64, host time.Time) mark {
	if !c.dated {
		c.dated = true
		c.last = mark{}
		c.outlier = mark{}
	}
	m := mark{at: at, set: true}
	// A wrapped week number only ever makes the date too early. Moving it forward alone also means that a host
	// which booted in 1970 matches nothing.
	for _, known := range [...]mark{{at: host.UnixMilli(), set: !host.IsZero()}, c.last, c.outlier} {
		eras := (known.at - at + era/2) / era
		if known.set && eras >= 0 && abs(at+eras*era-known.at) <= day {
			m.at = at + eras*era
			m.assumed = eras > 0
			break
		}
	}
	carriedOn := c.follow(m)
	if carriedOn {
		c.outlier = mark{}
	}
	return m
}

// undated takes note of a fix without a date, and returns the moment that it most likely has.
func (c *calendar) undated(timeOfDay int64, host time.Time) mark {
	var m mark
	switch {
	case !c.dated && !host.IsZero():
		return mark{at: host.UnixMilli(), assumed: true}.nearest(timeOfDay)
	case !c.last.set:
		m = mark{at: c.firstDay + timeOfDay, set: true, assumed: true}
	default:
		m = c.last.nearest(timeOfDay)
		if !m.near(c.last) && c.outlier.set {
			m = c.outlier.nearest(timeOfDay)
		}
	}
	carriedOn := c.follow(m)
	// A fix without a date cannot refute a date that the receiver gave, so such an outlier waits for the next date.
	if carriedOn && !c.dated {
		c.outlier = mark{}
	}
	return m
}

// follow takes note of a fix, and reports whether it carried on from the last.
func (c *calendar) follow(m mark) bool {
	c.agreed = !c.last.set || m.near(c.last) || m.near(c.outlier)
	c.dense = m.soonAfter(c.last)
	switch {
	case !c.last.set || m.near(c.last):
		c.last = m
		return true
	case m.near(c.outlier):
		c.last = m
		c.outlier = mark{}
	case c.outlier.set:
		c.last = c.outlier
		c.outlier = m
	default:
		c.outlier = m
	}
	return false
}

func (m mark) near(other mark) bool { return other.set && abs(m.at-other.at) <= hour }

func (m mark) soonAfter(other mark) bool {
	return other.set && m.at > other.at && m.at-other.at <= 2*slowPeriod.Milliseconds()
}

// nearest moves m by at most half a day, to a time of day.
func (m mark) nearest(timeOfDay int64) mark {
	m.at += ((timeOfDay-m.at+day/2)%day+day)%day - day/2
	return m
}

func abs(n int64) int64 { return max(n, -n) }
