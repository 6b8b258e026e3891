package reader

import (
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// FirstDay reads a recording as far as its first date, and returns the day on which it began. That is 1970-01-01 if it
// has no date, and zero if no fix needs one assumed. It is for files, as a Decoder can hold only so much for a date.
// An error ends the search, and is left for whoever plays the recording.
func FirstDay(recording io.Reader) time.Time {
	origin := time.Unix(0, 0).UTC()
	var lastUndated, dated time.Time
	d := NewDecoder(origin, Handler{Fix: func(f *gnss.Fix) {
		switch {
		case !dated.IsZero():
		case f.DateAssumed:
			lastUndated = f.Time
		default:
			dated = f.Time
		}
	}})
	for dated.IsZero() {
		if _, err := io.CopyN(d, recording, 4096); err != nil {
			d.Flush()
			break
		}
	}
	if dated.IsZero() {
		dated = d.epochs.LastDate()
	}
	switch {
	case lastUndated.IsZero():
		return time.Time{}
	case dated.IsZero():
		return origin
	default:
		return origin.Add(dated.Sub(lastUndated).Round(epoch.Day))
	}
}
