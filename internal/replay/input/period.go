package input

import (
	"errors"
	"strings"
	"time"
)

// Period is a span of time, with both its ends. An end that is zero is open.
type Period struct{ From, To time.Time }

// Has reports whether t is within the period.
func (p *Period) Has(t time.Time) bool {
	early := !p.From.IsZero() && t.Before(p.From)
	late := !p.To.IsZero() && t.After(p.To)
	return !early && !late
}

// Overlaps reports whether any of another period is within p.
func (p *Period) Overlaps(other Period) bool {
	early := !p.From.IsZero() && !other.To.IsZero() && other.To.Before(p.From)
	late := !p.To.IsZero() && other.From.After(p.To)
	return !early && !late
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04",
}

// ParseTime reads an ISO 8601 day or time, which is in location unless it has an offset. It returns the first and the
// last moment that the text stands for, which differ only for a day.
func ParseTime(text string, location *time.Location) (first, last time.Time, err error) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, location); err == nil {
			return t, t, nil
		}
	}
	day, err := time.ParseInLocation(time.DateOnly, text, location)
	if err != nil {
		return first, last, errors.New("is not a day or a time, such as 2027-03-14 or 2027-03-14T10:15:00+01:00")
	}
	return day, day.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
}
