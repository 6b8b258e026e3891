package track

import "math"

// vector is a step in metres, or a velocity in metres a second.
type vector struct{ east, north float64 }

func (v vector) plus(w vector) vector   { return vector{v.east + w.east, v.north + w.north} }
func (v vector) minus(w vector) vector  { return vector{v.east - w.east, v.north - w.north} }
func (v vector) times(k float64) vector { return vector{v.east * k, v.north * k} }
func (v vector) length() float64        { return math.Sqrt(v.east*v.east + v.north*v.north) }

// beyond returns what is left of v once it is shortened by some metres.
func (v vector) beyond(metres float64) vector {
	if metres <= 0 {
		return v
	}
	return v.times(1 - metres/max(v.length(), metres))
}

// follow returns a running mean of velocity after a step.
func (v vector) follow(s *step, memory float64) vector {
	return v.plus(s.metres.minus(v.times(s.seconds)).times(1 / max(s.seconds, memory)))
}

// fade returns what is left of 1 after some seconds.
func fade(seconds, memory float64) float64 { return memory / (memory + seconds) }

// blend returns a running mean after a value that held for some seconds.
func blend(mean, value, seconds, memory float64) float64 {
	return mean + (value-mean)*min(1, seconds/memory)
}

func clamp(x, least, most float64) float64 { return max(least, min(x, most)) }
