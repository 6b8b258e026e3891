package page

import (
	"math"

	"github.com/paulmach/orb"
)

// corridorCell is about a kilometre, in degrees.
const corridorCell = 0.01

// corridor is the ground near a track: the cells that it passes through, and their neighbours.
type corridor map[[2]int32]bool

func newCorridor(track trackPoints) corridor {
	c := make(corridor)
	var last [2]int32
	for i, p := range track {
		cell := cellOf(p.degrees())
		if i > 0 && cell == last {
			continue
		}
		last = cell
		for n := range int32(9) {
			c[[2]int32{cell[0] + n%3 - 1, cell[1] + n/3 - 1}] = true
		}
	}
	return c
}

// touches reports whether an edge may come near the track. One that is longer than a cell could cross it anywhere.
func (c corridor) touches(from, to orb.Point) bool {
	return max(math.Abs(to[0]-from[0]), math.Abs(to[1]-from[1])) > corridorCell || c[cellOf(to)]
}

func cellOf(p orb.Point) [2]int32 {
	return [2]int32{int32(math.Floor(nearLongitude(p[0], 0) / corridorCell)), int32(math.Floor(p[1] / corridorCell))}
}
