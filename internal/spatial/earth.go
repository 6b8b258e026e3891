package spatial

import "github.com/gnssd/gnssd/internal/gnss"

func pointAt(p gnss.Place) point { return point{p.Lon, p.Lat} }

// scaleAt returns the metres in a degree of longitude and in one of latitude.
func scaleAt(lat float64) point {
	east, north := gnss.MetresPerDegree(lat)
	return point{east, north}
}
