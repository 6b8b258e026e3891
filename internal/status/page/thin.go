package page

import (
	"math"
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
)

// thin drops the points that the track misses least, in place: up to half of them, and never two in a row.
// Corners, stays and the ends of gaps outlast steady straights.
func thin(track trackPoints) trackPoints {
	costs := make([]float32, len(track)-2)
	for i := range costs {
		costs[i] = float32(costOfDropping(track[i], track[i+1], track[i+2]))
	}
	sorted := slices.Clone(costs)
	slices.Sort(sorted)
	median := sorted[len(sorted)/2]

	kept := track[:1]
	dropped := false
	for i, p := range track[1:] {
		dropped = !dropped && i < len(costs) && costs[i] <= median
		if dropped {
			track[i+2].way = max(track[i+2].way, p.way)
		} else {
			kept = append(kept, p)
		}
	}
	return kept
}

// costOfDropping is how far p lies from where a steady run between its neighbours would be at its time, in metres.
func costOfDropping(before, p, after trackPoint) float64 {
	if p.way != gnss.Travelled || after.way != gnss.Travelled {
		return math.Inf(1)
	}
	part := float64(p.unixMilli-before.unixMilli) / float64(max(after.unixMilli-before.unixMilli, 1))
	east, north := before.offsetM(p)
	wholeEast, wholeNorth := before.offsetM(after)
	return math.Hypot(east-part*wholeEast, north-part*wholeNorth)
}
