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

	// These belong to one try at one zone, which is given up once its budget is spent.
	step   orb.Point // vertices closer than this on both axes look like one
	budget int
	specks map[orb.Point]bool // the cells that already show a ring too small to have a shape
}

func newOutliner(b orb.Bound) *outliner { return &outliner{bound: b, specks: make(map[orb.Point]bool)} }

// outline returns the part of a zone that lies in the view, in the view's longitudes, in at most budget vertices. It
// starts at the given detail, in degrees of latitude, and coarsens until that fits. It never copies or changes the
// zone, so a coastline of millions of vertices costs no more memory than its picture.
func (p *outliner) outline(polygons []orb.Polygon, detail float64, budget int) []orb.Polygon {
	squeeze := max(math.Cos(p.bound.Center()[1]*math.Pi/180), 1e-4)
	for ; detail < 720; detail *= 2 {
		p.step, p.budget = orb.Point{detail / squeeze, detail}, budget
		clear(p.specks)
		if drawn := p.zone(polygons); p.budget >= 0 {
			return drawn
		}
	}
	return nil
}

func (p *outliner) zone(polygons []orb.Polygon) (drawn []orb.Polygon) {
	for _, polygon := range polygons {
		// A zone's longitudes and the view's both run from -540 to 540, so they may meet after whole turns.
		var turns [7]orb.Polygon
		for _, ring := range polygon {
			extent := ring.Bound()
			for i := range turns {
				shift := float64(i-len(turns)/2) * 360
				if !p.bound.Intersects(orb.Bound{Min: shifted(extent.Min, shift), Max: shifted(extent.Max, shift)}) {
					continue
				}
				if traced := p.ring(ring, shift); len(traced) > 0 {
					turns[i] = append(turns[i], traced)
				}
				if p.budget < 0 {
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

// ring returns the visible part of a closed ring, without its repeated last vertex.
func (p *outliner) ring(ring orb.Ring, shift float64) orb.Ring {
	kept := p.path[:0]
	// While the vertices since the last but one kept all lie beyond one side of the view, a straight line stands for them.
	var runSides uint8
	for _, vertex := range ring {
		vertex = shifted(vertex, shift)
		sides, last := p.sidesBeyond(vertex), len(kept)-1
		switch {
		case runSides&sides != 0:
			kept[last] = vertex
			runSides &= sides
		case last < 0:
			kept = append(kept, vertex)
		case math.Abs(vertex[0]-kept[last][0]) >= p.step[0] || math.Abs(vertex[1]-kept[last][1]) >= p.step[1]:
			runSides = sides & p.sidesBeyond(kept[last])
			if kept = append(kept, vertex); len(kept) > 2*p.budget+16 {
				p.path, p.budget = kept, -1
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
	p.path = kept
	// Far-off vertices would be beyond the precision of a canvas.
	if slices.ContainsFunc(kept, func(vertex orb.Point) bool { return !p.bound.Contains(vertex) }) {
		if kept = clip.Ring(p.bound, kept); len(kept) < 2 {
			return nil
		}
	}
	if kept = kept[:len(kept)-1]; len(kept) < 3 && !p.claimSpeck(kept[0]) {
		return nil
	}
	if p.budget -= len(kept); p.budget < 0 {
		return nil
	}
	scale := math.Pow(10, math.Ceil(-math.Log10(p.step[1]/4)))
	for i, vertex := range kept {
		kept[i] = orb.Point{math.Round(vertex[0]*scale) / scale, math.Round(vertex[1]*scale) / scale}
	}
	return slices.Clone(kept)
}

// claimSpeck lets one speck stand for all in its cell, so that any number of islands fits at some level of detail.
func (p *outliner) claimSpeck(at orb.Point) bool {
	cell := orb.Point{math.Floor(at[0] / p.step[0]), math.Floor(at[1] / p.step[1])}
	if p.specks[cell] {
		return false
	}
	p.specks[cell] = true
	return true
}

// sidesBeyond has a bit for each side of the view that a vertex lies beyond.
func (p *outliner) sidesBeyond(vertex orb.Point) (sides uint8) {
	for axis := range 2 {
		if vertex[axis] < p.bound.Min[axis] {
			sides |= 1 << axis
		} else if vertex[axis] > p.bound.Max[axis] {
			sides |= 4 << axis
		}
	}
	return sides
}

func shifted(p orb.Point, east float64) orb.Point { return orb.Point{p[0] + east, p[1]} }
