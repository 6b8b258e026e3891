package spatial

import (
	"math"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Circle is everything within a distance of a point, on the WGS 84 ellipsoid.
type Circle struct {
	Centre  orb.Point
	RadiusM float64
}

// Fits reports whether the index takes the circle as it is, which it does to within 0.5 m and 0.001% of the radius.
// One that is wider, or nearer to a pole, has to be drawn as a polygon.
func (c Circle) Fits() bool {
	const widestM = 50_000
	lon, lat := math.Abs(c.Centre[0]), math.Abs(c.Centre[1])
	return lon <= 360 && lat < 89 && c.RadiusM > 0 && c.RadiusM*max(1, math.Tan(lat*gnss.Radian)) <= widestM
}

// outline returns a ring for drawing.
func (c Circle) outline() orb.Ring {
	const corners = 72
	ring, round := make(orb.Ring, corners+1), newCircle(c)
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%corners) / corners)
		north := c.RadiusM * sin / round.scale.y
		scale := round.scaleTo(north)
		ring[i] = orb.Point{c.Centre[0] + c.RadiusM*cos/scale.x, c.Centre[1] + c.RadiusM*sin/scale.y}
	}
	return ring
}

// circle measures the way to a point with the scale halfway there, which needs no trigonometry.
type circle struct {
	centre  point
	radiusM float64
	scale   point // metres in a degree, at the centre
	slope   point // what the scale halfway to a point gains for each degree that the point is further north
}

// circleSpare widens a circle by more than its shape in degrees differs from an ellipse.
const circleSpare = 1.001

func newCircle(c Circle) circle {
	const step = 0.01 // degrees
	lat := c.Centre[1]
	south, north := scaleAt(lat-step), scaleAt(lat+step)
	return circle{
		centre: vertex(c.Centre), radiusM: c.RadiusM, scale: scaleAt(lat),
		slope: point{(north.x - south.x) / (4 * step), (north.y - south.y) / (4 * step)},
	}
}

func (c *circle) scaleTo(degreesNorth float64) point {
	// The slope is good only nearby. Far away, the scale must just not come near zero.
	degreesNorth = max(-0.5, min(0.5, degreesNorth))
	return point{c.scale.x + c.slope.x*degreesNorth, c.scale.y + c.slope.y*degreesNorth}
}

// offset returns the metres east and north from the centre to p.
func (c *circle) offset(p point) point {
	east, north := p.x-c.centre.x, p.y-c.centre.y
	scale := c.scaleTo(north)
	return point{east * scale.x, north * scale.y}
}

func (c *circle) within(p point, metres float64) bool {
	o := c.offset(p)
	return o.x*o.x+o.y*o.y <= metres*metres
}

func (c *circle) holds(p point) bool { return c.within(p, c.radiusM) }

// distance returns the metres from p to the circle's edge.
func (c *circle) distance(p point) float64 {
	o := c.offset(p)
	return math.Abs(math.Sqrt(o.x*o.x+o.y*o.y) - c.radiusM)
}

func (c *circle) bound() orb.Bound {
	x, y := circleSpare*c.radiusM/c.scale.x+slack, circleSpare*c.radiusM/c.scale.y+slack
	return orb.Bound{Min: orb.Point{c.centre.x - x, c.centre.y - y}, Max: orb.Point{c.centre.x + x, c.centre.y + y}}
}

// covers reports whether all of a rectangle is inside.
func (c *circle) covers(southWest, northEast point) bool {
	return c.holds(southWest) && c.holds(northEast) &&
		c.holds(point{southWest.x, northEast.y}) && c.holds(point{northEast.x, southWest.y})
}

// mayMeet is false only if all of a rectangle is outside.
func (c *circle) mayMeet(southWest, northEast point) bool {
	nearest := point{max(southWest.x, min(northEast.x, c.centre.x)), max(southWest.y, min(northEast.y, c.centre.y))}
	return c.within(nearest, circleSpare*c.radiusM)
}

// crossings appends how far along the line from a to b, from 0 to 1, it meets the circle's edge.
func (c *circle) crossings(dst []float64, a, b point) []float64 {
	at := func(t float64) point { return point{a.x + t*(b.x-a.x), a.y + t*(b.y-a.y)} }
	aInside, bInside := c.holds(a), c.holds(b)
	var inside float64 // a place on the line that is
	switch {
	case aInside && bInside:
		return dst
	case aInside:
	case bInside:
		inside = 1
	default:
		// Go to the point that is nearest the centre. The scale changes on the way, so it takes a few steps.
		heading := point{(b.x - a.x) * c.scale.x, (b.y - a.y) * c.scale.y}
		for range 3 {
			o := c.offset(at(inside))
			inside = max(0, min(1, inside-(o.x*heading.x+o.y*heading.y)/(heading.x*heading.x+heading.y*heading.y)))
		}
		if !c.holds(at(inside)) {
			return dst
		}
	}
	edge := func(outside float64) float64 {
		in := inside
		for range 48 {
			if middle := (in + outside) / 2; c.holds(at(middle)) {
				in = middle
			} else {
				outside = middle
			}
		}
		return in
	}
	if !aInside {
		dst = append(dst, edge(0))
	}
	if !bInside {
		dst = append(dst, edge(1))
	}
	return dst
}
