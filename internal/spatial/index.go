// Package spatial owns the index of zones, which says what holds a position and where a line meets a boundary.
//
// The index is exact: a point on a boundary, a hole's included, is inside, and no answer depends on rounding.
// The package starts no goroutine, reads no clock and opens no file.
package spatial

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/gnssd/gnssd/internal/record"
)

// Index says which zones hold a position. It is immutable, and safe for concurrent use.
type Index struct {
	// Features are in the order of their names, and known by their place. A zone is known by its first feature's.
	names   []string
	zones   []entry
	count   int // of zones
	shapes  *shapes
	awaited []string // layers
	watches []Watch

	exact      *quadtree
	approaches approaches
	lines      lines
	envelopes  func() *quadtree // boxes; seldom needed, so built at the first call
}

// A cell with no more edges than this is not split.
const (
	exactLeafEdges = 4
	// Once the shapes outgrow the processor's caches, a further level of the tree costs more than the edges it saves.
	largeLeafEdges = 7
	largeVertices  = 500_000
	boxLeafEdges   = 32
)

// NewIndex is Build for an index that is not worth cancelling.
func NewIndex(zones []Zone, awaited ...string) (*Index, error) {
	return Build(context.Background(), zones, awaited)
}

// Build indexes zones, of which there may be none. It sorts the slice, keeps the properties and copies the shapes.
// The awaited layers are those whose zones are not known yet, which is no reason to end a visit to one.
func Build(ctx context.Context, zones []Zone, awaited []string) (*Index, error) {
	sortByName(zones)
	shapes, err := layOut(zones)
	if err != nil {
		return nil, err
	}
	ix := &Index{names: make([]string, len(zones)), zones: entriesOf(zones), shapes: shapes, awaited: awaited}
	for i := range zones {
		ix.names[i] = zones[i].Name
		if i == 0 || ix.names[i] != ix.names[i-1] {
			ix.count++
			if zones[i].Watch > 0 && zones[i].Cross == "" { // nobody can stay in a line
				ix.watches = append(ix.watches, Watch{Zone: zones[i].Name, Period: zones[i].Watch})
			}
		}
	}
	leafEdges := exactLeafEdges
	if len(shapes.vertices) > largeVertices {
		leafEdges = largeLeafEdges
	}
	ix.exact = newQuadtree(ctx, shapes, ix.names, leafEdges)
	ix.approaches = newApproaches(ctx, ix)
	ix.lines, err = newLines(ctx, zones)
	if err != nil {
		return nil, err
	}
	ix.envelopes = sync.OnceValue(ix.buildEnvelopes)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return ix, nil
}

// sortByName keeps the order of features that share a name. It moves each only once, as a stable sort would not.
func sortByName(zones []Zone) {
	order := make([]int32, len(zones))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		return cmp.Or(strings.Compare(zones[a].Name, zones[b].Name), cmp.Compare(a, b))
	})
	unsorted := slices.Clone(zones)
	for i, from := range order {
		zones[i] = unsorted[from]
	}
}

func (ix *Index) buildEnvelopes() *quadtree {
	boxes := newShapes()
	for i := range ix.shapes.parts {
		if p := &ix.shapes.parts[i]; !p.repeat {
			boxes.addPolygon(p.feature, ix.shapes.exactBound(p).ToPolygon())
		}
	}
	return newQuadtree(context.Background(), boxes, ix.names, boxLeafEdges)
}

// Len returns the number of zones.
func (ix *Index) Len() int { return ix.count }

// Exact resets v and lists in v.Zones the zones that hold the position. It allocates only to grow that list.
func (ix *Index) Exact(lon, lat float64, v *record.Verdict) {
	v.Maybe = v.Maybe[:0]
	v.Envelope = false
	v.Zones = ix.exact.holders(v.Zones[:0], point{lon, lat})
}

// Envelope resets v and lists in v.Maybe the zones with a polygon or circle whose bounding box holds the position.
// The first call builds the tree of boxes.
func (ix *Index) Envelope(lon, lat float64, v *record.Verdict) {
	v.Zones = v.Zones[:0]
	v.Envelope = true
	v.Maybe = ix.envelopes().holders(v.Maybe[:0], point{lon, lat})
}

// Cost returns the number of edges that Exact would test at the position, without testing them.
func (ix *Index) Cost(lon, lat float64) int {
	edges := 0
	for r := range ix.exact.leafRuns(ix.exact.locate(point{lon, lat})) {
		edges += int(r.edges)
	}
	return edges
}

// find returns the place of the zone with this name.
func (ix *Index) find(name string) (zone uint32, ok bool) {
	i, ok := slices.BinarySearch(ix.names, name)
	return uint32(i), ok
}

// end returns the place after a zone's last feature.
func (ix *Index) end(zone uint32) uint32 {
	later := ix.names[zone+1:]
	if len(later) == 0 || later[0] != ix.names[zone] {
		return zone + 1
	}
	return zone + 1 + uint32(sort.Search(len(later), func(i int) bool { return later[i] != later[0] }))
}
