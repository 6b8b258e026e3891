package layer

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/paulmach/orb"
)

// placemarkReader gathers one KML placemark.
type placemarkReader struct {
	*kmlReader
	members  []byte          // of its properties, as JSON without the braces
	keys     map[string]bool // among them
	named    bool
	parts    orb.Collection
	vertices int
	fault    error
}

func (r *kmlReader) placemark(element xml.StartElement) (feature, error) {
	p := placemarkReader{kmlReader: r, keys: map[string]bool{}}
	err := p.children(p.child)
	f := feature{geometry: p.parts, fault: p.fault, properties: fmt.Appendf(nil, "{%s}", p.members)}
	if !p.named { // the id attribute comes last, because it is the editor that makes it up
		f.id = attribute(element, "id")
	}
	return f, err
}

func (p *placemarkReader) child(element xml.StartElement) error {
	switch name := element.Name.Local; name {
	case "name", "description":
		return p.property(name)
	case "SimpleData":
		return p.property(attribute(element, "name"))
	case "Data":
		return p.children(func(part xml.StartElement) error {
			if part.Name.Local == "value" {
				return p.property(attribute(element, "name"))
			}
			return p.skip(part)
		})
	case "ExtendedData", "SchemaData", "MultiGeometry", "MultiTrack":
		return p.children(p.child)
	case "Polygon", "LinearRing":
		var polygon orb.Polygon
		err := p.paths(element, func(path []orb.Point) { polygon = append(polygon, path) })
		p.parts = append(p.parts, polygon)
		return err
	case "Point", "LineString", "Track":
		var line orb.LineString
		err := p.paths(element, func(path []orb.Point) { line = append(line, path...) })
		p.parts = append(p.parts, line)
		return err
	}
	return p.skip(element)
}

// property reads the open element's text as a property. Of two with one key, the first stands.
func (p *placemarkReader) property(key string) error {
	value, err := p.text()
	if err != nil || key == "" || value == "" || p.keys[key] {
		return err
	}
	p.keys[key] = true
	p.named = p.named || strings.EqualFold(key, keyNames[keyID]) || strings.EqualFold(key, keyNames[keyName])
	if len(p.members) > 0 {
		p.members = append(p.members, ',')
	}
	if p.members, err = jsontext.AppendQuote(p.members, key); err != nil {
		return err
	}
	p.members, err = jsontext.AppendQuote(append(p.members, ':'), value)
	return err
}

// paths calls found with each list of positions in an element.
func (p *placemarkReader) paths(element xml.StartElement, found func([]orb.Point)) error {
	name := element.Name.Local
	if name != "coordinates" && name != "coord" {
		return p.children(func(child xml.StartElement) error { return p.paths(child, found) })
	}
	text, err := p.text()
	if name == "coord" { // one position of a track, with spaces for commas
		text = strings.Join(strings.Fields(text), ",")
	}
	path, fault := parseCoordinates(text, p.builder.verticesLeft()-p.vertices)
	p.vertices += len(path)
	p.fault = cmp.Or(p.fault, fault)
	found(path)
	return err
}

// parseCoordinates reads "lon,lat[,height] lon,lat[,height] ...". As in Google Earth, a space beside a comma does
// not end a position.
func parseCoordinates(text string, verticesLeft int) ([]orb.Point, error) {
	const spaces = " \t\r\n"
	var path []orb.Point
	for text != "" {
		if len(path) >= verticesLeft {
			return nil, errVertices
		}
		start := text
		var numbers [3]float64
		count := 0
		for more := true; more; count++ {
			end := strings.IndexAny(text, spaces+",")
			if end < 0 {
				end = len(text)
			}
			number, err := strconv.ParseFloat(text[:end], 64)
			if err != nil || math.IsNaN(number) || count == len(numbers) {
				return nil, badPosition(start)
			}
			numbers[count] = number
			text, more = strings.CutPrefix(strings.TrimLeft(text[end:], spaces), ",")
			text = strings.TrimLeft(text, spaces)
		}
		if count < 2 {
			return nil, badPosition(start)
		}
		path = append(path, orb.Point{numbers[0], numbers[1]})
	}
	return path, nil
}

func badPosition(text string) error {
	return fmt.Errorf("cannot read a position at %.40q; "+
		"write longitude,latitude with decimal points, and a space between positions", text)
}
