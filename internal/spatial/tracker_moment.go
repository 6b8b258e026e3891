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

func (p point) place() track.Place { return track.Place{Lat: p.y, Lon: p.x} }

func (m moment) onTrack() *track.Moment {
	return &track.Moment{UnixMilli: m.unixMilli, Place: m.place(), Evidence: m.Evidence}
}

// towards returns the moment a fraction of the way from m to next, with the evidence of next.
func (m moment) towards(next moment, fraction float64) moment {
	if fraction < 1 {
		next.unixMilli = m.unixMilli + int64(math.Round(fraction*float64(next.unixMilli-m.unixMilli)))
		next.point = m.along(next.point, fraction)
	}
	return next
}

// along returns the point a fraction of the way from p to q, the shorter way round the world.
func (p point) along(q point, fraction float64) point {
	return point{unwrap(p.x+fraction*(unwrap(q.x, p.x)-p.x), 0), p.y + fraction*(q.y-p.y)}
}

func (m moment) event(kind record.Type, cause record.Cause) record.Event {
	e := m.onTrack().Event(kind)
	e.Cause = cause
	return e
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }
