package layer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/paulmach/orb"
)

// roundingDeg is how far an export may put the antimeridian or a pole from its place, as in 180.00000000000006.
const roundingDeg = 1e-6

// An area collects the polygons whose union is what one feature encloses.
type area struct {
	radiusM      func() (*float64, error) // asked only for a point or a line: a polygon stays as drawn
	verticesLeft int
	polygons     []orb.Polygon
}

func (a *area) add(geometry orb.Geometry) error {
	switch g := geometry.(type) {
	case orb.Polygon:
		return a.addPolygon(g)
	case orb.Point:
		return a.addAround(orb.LineString{g})
	case orb.LineString:
		return a.addAround(g)
	case orb.MultiPolygon:
		return addEach(a, g)
	case orb.MultiPoint:
		return addEach(a, g)
	case orb.MultiLineString:
		return addEach(a, g)
	case orb.Collection:
		return addEach(a, g)
	}
	return nil
}

func addEach[G orb.Geometry](a *area, parts []G) error {
	for _, part := range parts {
		if err := a.add(part); err != nil {
			return err
		}
	}
	return nil
}

func (a *area) addPolygon(drawn orb.Polygon) error {
	if !slices.ContainsFunc(drawn, func(ring orb.Ring) bool { return len(ring) > 0 }) {
		return nil
	}
	for i, ring := range drawn {
		if len(ring) > 0 && ring[0] != ring[len(ring)-1] {
			ring = append(ring, ring[0])
		}
		if err := checkPath(ring); err != nil {
			return err
		}
		if len(ring) < 4 {
			return errors.New("a ring has fewer than three corners; redraw it or remove it")
		}
		drawn[i] = ring
	}
	return a.keep(drawn)
}

// addAround adds a circle or a corridor, or nothing if the feature has no radius.
func (a *area) addAround(line orb.LineString) error {
	radiusM, err := a.radiusM()
	if radiusM == nil || len(line) == 0 {
		return err
	}
	if err := checkPath(line); err != nil {
		return err
	}
	for ring := range buffer(line, *radiusM) {
		if err := a.keep(orb.Polygon{ring}); err != nil {
			return err
		}
	}
	return nil
}

func (a *area) keep(polygon orb.Polygon) error {
	for _, ring := range polygon {
		if a.verticesLeft -= len(ring); a.verticesLeft < 0 {
			return errVertices
		}
	}
	a.polygons = append(a.polygons, polygon)
	return nil
}

// checkPath refuses what is not longitude and latitude, and edges that could be meant either way round the world.
// It moves a latitude that rounding put beyond a pole onto it.
func checkPath(path []orb.Point) error {
	for i, p := range path {
		lon, lat := math.Abs(p.Lon()), math.Abs(p.Lat())
		switch {
		case lon <= 540 && lat <= 90+roundingDeg:
			path[i][1] = max(-90, min(90, p.Lat()))
		case lon <= 90 && lat <= 180:
			return fmt.Errorf("%s has a latitude beyond the pole; put the longitude first", showPoint(p))
		default:
			return convertible{unknownCRS: true,
				fault: showPoint(p) + " is not a longitude and a latitude, so the layer seems to be projected"}
		}
	}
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

func onAntimeridian(p orb.Point) bool {
	return math.Abs(math.Remainder(p.Lon()-180, 360)) <= roundingDeg
}

func showPoint(p orb.Point) string { return fmt.Sprintf("[%.10g, %.10g]", p.Lon(), p.Lat()) }
