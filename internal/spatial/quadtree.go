package spatial

import (
	"iter"
	"math"
	"slices"

	"github.com/paulmach/orb"
)

// quadtree cuts a square that holds all polygons into cells, each with few edges.
//
// A point is inside a polygon if a ray going west from it crosses an odd number of the polygon's edges. A leaf keeps
// only the edges that touch it. The others matter in just two ways: they add a fixed parity, worked out once, and
// where the outline leaves the kept edges west of the cell, they add one crossing to every ray on one side of that
// vertex. Both are flags of a run.
type quadtree struct {
	bound orb.Bound // of the polygons, within the world; its south-west corner is the square's
	scale float64   // units to a degree; the square is 1<<unitBits units wide

	// The top levels of the tree are a table, so that most queries start at or near their leaf.
	grid      []cell
	gridWidth uint32
	gridShift uint8 // a cell of the grid is 1<<gridShift units wide

	nodes    [][4]cell // south-west, south-east, north-west, north-east
	runs     []packedRun
	vertices []orb.Point
	circles  []circle
	names    []string // of each feature's zone
}

const unitBits = 30

// cell is a kind in the low two bits, and above them a place in the array that the kind names.
type cell uint32

const (
	emptyCell   cell = iota
	featureCell      // wholly inside one feature and clear of all others: names
	leafCell         // runs
	nodeCell         // nodes
)

func newCell(kind cell, place int) cell { return cell(place)<<2 | kind }
func (c cell) kind() cell               { return c & 3 }
func (c cell) place() uint32            { return uint32(c >> 2) }

// run is a stretch of one ring that touches a leaf, or a circle whose edge does. With no edges, it stands alone for a
// feature that covers the leaf. A leaf's runs are in the order of their features, and those of one polygon are together.
type run struct {
	feature uint32
	first   uint32 // vertex, or the circle
	edges   uint16
	flags   uint8
}

// packedRun is a run as a leaf keeps it. Leaves are most of the tree, and a query waits on memory more than it computes.
type packedRun uint64

// The bits of a packedRun. They hold several times what the limits of a layer allow.
const (
	flagBits    = 6
	edgeBits    = 9
	featureBits = 23
	firstBits   = 64 - flagBits - edgeBits - featureBits

	maxRunEdges = 1<<edgeBits - 1
)

func (r run) pack() packedRun {
	return ((packedRun(r.first)<<featureBits|packedRun(r.feature))<<edgeBits|packedRun(r.edges))<<flagBits | packedRun(r.flags)
}

func (p packedRun) unpack() run {
	return run{
		first:   uint32(p >> (64 - firstBits)),
		feature: uint32(p>>(flagBits+edgeBits)) & (1<<featureBits - 1),
		edges:   uint16(p>>flagBits) & maxRunEdges,
		flags:   uint8(p) & (1<<flagBits - 1),
	}
}

// The flags of a run.
const (
	oddBeyond   uint8 = 1 << iota // the polygon's edges outside the leaf add an odd number of crossings
	firstIsWest                   // the first vertex is level with the leaf, and west of its centre
	lastIsWest
	endsPolygon
	endsLeaf
	isCircle // it counts as a polygon of one edge
)

func vertex(p orb.Point) point { return point{p[0], p[1]} }

// chain returns the run's vertices.
func (r run) chain(vertices []orb.Point) []orb.Point {
	return vertices[r.first : r.first+uint32(r.edges)+1]
}

