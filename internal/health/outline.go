package health

import (
	"math"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/clip"
)

// outline returns the part of a zone that lies in b, in b's longitudes, in at most budget vertices. It starts at the
// given detail, in degrees of latitude, and coarsens until that fits. It never copies or changes the zone, so a
// coastline of millions of vertices costs no more memory than its picture.
func outline(polygons []orb.Polygon, b orb.Bound, detail float64, budget int) []orb.Polygon {
	squeeze := max(math.Cos(b.Center()[1]*math.Pi/180), 1e-4)
	for ; detail < 720; detail *= 2 {
		p := pen{bound: b, step: orb.Point{detail / squeeze, detail}, budget: budget}
		if drawn := p.zone(polygons); p.budget >= 0 {
			return drawn
		}
	}
	return nil
}

// pen traces rings at one level of detail, and gives up once its budget is spent.
type pen struct {
	bound  orb.Bound
	step   orb.Point // vertices closer than this on both axes look like one
	budget int
	specks map[orb.Point]bool // the cells that already show a ring too small to have a shape
}

func (p *pen) zone(polygons []orb.Polygon) (drawn []orb.Polygon) {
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
func (p *pen) ring(ring orb.Ring, shift float64) orb.Ring {
	var kept orb.Ring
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
				p.budget = -1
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
	// Far-off vertices would be beyond the precision of a canvas.
	if kept = clip.Ring(p.bound, kept); len(kept) < 2 {
		return nil
	}
	if kept = kept[:len(kept)-1]; len(kept) < 3 && !p.claimSpeck(kept[0]) {
		return nil
	}
	scale := math.Pow(10, math.Ceil(-math.Log10(p.step[1]/4)))
	for i, vertex := range kept {
		kept[i] = orb.Point{math.Round(vertex[0]*scale) / scale, math.Round(vertex[1]*scale) / scale}
	}
	p.budget -= len(kept)
	return kept
}

// claimSpeck lets one speck stand for all in its cell, so that any number of islands fits at some level of detail.
func (p *pen) claimSpeck(at orb.Point) bool {
	cell := orb.Point{math.Floor(at[0] / p.step[0]), math.Floor(at[1] / p.step[1])}
	if p.specks[cell] {
		return false
	}
	if p.specks == nil {
		p.specks = make(map[orb.Point]bool)
	}
	p.specks[cell] = true
	return true
}

// sidesBeyond has a bit for each side of the view that a vertex lies beyond.
func (p *pen) sidesBeyond(vertex orb.Point) (sides uint8) {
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
