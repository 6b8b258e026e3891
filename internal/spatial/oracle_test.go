package spatial

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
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
		if p.y > max(a.y, b.y) {
			continue
		}
		// Rationals are slow, and an edge that is wholly to the north needs none.
		north := p.y < min(a.y, b.y)
		if !north {
			side := rationalOrient(a, b, p)
			if side == 0 {
				return true
			}
			north = (side < 0) == (b.x > a.x)
		}
		if north && (a.x > p.x) != (b.x > p.x) {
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

type scatter struct{ spatialtest.Scatter }

func newScatter(seed uint64) scatter { return scatter{spatialtest.NewScatter(seed)} }

func (s scatter) zones() (zones []Zone) {
	shapes := s.Zones()
	for i, polygons := range shapes {
		zones = append(zones, zoneOf(fmt.Sprint("z", len(shapes)-i), polygons...))
	}
	return zones
}

func makeLayer(count int, ring spatialtest.RingMaker) (zones []Zone) {
	for i, r := range spatialtest.Rings(count, ring) {
		zones = append(zones, zoneOf(fmt.Sprint("z", i), orb.Polygon{r}))
	}
	return zones
}

// probe returns a point on or a hair from a vertex, an edge or a cell's border, or anywhere.
func (s scatter) probe(t *quadtree) point {
	p := vertex(s.Vertex())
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
	return point{gnss.Unwrap(p.x, 0), min(90, max(-90, p.y))}
}

func indexOf(t testing.TB, zones ...Zone) *Index {
	t.Helper()
	ix, err := NewIndex(slices.Clone(zones))
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// pointsIn returns points spread evenly over b.
func pointsIn(b orb.Bound, count int) []point {
	r := rand.New(rand.NewPCG(3, 4))
	points := make([]point, count)
	for i := range points {
		points[i] = point{b.Min[0] + r.Float64()*(b.Max[0]-b.Min[0]), b.Min[1] + r.Float64()*(b.Max[1]-b.Min[1])}
	}
	return points
}

// along returns the point a fraction of the way from p to q.
func along(p, q point, fraction float64) point {
	return pointAt(gnss.Place{Lat: p.y, Lon: p.x}.Towards(gnss.Place{Lat: q.y, Lon: q.x}, fraction))
}
