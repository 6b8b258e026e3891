package nmea

import (
	"math"
	"strings"
	"time"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// The units of speed, in metres an hour.
const (
	knot             = 1852
	kilometrePerHour = 1000
)

// fields reads what follows a sentence's address. go-nmea reads each field, and a check of its range follows. A field
// that is missing, malformed or out of range is absent, and spoils no other.
type fields struct{ *gonmea.Parser }

// reader returns go-nmea's parser. It is made anew after an error, since it would then read nothing more.
func (f fields) reader() *gonmea.Parser {
	if f.Err() != nil {
		*f.Parser = *gonmea.NewParser(f.BaseSentence)
	}
	return f.Parser
}

// text is empty for the trailing fields that some receivers leave out.
func (f fields) text(i int) string {
	if i >= len(f.Fields) {
		return ""
	}
	return f.Fields[i]
}

// number is absent unless the field holds a figure from least to most.
func (f fields) number(i int, least, most float64) gnss.Optional {
	if !isDecimal(f.text(i)) {
		return gnss.Optional{}
	}
	number := f.reader().NullFloat64(i, "number")
	if !number.Valid || number.Value < least || number.Value > most {
		return gnss.Optional{}
	}
	return gnss.Some(number.Value)
}

// isDecimal rules out NaN, exponents and hexadecimal, which go-nmea would take and NMEA does not have.
func isDecimal(text string) bool {
	for i := range len(text) {
		if text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// whole is 0 unless the field holds a whole number up to most.
func (f fields) whole(i, most int) int {
	number := f.reader().Int64(i, "whole number")
	if number < 0 || number > int64(most) {
		return 0
	}
	return int(number)
}

func (f fields) dop(i int) gnss.Optional { return f.number(i, 0, 10_000) }

// speed reads a speed in a unit of so many metres an hour, and gives metres a second.
func (f fields) speed(i int, metresPerHour float64) gnss.Optional {
	speed := f.number(i, 0, 100_000)
	speed.Value *= metresPerHour / 3600
	return speed
}

func (f fields) course(i int) gnss.Optional {
	course := f.number(i, -180, 360) // A few receivers count westward courses down from 0.
	if course.Value < 0 {
		course.Value += 360
	}
	return course
}

func (f fields) latitude(i int) gnss.Optional { return f.angle(i, 90, gonmea.North, gonmea.South) }

func (f fields) longitude(i int) gnss.Optional { return f.angle(i, 180, gonmea.East, gonmea.West) }

// angle reads degrees and minutes from field i, and the hemisphere from the next.
func (f fields) angle(i int, mostDegrees float64, plus, minus string) gnss.Optional {
	hemisphere := f.text(i + 1)
	if hemisphere != plus && hemisphere != minus {
		return gnss.Optional{}
	}
	text := f.text(i)
	if !isDecimal(text) || text[0] == '-' || hasTooManyMinutes(text) {
		return gnss.Optional{}
	}
	// The parser's own LatLong tries another notation first, and so builds an error for each coordinate.
	degrees, err := gonmea.ParseGPS(text + " " + hemisphere)
	if err != nil || math.Abs(degrees) > mostDegrees {
		return gnss.Optional{}
	}
	return gnss.Some(degrees)
}

// hasTooManyMinutes looks at ddmm.mmm, as go-nmea would take 75. Exactly 60 comes from receivers that round 59.99999 up.
func hasTooManyMinutes(angle string) bool {
	whole, fraction, _ := strings.Cut(angle, ".")
	if len(whole) < 2 {
		return false
	}
	minutes := whole[len(whole)-2:]
	return minutes > "60" || minutes == "60" && strings.Trim(fraction, "0") != ""
}

// timeOfDay reads hhmmss.sss, or gives epoch.NoTime.
func (f fields) timeOfDay(i int) time.Duration {
	t := f.reader().Time(i, "time")
	leapSecond := t.Hour == 23 && t.Minute == 59 && t.Second == 60
	if !t.Valid || t.Hour > 23 || t.Minute > 59 || (t.Second > 59 && !leapSecond) {
		return epoch.NoTime
	}
	seconds := t.Hour*3600 + t.Minute*60 + t.Second
	millis := min(t.Millisecond, 999) // go-nmea rounds .9996 to 1000, which at midnight would be a leap second.
	return time.Duration(seconds)*time.Second + time.Duration(millis)*time.Millisecond
}

// date reads ddmmyy as midnight UTC, or gives zero.
func (f fields) date(i int) time.Time {
	date := f.reader().Date(i, "date")
	if !date.Valid {
		return time.Time{}
	}
	return midnight(date.YY, date.MM, date.DD)
}

// midnight is the start of a day, or zero if there is no such day since GPS began in 1980.
func midnight(year, month, day int) time.Time {
	switch {
	case year >= 0 && year < 80:
		year += 2000
	case year >= 80 && year < 100:
		year += 1900
	}
	start := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1980 || month < 1 || month > 12 || start.Day() != day {
		return time.Time{}
	}
	return start
}
