package spatial

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Watch is a zone that the receiver is to stay in.
type Watch struct {
	Zone   string
	Period time.Duration // between the repeats of its alarm
}

// Watches returns the watched zones in the order of their names. They must not be changed.
func (ix *Index) Watches() []Watch { return ix.watches }

// DistanceM returns how far a place is outside a zone, which is 0 for one inside it.
func (ix *Index) DistanceM(zone ZoneID, at gnss.Place) float64 {
	const firstLimitM, beyondEarthM = 100, 1e9
	// A search passes the edges of every zone within its limit, so the limit starts small.
	metres := math.Inf(1)
	for limitM := float64(firstLimitM); math.IsInf(metres, 1) && limitM < beyondEarthM; limitM *= 4 {
		_, metres = ix.nearestFeature(zone, pointAt(at), limitM)
	}
	return metres
}

// IsWatched reports whether there is such a zone, and it has a watch.
func (ix *Index) IsWatched(name string) bool {
	zone, ok := ix.find(name)
	return ok && ix.zones[zone].Watch > 0
}
