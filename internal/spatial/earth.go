package spatial

import "math"

// The WGS 84 ellipsoid.
const (
	equatorM            = 6378137
	eccentricitySquared = 0.00669438
)

const radian = math.Pi / 180

// scaleAt returns the metres in a degree of longitude and in one of latitude.
func scaleAt(lat float64) point {
	cos := math.Cos(lat * radian)
	w := 1 / (1 - eccentricitySquared*(1-cos*cos))
	across := equatorM * radian * math.Sqrt(w)
	return point{across * cos, across * (1 - eccentricitySquared) * w}
}

// unwrap returns the longitude that means the same as lon and is within 180 degrees of near.
func unwrap(lon, near float64) float64 {
	switch {
	case lon-near > 180:
		return lon - 360
	case lon-near < -180:
		return lon + 360
	}
	return lon
}

// vector is a place or a movement in metres, along axes through the Earth's centre.
// Unlike degrees, it needs no care at the antimeridian or the poles.
type vector struct{ x, y, z float64 }

func vectorTo(p point) vector {
	sinLat, cosLat := math.Sincos(p.y * radian)
	sinLon, cosLon := math.Sincos(p.x * radian)
	radius := equatorM / math.Sqrt(1-eccentricitySquared*sinLat*sinLat)
	return vector{radius * cosLat * cosLon, radius * cosLat * sinLon, radius * (1 - eccentricitySquared) * sinLat}
}

func (v vector) plus(w vector) vector   { return vector{v.x + w.x, v.y + w.y, v.z + w.z} }
func (v vector) minus(w vector) vector  { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) times(k float64) vector { return vector{v.x * k, v.y * k, v.z * k} }
func (v vector) length() float64        { return math.Sqrt(v.x*v.x + v.y*v.y + v.z*v.z) }
