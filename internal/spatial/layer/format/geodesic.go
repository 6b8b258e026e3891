package format

import (
	"math"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

// This file follows geodesics on WGS84, to draw circles and corridors to within a metre at radii of up to 2,000 km and
// across the poles. The flat model of package gnss is good to 0.1% over some hundreds of kilometres and fails at a
// pole. orb's geo package works on a sphere, which is out by up to 0.7%. Bearings are in radians, clockwise from north.
const (
	equatorRadiusM = 6378137.0
	flattening     = 1 / 298.257223563
	poleRadiusM    = equatorRadiusM * (1 - flattening)
	eccentricity2  = flattening * (2 - flattening)
)

// A vector is a place in space, in metres from the earth's centre.
type vector struct{ x, y, z float64 }

func inSpace(p orb.Point) vector {
	sinLon, cosLon := math.Sincos(p.Lon() * gnss.Radian)
	sinLat, cosLat := math.Sincos(p.Lat() * gnss.Radian)
	n := equatorRadiusM / math.Sqrt(1-eccentricity2*sinLat*sinLat)
	return vector{n * cosLat * cosLon, n * cosLat * sinLon, n * (1 - eccentricity2) * sinLat}
}

// chordM is the straight distance through the earth, which is as good as any over a few kilometres.
func chordM(a, b orb.Point) float64 {
	from, to := inSpace(a), inSpace(b)
	return vector{to.x - from.x, to.y - from.y, to.z - from.z}.length()
}

func (v vector) length() float64 { return math.Sqrt(v.x*v.x + v.y*v.y + v.z*v.z) }

// sight gives the bearing and the distance from a to b: good to millimetres over 50 km, and roughly right beyond.
func sight(a, b orb.Point) (bearing, distanceM float64) {
	from, to := inSpace(a), inSpace(b)
	x, y, z := to.x-from.x, to.y-from.y, to.z-from.z
	sinLon, cosLon := math.Sincos(a.Lon() * gnss.Radian)
	sinLat, cosLat := math.Sincos(a.Lat() * gnss.Radian)
	east, north := cosLon*y-sinLon*x, cosLat*z-sinLat*(cosLon*x+sinLon*y)
	chord := vector{x, y, z}.length()
	return math.Atan2(east, north), chord * (1 + chord*chord/(24*equatorRadiusM*equatorRadiusM))
}

// travel follows a geodesic, by Vincenty's direct formula, and gives where it ends and its bearing there.
func travel(from orb.Point, bearing, distanceM float64) (orb.Point, float64) {
	sinBearing, cosBearing := math.Sincos(bearing)
	sinLat, cosLat := math.Sincos(from.Lat() * gnss.Radian)
	norm := math.Sqrt((1-flattening)*(1-flattening)*sinLat*sinLat + cosLat*cosLat)
	sinU, cosU := (1-flattening)*sinLat/norm, cosLat/norm // the reduced latitude
	sigma1 := math.Atan2(sinU, cosU*cosBearing)
	sinAlpha := cosU * sinBearing
	cos2Alpha := 1 - sinAlpha*sinAlpha
	u2 := cos2Alpha * eccentricity2 / (1 - eccentricity2)
	a := 1 + u2/16384*(4096+u2*(-768+u2*(320-175*u2)))
	b := u2 / 1024 * (256 + u2*(-128+u2*(74-47*u2)))

	first := distanceM / (poleRadiusM * a)
	sigma := first
	var sinSigma, cosSigma, cosMid float64
	for range 8 { // each round gains three digits
		sinSigma, cosSigma = math.Sincos(sigma)
		cosMid = math.Cos(2*sigma1 + sigma)
		next := first + b*sinSigma*(cosMid+b/4*(cosSigma*(2*cosMid*cosMid-1)-
			b/6*cosMid*(4*sinSigma*sinSigma-3)*(4*cosMid*cosMid-3)))
		if math.Abs(next-sigma) < 1e-12 {
			break
		}
		sigma = next
	}

	northward := cosU*cosSigma*cosBearing - sinU*sinSigma
	lat := math.Atan2(sinU*cosSigma+cosU*sinSigma*cosBearing, (1-flattening)*math.Hypot(sinAlpha, northward))
	c := flattening / 16 * cos2Alpha * (4 + flattening*(4-3*cos2Alpha))
	lon := math.Atan2(sinSigma*sinBearing, cosU*cosSigma-sinU*sinSigma*cosBearing) -
		(1-c)*flattening*sinAlpha*(sigma+c*sinSigma*(cosMid+c*cosSigma*(2*cosMid*cosMid-1)))
	return orb.Point{from.Lon() + lon/gnss.Radian, lat / gnss.Radian}, math.Atan2(sinAlpha, northward)
}
