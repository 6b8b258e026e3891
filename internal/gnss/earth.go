package gnss

import "math"

// The WGS 84 ellipsoid.
const (
	equatorM            = 6378137
	eccentricitySquared = 0.00669438
)

// Radian is the size of a degree in radians.
const Radian = math.Pi / 180

// MetresPerDegree returns the length of a degree of longitude and of one of latitude.
func MetresPerDegree(lat float64) (east, north float64) {
	cos := math.Cos(lat * Radian)
	w := 1 / (1 - eccentricitySquared*(1-cos*cos))
	across := equatorM * Radian * math.Sqrt(w)
	return across * cos, across * (1 - eccentricitySquared) * w
}

// Unwrap returns the longitude that means the same as lon and is within 180 degrees of near.
func Unwrap(lon, near float64) float64 {
	switch {
	case lon-near > 180:
		return lon - 360
	case lon-near < -180:
		return lon + 360
	}
	return lon
}

// Place is a position in degrees. Gateways have its JSON on disk.
type Place struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// Place returns where the fix is.
func (f *Fix) Place() Place { return Place{f.Lat, f.Lon} }

// OffsetTo returns how far east and north q is. It is within 0.1% up to some hundreds of kilometres.
func (p Place) OffsetTo(q Place) (eastM, northM float64) {
	east, north := MetresPerDegree((p.Lat + q.Lat) / 2)
	return p.offset(q, east, north)
}

// MetresTo returns the distance to q, as closely as OffsetTo does.
func (p Place) MetresTo(q Place) float64 { return length(p.OffsetTo(q)) }

// Towards returns the place a fraction of the way to q, the shorter way round the world.
func (p Place) Towards(q Place, fraction float64) Place {
	lon := p.Lon + fraction*(Unwrap(q.Lon, p.Lon)-p.Lon)
	return Place{Lat: p.Lat + fraction*(q.Lat-p.Lat), Lon: Unwrap(lon, 0)}
}

// offset returns the way to q, given the metres in a degree.
func (p Place) offset(q Place, east, north float64) (eastM, northM float64) {
	return (Unwrap(q.Lon, p.Lon) - p.Lon) * east, (q.Lat - p.Lat) * north
}

func length(eastM, northM float64) float64 { return math.Sqrt(eastM*eastM + northM*northM) }

// Ruler measures short distances in one neighbourhood without a cosine for each. Its zero value is ready for use.
type Ruler struct {
	band        int32 // of latitude
	east, north float64
}

// bandsPerDegree makes a band 27 m wide, across which the scale changes by a few parts in a million.
const bandsPerDegree = 4096

// MetresPerDegree is the function of that name, for the band that holds the latitude.
func (r *Ruler) MetresPerDegree(lat float64) (east, north float64) {
	band := int32((lat+90)*bandsPerDegree) + 1
	if band != r.band {
		r.band = band
		r.east, r.north = MetresPerDegree((float64(band)-0.5)/bandsPerDegree - 90)
	}
	return r.east, r.north
}

// Offset returns how far east and north of a place the latest position is.
func (r *Ruler) Offset(from, latest Place) (eastM, northM float64) {
	east, north := r.MetresPerDegree(latest.Lat)
	return from.offset(latest, east, north)
}

// Metres returns the distance from a place to the latest position.
func (r *Ruler) Metres(from, latest Place) float64 { return length(r.Offset(from, latest)) }
