package spatialtest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/paulmach/orb"
)

// RingMaker returns the ring of one zone among count.
type RingMaker func(r *rand.Rand, i, count int) orb.Ring

// HardLayers are large or hard to index, all within a degree north-east of 10, 50.
var HardLayers = []struct {
	Name  string
	Count int // at full size
	Ring  RingMaker
}{
	{"small zones", 100_000, func(r *rand.Rand, i, count int) orb.Ring {
		side := int(math.Sqrt(float64(count))) + 1
		return Blob(r, orb.Point{10 + float64(i%side)*6e-4, 50 + float64(i/side)*6e-4}, 1.2e-4, 2.5e-4, 20)
	}},
	{"site", 1000, func(r *rand.Rand, i, _ int) orb.Ring {
		return Blob(r, orb.Point{10 + float64(i%32)*6e-4, 50 + float64(i/32)*6e-4}, 1.2e-4, 2.5e-4, 40)
	}},
	{"overlapping circles", 1000, func(r *rand.Rand, _, _ int) orb.Ring {
		return Blob(r, orb.Point{10.5 + r.Float64()*0.01, 50.5 + r.Float64()*0.01}, 0.01, 0.01, 200)
	}},
	{"the same circle", 1000, func(r *rand.Rand, _, _ int) orb.Ring {
		return Blob(r, orb.Point{10.5, 50.5}, 0.01, 0.01, 200)
	}},
	{"wedges sharing a vertex", 10_000, func(_ *rand.Rand, i, count int) orb.Ring {
		step := 1 / float64(count)
		return orb.Ring{{10, 50}, {11, 50 + float64(i)*step}, {11, 50 + float64(i+1)*step}}
	}},
	{"triangles sharing an edge", 10_000, func(r *rand.Rand, _, _ int) orb.Ring {
		return orb.Ring{{10, 50}, {11, 51}, {10 + r.Float64(), 50 + r.Float64()}}
	}},
	{"stars", 40, Star},
	{"one line drawn over and over", 10, func(_ *rand.Rand, _, _ int) orb.Ring {
		return slices.Repeat(orb.Ring{{10, 50}, {11, 50.7}}, 5000)
	}},
	{"scribbles", 10, func(r *rand.Rand, _, _ int) orb.Ring {
		ring := make(orb.Ring, 10_000)
		for i := range ring {
			ring[i] = orb.Point{10 + r.Float64(), 50 + r.Float64()}
		}
		return ring
	}},
}

// Star crosses itself so that all its 1,501 edges pass within two metres of 10.5, 50.5.
func Star(r *rand.Rand, _, _ int) orb.Ring {
	ring, turn := make(orb.Ring, 1501), r.Float64()
	for i := range ring {
		sin, cos := math.Sincos(turn + 2*math.Pi*float64(i*750)/1501)
		ring[i] = orb.Point{10.5 + 0.01*cos, 50.5 + 0.01*sin}
	}
	return ring
}

// Rings returns a layer's rings, which are the same each time.
func Rings(count int, ring RingMaker) []orb.Ring {
	r := rand.New(rand.NewPCG(1, 2))
	rings := make([]orb.Ring, count)
	for i := range rings {
		rings[i] = ring(r, i, count)
	}
	return rings
}
