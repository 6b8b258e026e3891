package spatial

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/track"
)

// moment is a track.Moment with its place as the index takes it.
type moment struct {
	unixMilli int64
	point
	track.Evidence
}

func newMoment(m track.Moment) moment { return moment{m.UnixMilli, point{m.Lon, m.Lat}, m.Evidence} }

func (m moment) onTrack() *track.Moment {
	return &track.Moment{UnixMilli: m.unixMilli, Place: track.Place{Lat: m.y, Lon: m.x}, Evidence: m.Evidence}
}

// towards returns the moment a fraction of the way from m to next, with the evidence of next.
func (m moment) towards(next moment, fraction float64) moment {
	if fraction < 1 {
		next.unixMilli = m.unixMilli + int64(math.Round(fraction*float64(next.unixMilli-m.unixMilli)))
		next.point = point{unwrap(m.x+fraction*(unwrap(next.x, m.x)-m.x), 0), m.y + fraction*(next.y-m.y)}
	}
	return next
}

func (m moment) event(kind record.Type, cause record.Cause) record.Event {
	e := m.onTrack().Event(kind)
	e.Cause = cause
	return e
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }
