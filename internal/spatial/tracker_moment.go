package spatial

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// moment is a time and a place on the track.
type moment struct{ track.Moment }

// point returns the place as the index takes it.
func (m *moment) point() point { return point{m.Lon, m.Lat} }

func (p point) place() gnss.Place { return gnss.Place{Lat: p.y, Lon: p.x} }

// towards returns the moment a fraction of the way from m to next, with the evidence of next.
func (m *moment) towards(next moment, fraction float64) moment {
	if fraction < 1 {
		next.UnixMilli = m.UnixMilli + int64(math.Round(fraction*float64(next.UnixMilli-m.UnixMilli)))
		next.Place = m.point().along(next.point(), fraction).place()
	}
	return next
}

// along returns the point a fraction of the way from p to q, the shorter way round the world.
func (p point) along(q point, fraction float64) point {
	return point{unwrap(p.x+fraction*(unwrap(q.x, p.x)-p.x), 0), p.y + fraction*(q.y-p.y)}
}

func (m *moment) event(kind record.Type, cause record.Cause) record.Event {
	e := m.Event(kind)
	e.Cause = cause
	return e
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }
