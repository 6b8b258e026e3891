package spatial

import (
	"fmt"
	"math"

	"github.com/paulmach/orb"
)

var (
	world = orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}
	// turns are the shifts in longitude that leave a place where it is.
	turns = [...]float64{0, -360, 360}
)

// box is the bounding box of one polygon.
type box struct {
	orb.Bound
	zone uint32
}

// outlines are polygons laid out for a quadtree: all rings in one array, in the order of their zones.
type outlines struct {
	vertices []orb.Point
	runs     []run
	boxes    []box
}

// outlineZones lays the zones out, with a shifted copy of each polygon that reaches past the antimeridian.
// It points the zones' rings at the new array, so that their vertices are held only once.
func outlineZones(zones []Zone) (*outlines, error) {
	vertices, polygons := 0, 0
	for i := range zones {
		for _, polygon := range zones[i].Polygons {
			size := 0
			for _, ring := range polygon {
				if err := checkRing(ring); err != nil {
					return nil, fmt.Errorf("zone %q: %w", zones[i].Name, err)
				}
				size += len(ring) + 1
			}
			copies := len(turnsIntoWorld(polygonBound(polygon)))
			vertices += copies * size
			polygons += copies
		}
	}
	o := newOutlines(vertices, polygons)
	o.boxes = make([]box, 0, polygons)
	for i := range zones {
		for _, polygon := range zones[i].Polygons {
			bound := polygonBound(polygon)
			for _, turn := range turnsIntoWorld(bound) {
				o.add(uint32(i), polygon, turn)
				o.boxes = append(o.boxes, box{shiftBound(bound, turn), uint32(i)})
			}
		}
	}
	return o, nil
}

// outlineBoxes lays out each box as a polygon.
func outlineBoxes(boxes []box) *outlines {
	o := newOutlines(5*len(boxes), len(boxes))
	o.boxes = boxes
	for _, b := range boxes {
		o.add(b.zone, b.ToPolygon(), 0)
	}
	return o
}

func newOutlines(vertices, polygons int) *outlines {
	return &outlines{vertices: make([]orb.Point, 0, vertices), runs: make([]run, 0, polygons)}
}

// add appends a polygon that has at least one vertex, closing its rings.
func (o *outlines) add(zone uint32, polygon orb.Polygon, turn float64) {
	for i, ring := range polygon {
		if len(ring) == 0 {
			continue
		}
		first := len(o.vertices)
		for _, p := range ring {
			o.vertices = append(o.vertices, shift(p, turn))
		}
		if turn == 0 {
			polygon[i] = o.vertices[first:len(o.vertices):len(o.vertices)]
		}
		if len(ring) == 1 || ring[0] != ring[len(ring)-1] {
			o.vertices = append(o.vertices, o.vertices[first])
		}
		for last := len(o.vertices) - 1; first < last; first += math.MaxUint16 {
			o.runs = append(o.runs, run{zone: zone, first: uint32(first), edges: uint16(min(last-first, math.MaxUint16))})
		}
	}
	o.runs[len(o.runs)-1].flags |= endsPolygon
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
	b := orb.Bound{Min: orb.Point{math.Inf(1), math.Inf(1)}, Max: orb.Point{math.Inf(-1), math.Inf(-1)}}
	for _, ring := range polygon {
		for _, p := range ring {
			b.Min = orb.Point{min(b.Min[0], p[0]), min(b.Min[1], p[1])}
			b.Max = orb.Point{max(b.Max[0], p[0]), max(b.Max[1], p[1])}
		}
	}
	return b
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
