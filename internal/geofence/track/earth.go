package track

import "math"

// The WGS 84 ellipsoid.
const (
	equatorM            = 6378137
	eccentricitySquared = 0.00669438
)

const radian = math.Pi / 180

// MetresPerDegree returns the length of a degree of longitude and of one of latitude.
func MetresPerDegree(lat float64) (east, north float64) {
	cos := math.Cos(lat * radian)
	w := 1 / (1 - eccentricitySquared*(1-cos*cos))
	across := equatorM * radian * math.Sqrt(w)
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

// Place is a position in degrees.
type Place struct {
	Lat float64 `json:"lat"`
	Lon float64 `json:"lon"`
}

// MetresTo returns the distance to q. It is within 0.1% up to some hundreds of kilometres.
func (p Place) MetresTo(q Place) float64 {
	east, north := MetresPerDegree((p.Lat + q.Lat) / 2)
	return p.offset(q, vector{east, north}).length()
}

// Ruler measures short distances in one neighbourhood without a cosine for each. Its zero value is ready for use.
type Ruler struct {
	band  int32 // of latitude
	scale vector
}

// bandsPerDegree makes a band 27 m wide, across which the scale changes by a few parts in a million.
const bandsPerDegree = 4096

func (r *Ruler) scaleAt(lat float64) vector {
	if band := int32((lat+90)*bandsPerDegree) + 1; band != r.band {
		r.moveTo(band)
	}
	return r.scale
}

func (r *Ruler) moveTo(band int32) {
	r.band = band
	r.scale.east, r.scale.north = MetresPerDegree((float64(band)-0.5)/bandsPerDegree - 90)
}

// Metres returns the distance from a place to the latest position.
func (r *Ruler) Metres(from, latest Place) float64 {
	return from.offset(latest, r.scaleAt(latest.Lat)).length()
}

// offset returns the way to q, given the metres in a degree.
func (p Place) offset(q Place, scale vector) vector {
	return vector{(Unwrap(q.Lon, p.Lon) - p.Lon) * scale.east, (q.Lat - p.Lat) * scale.north}
}

// towards returns the place a fraction of the way to q.
func (p Place) towards(q Place, fraction float64) Place {
	return Place{p.Lat + fraction*(q.Lat-p.Lat), Unwrap(p.Lon+fraction*(Unwrap(q.Lon, p.Lon)-p.Lon), 0)}
}

// vector is a step in metres, or a velocity in metres a second.
type vector struct{ east, north float64 }

func (v vector) plus(w vector) vector   { return vector{v.east + w.east, v.north + w.north} }
func (v vector) minus(w vector) vector  { return vector{v.east - w.east, v.north - w.north} }
func (v vector) times(k float64) vector { return vector{v.east * k, v.north * k} }
func (v vector) dot(w vector) float64   { return v.east*w.east + v.north*w.north }
func (v vector) length() float64        { return math.Sqrt(v.east*v.east + v.north*v.north) }

// beyond returns what is left of v once it is shortened by some metres.
func (v vector) beyond(metres float64) vector {
	if metres <= 0 {
		return v
	}
	return v.times(1 - metres/max(v.length(), metres))
}

// follow returns a running mean of velocity after a step. The mean remembers for about the given seconds.
func (v vector) follow(s *step, memory float64) vector {
	return v.plus(s.metres.minus(v.times(s.seconds)).times(1 / max(s.seconds, memory)))
}

// fade returns what is left of 1 after some seconds, if about two thirds go in each memory.
func fade(seconds, memory float64) float64 { return memory / (memory + seconds) }
