package spatial

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/paulmach/orb"
)

// Zone is a named area, or a line to be crossed. Several of one name are the features of one zone, which has the
// MarginM, Dwell and Watch of the first. They must agree on ApproachM and Cross.
type Zone struct {
	Name          string          // LAYER/NAME
	Properties    json.RawMessage // a compact object, or empty
	MarginM       *float64        // nil: the tracker's setting
	Dwell         time.Duration   // 0: the tracker's setting; negative: none
	SpeedLimitMPS float64         // 0: none
	ApproachM     float64         // 0: none
	Watch         time.Duration   // how often the alarm repeats; 0: not watched
	// The area is the union of the polygons and circles, which may overlap. A polygon is read even-odd over its rings.
	// Longitudes may run from -540 to 540, and wrap.
	Polygons []orb.Polygon
	Circles  []Circle
	// A zone with a Cross has lines in place of an area.
	Cross Cross
	Lines []orb.LineString
}

// entry is what the index keeps of a feature beside its name and shapes.
type entry struct {
	Properties json.RawMessage
	*zoneSettings
}

// zoneSettings are shared between neighbours, since few features have their own.
type zoneSettings struct {
	MarginM       *float64
	Dwell         time.Duration
	SpeedLimitMPS float64
	ApproachM     float64
	Watch         time.Duration
	Cross         Cross
}

func entriesOf(features []Zone) []entry {
	entries := make([]entry, len(features))
	shared := &zoneSettings{}
	for i, f := range features {
		if own := (zoneSettings{f.MarginM, f.Dwell, f.SpeedLimitMPS, f.ApproachM, f.Watch, f.Cross}); own != *shared {
			shared = new(own)
		}
		entries[i] = entry{f.Properties, shared}
	}
	return entries
}

// Contents gives back what the index was built from. It must not be changed.
func (ix *Index) Contents() (zones []Zone, awaited []string) {
	return ix.features(0, uint32(len(ix.zones))), ix.awaited
}

func (ix *Index) shapeless(feature uint32) Zone {
	e := ix.zones[feature]
	return Zone{
		Name: ix.names[feature], Properties: e.Properties,
		MarginM: e.MarginM, Dwell: e.Dwell, SpeedLimitMPS: e.SpeedLimitMPS, ApproachM: e.ApproachM, Watch: e.Watch,
		Cross: e.Cross,
	}
}

// Layer gives back a layer's features, to go into the next index. They must not be changed.
func (ix *Index) Layer(name string) []Zone {
	first, _ := ix.find(name + "/")
	end, _ := ix.find(name + "0") // the character after the slash
	return ix.features(first, end)
}

// features gives back the features from first up to end.
func (ix *Index) features(first, end uint32) []Zone {
	features := make([]Zone, end-first)
	for i := range features {
		features[i] = ix.shapeless(first + uint32(i))
	}
	ix.lines.giveBack(features, first)
	parts := ix.shapes.parts
	i, _ := slices.BinarySearchFunc(parts, first, func(p part, feature uint32) int { return cmp.Compare(p.feature, feature) })
	for ; i < len(parts) && parts[i].feature < end; i++ {
		switch p, f := &parts[i], &features[parts[i].feature-first]; {
		case p.repeat:
		case p.rings == 0:
			c := &ix.shapes.circles[p.first]
			f.Circles = append(f.Circles, Circle{orb.Point{c.centre.x, c.centre.y}, c.radiusM})
		default:
			f.Polygons = append(f.Polygons, ix.shapes.polygon(p))
		}
	}
	return features
}

// Near returns at most limit zones that may show in b, those nearest its centre first. Each has the properties of its
// first feature and the shapes of all, with circles as polygons. They must not be changed.
// It looks at every polygon's bounding box, so it is for drawing and not for every fix.
func (ix *Index) Near(b orb.Bound, limit int) []Zone {
	type candidate struct {
		zone     uint32
		distance float64
	}
	var found []candidate
	cutoff := math.Inf(1) // there are enough that are no further than this
	keepNearest := func() {
		slices.SortFunc(found, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.zone, b.zone))
		})
		if len(found) > limit {
			cutoff = found[limit].distance
			found = found[:limit]
		}
	}
	var zone uint32
	for i := range ix.shapes.parts {
		p := &ix.shapes.parts[i]
		if ix.names[p.feature] != ix.names[zone] {
			zone = p.feature
		}
		box := p.roughBound()
		for _, turn := range turns {
			view := shiftBound(b, turn)
			if !view.Intersects(box) {
				continue
			}
			c := view.Center()
			distance := math.Hypot(max(box.Min[0]-c[0], c[0]-box.Max[0], 0), max(box.Min[1]-c[1], c[1]-box.Max[1], 0))
			if last := len(found) - 1; last >= 0 && found[last].zone == zone {
				found[last].distance = min(found[last].distance, distance)
			} else if distance < cutoff {
				if len(found)/2 > limit {
					keepNearest()
				}
				found = append(found, candidate{zone, distance})
			}
		}
	}
	keepNearest()
	near := make([]Zone, len(found))
	for i := range near {
		near[i] = ix.drawn(found[i].zone)
	}
	return near
}

// drawn returns the zone that a feature belongs to, as polygons alone.
func (ix *Index) drawn(feature uint32) Zone {
	first, _ := ix.find(ix.names[feature])
	features := ix.features(first, ix.end(first))
	var polygons []orb.Polygon
	for _, f := range features {
		polygons = append(polygons, f.Polygons...)
		for _, c := range f.Circles {
			polygons = append(polygons, orb.Polygon{c.outline()})
		}
	}
	zone := features[0]
	zone.Polygons = polygons
	zone.Circles = nil
	return zone
}

// Names returns the name of every zone, in order.
func (ix *Index) Names() []string { return slices.Compact(slices.Clone(ix.names)) }

// Awaited returns the layers that have yet to load. They must not be changed.
func (ix *Index) Awaited() []string { return ix.awaited }

// HasLayer reports whether any zone belongs to the named layer.
func (ix *Index) HasLayer(name string) bool {
	first, _ := ix.find(name + "/")
	return int(first) < len(ix.names) && strings.HasPrefix(ix.names[first], name+"/")
}

// Awaits reports whether the named zone belongs to a layer that has yet to load.
func (ix *Index) Awaits(zone string) bool {
	layer, _, _ := strings.Cut(zone, "/")
	return slices.Contains(ix.awaited, layer)
}
