package layer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

var geometryTypes = []string{
	"Polygon", "MultiPolygon", "Point", "MultiPoint", "LineString", "MultiLineString", "GeometryCollection",
}

var (
	errPosition = errors.New("a position is not [longitude, latitude] in numbers; check the brackets and quotes")
	errBrackets = errors.New(`a geometry's "coordinates" are missing or not nested as its "type" needs; check the brackets`)
)

// coordinates reads the member of that name, which is valid JSON. It is most of a layer's text, and a JSON decoder takes
// several times as long over it. After a fault it reads nothing more.
type coordinates struct {
	text         []byte // what is left
	verticesLeft int
	fault        error
	scratch      []orb.Point
}

// addTo adds a geometry of the given type, other than a collection, to a shape.
func (c *coordinates) addTo(s *shape, kind string, extentM float64) {
	switch kind {
	case "Point":
		if p, ok := c.position(); ok || c.fault != nil {
			s.addPins([]orb.Point{p}, extentM, c.fault)
		}
	case "MultiPoint":
		points := c.path()
		s.addPins(points, extentM, c.fault)
	case "LineString":
		line := c.path()
		s.addLine(line, c.fault)
	case "MultiLineString":
		for _, line := range c.polygon() {
			s.addLine(line, nil)
		}
		s.addLine(nil, c.fault)
	case "Polygon":
		polygon := c.polygon()
		s.addPolygon(polygon, c.fault)
	case "MultiPolygon":
		c.list(func() { s.addPolygon(c.polygon(), nil) })
		s.addPolygon(nil, c.fault)
	default:
		s.fault = fmt.Errorf(`a geometry's "type" is none of %s; correct it`, strings.Join(geometryTypes, ", "))
	}
}

func (c *coordinates) polygon() (polygon orb.Polygon) {
	c.list(func() { polygon = append(polygon, c.path()) })
	return polygon
}

// path allocates its list once, at its size. Growing each by doubling would triple the garbage of a load.
func (c *coordinates) path() []orb.Point {
	c.scratch = c.scratch[:0]
	c.list(func() {
		p, ok := c.position()
		if !ok {
			c.fail(errPosition)
		}
		c.scratch = append(c.scratch, p)
	})
	return slices.Clone(c.scratch)
}

// list reads an array, and calls item to read each of its values.
func (c *coordinates) list(item func()) {
	if !c.take('[') {
		c.fail(errBrackets)
	}
	for c.fault == nil && !c.take(']') {
		item()
	}
}

// position wants two numbers, and passes over the height and the measure that may follow them. An empty one is no fault.
func (c *coordinates) position() (p orb.Point, ok bool) {
	if c.verticesLeft--; c.verticesLeft < 0 {
		c.fail(errVertices)
	}
	if !c.take('[') {
		c.fail(errPosition)
	}
	count := 0
	for ; c.fault == nil && !c.take(']'); count++ {
		word := c.word()
		if count >= len(p) && bytes.Equal(word, []byte("null")) {
			continue
		}
		number, err := strconv.ParseFloat(string(word), 64)
		if err != nil || count == 4 {
			c.fail(errPosition)
		} else if count < len(p) {
			p[count] = number
		}
	}
	if count == 1 {
		c.fail(errPosition)
	}
	return p, count > 0
}

// take passes over spaces and commas, and then over the bracket if it is next.
func (c *coordinates) take(bracket byte) bool {
	for i, next := range c.text {
		if next > ' ' && next != ',' {
			if next == bracket {
				i++
			}
			c.text = c.text[i:]
			return next == bracket
		}
	}
	return false
}

func (c *coordinates) word() []byte {
	text, end := c.text, 0
	for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' {
		end++
	}
	c.text = text[end:]
	return text[:end]
}

func (c *coordinates) fail(err error) {
	if c.fault == nil {
		c.fault = err
	}
}
