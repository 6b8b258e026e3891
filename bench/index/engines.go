package main

import (
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/paulmach/orb"
	"github.com/tidwall/geojson/geometry"
	"github.com/tidwall/rtree"
	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// engine finds the zones that hold a point.
type engine interface {
	// prepare returns the work to be timed: one query for each point.
	prepare(points []orb.Point) (queryAll func())
	// zones names them in any order, possibly more than once.
	zones(p orb.Point) []string
}

// race returns each engine's nanoseconds a query. The engines take turns, and each keeps its best round, counted
// in the thread's CPU time, so that other load on the machine matters little.
func race(engines []engine, points []orb.Point) []float64 {
	const (
		turns    = 4
		turnTime = 200 * time.Millisecond // several rounds pass before the caches have forgotten the last engine
	)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	work := make([]func(), len(engines))
	for i, e := range engines {
		work[i] = e.prepare(points)
	}
	best := slices.Repeat([]float64{math.Inf(1)}, len(engines))
	for range turns {
		for i, queryAll := range work {
			for spent := time.Duration(0); spent < turnTime; {
				before := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
				queryAll()
				round := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - before
				best[i], spent = min(best[i], float64(round)/float64(len(points))), spent+round
			}
		}
	}
	return best
}

func cpuTime(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // fails only for an unknown clock
	return time.Duration(now.Nano())
}

func mismatches(ours, peer engine, points []orb.Point) int {
	count := 0
	for _, p := range points {
		theirs := peer.zones(p)
		slices.Sort(theirs)
		if !slices.Equal(ours.zones(p), slices.Compact(theirs)) {
			count++
		}
	}
	return count
}

// part is one polygon of a zone. The peers index each on its own, which gives them the tightest boxes.
type part struct {
	zone    string
	polygon orb.Polygon
}

func partsOf(ix *spatial.Index) []part {
	var parts []part
	for _, z := range ix.Near(orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}, ix.Len()) {
		for _, polygon := range z.Polygons {
			parts = append(parts, part{z.Name, polygon})
		}
	}
	return parts
}

type gnssd struct{ *spatial.Index }

func (g gnssd) prepare(points []orb.Point) func() {
	var v record.Verdict
	return func() {
		for i := range points {
			g.Exact(points[i][0], points[i][1], &v)
		}
	}
}

func (g gnssd) zones(p orb.Point) []string {
	var v record.Verdict
	g.Exact(p[0], p[1], &v)
	return v.Zones
}

// tidwall is an R-tree of polygons, each with the segment index that Tile38 gives it by default.
type tidwall struct {
	tree rtree.RTreeG[*tidwallPart]
	hits int
}

type tidwallPart struct {
	*geometry.Poly
	zone string
}

func newTidwall(parts []part) *tidwall {
	t := &tidwall{}
	for _, p := range parts {
		rings := make([][]geometry.Point, len(p.polygon))
		for i, ring := range p.polygon {
			for _, v := range ring {
				rings[i] = append(rings[i], geometry.Point{X: v[0], Y: v[1]})
			}
		}
		b := p.polygon.Bound()
		t.tree.Insert(b.Min, b.Max, &tidwallPart{geometry.NewPoly(rings[0], rings[1:], geometry.DefaultIndexOptions), p.zone})
	}
	return t
}

func (t *tidwall) search(p orb.Point, found func(*tidwallPart)) {
	t.tree.Search(p, p, func(_, _ [2]float64, candidate *tidwallPart) bool {
		if candidate.ContainsPoint(geometry.Point{X: p[0], Y: p[1]}) {
			found(candidate)
		}
		return true
	})
}

func (t *tidwall) prepare(points []orb.Point) func() {
	return func() {
		for _, p := range points {
			t.search(p, func(*tidwallPart) { t.hits++ })
		}
	}
}

func (t *tidwall) zones(p orb.Point) (names []string) {
	t.search(p, func(found *tidwallPart) { names = append(names, found.zone) })
	return names
}
