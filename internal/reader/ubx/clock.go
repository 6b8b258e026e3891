package ubx

import (
	"time"

	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// The clock counts in Unix milliseconds.
const (
	day      = int64(epoch.Day / time.Millisecond)
	week     = 7 * day
	gpsStart = 315964800_000 // 1980-01-06
	lastWeek = 11_000        // about 2190
)

const (
	// usualLeap is GPS time less UTC since 2017, in seconds.
	usualLeap = 18
	// leapWait is how many NAV-SOLs pass before usualLeap is assumed. NAV-TIMEGPS may come only with every tenth.
	leapWait = 12
)

// clock turns a time of week into UTC.
type clock struct {
	known     bool
	weekStart int64 // in UTC

	leap       int64
	leapKnown  bool
	unanswered int // NAV-SOLs without a leap to go by

	leapGuessed bool // by the receiver or by us
	unresolved  bool // by the latest message that had UTC
}

func (c *clock) doubted() bool { return c.leapGuessed || c.unresolved }

func (c *clock) advance(from, to int64) {
	if from-to > week/2 {
		c.weekStart += week
	}
}

func (c *clock) setWeek(number int64) {
	if c.leapKnown && number >= 0 && number <= lastWeek {
		c.known, c.weekStart = true, gpsStart+number*week-c.leap*1000
	}
}

// hearWeek takes the week of a NAV-SOL, which says nothing of leap seconds.
func (c *clock) hearWeek(number int64) {
	if !c.known {
		if c.unanswered++; c.unanswered > leapWait {
			c.leap, c.leapKnown, c.leapGuessed = usualLeap, true, true
		}
	}
	c.setWeek(number)
}

func (c *clock) utc(tow int64) (date time.Time, timeOfDay time.Duration) {
	at := c.weekStart + tow
	return time.UnixMilli(at - at%day).UTC(), time.Duration(at%day) * time.Millisecond
}

func (d *Decoder) readTIMEGPS(p payload) {
	const towValid, weekValid, leapValid = 1, 2, 4
	if valid := p[11]; valid&towValid != 0 && valid&weekValid != 0 {
		d.clock.leap, d.clock.leapKnown, d.clock.leapGuessed = p.i1(10), true, valid&leapValid == 0
		d.clock.setWeek(p.i2(8))
	}
}

func (d *Decoder) readTIMEUTC(p payload) {
	const towValid, weekValid, utcValid = 1, 2, 4
	if valid := p[19]; valid&towValid != 0 && valid&weekValid != 0 {
		d.hearUTC(p[12:19], p.i4(8), valid&utcValid != 0)
	}
}

// hearUTC takes the open epoch's year, month, day, hour, minute and second. They are rounded to the nearest
// hundredth, and nanos, which may be negative, is what remains.
func (d *Decoder) hearUTC(p payload, nanos int64, resolved bool) {
	year, month, dayOfMonth, hour, minute, second := int(p.u2(0)), time.Month(p[2]), int(p[3]), p[4], p[5], p[6]
	date := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	if year < 1980 || year > 2190 || month < 1 || month > 12 || dayOfMonth < 1 || (dayOfMonth > 28 && date.Day() != dayOfMonth) ||
		hour > 23 || minute > 59 || second > 60 || nanos < -1e9 || nanos > 1e9 {
		return
	}
	timeOfDay := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second
	timeOfDay = (timeOfDay + time.Duration(nanos)).Round(time.Millisecond)
	c := &d.clock
	c.known, c.weekStart, c.unresolved = true, date.UnixMilli()+timeOfDay.Milliseconds()-d.open.tow, !resolved
	if second == 60 && timeOfDay < epoch.Day+time.Second {
		d.open.setTime(date, timeOfDay) // which Unix time has no name for
	}
}
