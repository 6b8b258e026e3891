package layer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geojson"
)

var geometryTypes = []string{
	"Polygon", "MultiPolygon", "Point", "MultiPoint", "LineString", "MultiLineString", "GeometryCollection",
}

var errPosition = errors.New("a position is not [longitude, latitude] in numbers; check the brackets and quotes")

// decodeGeometry has orb decode one GeoJSON geometry, which is valid JSON. It gives nil for none.
func decodeGeometry(value jsontext.Value, verticesLeft int) (orb.Geometry, error) {
	if value.Kind() == 'n' {
		return nil, nil
	}
	// Every position opens a bracket, and far fewer rings do: this refuses before the memory is taken.
	if bytes.Count(value, []byte{'['}) > 2*verticesLeft+2 {
		return nil, errVertices
	}
	makeOrbStrict()
	var g geojson.Geometry
	switch err := g.UnmarshalJSON(value); { // UnmarshalGeometry would pass over the text once more
	case err == nil:
		return g.Geometry(), nil
	case errors.Is(err, errNesting):
		return nil, errNesting
	case errors.Is(err, errPosition):
		return nil, errPosition
	case errors.Is(err, geojson.ErrInvalidGeometry):
		return nil, fmt.Errorf(`a geometry's "type" is none of %s; correct it`, strings.Join(geometryTypes, ", "))
	}
	return nil, errors.New(`a geometry's "coordinates" are missing or not nested as its "type" needs; check the brackets`)
}

// makeOrbStrict sets the hook through which orb reads JSON. Left alone, orb takes [7] for the position (7, 0), panics
// on a null in a collection, and spends four times as long.
var makeOrbStrict = sync.OnceFunc(func() {
	geojson.CustomJSONUnmarshaler = strictJSON{json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(decodePosition),
		json.UnmarshalFromFunc(decodeRing),
		json.UnmarshalFromFunc(decodeCollection),
	))}
})

type strictJSON struct{ options json.Options }

func (s strictJSON) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, s.options) }

// decodePosition wants two numbers, and passes over the height and the measure that may follow them.
func decodePosition(d *jsontext.Decoder, p *orb.Point) error {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '[' {
		return errPosition
	}
	for axis := range p {
		number, err := d.ReadValue()
		if err != nil {
			return errPosition
		}
		if p[axis], err = strconv.ParseFloat(string(number), 64); err != nil {
			return errPosition
		}
	}
	for range 3 {
		switch next, err := d.ReadToken(); {
		case err == nil && next.Kind() == ']':
			return nil
		case err != nil || next.Kind() != '0' && next.Kind() != 'n':
			return errPosition
		}
	}
	return errPosition
}

// decodeRing allocates a ring once, at its size. Growing each by doubling would triple the garbage of a load.
func decodeRing(d *jsontext.Decoder, ring *orb.Ring) error {
	if open, err := d.ReadToken(); err != nil || open.Kind() != '[' {
		return errPosition
	}
	positions := make(orb.Ring, 0, 256) // on the stack
	for d.PeekKind() != ']' {
		var p orb.Point
		if err := decodePosition(d, &p); err != nil {
			return err
		}
		positions = append(positions, p)
	}
	*ring = make(orb.Ring, len(positions))
	copy(*ring, positions)
	_, err := d.ReadToken()
	return err
}

// decodeCollection bounds the nesting, since orb reads the text again at each level, and drops null members.
func decodeCollection(d *jsontext.Decoder, members *[]*geojson.Geometry) error {
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	if err := checkNesting(new(jsontext.Decoder), value); err != nil {
		return err
	}
	if err := json.Unmarshal(value, members); err != nil {
		return err
	}
	*members = slices.DeleteFunc(*members, func(g *geojson.Geometry) bool { return g == nil })
	return nil
}
