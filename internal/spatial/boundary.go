package spatial

import (
	"cmp"
	"math"
	"slices"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

// unitBox is a rectangle of the square, edges included.
type unitBox struct{ west, south, east, north uint32 }

// eachRun calls visit with every run that may touch b, some more than once, until it returns false.
func (t *quadtree) eachRun(b orb.Bound, visit func(run) bool) {
	if !t.bound.Intersects(b) {
		return
	}
	if !t.bound.Contains(b.Min) || !t.bound.Contains(b.Max) {
		b = clampBound(b, t.bound)
	}
	var u unitBox
	u.west, u.south = t.units(vertex(b.Min))
	u.east, u.north = t.units(vertex(b.Max))
	shift := t.gridShift
	west, south := u.west>>shift, u.south>>shift
	for y := south; y <= u.north>>shift; y++ {
		for x := west; x <= u.east>>shift; x++ {
			i := y*t.gridWidth + x
			c := t.grid[i]
			isRepeat := x > west && c == t.grid[i-1] || y > south && c == t.grid[i-t.gridWidth] // a leaf wider than the grid's cells
			if c != emptyCell && !isRepeat && !t.walk(c, x<<shift, y<<shift, 1<<shift, u, visit) {
				return
			}
		}
	}
}

// walk is eachRun within c, a cell of the given corner and width that meets u. It reports whether it got to the end.
func (t *quadtree) walk(c cell, west, south, width uint32, u unitBox, visit func(run) bool) bool {
	if c.kind() != nodeCell {
		for r := range t.leafRuns(c) {
			if !visit(r) {
				return false
			}
		}
		return true
	}
	half := width / 2
	for y := uint32(bit(u.south >= south+half)); y <= uint32(bit(u.north >= south+half)); y++ {
		for x := uint32(bit(u.west >= west+half)); x <= uint32(bit(u.east >= west+half)); x++ {
			if !t.walk(t.nodes[c.place()][y<<1|x], west+x*half, south+y*half, half, u, visit) {
				return false
			}
		}
	}
	return true
}

// Effort counts the edges, runs and visits that are looked at to follow the line between two fixes.
type Effort int

const (
	// MaxEffort is some tenths of a second. Only a line through thousands of edges that lie together needs more.
	MaxEffort Effort = 1 << 24
	// crossingEffort is for keeping and sorting a crossing, and so bounds their memory.
	crossingEffort Effort = 32
)

func (t *quadtree) crossings(dst []float64, a, b point, spent *Effort) (_ []float64, near bool) {
	if a == b {
		return dst, false
	}
	b.x = gnss.Unwrap(b.x, a.x)
	dst, near = t.crossingsOnThisSide(dst, a, b, spent)
	if math.Abs(a.x) == 180 || math.Abs(b.x) >= 180 {
		turn := math.Copysign(360, -(a.x + b.x))
		dst, _ = t.crossingsOnThisSide(dst, point{a.x + turn, a.y}, point{b.x + turn, b.y}, spent)
		near = true
	}
	if len(dst) < 2 {
		return dst, near || *spent > MaxEffort
	}
	slices.Sort(dst)
	return slices.Compact(dst), true
}

func (t *quadtree) crossingsOnThisSide(dst []float64, a, b point, spent *Effort) (_ []float64, near bool) {
	span := orb.Bound{Min: orb.Point{min(a.x, b.x), min(a.y, b.y)}, Max: orb.Point{max(a.x, b.x), max(a.y, b.y)}}
	t.eachRun(span, func(r run) bool {
		if r.edges == 0 {
			*spent++
			return *spent <= MaxEffort
		}
		if r.flags&isCircle != 0 {
			before := len(dst)
			near = true
			dst = t.circles[r.first].crossings(dst, a, b)
			*spent += 1 + Effort(len(dst)-before)*crossingEffort
			return *spent <= MaxEffort
		}
		chain := r.chain(t.vertices)
		for i := 1; i < len(chain); i++ {
			p, q := vertex(chain[i-1]), vertex(chain[i])
			if p.x < span.Min[0] && q.x < span.Min[0] || p.x > span.Max[0] && q.x > span.Max[0] ||
				p.y < span.Min[1] && q.y < span.Min[1] || p.y > span.Max[1] && q.y > span.Max[1] {
				continue
			}
			near = true
			// An edge that lies along the line is passed over: its neighbours meet the line at its ends.
			fromA, fromB := orient(p, q, a), orient(p, q, b)
			if fromA != fromB && !sameSide(fromA, fromB) && !sameSide(orient(a, b, p), orient(a, b, q)) {
				dst = append(dst, fromA/(fromA-fromB))
				*spent += crossingEffort
			}
		}
		*spent += Effort(len(chain))
		return *spent <= MaxEffort
	})
	return dst, near
}

func sameSide(a, b float64) bool { return a > 0 && b > 0 || a < 0 && b < 0 }

// Margin asks whether a place is within some distance of a zone's edges.
type Margin struct {
	Zone   ZoneID
	Metres float64
	Within bool // the answer
}

func compareMargin(m Margin, zone uint32) int { return cmp.Compare(m.Zone, zone) }

// FindMargin returns the zone's margin among some that are in the order of their zones, or nil.
func FindMargin(margins []Margin, zone uint32) *Margin {
	i, ok := slices.BinarySearchFunc(margins, zone, compareMargin)
	if !ok {
		return nil
	}
	return &margins[i]
}

// measure answers margins, which are in the order of their zones, for p. It takes them together because a search for
// each would pass the edges of all the others.
func (t *quadtree) measure(margins []Margin, p point, spent *Effort) {
	if len(margins) == 0 {
		return
	}
	widest, unanswered := 0.0, len(margins)
	for _, m := range margins {
		widest = max(widest, m.Metres)
	}
	t.eachRunNear(p, widest, func(r run, from viewpoint) bool {
		*spent++
		if m := t.marginOf(margins, r.feature); m != nil && !m.Within {
			*spent += Effort(r.edges)
			m.Within = t.distance(r, from) <= m.Metres
			if m.Within {
				unanswered--
			}
		}
		return unanswered > 0
	})
}

// marginOf returns the margin of the feature's zone, or nil. A zone's features follow its first.
func (t *quadtree) marginOf(margins []Margin, feature uint32) *Margin {
	i, ok := slices.BinarySearchFunc(margins, feature, compareMargin)
	if ok {
		return &margins[i]
	}
	if i > 0 && t.names[margins[i-1].Zone] == t.names[feature] {
		return &margins[i-1]
	}
	return nil
}

// nearest returns the feature, from first up to end, with the edge that is nearest to p, and the metres to that edge.
// If none is within limitM, it returns first and +Inf.
func (t *quadtree) nearest(first, end uint32, p point, limitM float64) (feature uint32, metres float64) {
	feature, metres = first, math.Inf(1)
	t.eachRunNear(p, limitM, func(r run, from viewpoint) bool {
		if r.feature >= first && r.feature < end {
			if d := t.distance(r, from); d <= limitM && d < metres {
				feature, metres = r.feature, d
			}
		}
		return true
	})
	return feature, metres
}

// A viewpoint is a place that distances are measured from, and the metres in a degree there.
type viewpoint struct{ at, scale point }

func (v viewpoint) offset(to orb.Point) point {
	return point{(to[0] - v.at.x) * v.scale.x, (to[1] - v.at.y) * v.scale.y}
}

// eachRunNear is eachRun for the runs that may be within some metres of p, on either side of the antimeridian.
func (t *quadtree) eachRunNear(p point, metres float64, visit func(run, viewpoint) bool) {
	scale, more := scaleAt(p.y), true
	reach := point{min(metres/scale.x, 180), metres / scale.y}
	for _, turn := range turns {
		from := viewpoint{point{p.x + turn, p.y}, scale}
		around := orb.Bound{
			Min: orb.Point{from.at.x - reach.x, p.y - reach.y},
			Max: orb.Point{from.at.x + reach.x, p.y + reach.y},
		}
		if more {
			t.eachRun(around, func(r run) bool {
				more = visit(r, from)
				return more
			})
		}
	}
}

// distance returns the metres to the nearest of a run's edges, or +Inf if it has none.
func (t *quadtree) distance(r run, from viewpoint) float64 {
	if r.edges == 0 {
		return math.Inf(1)
	}
	if r.flags&isCircle != 0 {
		return t.circles[r.first].distance(from.at)
	}
	chain := r.chain(t.vertices)
	least, a := math.Inf(1), from.offset(chain[0])
	for _, v := range chain[1:] {
		b := from.offset(v)
		if squared := squaredDistanceFromOrigin(a, b); squared < least {
			least = squared
		}
		a = b
	}
	return math.Sqrt(least)
}

// squaredDistanceFromOrigin measures to the nearest point of the segment from a to b.
func squaredDistanceFromOrigin(a, b point) float64 {
	dx, dy := b.x-a.x, b.y-a.y
	along, length := -(a.x*dx + a.y*dy), dx*dx+dy*dy
	switch {
	case along <= 0:
		return a.x*a.x + a.y*a.y
	case along >= length:
		return b.x*b.x + b.y*b.y
	}
	across := a.x*dy - a.y*dx
	return across * across / length
}
