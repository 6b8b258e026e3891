package format

import (
	"errors"
	"fmt"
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

var (
	errType     = fmt.Errorf(`a geometry's "type" is none of %s; correct it`, strings.Join(geometryTypes, ", "))
	errPosition = errors.New("a position is not [longitude, latitude] in numbers; check the brackets and quotes")
	errBrackets = errors.New(`a geometry's "coordinates" are missing or not nested as its "type" needs; check the brackets`)
)

// decodeGeometry has orb decode a GeoJSON geometry, which is valid JSON and no collection.
func decodeGeometry(text []byte) (orb.Geometry, error) {
	makeOrbStrict()
	var g geojson.Geometry
	err := g.UnmarshalJSON(text) // UnmarshalGeometry would pass over the text once more
	switch {
	case err == nil:
		return g.Geometry(), nil
	case errors.Is(err, errPosition):
		return nil, errPosition
	}
	return nil, errBrackets
}

// makeOrbStrict sets the hook through which orb reads JSON. Left alone, orb takes [7] for the position (7, 0), and
// spends four times as long.
var makeOrbStrict = sync.OnceFunc(func() {
	geojson.CustomJSONUnmarshaler = strictJSON{json.JoinOptions(
		jsontext.AllowDuplicateNames(true), // the text has been checked
		json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(decodePosition), json.UnmarshalFromFunc(decodeRing))),
	)}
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
		p[axis], err = strconv.ParseFloat(string(number), 64)
		if err != nil {
			return errPosition
		}
	}
	for range 3 { // a height, a measure and the bracket
		next, err := d.ReadToken()
		switch {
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
	if d.PeekKind() != '[' {
		return errBrackets
	}
	positions := make(orb.Ring, 0, 64) // on the stack
	err := eachItem(d, func() error {
		var p orb.Point
		err := decodePosition(d, &p)
		positions = append(positions, p)
		return err
	})
	*ring = make(orb.Ring, len(positions))
	copy(*ring, positions)
	return err
}
