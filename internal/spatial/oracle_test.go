package spatial

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paulmach/orb"
)

// rationalOrient is the sign of orient, in arithmetic that never rounds.
func rationalOrient(a, b, p point) int {
	difference := func(u, v float64) *big.Rat {
		r := new(big.Rat).SetFloat64(u)
		return r.Sub(r, new(big.Rat).SetFloat64(v))
	}
	left, right := difference(a.x, p.x), difference(a.y, p.y)
	return left.Mul(left, difference(b.y, p.y)).Cmp(right.Mul(right, difference(b.x, p.x)))
}

// edgesOf yields a polygon's edges, shifted by a turn.
func edgesOf(polygon orb.Polygon, turn float64) func(func(a, b point) bool) {
	return func(yield func(a, b point) bool) {
		for _, ring := range polygon {
			for i, v := range ring {
				if !yield(vertex(shift(v, turn)), vertex(shift(ring[(i+1)%len(ring)], turn))) {
					return
				}
			}
		}
	}
}

// naiveHolds tests every edge, with a ray that goes north where the index's goes west.
func naiveHolds(polygon orb.Polygon, turn float64, p point) bool {
	inside := false
	for a, b := range edgesOf(polygon, turn) {
		if p.x < min(a.x, b.x) || p.x > max(a.x, b.x) {
			continue
		}
		side := rationalOrient(a, b, p)
		if side == 0 && p.y >= min(a.y, b.y) && p.y <= max(a.y, b.y) {
			return true
		}
		if (a.x > p.x) != (b.x > p.x) && (side < 0) == (b.x > a.x) {
			inside = !inside
		}
	}
	return inside
}

func naiveHolders(zones []Zone, p point) []string {
	var names []string
	for _, z := range zones {
		for _, polygon := range z.Polygons {
			for _, turn := range turns {
				if naiveHolds(polygon, turn, p) {
					names = append(names, z.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// naiveDistance returns the metres from p to the zone's nearest edge.
func naiveDistance(z Zone, p point) float64 {
	scale, nearest := scaleAt(p.y), math.Inf(1)
	for _, polygon := range z.Polygons {
		for _, turn := range turns {
			for a, b := range edgesOf(polygon, turn) {
				x, y, dx, dy := (a.x-p.x)*scale.x, (a.y-p.y)*scale.y, (b.x-a.x)*scale.x, (b.y-a.y)*scale.y
				along := 0.0
				if a != b {
					along = min(1, max(0, -(x*dx+y*dy)/(dx*dx+dy*dy)))
				}
				nearest = min(nearest, math.Hypot(x+along*dx, y+along*dy))
			}
		}
	}
	return nearest
}

// scatter makes awkward layers, and awkward points to ask them about, around one place.
type scatter struct {
	*rand.Rand
	centre  point
	reach   float64 // degrees
	lattice bool    // few distinct coordinates, so that vertices, edges and rays coincide
}

func newScatter(seed uint64) scatter {
	centres := []point{{0, 0}, {13.4, 52.5}, {180, -17}, {-180, 65}, {-70, -90}, {20, 90}}
	reaches := []float64{1.0 / 65536, 1.0 / 128, 1, 32}
	r := rand.New(rand.NewPCG(seed, 1))
	return scatter{r, centres[r.IntN(len(centres))], reaches[r.IntN(len(reaches))], r.IntN(2) == 0}
}

func (s scatter) vertex() orb.Point {
	x, y := 2*s.Float64()-1, 2*s.Float64()-1
	if s.lattice {
		x, y = math.Round(4*x)/4, math.Round(4*y)/4
	}
	return orb.Point{s.centre.x + x*s.reach, min(90, max(-90, s.centre.y+y*s.reach))}
}

func (s scatter) ring() orb.Ring {
	a, b := s.vertex(), s.vertex()
	switch s.IntN(4) {
	case 0:
		return orb.MultiPoint{a, b}.Bound().ToRing()
	case 1: // a sliver
		return orb.Ring{a, b, {b[0] + s.reach*1e-7, b[1]}, a}
	case 2: // a star
		return blob(s.Rand, orb.Point{a[0], min(90-s.reach, max(s.reach-90, a[1]))}, s.reach/4, s.reach, 40)
	}
	ring := orb.Ring{a} // crosses itself, and is left open
	for range s.IntN(10) {
		ring = append(ring, s.vertex())
	}
	return ring
}

func (s scatter) zones() []Zone {
	zones := make([]Zone, 1+s.IntN(6))
	for i := range zones {
		zones[i].Name = fmt.Sprint("z", len(zones)-i)
		for range 1 + s.IntN(3) {
			polygon := orb.Polygon{s.ring()}
			if s.IntN(3) == 0 {
				polygon = append(polygon, s.ring())
			}
			zones[i].Polygons = append(zones[i].Polygons, polygon)
		}
	}
	return zones
}

// probe returns a point on or a hair from a vertex, an edge or a cell's border, or anywhere.
func (s scatter) probe(t *quadtree) point {
	p := vertex(s.vertex())
	if len(t.vertices) > 0 {
		i := s.IntN(len(t.vertices) - 1)
		a, b := vertex(t.vertices[i]), vertex(t.vertices[i+1])
		switch s.IntN(6) {
		case 0:
			p = a
		case 1:
			along := float64(s.IntN(8)) / 8
			p = point{a.x + along*(b.x-a.x), a.y + along*(b.y-a.y)}
		case 2:
			p.y = a.y
		case 3:
			width := float64(int(1)<<(unitBits-s.IntN(12))) / t.scale
			p.x = t.bound.Min[0] + math.Round((a.x-t.bound.Min[0])/width)*width
			p.y = t.bound.Min[1] + math.Round((a.y-t.bound.Min[1])/width)*width
		}
	}
	p.x += float64(s.IntN(3)-1) * 0x1p-45
	p.y += float64(s.IntN(3)-1) * 0x1p-46
	return point{unwrap(p.x, 0), min(90, max(-90, p.y))}
}

// blob returns a closed ring whose vertices lie between two radii from its centre.
func blob(r *rand.Rand, centre orb.Point, inner, outer float64, vertices int) orb.Ring {
	ring := make(orb.Ring, vertices, vertices+1)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(vertices))
		radius := inner + r.Float64()*(outer-inner)
		ring[i] = orb.Point{centre[0] + radius*cos, centre[1] + radius*sin}
	}
	return append(ring, ring[0])
}

// indexOf indexes a copy of zones, so that the oracle's stay its own.
func indexOf(t testing.TB, zones ...Zone) *Index {
	t.Helper()
	ix, err := NewIndex(slices.Clone(zones))
	if err != nil {
		t.Fatal(err)
	}
	return ix
}
