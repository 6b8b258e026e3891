package nmea

import (
	"strings"
	"time"

	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// fields are what follows a sentence's address. Receivers leave trailing ones out, which reads as empty.
type fields []string

func (f fields) text(i int) string {
	if i >= len(f) {
		return ""
	}
	return f[i]
}

// coordinates returns the four fields from i on as they stand in their sentence, whose address has five letters.
// If some are missing, it returns the whole sentence.
func (f fields) coordinates(sentence string, i int) string {
	if len(f) < i+4 {
		return sentence
	}
	from := len("$GPGGA,")
	for _, field := range f[:i] {
		from += len(field) + 1
	}
	return sentence[from:][:len(f[i])+len(f[i+1])+len(f[i+2])+len(f[i+3])+len(",,,")]
}

// number is absent when the field is empty, or holds anything but a figure from least to most.
func (f fields) number(i int, least, most float64) gnss.Optional {
	if value, ok := decimal(f.text(i)); ok && value >= least && value <= most {
		return gnss.Some(value)
	}
	return gnss.Optional{}
}

// decimal reads NMEA's only form of number: a sign, digits and a point. strconv.ParseFloat would also take NaN,
// exponents and hexadecimal, and be a quarter of the cost of a sentence.
func decimal(text string) (float64, bool) {
	sign := 1.0
	if text != "" && text[0] < '.' {
		text = strings.TrimLeft(text, " +")
		if unsigned, negative := strings.CutPrefix(text, "-"); negative {
			text, sign = strings.TrimLeft(unsigned, " +"), -1
		}
	}
	if len(text) > exactDigits {
		kept, dropped := text[:exactDigits+1], text[exactDigits+1:]
		if !strings.Contains(kept, ".") || strings.Trim(dropped, "0123456789") != "" {
			return 0, false
		}
		text = kept
	}
	digits, whole := addDigits(0, text)
	if whole == len(text) {
		return sign * float64(digits), whole > 0
	}
	digits, places := addDigits(digits, text[whole+1:])
	if text[whole] != '.' || whole+1+places < len(text) {
		return 0, false
	}
	return sign * float64(digits) / powersOfTen[places], whole+places > 0
}

// addDigits writes the digits that text begins with after those of a number, and counts them.
func addDigits(number int64, text string) (_ int64, count int) {
	for i := range len(text) {
		digit := int64(text[i]) - '0'
		if uint64(digit) > 9 {
			return number, i
		}
		number = number*10 + digit
	}
	return number, len(text)
}

// exactDigits is how many a float64 holds; later decimals are dropped.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// whole is 0 when the field holds anything but a figure up to most.
func (f fields) whole(i, most int) int { return int(f.number(i, 0, float64(most)).Value) }

// speed reads knots, or another unit of so many metres an hour, as metres a second.
func (f fields) speed(i int, metresPerHour float64) gnss.Optional {
	speed := f.number(i, 0, 100_000)
	speed.Value *= metresPerHour / 3600
	return speed
}

const knot, kilometrePerHour = 1852, 1000

func (f fields) course(i int) gnss.Optional {
	course := f.number(i, -180, 360) // a few receivers count westward courses down from 0
	if course.Value < 0 {
		course.Value += 360
	}
	return course
}

// angle reads degrees and minutes from field i, and the hemisphere from the next.
func (f fields) angle(i int, most float64, plus, minus string) (float64, bool) {
	packed := f.number(i, 0, most*100)
	degrees := float64(int32(packed.Value) / 100)
	minutes := packed.Value - degrees*100
	// Exactly 60 minutes comes from receivers that round 59.99999 up.
	angle, ok := degrees+minutes/60, packed.Valid && minutes <= 60
	if f.text(i+1) == minus {
		return -angle, ok
	}
	return angle, ok && f.text(i+1) == plus
}

// timeOfDay reads hhmmss and up to three decimals. nmea.ParseTime would cost as much as the rest of the sentence.
func (f fields) timeOfDay(i int) time.Duration {
	text := f.text(i)
	if len(text) < 6 || len(text) > 6 && text[6] != '.' {
		return epoch.NoTime
	}
	hour, minute, second := twoDigits(text[0], text[1]), twoDigits(text[2], text[3]), twoDigits(text[4], text[5])
	if hour > 23 || minute > 59 || (second > 59 && text[:6] != "235960") {
		return epoch.NoTime
	}
	millis, weight := (hour*3600+minute*60+second)*1000, uint64(100)
	for _, digit := range []byte(text[min(7, len(text)):]) {
		if digit < '0' || digit > '9' {
			return epoch.NoTime
		}
		millis += uint64(digit-'0') * weight
		weight /= 10
	}
	return time.Duration(millis) * time.Millisecond
}

// twoDigits reads a number from 00 to 99. It returns more than 99 unless both bytes are digits.
func twoDigits(tens, ones byte) uint64 {
	if ones-'0' > 9 {
		return 100
	}
	return uint64(tens-'0')*10 + uint64(ones-'0')
}

// dates reads ddmmyy, and remembers the answer, which stays the same all day.
type dates struct {
	text     string
	midnight time.Time
}

func (d *dates) read(text string) time.Time {
	if text != d.text {
		*d = dates{text: strings.Clone(text)}
		if date, err := nmea.ParseDate(text); err == nil && date.Valid {
			d.midnight = midnight(date.YY, date.MM, date.DD)
		}
	}
	return d.midnight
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
	if year < 1980 || month < 1 || month > 12 || day < 1 || (day > 28 && start.Day() != day) {
		return time.Time{}
	}
	return start
}
