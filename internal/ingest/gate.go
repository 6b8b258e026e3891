package ingest

import "time"

// gate is the `sample` and `burst` token bucket. It runs on receiver time, so a replay picks the same fixes.
type gate struct {
	every, depth time.Duration // a token is worth `every`
	credit       time.Duration
	last         time.Time
}

func newGate(sample time.Duration, burst int) gate {
	depth := sample * time.Duration(burst)
	return gate{every: sample, depth: depth, credit: depth}
}

func (g *gate) admits(at time.Time) bool {
	if g.every == 0 {
		return true
	}
	// Time that runs backwards earns nothing, and owes nothing either.
	g.credit += min(max(at.Sub(g.last), 0), g.depth-g.credit)
	g.last = at
	if g.credit < g.every {
		return false
	}
	g.credit -= g.every
	return true
}
