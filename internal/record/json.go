package record

import (
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// Records are appended by hand because encoding/json costs more than all the rest of a fix's way.

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// AppendDecimal appends value rounded to at most places (0 to 9) decimals, without trailing zeros.
// The value times 10^places must fit in 63 bits.
func AppendDecimal(dst []byte, value float64, places int) []byte {
	unit := powersOfTen[places]
	scaled := uint64(math.Abs(value)*float64(unit) + 0.5)
	if value < 0 && scaled > 0 {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, scaled/unit, 10)
	fraction := scaled % unit
	if fraction == 0 {
		return dst
	}
	for ; fraction%10 == 0; places-- {
		fraction /= 10
	}
	return appendDigits(append(dst, '.'), fraction, places)
}

func appendDigits(dst []byte, n uint64, width int) []byte {
	dst = append(dst, "000000000"[:width]...)
	for i := len(dst) - 1; i >= len(dst)-width; i-- {
		dst[i] = '0' + byte(n%10)
		n /= 10
	}
	return dst
}

func appendPosition(dst []byte, lat, lon float64) []byte {
	dst = AppendDecimal(append(dst, `,"lat":`...), lat, 9)
	return AppendDecimal(append(dst, `,"lon":`...), lon, 9)
}

// AppendTime appends t in UTC with three decimals, without quotes.
func AppendTime(dst []byte, t time.Time) []byte {
	dst = t.UTC().AppendFormat(dst, time.RFC3339)
	dst[len(dst)-1] = '.'
	return append(appendDigits(dst, uint64(t.Nanosecond()/1e6), 3), 'Z')
}

func appendTime(dst []byte, t time.Time) []byte {
	return append(AppendTime(append(dst, '"'), t), '"')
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
