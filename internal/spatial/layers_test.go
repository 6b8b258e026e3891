package spatial

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/paulmach/orb"
)

// Layers that are large or hard to index, all within a degree north-east of 10, 50.
var hardLayers = []struct {
	name  string
	count int // at full size
	ring  func(r *rand.Rand, i, count int) orb.Ring
}{
	{"small zones", 100_000, func(r *rand.Rand, i, count int) orb.Ring {
		side := int(math.Sqrt(float64(count))) + 1
		return blob(r, orb.Point{10 + float64(i%side)*6e-4, 50 + float64(i/side)*6e-4}, 1.2e-4, 2.5e-4, 20)
	}},
	{"site", 1000, func(r *rand.Rand, i, _ int) orb.Ring {
		return blob(r, orb.Point{10 + float64(i%32)*6e-4, 50 + float64(i/32)*6e-4}, 1.2e-4, 2.5e-4, 40)
	}},
	{"overlapping circles", 1000, func(r *rand.Rand, _, _ int) orb.Ring {
		return blob(r, orb.Point{10.5 + r.Float64()*0.01, 50.5 + r.Float64()*0.01}, 0.01, 0.01, 200)
	}},
	{"the same circle", 1000, func(r *rand.Rand, _, _ int) orb.Ring {
		return blob(r, orb.Point{10.5, 50.5}, 0.01, 0.01, 200)
	}},
	{"wedges sharing a vertex", 10_000, func(_ *rand.Rand, i, count int) orb.Ring {
		step := 1 / float64(count)
		return orb.Ring{{10, 50}, {11, 50 + float64(i)*step}, {11, 50 + float64(i+1)*step}}
	}},
	{"triangles sharing an edge", 10_000, func(r *rand.Rand, _, _ int) orb.Ring {
		return orb.Ring{{10, 50}, {11, 51}, {10 + r.Float64(), 50 + r.Float64()}}
	}},
	{"stars", 40, star},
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

// star crosses itself so that all its 1,501 edges pass within two metres of 10.5, 50.5.
func star(r *rand.Rand, _, _ int) orb.Ring {
	ring, turn := make(orb.Ring, 1501), r.Float64()
	for i := range ring {
		sin, cos := math.Sincos(turn + 2*math.Pi*float64(i*750)/1501)
		ring[i] = orb.Point{10.5 + 0.01*cos, 50.5 + 0.01*sin}
	}
	return ring
}

func makeLayer(count int, ring func(r *rand.Rand, i, count int) orb.Ring) []Zone {
	r := rand.New(rand.NewPCG(1, 2))
	zones := make([]Zone, count)
	for i := range zones {
		zones[i] = Zone{Name: fmt.Sprint("z", i), Polygons: []orb.Polygon{{ring(r, i, count)}}}
	}
	return zones
}

// pointsIn returns points spread evenly over b.
func pointsIn(b orb.Bound, count int) []point {
	r := rand.New(rand.NewPCG(3, 4))
	points := make([]point, count)
	for i := range points {
		points[i] = point{b.Min[0] + r.Float64()*(b.Max[0]-b.Min[0]), b.Min[1] + r.Float64()*(b.Max[1]-b.Min[1])}
	}
	return points
}
