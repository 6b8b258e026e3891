package record

import (
	"math"
	"time"
	"unicode/utf8"
)

// Records are appended by hand because encoding/json costs more than all the rest of a fix's way.

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// AppendDecimal appends value rounded to at most places (0 to 9) decimals, without trailing zeros.
// The value times 10^places must fit in 63 bits.
func AppendDecimal(dst []byte, value float64, places int) []byte {
	scaled := uint64(int64(math.Abs(value)*powersOfTen[places] + 0.5))
	if value < 0 && scaled > 0 {
		dst = append(dst, '-')
	}
	for ; places > 0 && scaled%10 == 0; places-- {
		scaled /= 10
	}
	var text [20]byte
	i := len(text)
	if places > 0 {
		for range places {
			i--
			text[i], scaled = '0'+byte(scaled%10), scaled/10
		}
		i--
		text[i] = '.'
	}
	for ; scaled >= 10; scaled /= 10 {
		i--
		text[i] = '0' + byte(scaled%10)
	}
	text[i-1] = '0' + byte(scaled)
	return append(dst, text[i-1:]...)
}

// AppendTime appends t in UTC with three decimals, without quotes.
func AppendTime(dst []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	milli := t.Nanosecond() / 1e6
	dst = append(appendPair(appendPair(dst, year/100), year%100), '-')
	dst = append(appendPair(append(appendPair(dst, int(month)), '-'), day), 'T')
	dst = append(appendPair(append(appendPair(dst, hour), ':'), minute), ':')
	return append(appendPair(append(appendPair(dst, second), '.'), milli/10), '0'+byte(milli%10), 'Z')
}

func appendPair(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func appendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for plain < len(s) && s[plain]-' ' < 0x7f-' ' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	dst = append(dst, s[:plain]...)
	for _, r := range s[plain:] {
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
