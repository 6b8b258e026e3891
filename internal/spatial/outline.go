package spatial

import (
	"errors"
	"fmt"
	"math"

	"github.com/paulmach/orb"
)

var (
	world = orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}
	// turns are the shifts in longitude that leave a place where it is.
	turns = [...]float64{0, -360, 360}
)

// shapes are polygons and circles laid out for a quadtree, in a few arrays that hold no pointers.
type shapes struct {
	parts    []part      // in the order of their features
	rings    []uint32    // where each starts among the vertices, and then where the last ends
	vertices []orb.Point // every ring is closed
	circles  []circle
	bound    orb.Bound
}

// part is one polygon or circle.
type part struct {
	feature uint32
	first   uint32 // ring, or the circle
	rings   uint32 // 0 for a circle
	repeat  bool   // it is the part before it again, on the other side of the antimeridian
	box     [4]float32
}

// roughBound holds the part, with up to a few metres to spare.
func (p *part) roughBound() orb.Bound {
	return orb.Bound{
		Min: orb.Point{float64(p.box[0]), float64(p.box[1])},
		Max: orb.Point{float64(p.box[2]), float64(p.box[3])},
	}
}

// layOut copies the shapes of the features, each of which is known from then on by its place.
func layOut(features []Zone) (*shapes, error) {
	var vertices, rings, polygons, circles int
	for i := range features {
		for _, polygon := range features[i].Polygons {
			copies := len(turnsIntoWorld(polygonBound(polygon)))
			for _, ring := range polygon {
				if err := checkRing(ring); err != nil {
					return nil, fmt.Errorf("zone %q: %w", features[i].Name, err)
				}
				vertices += copies * (len(ring) + int(bit(isOpen(ring))))
			}
			rings += copies * len(polygon)
			polygons += copies
		}
		for _, c := range features[i].Circles {
			if !c.Fits() {
				return nil, fmt.Errorf("zone %q: %v m round %v cannot be indexed as a circle", features[i].Name, c.RadiusM, c.Centre)
			}
			circles++
		}
	}
	if vertices+4*circles >= 1<<(firstBits-1) || len(features) >= 1<<featureBits {
		return nil, errors.New("the zones are too many to index")
	}
	s := &shapes{
		parts: make([]part, 0, polygons+circles), rings: make([]uint32, 1, rings+1),
		vertices: make([]orb.Point, 0, vertices), circles: make([]circle, 0, circles),
	}
	for i := range features {
		for _, polygon := range features[i].Polygons {
			s.addPolygon(uint32(i), polygon)
		}
		for _, c := range features[i].Circles {
			s.addCircle(uint32(i), newCircle(c))
		}
	}
	return s, nil
}

func newShapes() *shapes { return &shapes{rings: []uint32{0}} }

func isOpen(ring orb.Ring) bool {
	return len(ring) == 1 || len(ring) > 1 && ring[0] != ring[len(ring)-1]
}

// addPolygon adds a polygon, and a shifted copy if it reaches past the antimeridian.
func (s *shapes) addPolygon(feature uint32, polygon orb.Polygon) {
	bound := polygonBound(polygon)
	for i, turn := range turnsIntoWorld(bound) {
		p := part{feature: feature, first: uint32(len(s.rings) - 1), repeat: i > 0}
		for _, ring := range polygon {
			if len(ring) == 0 {
				continue
			}
			for _, v := range ring {
				s.vertices = append(s.vertices, shift(v, turn))
			}
			if isOpen(ring) {
				s.vertices = append(s.vertices, shift(ring[0], turn))
			}
			s.rings = append(s.rings, uint32(len(s.vertices)))
			p.rings++
		}
		s.addPart(p, shiftBound(bound, turn))
	}
}

func (s *shapes) addCircle(feature uint32, c circle) {
	for i, turn := range turnsIntoWorld(c.bound()) {
		shifted := c
		shifted.centre.x += turn
		s.addPart(part{feature: feature, first: uint32(len(s.circles)), repeat: i > 0}, shifted.bound())
		s.circles = append(s.circles, shifted)
	}
}

func (s *shapes) addPart(p part, b orb.Bound) {
	if len(s.parts) == 0 {
		s.bound = b
	}
	s.bound = s.bound.Union(b)
	below := func(degrees float64) float32 { return math.Nextafter32(float32(degrees), -math.MaxFloat32) }
	p.box = [4]float32{below(b.Min[0]), below(b.Min[1]), -below(-b.Max[0]), -below(-b.Max[1])}
	s.parts = append(s.parts, p)
}

// polygon returns a part that is no circle. Its rings are the shapes' own memory.
func (s *shapes) polygon(p *part) orb.Polygon {
	polygon := make(orb.Polygon, p.rings)
	for i := range p.rings {
		start, end := s.rings[p.first+i], s.rings[p.first+i+1]
		polygon[i] = s.vertices[start:end:end]
	}
	return polygon
}

func (s *shapes) exactBound(p *part) orb.Bound {
	if p.rings == 0 {
		return s.circles[p.first].bound()
	}
	return polygonBound(s.polygon(p))
}

// runs returns every ring and circle whole.
func (s *shapes) runs() []draftRun {
	runs := make([]draftRun, 0, len(s.rings)+len(s.circles))
	for place, p := range s.parts {
		if p.rings == 0 {
			runs = append(runs, draftRun{run: run{feature: p.feature, first: p.first, edges: 1, flags: isCircle}})
		}
		for i := range p.rings {
			last := s.rings[p.first+i+1] - 1
			for first := s.rings[p.first+i]; first < last; first += maxRunEdges {
				runs = append(runs, draftRun{run: run{feature: p.feature, first: first, edges: uint16(min(last-first, maxRunEdges))}})
			}
			if r := &runs[len(runs)-1]; r.first == s.rings[p.first+i] {
				r.wholeOf = uint32(place) + 1
			}
		}
		runs[len(runs)-1].flags |= endsPolygon
	}
	return runs
}

func checkRing(ring orb.Ring) error {
	for _, p := range ring {
		if !(math.Abs(p[0]) <= 540 && math.Abs(p[1]) <= 90) {
			return fmt.Errorf("%v, %v is not a longitude and a latitude in degrees", p[0], p[1])
		}
	}
	return nil
}

// polygonBound bounds every ring: under the even-odd rule, a "hole" outside the first ring is an island.
// A polygon without vertices gets a bound that meets nothing.
func polygonBound(polygon orb.Polygon) orb.Bound {
	west, south, east, north := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for _, ring := range polygon {
		for _, p := range ring {
			west = min(west, p[0])
			south = min(south, p[1])
			east = max(east, p[0])
			north = max(north, p[1])
		}
	}
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}

// turnsIntoWorld returns the turns that bring some of b between -180 and 180. Merely touching the antimeridian
// from beyond it does not count: a query on that line looks at both its sides.
func turnsIntoWorld(b orb.Bound) []float64 {
	into := make([]float64, 0, len(turns))
	for _, turn := range turns {
		west, east := b.Min[0]+turn, b.Max[0]+turn
		if west < 180 && east > -180 || west == east && math.Abs(west) == 180 {
			into = append(into, turn)
		}
	}
	return into
}

func shift(p orb.Point, turn float64) orb.Point { return orb.Point{p[0] + turn, p[1]} }

func shiftBound(b orb.Bound, turn float64) orb.Bound {
	return orb.Bound{Min: shift(b.Min, turn), Max: shift(b.Max, turn)}
}
