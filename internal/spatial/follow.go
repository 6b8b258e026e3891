package spatial

import (
	"encoding/json"
	"math"
	"time"

	"github.com/paulmach/orb/geo"

	"github.com/gnssd/gnssd/internal/gnss"
)

// These are the questions that it takes to follow a track through the zones.

// ZoneID stands for a zone in one index. IDs are in the order of the zones' names.
type ZoneID = uint32

// Find returns the zone with this name.
func (ix *Index) Find(name string) (zone ZoneID, ok bool) { return ix.find(name) }

// MarginM returns the zone's own margin, or nil if it has none.
func (ix *Index) MarginM(zone ZoneID) *float64 { return ix.zones[zone].MarginM }

// Dwell returns the zone's own dwell time, as Zone has it.
func (ix *Index) Dwell(zone ZoneID) time.Duration { return ix.zones[zone].Dwell }

// PropertiesAt returns those of the zone's feature that holds a place or, failing that, is beside it.
func (ix *Index) PropertiesAt(zone ZoneID, at gnss.Place) json.RawMessage {
	const besideM = 1000
	return ix.propertiesNear(zone, pointAt(at), besideM)
}

// Holders appends to an empty dst the names of the zones that hold a place, in order.
func (ix *Index) Holders(dst []string, at gnss.Place) []string {
	return ix.exact.holders(dst, pointAt(at))
}

// Crossings appends to an empty dst how far along the line from a to b, from 0 to 1 and in order, it meets an edge.
// Between two of those the same zones hold every point. The line takes the shorter way round the world.
// Some are missing if spent has passed MaxEffort. Unless near is true, the same zones hold a and b.
func (ix *Index) Crossings(dst []float64, a, b gnss.Place, spent *Effort) (_ []float64, near bool) {
	return ix.exact.crossings(dst, pointAt(a), pointAt(b), spent)
}

// Measure answers margins, which are in the order of their zones, for a place.
func (ix *Index) Measure(margins []Margin, at gnss.Place, spent *Effort) {
	ix.exact.measure(margins, pointAt(at), spent)
}

// AreaPerBoundaryM returns the least area over boundary among the zone's shapes, which says how deep they are: half the
// radius of a circle, or half the width of a strip. It looks at every vertex.
func (ix *Index) AreaPerBoundaryM(zone ZoneID) float64 {
	least := math.Inf(1)
	for _, f := range ix.features(zone, ix.end(zone)) {
		for _, c := range f.Circles {
			least = min(least, c.RadiusM/2)
		}
		for _, p := range f.Polygons {
			least = min(least, max(0, geo.Area(p))/max(geo.Length(p), 1))
		}
	}
	return least
}
