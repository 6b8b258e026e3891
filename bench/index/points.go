package main

import (
	"math"
	"math/rand/v2"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

const pointsPerSet = 100_000

type pointSet struct {
	name   string
	points []orb.Point
}

// pointSets returns the same points on every run.
func pointSets(parts []part) []pointSet {
	r := rand.New(rand.NewPCG(1, 2))
	bound := parts[0].polygon.Bound()
	var edges [][]orb.Point
	for _, p := range parts {
		bound = bound.Union(p.polygon.Bound())
		for _, ring := range p.polygon {
			for i := 1; i < len(ring); i++ {
				edges = append(edges, ring[i-1:i+1])
			}
		}
	}
	onBoundary := func() orb.Point {
		edge, along := edges[r.IntN(len(edges))], r.Float64()
		return orb.Point{between(edge[0][0], edge[1][0], along), between(edge[0][1], edge[1][1], along)}
	}

	uniform, track, near := make([]orb.Point, pointsPerSet), make([]orb.Point, pointsPerSet), make([]orb.Point, pointsPerSet)
	var bearing float64
	for i := range pointsPerSet {
		uniform[i] = orb.Point{between(bound.Min[0], bound.Max[0], r.Float64()), between(bound.Min[1], bound.Max[1], r.Float64())}
		near[i] = move(onBoundary(), 360*r.Float64(), 5*r.Float64())
		// Winding trips of 1,000 fixes, at 20 m/s and 1 Hz, each starting on a boundary.
		if i%1000 == 0 {
			track[i], bearing = onBoundary(), 360*r.Float64()
		} else {
			bearing += 5 * r.NormFloat64()
			track[i] = move(track[i-1], bearing, 20)
		}
	}
	return []pointSet{{"uniform", uniform}, {"track", track}, {"within 5 m", near}}
}

func between(a, b, fraction float64) float64 { return a + fraction*(b-a) }

func move(p orb.Point, bearing, metres float64) orb.Point {
	p = geo.PointAtBearingAndDistance(p, bearing, metres)
	return orb.Point{math.Remainder(p[0], 360), p[1]}
}
