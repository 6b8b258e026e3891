package spatial

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const radian = math.Pi / 180

// scaleAt returns the metres in a degree of longitude and in one of latitude.
func scaleAt(lat float64) point {
	east, north := gnss.MetresPerDegree(lat)
	return point{east, north}
}

func unwrap(lon, near float64) float64 { return gnss.Unwrap(lon, near) }
