package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// offset returns the way from p to q, given the metres in a degree.
func offset(p, q gnss.Place, scale vector) vector {
	return vector{(gnss.Unwrap(q.Lon, p.Lon) - p.Lon) * scale.east, (q.Lat - p.Lat) * scale.north}
}

// vector is a step in metres, or a velocity in metres a second.
type vector struct{ east, north float64 }

func (v vector) plus(w vector) vector   { return vector{v.east + w.east, v.north + w.north} }
func (v vector) minus(w vector) vector  { return vector{v.east - w.east, v.north - w.north} }
func (v vector) times(k float64) vector { return vector{v.east * k, v.north * k} }
func (v vector) dot(w vector) float64   { return v.east*w.east + v.north*w.north }
func (v vector) length() float64        { return math.Sqrt(v.east*v.east + v.north*v.north) }

// beyond returns what is left of v once it is shortened by some metres.
func (v vector) beyond(metres float64) vector {
	if metres <= 0 {
		return v
	}
	return v.times(1 - metres/max(v.length(), metres))
}

// follow returns a running mean of velocity after a step. The mean remembers for about the given seconds.
func (v vector) follow(s *step, memory float64) vector {
	return v.plus(s.metres.minus(v.times(s.seconds)).times(1 / max(s.seconds, memory)))
}

// fade returns what is left of 1 after some seconds, if about two thirds go in each memory.
func fade(seconds, memory float64) float64 { return memory / (memory + seconds) }
