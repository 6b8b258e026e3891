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

	leap        int64
	leapKnown   bool
	withoutLeap int // NAV-SOLs without a leap to go by

	leapGuessed bool // by the receiver or by us
	unresolved  bool // by the latest message that had UTC
	confirmed   bool // by the latest NAV-PVT or NAV-PVAT
}

// doubted lets a confirmation outweigh the other flags, which speak of GPS time. A receiver on GLONASS has UTC without it.
func (c *clock) doubted() bool { return !c.confirmed && (c.leapGuessed || c.unresolved) }

// advance moves on to the next week when the time of week wraps.
func (c *clock) advance(from, to int64) {
	if from-to > week/2 {
		c.weekStart += week
	}
}

func (c *clock) setLeap(seconds int64, guessed bool) {
	c.leap = seconds
	c.leapKnown = true
	c.leapGuessed = guessed
}

func (c *clock) setWeek(number int64) {
	if c.leapKnown && number >= 0 && number <= lastWeek {
		c.known = true
		c.weekStart = gpsStart + number*week - c.leap*1000
	}
}

// hearWeek takes the week of a NAV-SOL, which says nothing of leap seconds.
func (c *clock) hearWeek(number int64) {
	if !c.known {
		c.withoutLeap++
		if c.withoutLeap > leapWait {
			c.setLeap(usualLeap, true)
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
		d.clock.setLeap(p.i1(10), valid&leapValid == 0)
		d.clock.setWeek(p.i2(8))
	}
}

func (d *Decoder) readTIMEUTC(p payload) {
	const towValid, weekValid, utcValid = 1, 2, 4
	if valid := p[19]; valid&towValid != 0 && valid&weekValid != 0 {
		d.hearUTC(p[12:19], p.i4(8), valid&utcValid != 0)
	}
}

// hearFlaggedUTC takes the time of a NAV-PVT or NAV-PVAT, with its two bytes of flags.
func (d *Decoder) hearFlaggedUTC(p payload, nanos int64, valid, confirmations byte) {
	const dateAndTime, resolved = 0x03, 0x04
	const confirmed = 0xE0 // The receiver can confirm, and does so for both date and time.
	if valid&dateAndTime != dateAndTime {
		d.clock.unresolved = true
		d.clock.confirmed = false
		return
	}
	d.clock.confirmed = confirmations&confirmed == confirmed
	d.hearUTC(p, nanos, valid&resolved != 0)
}

// hearUTC takes the open epoch's year, month, day, hour, minute and second. They are rounded to the nearest
// hundredth, and nanos, which may be negative, is what remains.
func (d *Decoder) hearUTC(p payload, nanos int64, resolved bool) {
	year, month, dayOfMonth := int(p.u2(0)), time.Month(p[2]), int(p[3])
	hour, minute, second := p[4], p[5], p[6]
	date := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	realDate := year >= 1980 && year <= 2190 && month >= 1 && month <= 12 && date.Day() == dayOfMonth
	realTime := hour <= 23 && minute <= 59 && second <= 60 && nanos >= -1e9 && nanos <= 1e9
	if !realDate || !realTime {
		return
	}
	timeOfDay := time.Duration(hour)*time.Hour + time.Duration(minute)*time.Minute + time.Duration(second)*time.Second
	timeOfDay = (timeOfDay + time.Duration(nanos)).Round(time.Millisecond)
	c := &d.clock
	c.known = true
	c.weekStart = date.UnixMilli() + timeOfDay.Milliseconds() - d.open.tow
	c.unresolved = !resolved
	if second == 60 && timeOfDay < epoch.Day+time.Second {
		d.open.setTime(date, timeOfDay) // The clock counts in Unix time, which has no leap second.
	}
}
