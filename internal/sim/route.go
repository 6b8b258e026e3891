package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/paulmach/orb"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxRouteBytes = 32 << 20

// geoJSON is any GeoJSON object, as far as a route needs it.
type geoJSON struct {
	Type                 string
	Coordinates          json.RawMessage
	Geometry             *geoJSON
	Features, Geometries []geoJSON
}

// ReadRoute returns the corners, for Loop, of the first line in a GeoJSON text. A line that does not end where it
// began is driven there and back.
func ReadRoute(r io.Reader) ([]orb.Point, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxRouteBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxRouteBytes {
		return nil, fmt.Errorf("it is over %d MB: simplify the line", maxRouteBytes>>20)
	}
	var root geoJSON
	if err := json.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("it is not GeoJSON: %w", err)
	}
	line := root.firstLine()
	if line == nil {
		return nil, errors.New("it holds no LineString: draw the route as a line")
	}
	corners, err := line.corners()
	if err != nil {
		return nil, err
	}
	if last := len(corners) - 1; corners[0] != corners[last] {
		back := slices.Clone(corners[1:last])
		slices.Reverse(back)
		corners = append(corners, back...)
	}
	return corners, nil
}

func (g *geoJSON) firstLine() *geoJSON {
	if g == nil || g.Type == "LineString" || g.Type == "MultiLineString" {
		return g
	}
	for _, child := range slices.Concat(g.Features, g.Geometries) {
		if line := child.firstLine(); line != nil {
			return line
		}
	}
	return g.Geometry.firstLine()
}

// corners joins the parts of a MultiLineString, which is how a GPX track with pauses is converted.
func (g *geoJSON) corners() (corners []orb.Point, err error) {
	parts := make([][][]*float64, 1)
	if g.Type == "LineString" {
		err = json.Unmarshal(g.Coordinates, &parts[0])
	} else {
		err = json.Unmarshal(g.Coordinates, &parts)
	}
	if err != nil {
		return nil, fmt.Errorf("the coordinates of its %s are not lists of numbers", g.Type)
	}
	for i, p := range slices.Concat(parts...) {
		if len(p) < 2 || p[0] == nil || p[1] == nil || math.Abs(*p[0]) > 360 || math.Abs(*p[1]) > 90 {
			return nil, fmt.Errorf("point %d is not a longitude and a latitude: export the route in WGS 84 (EPSG:4326)", i+1)
		}
		corners = append(corners, orb.Point{*p[0], *p[1]})
	}
	if len(corners) < 2 {
		return nil, errors.New("its line has fewer than two points")
	}
	return corners, nil
}
