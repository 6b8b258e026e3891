package record

import (
	"math"
	"time"
	"unicode/utf8"
)

// Records are appended by hand because encoding/json costs more than all the rest of a fix's way.

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// triples holds the three digits of each number under 1000.
var triples = func() (table [1000][3]byte) {
	for n := range table {
		table[n] = [3]byte{'0' + byte(n/100), '0' + byte(n/10%10), '0' + byte(n%10)}
	}
	return table
}()

// AppendDecimal appends value rounded to at most places (0 to 9) decimals, without trailing zeros.
// The value times 10^places must fit in 53 bits.
func AppendDecimal(dst []byte, value float64, places int) []byte {
	size, unit := math.Abs(value), powersOfTen[places]
	whole := int64(size)
	billionths := uint32(int64(size*unit+0.5)-whole*int64(unit)) * uint32(int32(powersOfTen[9-places]))
	if billionths == 1e9 {
		whole, billionths = whole+1, 0
	}
	if value < 0 && (whole > 0 || billionths > 0) {
		dst = append(dst, '-')
	}
	dst = appendWhole(dst, uint64(whole))
	if billionths == 0 {
		return dst
	}
	a, b, c := &triples[billionths/1e6], &triples[billionths/1e3%1000], &triples[billionths%1000]
	dst = append(dst, '.', a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2])
	dst = dst[:len(dst)-(9-places)]
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendWhole(dst []byte, n uint64) []byte {
	digits := &triples[n%1000]
	switch {
	case n < 10:
		return append(dst, digits[2])
	case n < 100:
		return append(dst, digits[1], digits[2])
	case n >= 1000:
		dst = appendWhole(dst, n/1000)
	}
	return append(dst, digits[0], digits[1], digits[2])
}

// AppendTime appends t in UTC with three decimals, without quotes.
func AppendTime(dst []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, day := t.Date()
	year = max(year, 0)
	hour, minute, second := t.Clock()
	c, y, mo, d := &triples[year/100%100], &triples[year%100], &triples[month], &triples[day]
	h, mi, s, ms := &triples[hour], &triples[minute], &triples[second], &triples[t.Nanosecond()/1e6]
	return append(dst, c[1], c[2], y[1], y[2], '-', mo[1], mo[2], '-', d[1], d[2],
		'T', h[1], h[2], ':', mi[1], mi[2], ':', s[1], s[2], '.', ms[0], ms[1], ms[2], 'Z')
}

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
