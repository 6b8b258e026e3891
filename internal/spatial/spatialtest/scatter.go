// Package spatialtest makes awkward shapes and large layers, for the tests of the index and of what uses it.
package spatialtest

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/paulmach/orb"
)

// Scatter makes awkward layers, and awkward points to ask them about, around one place.
type Scatter struct {
	*rand.Rand
	Centre  orb.Point
	Reach   float64 // degrees
	Lattice bool    // few distinct coordinates, so that vertices, edges and rays coincide
}

// NewScatter picks a neighbourhood by a seed.
func NewScatter(seed uint64) Scatter {
	centres := []orb.Point{{0, 0}, {13.4, 52.5}, {180, -17}, {-180, 65}, {-70, -90}, {20, 90}}
	reaches := []float64{1.0 / 65536, 1.0 / 128, 1, 32}
	r := rand.New(rand.NewPCG(seed, 1))
	return Scatter{r, centres[r.IntN(len(centres))], reaches[r.IntN(len(reaches))], r.IntN(2) == 0}
}

// Vertex returns a point of the neighbourhood.
func (s Scatter) Vertex() orb.Point {
	x, y := 2*s.Float64()-1, 2*s.Float64()-1
	if s.Lattice {
		x, y = math.Round(4*x)/4, math.Round(4*y)/4
	}
	return orb.Point{s.Centre[0] + x*s.Reach, min(90, max(-90, s.Centre[1]+y*s.Reach))}
}

func (s Scatter) ring() orb.Ring {
	a, b := s.Vertex(), s.Vertex()
	switch s.IntN(4) {
	case 0:
		return orb.MultiPoint{a, b}.Bound().ToRing()
	case 1: // a sliver
		return orb.Ring{a, b, {b[0] + s.Reach*1e-7, b[1]}, a}
	case 2: // a star
		return Blob(s.Rand, orb.Point{a[0], min(90-s.Reach, max(s.Reach-90, a[1]))}, s.Reach/4, s.Reach, 40)
	}
	ring := orb.Ring{a} // crosses itself, and is left open
	for range s.IntN(10) {
		ring = append(ring, s.Vertex())
	}
	return ring
}

// Blob returns a closed ring whose vertices lie between two radii from its centre.
func Blob(r *rand.Rand, centre orb.Point, inner, outer float64, vertices int) orb.Ring {
	ring := make(orb.Ring, vertices, vertices+1)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices))
		radius := inner + r.Float64()*(outer-inner)
		ring[i] = orb.Point{centre[0] + radius*cos, centre[1] + radius*sin}
	}
	return append(ring, ring[0])
}

// indexOf indexes a copy of zones, so that the oracle's stay its own.

// Zones returns the polygons of a few zones, which may overlap and have holes.
func (s Scatter) Zones() [][]orb.Polygon {
	zones := make([][]orb.Polygon, 1+s.IntN(6))
	for i := range zones {
		for range 1 + s.IntN(3) {
			polygon := orb.Polygon{s.ring()}
			if s.IntN(3) == 0 {
				polygon = append(polygon, s.ring())
			}
			zones[i] = append(zones[i], polygon)
		}
	}
	return zones
}

// Seeds returns how many seeds a property test tries: all of them, or a few in a short run.
func Seeds(all uint64) uint64 {
	if testing.Short() {
		return all / 10
	}
	return all
}
