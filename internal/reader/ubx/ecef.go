package ubx

import "math"

// WGS 84.
const (
	equatorM     = 6378137.0
	flattening   = 1 / 298.257223563
	poleM        = equatorM * (1 - flattening)
	eccentricity = flattening * (2 - flattening) // squared
)

// geodetic turns earth-centred metres into radians and a height above the ellipsoid. This is Bowring's formula, which
// near the ground is good to far less than a millimetre.
func geodetic(x, y, z float64) (lat, lon, heightM float64) {
	fromAxis := math.Hypot(x, y)
	sin, cos := math.Sincos(math.Atan2(z*equatorM, fromAxis*poleM))
	lat = math.Atan2(z+eccentricity/(1-eccentricity)*poleM*sin*sin*sin, fromAxis-eccentricity*equatorM*cos*cos*cos)
	sin, cos = math.Sincos(lat)
	return lat, math.Atan2(y, x), fromAxis*cos + z*sin - equatorM*math.Sqrt(1-eccentricity*sin*sin)
}

// local turns a vector in earth-centred axes into those of a place.
func local(lat, lon, x, y, z float64) (east, north, up float64) {
	sinLat, cosLat := math.Sincos(lat)
	sinLon, cosLon := math.Sincos(lon)
	outward := cosLon*x + sinLon*y
	return cosLon*y - sinLon*x, cosLat*z - sinLat*outward, cosLat*outward + sinLat*z
}

func degrees(radians float64) float64 { return radians * 180 / math.Pi }