// beyond returns the parity of the crossings that the run's flags stand for, given which of its ends are north of
// the ray.
func (r run) beyond(firstNorth, lastNorth uint8) uint8 {
	return (r.flags/oddBeyond ^ r.flags/firstIsWest&firstNorth ^ r.flags/lastIsWest&lastNorth) & 1
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// units returns where a point within t.bound lies in the square.
func (t *quadtree) units(p point) (x, y uint32) {
	return uint32(int32((p.x - t.bound.Min[0]) * t.scale)), uint32(int32((p.y - t.bound.Min[1]) * t.scale))
}

// locate returns the cell that holds p. It is never a node.
func (t *quadtree) locate(p point) cell {
	if !(p.x >= t.bound.Min[0] && p.x <= t.bound.Max[0] && p.y >= t.bound.Min[1] && p.y <= t.bound.Max[1]) {
		return emptyCell
	}
	x, y := t.units(p)
	shift := t.gridShift & 31
	c := t.grid[y>>shift*t.gridWidth+x>>shift]
	for c.kind() == nodeCell {
		shift = (shift - 1) & 31
		c = t.nodes[c.place()][y>>shift&1<<1|x>>shift&1]
	}
	return c
}

// holders appends to an empty dst the names of the zones that hold p, in order.
func (t *quadtree) holders(dst []string, p point) []string {
	t.eachHolder(p, func(feature uint32) {
		if name := t.names[feature]; len(dst) == 0 || dst[len(dst)-1] != name {
			dst = append(dst, name)
		}
	})
	return dst
}

// eachHolder calls found with each feature that holds p, in order.
func (t *quadtree) eachHolder(p point, found func(feature uint32)) {
	if p.x == 180 || p.x == -180 {
		t.eachHolderOnAntimeridian(p.y, found)
	} else if c := t.locate(p); c != emptyCell {
		t.eachHolderIn(c, p, found)
	}
}

func (t *quadtree) eachHolderOnAntimeridian(lat float64, found func(feature uint32)) {
	features := make([]uint32, 0, 32)
	for _, p := range [...]point{{-180, lat}, {180, lat}} {
		if c := t.locate(p); c != emptyCell {
			t.eachHolderIn(c, p, func(feature uint32) { features = append(features, feature) })
		}
	}
	slices.Sort(features)
	for _, feature := range slices.Compact(features) {
		found(feature)
	}
}

// eachHolderIn is eachHolder for the cell that p is in, which is not empty.
func (t *quadtree) eachHolderIn(c cell, p point, found func(feature uint32)) {
	if c.kind() == featureCell {
		found(c.place())
		return
	}
	var met uint8
	listed := uint32(math.MaxUint32)
	for i := c.place(); ; i++ {
		r := t.runs[i].unpack()
		switch {
		case r.edges == 0:
			met = oddCrossings
		case r.flags&isCircle != 0:
			met = bit(t.circles[r.first].holds(p))
		default:
			met = t.castRay(r, p, met)
		}
		if r.flags&endsPolygon == 0 {
			continue
		}
		if met != 0 && r.feature != listed {
			found(r.feature)
			listed = r.feature
		}
		if r.flags&endsLeaf != 0 {
			return
		}
		met = 0
	}
}

// What a ray has met of one polygon. Either bit puts its start inside.
const (
	oddCrossings uint8 = 1 << iota
	onEdge
)

// castRay adds to found what the ray from p meets of a run. It works in bits because branches here, taken or not at
// random, would cost more than the arithmetic.
func (t *quadtree) castRay(r run, p point, found uint8) uint8 {
	chain := r.chain(t.vertices)
	a := point{chain[0][0] - p.x, chain[0][1] - p.y}
	firstNorth := bit(a.y > 0)
	aNorth := firstNorth
	for i := 1; i < len(chain); i++ {
		b := point{chain[i][0] - p.x, chain[i][1] - p.y}
		bNorth := bit(b.y > 0)
		side, sure := orientRoughly(a, b)
		if !sure {
			side = orientExactly(vertex(chain[i-1]), vertex(chain[i]), p)
			found |= onEdge * bit(side == 0 && !sameSide(a.x, b.x) && !sameSide(a.y, b.y))
		}
		found ^= crossesRay(aNorth, bNorth, side)
		a, aNorth = b, bNorth
	}
	return found ^ r.beyond(firstNorth, aNorth)
}

// crossesRay returns 1 if an edge crosses the ray from a point, given which of its ends are north of the point and
// which side of it the point is on.
func crossesRay(fromNorth, toNorth uint8, side float64) uint8 {
	return (fromNorth ^ toNorth) & (fromNorth ^ bit(side < 0))
}

// leafRuns yields the runs of c, which has none unless it is a leaf.
func (t *quadtree) leafRuns(c cell) iter.Seq[run] {
	return func(yield func(run) bool) {
		if c.kind() != leafCell {
			return
		}
		for _, packed := range t.runs[c.place():] {
			if r := packed.unpack(); !yield(r) || r.flags&endsLeaf != 0 {
				return
			}
		}
	}
}
