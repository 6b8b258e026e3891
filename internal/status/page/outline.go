package page

import (
	"math"
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/clip"
)

// outliner traces zones within one view. It allocates little but the picture: beside a large index the collector runs
// seldom, so the garbage of every view adds up in the resident memory.
type outliner struct {
	bound orb.Bound
	path  orb.Ring // scratch
	// exact, if set, picks the edges that keep their detail while others can give up theirs.
	exact     func(from, to orb.Point) bool
	coarsened bool // some zone has lost detail to its budget

	// These belong to one try at one zone, which is given up once its budget is spent.
	grain     orb.Point // vertices closer than this on both axes look like one
	budget    int
	keepExact bool
	specks    map[orb.Point]bool // the cells that already show a ring too small to have a shape
}

func newOutliner(b orb.Bound) *outliner { return &outliner{bound: b, specks: make(map[orb.Point]bool)} }

// outline returns the part of a zone that lies in the view, in the view's longitudes, in at most budget vertices. It
// starts at the given detail, in degrees of latitude, and coarsens until that fits. It never copies or changes the
// zone, so a coastline of millions of vertices costs no more memory than its picture.
func (o *outliner) outline(polygons []orb.Polygon, detail float64, budget int) []orb.Polygon {
	squeeze := max(math.Cos(o.bound.Center()[1]*math.Pi/180), 1e-4)
	for _, keepExact := range [...]bool{true, false} {
		if keepExact && o.exact == nil {
			continue
		}
		o.keepExact = keepExact
		for grain := detail; grain < 720; grain *= 2 {
			o.grain = orb.Point{grain / squeeze, grain}
			o.budget = budget
			clear(o.specks)
			drawn := o.zone(polygons)
			if o.budget >= 0 {
				return drawn
			}
			o.coarsened = true
		}
	}
	return nil
}

func (o *outliner) zone(polygons []orb.Polygon) (drawn []orb.Polygon) {
	for _, polygon := range polygons {
		// A zone's longitudes and the view's both run from -540 to 540, so they may meet after whole turns.
		var turns [7]orb.Polygon
		for _, ring := range polygon {
			extent := ring.Bound()
			for i := range turns {
				shift := float64(i-len(turns)/2) * 360
				if !o.bound.Intersects(orb.Bound{Min: shifted(extent.Min, shift), Max: shifted(extent.Max, shift)}) {
					continue
				}
				if traced := o.ring(ring, shift); len(traced) > 0 {
					turns[i] = append(turns[i], traced)
				}
				if o.budget < 0 {
					return nil
				}
			}
		}
		for _, part := range turns {
			if len(part) > 0 {
				drawn = append(drawn, part)
			}
		}
	}
	return drawn
}

// ring returns the visible part of a closed ring, without its repeated last vertex, and takes it from the budget.
func (o *outliner) ring(ring orb.Ring, shift float64) orb.Ring {
	kept := o.simplify(ring, shift)
	if len(kept) == 0 {
		return nil
	}
	// Far-off vertices would be beyond the precision of a canvas.
	if slices.ContainsFunc(kept, func(vertex orb.Point) bool { return !o.bound.Contains(vertex) }) {
		kept = clip.Ring(o.bound, kept)
		if len(kept) < 2 {
			return nil
		}
	}
	kept = kept[:len(kept)-1]
	if len(kept) < 3 {
		if !o.claimSpeck(kept[0]) {
			return nil
		}
	}
	o.budget -= len(kept)
	if o.budget < 0 {
		return nil
	}
	scale := math.Pow(10, math.Ceil(-math.Log10(o.grain[1]/4)))
	if o.keepExact {
		scale = 1 / finestDetail
	}
	for i, vertex := range kept {
		kept[i] = orb.Point{math.Round(vertex[0]*scale) / scale, math.Round(vertex[1]*scale) / scale}
	}
	return slices.Clone(kept)
}

// simplify returns a closed ring of the vertices that can be told apart, in the scratch path. If they are far more
// than the budget allows, it spends the budget and returns nil.
func (o *outliner) simplify(ring orb.Ring, shift float64) orb.Ring {
	kept := o.path[:0]
	// While the vertices since the last but one kept all lie beyond one side of the view, a straight line stands for them.
	var runSides uint8
	for i, vertex := range ring {
		exact := o.keepExact && (o.exact(ring[max(i-1, 0)], vertex) || o.exact(vertex, ring[min(i+1, len(ring)-1)]))
		vertex = shifted(vertex, shift)
		sides := o.sidesBeyond(vertex)
		last := len(kept) - 1
		switch {
		case runSides&sides != 0:
			kept[last] = vertex
			runSides &= sides
		case last < 0:
			kept = append(kept, vertex)
		case exact || math.Abs(vertex[0]-kept[last][0]) >= o.grain[0] || math.Abs(vertex[1]-kept[last][1]) >= o.grain[1]:
			runSides = sides & o.sidesBeyond(kept[last])
			kept = append(kept, vertex)
			if len(kept) > 2*o.budget+16 {
				o.path = kept
				o.budget = -1
				return nil
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	if len(kept) == 1 || kept[0] != kept[len(kept)-1] {
		kept = append(kept, kept[0])
	}
	o.path = kept
	return kept
}

// claimSpeck lets one speck stand for all in its cell, so that any number of islands fits at some level of detail.
func (o *outliner) claimSpeck(at orb.Point) bool {
	cell := orb.Point{math.Floor(at[0] / o.grain[0]), math.Floor(at[1] / o.grain[1])}
	if o.specks[cell] {
		return false
	}
	o.specks[cell] = true
	return true
}

// sidesBeyond has a bit for each side of the view that a vertex lies beyond.
func (o *outliner) sidesBeyond(vertex orb.Point) (sides uint8) {
	for axis := range 2 {
		if vertex[axis] < o.bound.Min[axis] {
			sides |= 1 << axis
		} else if vertex[axis] > o.bound.Max[axis] {
			sides |= 4 << axis
		}
	}
	return sides
}

func shifted(p orb.Point, east float64) orb.Point { return orb.Point{p[0] + east, p[1]} }
