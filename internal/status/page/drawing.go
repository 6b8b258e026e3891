package page

import (
	"cmp"
	"slices"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// A view of the map is at most about half a megabyte, whatever the layers hold.
	viewZones    = 1500
	viewVertices = 24000
	// viewDetail is the finest detail kept, as a part of the view's height: about a pixel.
	viewDetail = 1.0 / 2000

	// finestDetail is about a centimetre, in degrees.
	finestDetail = 1e-7
)

// drawing is zones cut down to what a map can show.
type drawing struct {
	Zones     []drawnZone `json:"zones"`
	Crowded   bool        `json:"crowded"`   // there are more
	Coarsened bool        `json:"coarsened"` // some outlines have less detail than was asked for
	Box       [4]float64  `json:"box"`       // west, south, east and north, where the zones are cut off
}

// drawnZone is the union of its polygons. A ring too small to see is left as a line or a point.
type drawnZone struct {
	Name     string        `json:"name"`
	Polygons []orb.Polygon `json:"polygons"`
}

// isDrawable also refuses NaN, for which every comparison is false.
func isDrawable(b orb.Bound) bool {
	width, height := b.Max[0]-b.Min[0], b.Max[1]-b.Min[1]
	return width > 0 && width <= 360 && height > 0 && b.Min[0] >= -540 && b.Max[0] <= 540 && b.Min[1] >= -90 && b.Max[1] <= 90
}

func drawView(ix *spatial.Index, b orb.Bound) drawing {
	picked := selection{limit: viewZones}
	picked.add(ix, b)
	return picked.draw(newOutliner(b), (b.Max[1]-b.Min[1])*viewDetail, viewVertices)
}

// world is the whole earth, about a middle longitude.
func world(lon float64) orb.Bound {
	return orb.Bound{Min: orb.Point{lon - 180, -90}, Max: orb.Point{lon + 180, 90}}
}

func boxOf(b orb.Bound) [4]float64 { return [4]float64{b.Min[0], b.Min[1], b.Max[0], b.Max[1]} }

// corners returns two opposite corners and the middle of as many zones as one view draws, for a map that has no position to show.
func corners(ix *spatial.Index) []orb.Point {
	points := []orb.Point{}
	for _, zone := range ix.Near(world(0), viewZones) {
		b := orb.MultiPolygon(zone.Polygons).Bound()
		points = append(points, b.Min, b.Center(), b.Max)
	}
	return points
}

// selection is a bounded set of zones, of which those added first are kept.
type selection struct {
	limit   int
	zones   map[string]spatial.Zone
	crowded bool
}

// add takes the zones in b, from its middle outwards, while there is room.
func (s *selection) add(ix *spatial.Index, b orb.Bound) {
	if s.zones == nil {
		s.zones = make(map[string]spatial.Zone)
	}
	for _, zone := range ix.Near(b, s.limit+1) {
		if _, held := s.zones[zone.Name]; held || len(s.zones) < s.limit {
			s.zones[zone.Name] = zone
		} else {
			s.crowded = true
		}
	}
}

// draw shares a budget of vertices among the zones. The simple ones go first and leave what they do not need to the
// others, so a coastline loses detail before a yard does.
func (s *selection) draw(o *outliner, detail float64, budget int) drawing {
	type sized struct {
		spatial.Zone
		vertices int
	}
	zones := make([]sized, 0, len(s.zones))
	for _, zone := range s.zones {
		zones = append(zones, sized{zone, vertices(zone.Polygons...)})
	}
	slices.SortFunc(zones, func(a, b sized) int {
		return cmp.Or(cmp.Compare(a.vertices, b.vertices), cmp.Compare(a.Name, b.Name))
	})

	d := drawing{Zones: make([]drawnZone, 0, len(zones)), Crowded: s.crowded, Box: boxOf(o.bound)}
	for i, zone := range zones {
		share := budget / (len(zones) - i)
		polygons := o.outline(zone.Polygons, max(detail, finestDetail), share)
		if len(polygons) > 0 {
			d.Zones = append(d.Zones, drawnZone{shortName(zone.Name), polygons})
			budget -= vertices(polygons...)
		}
	}
	d.Coarsened = o.coarsened
	return d
}

func vertices(polygons ...orb.Polygon) (count int) {
	for _, polygon := range polygons {
		for _, ring := range polygon {
			count += len(ring)
		}
	}
	return count
}
