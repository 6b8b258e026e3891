package visits

import (
	"bytes"
	"time"
)

// Days is the days in UTC that a period touches. It tells from the text of a record whether a table of the visits that
// began in the period can do without it, which costs far less than parsing it.
type Days struct{ first, last string }

// DaysOf returns the days from one time to another. A time that is zero leaves that end open.
func DaysOf(from, to time.Time) Days {
	d := Days{first: from.UTC().Format(time.DateOnly), last: "9999-12-31"}
	if !to.IsZero() {
		d.last = to.UTC().Format(time.DateOnly)
	}
	return d
}

// Needless reports whether a record is an event that bears on no visit begun in these days. It says no to whatever is
// not written as gnssd writes it.
func (d Days) Needless(line []byte) bool {
	// A zone's properties come last, and may have members of any name.
	line, _, _ = bytes.Cut(bytes.TrimPrefix(line, []byte("{")), []byte("{"))
	day := dayOf(line, `"time":"`)
	if day == nil {
		return false
	}
	switch string(textOf(line, `"type":"`)) {
	case "dwell", "approach", "overspeed", "stop", "move":
		return true
	case "enter":
		// An exit may know the true date of an enter that had none.
		return d.miss(day, day) && !bytes.Contains(line, []byte(`"date_assumed"`))
	case "exit":
		since := dayOf(line, `"since":"`)
		return since != nil && d.miss(since, day)
	}
	return false
}

// miss reports whether two days lie on the same side of d.
func (d Days) miss(a, b []byte) bool {
	before := string(a) < d.first && string(b) < d.first
	after := string(a) > d.last && string(b) > d.last
	return before || after
}

// dayOf returns the date of the time that follows key, or nil unless that is in UTC.
func dayOf(line []byte, key string) []byte {
	text := textOf(line, key)
	if len(text) != len("2027-03-14T10:15:00.000Z") || text[len(text)-1] != 'Z' {
		return nil
	}
	return text[:len(time.DateOnly)]
}

// textOf returns what stands between key and the next quote.
func textOf(line []byte, key string) []byte {
	_, rest, _ := bytes.Cut(line, []byte(key))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return text
}
