// Package spatial owns the index of zones and the tracker that turns fixes into zone events.
//
// The index is exact: a point on a boundary, a hole's included, is inside, and no answer depends on rounding.
// The tracker's enters and exits alternate per zone, whatever it is fed.
// The package starts no goroutine, reads no clock and opens no file.
package spatial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/record"
)

// Zone is a named area.
type Zone struct {
	Name       string          // LAYER/NAME, unique
	Properties json.RawMessage // a compact object, or empty
	MarginM    *float64        // nil: the tracker's setting
	Dwell      time.Duration   // 0: the tracker's setting; negative: none
	// The zone is the union of its polygons, which may overlap. Each is read even-odd over its rings.
	// Longitudes may run from -540 to 540, and wrap.
	Polygons []orb.Polygon
}

// Index says which zones hold a position. It is immutable, and safe for concurrent use.
type Index struct {
	zones     []Zone // by name; elsewhere a zone is known by its place here
	boxes     []box  // of each polygon
	exact     *quadtree
	envelopes *quadtree
	awaited   []string // layers
}

// A cell with no more edges than this is not split. Envelopes are seldom asked for, so they get less memory.
const (
	exactLeafEdges    = 4
	envelopeLeafEdges = 32
)

// NewIndex indexes zones, of which there may be none. It takes ownership of the slice and all that it points to.
// The awaited layers are those whose zones are not known yet, which is no reason to end a visit to one.
func NewIndex(zones []Zone, awaited ...string) (*Index, error) {
	slices.SortFunc(zones, func(a, b Zone) int { return strings.Compare(a.Name, b.Name) })
	names := make([]string, len(zones))
	for i := range zones {
		names[i] = zones[i].Name
		if i > 0 && names[i] == names[i-1] {
			return nil, fmt.Errorf("two zones are called %q; rename one", names[i])
		}
	}
	shapes, err := outlineZones(zones)
	if err != nil {
		return nil, err
	}
	return &Index{
		zones:     zones,
		boxes:     shapes.boxes,
		exact:     newQuadtree(shapes, names, exactLeafEdges),
		envelopes: newQuadtree(outlineBoxes(shapes.boxes), names, envelopeLeafEdges),
		awaited:   awaited,
	}, nil
}

// Len returns the number of zones.
func (ix *Index) Len() int { return len(ix.zones) }

// Exact resets v and lists in v.Zones the zones that hold the position. It allocates only to grow that list.
func (ix *Index) Exact(lon, lat float64, v *record.Verdict) {
	v.Maybe, v.Envelope = v.Maybe[:0], false
	v.Zones = ix.exact.holders(v.Zones[:0], point{lon, lat})
}

// Envelope resets v and lists in v.Maybe the zones with a polygon whose bounding box holds the position.
func (ix *Index) Envelope(lon, lat float64, v *record.Verdict) {
	v.Zones, v.Envelope = v.Zones[:0], true
	v.Maybe = ix.envelopes.holders(v.Maybe[:0], point{lon, lat})
}

// Cost returns the number of edges that Exact would test at the position, without testing them.
func (ix *Index) Cost(lon, lat float64) int {
	edges := 0
	for r := range ix.exact.leafRuns(ix.exact.locate(point{lon, lat})) {
		edges += int(r.edges)
	}
	return edges
}

// Near returns at most limit zones that may show in b, those nearest its centre first. They must not be changed.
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
			found, cutoff = found[:limit], found[limit].distance
		}
	}
	for _, box := range ix.boxes {
		for _, turn := range turns {
			view := shiftBound(b, turn)
			if !view.Intersects(box.Bound) {
				continue
			}
			c := view.Center()
			distance := math.Hypot(max(box.Min[0]-c[0], c[0]-box.Max[0], 0), max(box.Min[1]-c[1], c[1]-box.Max[1], 0))
			if last := len(found) - 1; last >= 0 && found[last].zone == box.zone {
				found[last].distance = min(found[last].distance, distance)
			} else if distance < cutoff {
				if len(found)/2 > limit {
					keepNearest()
				}
				found = append(found, candidate{box.zone, distance})
			}
		}
	}
	keepNearest()
	near := make([]Zone, len(found))
	for i := range near {
		near[i] = ix.zones[found[i].zone]
	}
	return near
}

// awaits reports whether the named zone belongs to an awaited layer.
func (ix *Index) awaits(name string) bool {
	layer, _, _ := strings.Cut(name, "/")
	return slices.Contains(ix.awaited, layer)
}

// find returns the place in ix.zones of the zone with this name.
func (ix *Index) find(name string) (zone uint32, ok bool) {
	i, ok := slices.BinarySearch(ix.exact.names, name)
	return uint32(i), ok
}
