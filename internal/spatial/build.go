package spatial

import (
	"context"
	"math"
	"slices"

	"github.com/paulmach/orb"
)

const (
	// slack, in degrees, widens every cell far beyond the rounding of units and of touches: a hundredth of a millimetre.
	slack = 1e-10
	// smallestCell, in degrees, is a few centimetres. Edges that are still together there probably meet.
	smallestCell = 5e-7

	// A tree may hold this many runs and nodes for each edge, and spareRoom besides. Where edges are long or lie on
	// top of each other, that is what ends the splitting, and queries get slower instead of the tree bigger.
	roomPerEdge = 6
	spareRoom   = 1 << 16
	// A long run counts as one more for each edgesPerRoom of its edges: it needs no more memory, but it takes time.
	edgesPerRoom = 8

	maxGridBits = 10
)

// square is a cell's extent, in degrees.
type square struct {
	centre point
	half   float64
}

func (s square) quadrant(i int) square {
	half := s.half / 2
	return square{point{s.centre.x + half*float64(i&1*2-1), s.centre.y + half*float64(i&2-1)}, half}
}

// Where a point lies from a square.
const (
	toWest = 1 << iota
	toEast
	toSouth
	toNorth
)

// borders are the sides of a square, with the slack.
type borders struct{ west, east, south, north float64 }

func (s square) borders() borders {
	reach := s.half + slack
	return borders{s.centre.x - reach, s.centre.x + reach, s.centre.y - reach, s.centre.y + reach}
}

func (b borders) outcode(p point) uint8 {
	return bit(p.x < b.west)*toWest | bit(p.x > b.east)*toEast | bit(p.y < b.south)*toSouth | bit(p.y > b.north)*toNorth
}

// isWest reports whether a run that starts or ends at p needs firstIsWest or lastIsWest.
func (s square) isWest(p orb.Point) uint8 {
	return bit(p[0] < s.centre.x) & bit(math.Abs(p[1]-s.centre.y) <= s.half+slack)
}

func (s square) isNorth(p orb.Point) uint8 { return bit(p[1] > s.centre.y) }

// draftRun is a run while the tree is built.
type draftRun struct {
	run
	wholeOf uint32 // if it is a whole ring, the place of its part plus one
}

type builder struct {
	*quadtree
	ctx       context.Context
	parts     []part
	leafEdges int
	stack     []draftRun // the runs of the cells being split, and of their quadrants
}

// newQuadtree stops splitting cells when ctx ends. The tree is then still right, but slow.
func newQuadtree(ctx context.Context, s *shapes, names []string, leafEdges int) *quadtree {
	t := &quadtree{bound: s.bound, vertices: s.vertices, circles: s.circles, names: names}
	t.bound = clampBound(t.bound, world)
	// A little wider than the polygons, so that their east and north edges fall short of 1<<unitBits.
	width := max(t.bound.Max[0]-t.bound.Min[0], t.bound.Max[1]-t.bound.Min[1]) + smallestCell
	t.scale = (1 << unitBits) / width

	// About what an ordinary layer needs. Growing from nothing would leave five times that as garbage.
	t.nodes = make([][4]cell, 0, t.edges()/leafEdges)
	t.runs = make([]packedRun, 0, 4*cap(t.nodes))
	runs := s.runs()
	b := builder{quadtree: t, ctx: ctx, parts: s.parts, leafEdges: leafEdges, stack: make([]draftRun, 0, 3*len(runs))}
	whole := square{point{t.bound.Min[0] + width/2, t.bound.Min[1] + width/2}, width / 2}
	root := b.build(b.clip(runs, whole), whole, float64(roomPerEdge*t.edges()+spareRoom))
	t.runs = slices.Clone(t.runs) // without the room that went unused
	t.fillGrid(root)
	return t
}

// edges is the size of the shapes, in which a circle counts as a square does.
func (t *quadtree) edges() int { return len(t.vertices) + 4*len(t.circles) }

