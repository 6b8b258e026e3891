package spatial

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Cross says which passages through a line count: those to one side of it, or CrossAny.
type Cross string

// The values of a line's cross.
const (
	CrossAny   Cross = "any"
	CrossLeft        = Cross(record.SideLeft)
	CrossRight       = Cross(record.SideRight)
)

// Counts reports whether a passage that ends on this side counts.
func (c Cross) Counts(side record.Side) bool { return c == CrossAny || c == Cross(side) }

// lines are the features that enclose nothing and are there to be crossed. They have a tree of their own.
type lines struct {
	whole     []line    // in the order of their features
	stretches []line    // the same, a few edges at a time
	tree      *quadtree // in which a stretch stands for a feature
}

type line struct {
	feature uint32
	points  orb.LineString
}

const (
	stretchEdges  = 8
	lineLeafEdges = 8 // A ring has each edge twice, so four meet at every corner.
)

func newLines(ctx context.Context, features []Zone) (lines, error) {
	var l lines
	rings := newShapes()
	for i := range features {
		for _, points := range features[i].Lines {
			if err := checkRing(orb.Ring(points)); err != nil {
				return l, fmt.Errorf("zone %q: %w", features[i].Name, err)
			}
			points = slices.Clone(points)
			l.whole = append(l.whole, line{uint32(i), points})
			for first := 0; first < len(points)-1; first += stretchEdges {
				stretch := points[first:min(first+stretchEdges+1, len(points))]
				rings.addPolygon(uint32(len(l.stretches)), orb.Polygon{thereAndBack(stretch)})
				l.stretches = append(l.stretches, line{uint32(i), stretch})
			}
		}
	}
	l.tree = newQuadtree(ctx, rings, nil, lineLeafEdges)
	return l, nil
}

// thereAndBack returns a ring that follows a line and has no area.
func thereAndBack(points orb.LineString) orb.Ring {
	back := slices.Clone(points[:len(points)-1])
	slices.Reverse(back)
	return orb.Ring(slices.Concat(points, back))
}

// linesOf returns those of the features from first up to end.
func linesOf(all []line, first, end uint32) []line {
	byFeature := func(l line, feature uint32) int { return cmp.Compare(l.feature, feature) }
	from, _ := slices.BinarySearchFunc(all, first, byFeature)
	to, _ := slices.BinarySearchFunc(all, end, byFeature)
	return all[from:to]
}

// giveBack puts their lines into the features from first on.
func (l *lines) giveBack(features []Zone, first uint32) {
	for _, w := range linesOf(l.whole, first, first+uint32(len(features))) {
		f := &features[w.feature-first]
		f.Lines = append(f.Lines, w.points)
	}
}

// Cross returns which passages through the zone count. It is empty for an area.
func (ix *Index) Cross(zone ZoneID) Cross { return ix.zones[zone].Cross }

// A Piercing is a place where a straight leg of the track passes through a line.
type Piercing struct {
	Feature
	Fraction float64     // of the leg, from 0 to 1
	To       record.Side // of the line

	stretch uint32 // With the edge, it tells a piercing from one that the tree has given twice.
	edge    int
}

// Piercings appends to an empty dst, in order, where the leg from a to b passes through lines. A place on a line
// counts as being to one side of it, always the same, so legs that join up miss no passage and repeat none.
func (ix *Index) Piercings(dst []Piercing, a, b gnss.Place) []Piercing {
	if len(ix.lines.stretches) == 0 || a == b {
		return dst
	}
	from, to := pointAt(a), pointAt(b)
	to.x = gnss.Unwrap(to.x, from.x)
	span := orb.MultiPoint{{from.x, from.y}, {to.x, to.y}}.Bound()
	for _, turn := range turns {
		ix.lines.tree.eachRun(shiftBound(span, turn), func(r run) bool {
			dst = ix.pierce(dst, r.feature, a, b)
			return true
		})
	}
	slices.SortFunc(dst, comparePiercings)
	return slices.CompactFunc(dst, func(p, q Piercing) bool { return comparePiercings(p, q) == 0 })
}

func comparePiercings(p, q Piercing) int {
	return cmp.Or(cmp.Compare(p.Fraction, q.Fraction), cmp.Compare(p.stretch, q.stretch), cmp.Compare(p.edge, q.edge))
}

// pierce appends where a leg passes through one stretch.
func (ix *Index) pierce(dst []Piercing, stretch uint32, from, to gnss.Place) []Piercing {
	s := &ix.lines.stretches[stretch]
	for edge := range len(s.points) - 1 {
		p, q := vertex(s.points[edge]), vertex(s.points[edge+1])
		a := point{gnss.Unwrap(from.Lon, (p.x+q.x)/2), from.Lat}
		b := point{gnss.Unwrap(to.Lon, a.x), to.Lat}
		areaA, areaB := orient(p, q, a), orient(p, q, b)
		side := sideOf(areaB, p, q)
		// Seen from the leg, the line is nudged the other way, which is what turning the leg round comes to.
		if sideOf(areaA, p, q) == side || sideOf(orient(a, b, p), b, a) == sideOf(orient(a, b, q), b, a) {
			continue
		}
		dst = append(dst, Piercing{ix.feature(s.feature), areaA / (areaA - areaB), side, stretch, edge})
	}
	return dst
}

// sideOf turns what orient gave for a place and the edge from p to q into a side. A place on the edge is nudged
// east by a hair, and north by far less.
func sideOf(area float64, p, q point) record.Side {
	if cmp.Or(area, p.y-q.y, q.x-p.x) > 0 {
		return record.SideLeft
	}
	return record.SideRight
}

// Beside returns the side of the zone's line that a place is on, by the nearest edge. It returns nothing if no edge
// is within some metres.
func (ix *Index) Beside(zone ZoneID, at gnss.Place, metres float64) (side record.Side) {
	least := metres * metres
	var mostAside float64
	from := viewpoint{pointAt(at), scaleAt(at.Lat)}
	for points := range ix.lines.near(zone, ix.end(zone), from.at, metres) {
		for edge := range len(points) - 1 {
			from.at.x = gnss.Unwrap(at.Lon, (points[edge][0]+points[edge+1][0])/2)
			p, q := from.offset(points[edge]), from.offset(points[edge+1])
			if p == q {
				continue
			}
			squared := squaredDistanceFromOrigin(p, q)
			area := p.x*q.y - p.y*q.x
			aside := math.Abs(area) / math.Hypot(q.x-p.x, q.y-p.y)
			// Off a corner two edges are equally near, and the one that faces the place more squarely is right.
			if squared < least || squared == least && aside >= mostAside {
				least = squared
				mostAside = aside
				side = sideOf(area, p, q)
			}
		}
	}
	return side
}

// near yields those stretches of the features from first up to end that may be within some metres of p.
func (l *lines) near(first, end uint32, p point, metres float64) iter.Seq[orb.LineString] {
	// The tree passes the stretches of every neighbour too, which pays only for a line with many of its own.
	const fewStretches = 16
	own := linesOf(l.stretches, first, end)
	return func(yield func(orb.LineString) bool) {
		if len(own) > fewStretches {
			l.tree.eachRunNear(p, metres, func(r run, _ viewpoint) bool {
				s := &l.stretches[r.feature]
				return s.feature < first || s.feature >= end || yield(s.points)
			})
			return
		}
		for _, s := range own {
			if !yield(s.points) {
				return
			}
		}
	}
}
