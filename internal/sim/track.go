package sim

import (
	"math"
	"sort"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// Track says where a vehicle is, some time after it set out.
type Track func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64)

// DefaultSpeedMPS is town traffic, 50 km/h.
const DefaultSpeedMPS = 13.9

// DefaultRoute is a lap of about 1.2 km in Berlin.
func DefaultRoute() []orb.Point {
	return []orb.Point{{13.3777, 52.5163}, {13.3837, 52.5163}, {13.3837, 52.5181}, {13.3777, 52.5181}}
}

// Loop drives round one or more corners for ever. With only one, or with no speed, it is parked at the first.
func Loop(speedMPS float64, corners ...orb.Point) Track {
	after := func(i int) orb.Point { return corners[(i+1)%len(corners)] }
	legEnds := make([]float64, len(corners))
	lap := 0.0
	for i, corner := range corners {
		lap += geo.DistanceHaversine(corner, after(i))
		legEnds[i] = lap
	}
	if lap == 0 || speedMPS == 0 {
		return func(time.Duration) (_, _, _, _ float64) {
			return math.Remainder(corners[0].Lon(), 360), corners[0].Lat(), 0, 0
		}
	}
	return func(elapsed time.Duration) (_, _, _, _ float64) {
		driven := math.Mod(elapsed.Seconds()*speedMPS, lap)
		leg := sort.Search(len(legEnds), func(i int) bool { return legEnds[i] > driven })
		if leg > 0 {
			driven -= legEnds[leg-1]
		}
		bearing := geo.Bearing(corners[leg], after(leg))
		at := geo.PointAtBearingAndDistance(corners[leg], bearing, driven)
		return math.Remainder(at.Lon(), 360), at.Lat(), speedMPS, math.Mod(bearing+360, 360)
	}
}