// clampBound returns the part of b within limit, which it must meet.
func clampBound(b, limit orb.Bound) orb.Bound {
	return orb.Bound{
		Min: orb.Point{max(b.Min[0], limit.Min[0]), max(b.Min[1], limit.Min[1])},
		Max: orb.Point{min(b.Max[0], limit.Max[0]), min(b.Max[1], limit.Max[1])},
	}
}

// build returns the cell for s, whose runs are given, using no more than room runs and nodes.
func (b *builder) build(runs []draftRun, s square, room float64) cell {
	if !b.worthSplitting(runs) || s.half < smallestCell || b.ctx.Err() != nil {
		return b.leaf(runs)
	}
	defer func(height int) { b.stack = b.stack[:height] }(len(b.stack))

	var quadrants [4][]draftRun
	var sizes, claims [4]int // the room that each needs as a leaf, and its claim on what is left over
	needed, claimed := 1, 0
	for i := range quadrants {
		quadrants[i] = b.clip(runs, s.quadrant(i))
		for _, r := range quadrants[i] {
			sizes[i] += 1 + int(r.edges/edgesPerRoom)
		}
		needed += sizes[i]
		if b.worthSplitting(quadrants[i]) {
			claims[i] = countEdges(quadrants[i])
			claimed += claims[i]
		}
	}
	if float64(needed) > room {
		return b.leaf(runs)
	}
	place := len(b.nodes)
	b.nodes = append(b.nodes, [4]cell{})
	for i, inside := range quadrants {
		share := (room - float64(needed)) * float64(claims[i]) / float64(max(claimed, 1))
		child := b.build(inside, s.quadrant(i), float64(sizes[i])+share)
		b.nodes[place][i] = child
	}
	return newCell(nodeCell, place)
}

// worthSplitting is false also where listing the zones that cover the cell takes longer than testing its edges.
func (b *builder) worthSplitting(runs []draftRun) bool {
	return countEdges(runs) > max(b.leafEdges, len(runs)/2)
}

func countEdges(runs []draftRun) int {
	edges := 0
	for _, r := range runs {
		edges += int(r.edges)
	}
	return edges
}

func (b *builder) leaf(runs []draftRun) cell {
	switch {
	case len(runs) == 0:
		return emptyCell
	case len(runs) == 1 && runs[0].edges == 0:
		return newCell(featureCell, int(runs[0].feature))
	}
	place := len(b.runs)
	runs[len(runs)-1].flags |= endsLeaf
	for _, r := range runs {
		b.runs = append(b.runs, r.pack())
	}
	return newCell(leafCell, place)
}

// clip takes the runs of a cell that holds s, and pushes and returns those of s.
func (b *builder) clip(runs []draftRun, s square) []draftRun {
	base := len(b.stack)
	polygonBase := base
	covering := uint32(math.MaxUint32)
	var odd uint8
	for _, r := range runs {
		if r.feature == covering {
			continue
		}
		switch {
		case r.edges == 0:
			odd = 1
		case r.flags&isCircle != 0:
			odd = b.clipCircle(r, s)
		default:
			odd ^= b.clipRun(r, s)
		}
		if r.flags&endsPolygon == 0 {
			continue
		}
		if top := len(b.stack); top > polygonBase {
			b.stack[top-1].flags |= endsPolygon | odd*oddBeyond
		} else if odd != 0 {
			// The polygon covers s, so here the edges of the feature's other polygons are no boundary.
			for top > base && b.stack[top-1].feature == r.feature {
				top--
			}
			b.stack = append(b.stack[:top], draftRun{run: run{feature: r.feature, flags: endsPolygon | oddBeyond}})
			covering = r.feature
		}
		polygonBase = len(b.stack)
		odd = 0
	}
	return b.stack[base:]
}

// clipCircle pushes r if the circle's edge may touch s. It returns 1 if the circle covers s instead.
func (b *builder) clipCircle(r draftRun, s square) uint8 {
	c, reach := &b.circles[r.first], s.half+slack
	southWest, northEast := point{s.centre.x - reach, s.centre.y - reach}, point{s.centre.x + reach, s.centre.y + reach}
	if c.covers(southWest, northEast) {
		return 1
	}
	if c.mayMeet(southWest, northEast) {
		b.stack = append(b.stack, draftRun{run: run{feature: r.feature, first: r.first, edges: 1, flags: isCircle}})
	}
	return 0
}

