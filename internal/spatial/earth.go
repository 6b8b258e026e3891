package spatial

import (
	"math"

	"github.com/gnssd/gnssd/internal/geofence/track"
)

const radian = math.Pi / 180

// scaleAt returns the metres in a degree of longitude and in one of latitude.
func scaleAt(lat float64) point {
	east, north := track.MetresPerDegree(lat)
	return point{east, north}
}

func unwrap(lon, near float64) float64 { return track.Unwrap(lon, near) }
