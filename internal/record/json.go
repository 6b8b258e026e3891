package record

import (
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// Records are appended by hand because encoding/json costs more than all the rest of a fix's way.

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// AppendDecimal appends value rounded to at most places (0 to 9) decimals, without trailing zeros.
// The value times 10^places must fit in 53 bits.
func AppendDecimal(dst []byte, value float64, places int) []byte {
	size := math.Abs(value)
	unit := powersOfTen[places]
	whole := int64(size)
	fraction := int64(size*unit+0.5) - whole*int64(unit)
	billionths := uint32(fraction) * uint32(powersOfTen[9-places])
	if billionths == 1e9 { // The fraction was rounded up to 1.
		whole++
		billionths = 0
	}
	if value < 0 && (whole > 0 || billionths > 0) {
		dst = append(dst, '-')
	}
	dst = appendWhole(dst, uint64(whole))
	if billionths == 0 {
		return dst
	}
	dst = append(dst, '.')
	dst = appendThreeDigits(dst, int(billionths/1e6))
	dst = appendThreeDigits(dst, int(billionths/1e3%1000))
	dst = appendThreeDigits(dst, int(billionths%1000))
	dst = dst[:len(dst)-(9-places)]
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendWhole(dst []byte, n uint64) []byte { return strconv.AppendUint(dst, n, 10) }

// appendThreeDigits appends a number under 1000, with leading zeros.
func appendThreeDigits(dst []byte, n int) []byte {
	return append(dst, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
}

// appendTwoDigits appends a number under 100, with a leading zero.
func appendTwoDigits(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

// AppendTime appends t in UTC with three decimals, without quotes.
func AppendTime(dst []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, day := t.Date()
	year = max(year, 0)
	hour, minute, second := t.Clock()
	dst = appendTwoDigits(dst, year/100%100)
	dst = appendTwoDigits(dst, year%100)
	dst = appendTwoDigits(append(dst, '-'), int(month))
	dst = appendTwoDigits(append(dst, '-'), day)
	dst = appendTwoDigits(append(dst, 'T'), hour)
	dst = appendTwoDigits(append(dst, ':'), minute)
	dst = appendTwoDigits(append(dst, ':'), second)
	dst = appendThreeDigits(append(dst, '.'), t.Nanosecond()/1e6)
	return append(dst, 'Z')
}

func appendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

func appendStrings(dst []byte, list []string) []byte {
	dst = append(dst, '[')
	for i, s := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(dst, s)
	}
	return append(dst, ']')
}