// clipRun pushes the stretches of r that touch s. It returns the parity by which they differ from r as a whole,
// which is the same all over s and so is measured at its centre.
func (b *builder) clipRun(r draftRun, s square) uint8 {
	borders := s.borders()
	if r.wholeOf > 0 { // high in the tree most rings lie on one side of a border, and their boxes tell
		box := b.parts[r.wholeOf-1].roughBound()
		low, high := borders.outcode(vertex(box.Min)), borders.outcode(vertex(box.Max))
		if low&high != 0 {
			return r.flags & oddBeyond
		}
		if low|high == 0 {
			b.stack = append(b.stack, draftRun{run{feature: r.feature, first: r.first, edges: r.edges}, r.wholeOf})
			return r.flags & oddBeyond
		}
	}
	chain := r.chain(b.vertices)
	odd := r.beyond(s.isNorth(chain[0]), s.isNorth(chain[r.edges]))
	keep := func(from, to int) {
		kept := run{feature: r.feature, first: r.first + uint32(from), edges: uint16(to - from)}
		kept.flags = s.isWest(chain[from])*firstIsWest | s.isWest(chain[to])*lastIsWest
		odd ^= kept.beyond(s.isNorth(chain[from]), s.isNorth(chain[to]))
		b.stack = append(b.stack, draftRun{run: kept})
	}
	from := 0
	p := vertex(chain[0])
	pCode := borders.outcode(p)
	for i := 1; i < len(chain); i++ {
		q := vertex(chain[i])
		qCode := borders.outcode(q)
		if pCode&qCode != 0 || pCode != 0 && qCode != 0 && s.missesLine(p, q) {
			if pNorth, qNorth := s.isNorth(chain[i-1]), s.isNorth(chain[i]); pNorth != qNorth {
				odd ^= crossesRay(pNorth, qNorth, orient(p, q, s.centre))
			}
			if from < i-1 {
				keep(from, i-1)
			}
			from = i
		}
		p, pCode = q, qCode
	}
	if from < len(chain)-1 {
		keep(from, len(chain)-1)
	}
	return odd
}

// missesLine reports whether s lies wholly on one side of the line through p and q.
func (s square) missesLine(p, q point) bool {
	dx, dy := q.x-p.x, q.y-p.y
	return math.Abs(dx*(s.centre.y-p.y)-dy*(s.centre.x-p.x)) > (s.half+slack)*(math.Abs(dx)+math.Abs(dy))
}

// fillGrid makes a grid of about as many cells as the tree has, and drops the nodes that it stands for.
func (t *quadtree) fillGrid(root cell) {
	east, north := t.units(vertex(t.bound.Max))
	t.gridShift = unitBits
	size := func(shift uint8) int { return int(east>>shift+1) * int(north>>shift+1) }
	for t.gridShift > unitBits-maxGridBits && size(t.gridShift-1) <= 8*len(t.nodes) {
		t.gridShift--
	}
	t.gridWidth = east>>t.gridShift + 1
	t.grid = make([]cell, size(t.gridShift))
	var below [][4]cell
	var keep func(c cell) cell
	keep = func(c cell) cell {
		if c.kind() != nodeCell {
			return c
		}
		node := t.nodes[c.place()]
		for i := range node {
			node[i] = keep(node[i])
		}
		below = append(below, node)
		return newCell(nodeCell, len(below)-1)
	}
	for i := range t.grid {
		x, y := uint32(i)%t.gridWidth, uint32(i)/t.gridWidth
		c := root
		for level := unitBits - int(t.gridShift) - 1; level >= 0 && c.kind() == nodeCell; level-- {
			c = t.nodes[c.place()][y>>level&1<<1|x>>level&1]
		}
		t.grid[i] = keep(c)
	}
	t.nodes = slices.Clone(below)
}
