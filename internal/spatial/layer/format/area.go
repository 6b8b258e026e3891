package format

import (
	"errors"
	"fmt"
	"math"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/spatial"
)

// roundingDeg is how far an export may put the antimeridian or a pole from its place, as in 180.00000000000006.
const roundingDeg = 1e-6

// maxLonDeg lets a shape run on past the antimeridian for one more turn of the earth.
const maxLonDeg = 540

// circleVertices is what a circle counts for towards MaxVertices.
const circleVertices = 4

// An area collects the polygons and circles whose union is what one feature encloses.
type area struct {
	verticesLeft int
	polygons     []orb.Polygon
	circles      []spatial.Circle
}

func (a *area) isEmpty() bool { return len(a.polygons)+len(a.circles) == 0 }

// addPolygon closes the rings that were left open, and refuses a polygon that could be meant in more than one way.
func (a *area) addPolygon(drawn orb.Polygon) error {
	for i, ring := range drawn {
		if len(ring) > 0 && ring[0] != ring[len(ring)-1] {
			ring = append(ring, ring[0])
		}
		if err := checkPositions(ring); err != nil {
			return err
		}
		if err := checkEdges(ring); err != nil {
			ring = roundTheSouthPole(ring)
			if ring == nil {
				return err
			}
		}
		if len(ring) < 4 {
			return errors.New("a ring has fewer than three corners; redraw it or remove it")
		}
		drawn[i] = ring
	}
	return a.keep(drawn)
}

// addCircle keeps a circle as such if the index can, and otherwise draws it as a polygon.
func (a *area) addCircle(centre orb.Point, radiusM float64) error {
	circle := spatial.Circle{Centre: centre, RadiusM: radiusM}
	if !circle.Fits() {
		return a.addCorridor(orb.LineString{centre}, radiusM)
	}
	a.circles = append(a.circles, circle)
	return a.spend(circleVertices)
}

func (a *area) addCorridor(line orb.LineString, radiusM float64) error {
	if len(line) == 0 {
		return nil
	}
	if err := checkPositions(line); err != nil {
		return err
	}
	if err := checkEdges(line); err != nil {
		return err
	}
	for ring := range buffer(line, radiusM) {
		if err := a.keep(orb.Polygon{ring}); err != nil {
			return err
		}
	}
	return nil
}

func (a *area) spend(vertices int) error {
	a.verticesLeft -= vertices
	if a.verticesLeft < 0 {
		return errVertices
	}
	return nil
}

func (a *area) keep(polygon orb.Polygon) error {
	for _, ring := range polygon {
		if err := a.spend(len(ring)); err != nil {
			return err
		}
	}
	a.polygons = append(a.polygons, polygon)
	return nil
}

// checkPositions refuses what is not longitude and latitude. It moves a latitude that rounding put beyond a pole onto it.
func checkPositions(path []orb.Point) error {
	for i, p := range path {
		lon, lat := math.Abs(p.Lon()), math.Abs(p.Lat())
		switch {
		case lon <= maxLonDeg && lat <= 90+roundingDeg:
			path[i][1] = max(-90, min(90, p.Lat()))
		case lon <= 90 && lat <= 180:
			return fmt.Errorf("%s has a latitude beyond the pole; put the longitude first", showPoint(p))
		default:
			return convertible{sourceCRS: unknownCRS,
				fault: showPoint(p) + " is not a longitude and a latitude, so the layer seems to be projected"}
		}
	}
	return nil
}

// checkEdges refuses an edge that could be meant either way round the world.
func checkEdges(path []orb.Point) error {
	for i := 1; i < len(path); i++ {
		from, to := path[i-1], path[i]
		if math.Abs(to.Lon()-from.Lon()) > 180 && (!onAntimeridian(from) || !onAntimeridian(to)) {
			return fmt.Errorf("the edge from %s to %s could go either way round the world; to cross the antimeridian "+
				"write longitudes past 180 (181 for -179), and to go the long way add a vertex between them",
				showPoint(from), showPoint(to))
		}
	}
	return nil
}

// roundTheSouthPole closes along the bottom of the map a ring that goes once round the pole, with short edges across the
// antimeridian, as the coast of Antarctica does in many maps of the world. It gives nil for any other ring.
func roundTheSouthPole(ring orb.Ring) orb.Ring {
	const (
		northmostDeg       = -50
		longestCrossingDeg = 10
	)
	cut := orb.Ring{ring[0]}
	turn := 0.0
	for i := 1; i < len(ring); i++ {
		eastDeg := ring[i].Lon() - ring[i-1].Lon()
		if math.Abs(eastDeg) > 180 {
			turn -= math.Copysign(360, eastDeg)
			if math.Abs(math.Remainder(eastDeg, 360)) > longestCrossingDeg {
				return nil
			}
		}
		lon := ring[i].Lon() + turn
		if ring[i].Lat() > northmostDeg || math.Abs(lon) > maxLonDeg {
			return nil
		}
		cut = append(cut, orb.Point{lon, ring[i].Lat()})
	}
	if math.Abs(turn) != 360 {
		return nil
	}
	return append(cut, orb.Point{ring[0].Lon() + turn, -90}, orb.Point{ring[0].Lon(), -90}, ring[0])
}

func onAntimeridian(p orb.Point) bool {
	return math.Abs(math.Remainder(p.Lon()-180, 360)) <= roundingDeg
}

func showPoint(p orb.Point) string { return fmt.Sprintf("[%.10g, %.10g]", p.Lon(), p.Lat()) }
