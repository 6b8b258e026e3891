package record

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/gnss"
)

// kind is one of the shapes of record.
type kind interface{ Fix | Event | Status | Health }

// codec writes and reads one field of one kind of record.
type codec[R kind] struct {
	append func(dst []byte, r *R) []byte  // a JSON value, or nothing where the record lacks the field
	parse  func(value []byte, r *R) error // nil if the field is not read back
}

// when leaves the field out unless present says so.
func (c codec[R]) when(present func(*R) bool) codec[R] {
	always := c.append
	c.append = func(dst []byte, r *R) []byte {
		if !present(r) {
			return dst
		}
		return always(dst, r)
	}
	return c
}

// The functions from here to moment each make the codec for one type of value. Their at finds the value in a record.

func constant[R kind](t Type) codec[R] {
	quoted := string(appendString(nil, string(t)))
	return codec[R]{append: func(dst []byte, _ *R) []byte { return append(dst, quoted...) }}
}

func text[R kind, S ~string](at func(*R) *S) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			if s := *at(r); s != "" {
				dst = appendString(dst, string(s))
			}
			return dst
		},
		func(value []byte, r *R) error {
			s, err := parseString(value)
			*at(r) = S(s)
			return err
		},
	}
}

func list[R kind](at func(*R) *[]string) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte { return appendStrings(dst, *at(r)) },
		func(value []byte, r *R) error { return json.Unmarshal(value, at(r)) },
	}
}

// nested is for an object or a list of them, which has JSON tags of its own.
func nested[R kind, T any](at func(*R) *T) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			value, _ := json.Marshal(at(r), jsontext.AllowInvalidUTF8(true)) // Text and finite numbers cannot fail.
			return append(dst, value...)
		},
		func(value []byte, r *R) error { return json.Unmarshal(value, at(r)) },
	}
}

func flag[R kind](at func(*R) *bool) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			if *at(r) {
				dst = append(dst, "true"...)
			}
			return dst
		},
		func(value []byte, r *R) (err error) {
			*at(r), err = strconv.ParseBool(string(value))
			return err
		},
	}
}

func count[R kind](at func(*R) *uint64) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			if n := *at(r); n > 0 {
				dst = appendWhole(dst, n)
			}
			return dst
		},
		func(value []byte, r *R) (err error) {
			*at(r), err = strconv.ParseUint(strings.TrimSuffix(string(bare(value)), ".0"), 10, 64)
			return err
		},
	}
}

func decimal[R kind](places int, at func(*R) *float64) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte { return AppendDecimal(dst, *at(r), places) },
		func(value []byte, r *R) (err error) {
			*at(r), err = parseDecimal(value, places)
			return err
		},
	}
}

func optional[R kind](places int, at func(*R) *gnss.Optional) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			if figure := at(r); figure.Valid {
				dst = AppendDecimal(dst, figure.Value, places)
			}
			return dst
		},
		func(value []byte, r *R) error {
			n, err := parseDecimal(value, places)
			*at(r) = gnss.Some(n)
			return err
		},
	}
}

func moment[R kind](at func(*R) *time.Time) codec[R] {
	return codec[R]{
		func(dst []byte, r *R) []byte {
			if t := at(r); !t.IsZero() {
				dst = append(dst, '"')
				dst = AppendTime(dst, *t)
				dst = append(dst, '"')
			}
			return dst
		},
		func(value []byte, r *R) (err error) {
			*at(r), err = parseTime(string(bare(value)))
			return err
		},
	}
}

// bare is a value without its quotes. Records that have been through a database may have them round numbers.
func bare(value []byte) []byte { return bytes.Trim(value, `"`) }

// timeLayouts are ours, and those that databases and data frames write.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"}

func parseTime(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		t = t.UTC()
		if t.Year() < 0 || t.Year() > 9999 {
			return time.Time{}, errRange
		}
		return t, nil
	}
	return time.Time{}, errors.New("not a time")
}

var errRange = errors.New("out of range")

// parseDecimal refuses what AppendDecimal could not write again.
func parseDecimal(value []byte, places int) (float64, error) {
	n, err := strconv.ParseFloat(string(bare(value)), 64)
	if err == nil && (math.IsNaN(n) || math.Abs(n)*powersOfTen[places] >= 1e15) {
		err = errRange
	}
	return n, err
}

func parseString(value []byte) (string, error) {
	var short [64]byte
	s, err := jsontext.AppendUnquote(short[:0], value)
	return string(s), err
}
