package tracker

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/record"
)

// moment is a time and a place on the track.
type moment struct{ track.Moment }

// towards returns the moment a fraction of the way from m to next, with the evidence of next.
func (m *moment) towards(next moment, fraction float64) moment {
	if fraction < 1 {
		next.UnixMilli = m.UnixMilli + int64(math.Round(fraction*float64(next.UnixMilli-m.UnixMilli)))
		next.Place = m.Towards(next.Place, fraction)
	}
	return next
}

func (m *moment) event(kind record.Type, cause record.Cause) record.Event {
	e := m.Event(kind)
	e.Cause = cause
	return e
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }
