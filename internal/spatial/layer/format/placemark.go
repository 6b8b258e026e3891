package format

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// placemarkReader gathers one KML placemark.
type placemarkReader struct {
	*kmlReader
	properties textProperties
	named      bool // it has an id or a name among its properties
	shape      shape
	vertices   int
}

func (r *kmlReader) placemark(element xml.StartElement) (feature, error) {
	p := placemarkReader{kmlReader: r}
	err := p.children(p.child)
	f := feature{shape: p.shape, properties: p.properties.object()}
	if !p.named { // the id attribute comes last, because it is the editor that makes it up
		f.id = lastingID(attribute(element, "id"))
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
	case "ExtendedData", "SchemaData", "MultiGeometry", "MultiTrack",
		"MultiPolygon", "MultiLineString", "MultiPoint", "GeometryCollection": // not KML, but Google Earth draws them
		return p.children(p.child)
	case "Polygon", "LinearRing", "Point", "LineString", "Track":
		return p.geometry(element)
	}
	return p.skip(element)
}

// property reads the open element's text as a property.
func (p *placemarkReader) property(key string) error {
	value, err := p.text()
	isName := strings.EqualFold(key, keyNames[keyID]) || strings.EqualFold(key, keyNames[keyName])
	if isName {
		value = lastingID(value) // GeoServer gives a placemark its id for a name
	}
	p.properties.add(key, value)
	if isName && value != "" {
		p.named = true
	}
	return err
}

func (p *placemarkReader) geometry(element xml.StartElement) error {
	var paths orb.Polygon
	var fault error
	err := p.eachCoordinates(element, func(text string) {
		path, err := parseCoordinates(text, p.builder.verticesLeft()-p.vertices)
		p.vertices += len(path)
		paths = append(paths, path)
		fault = cmp.Or(fault, err)
	})
	switch element.Name.Local {
	case "Point":
		p.shape.addPins(slices.Concat(paths...), 0, fault)
	case "LineString", "Track":
		p.shape.addLine(slices.Concat(paths...), fault)
	default:
		p.shape.addPolygon(paths, fault)
	}
	return err
}

// eachCoordinates calls found with each list of positions in an element.
func (p *placemarkReader) eachCoordinates(element xml.StartElement, found func(text string)) error {
	name := element.Name.Local
	if name != "coordinates" && name != "coord" {
		return p.children(func(child xml.StartElement) error { return p.eachCoordinates(child, found) })
	}
	text, err := p.text()
	if name == "coord" { // one position of a track, with spaces for commas
		text = strings.Join(strings.Fields(text), ",")
	}
	found(text)
	return err
}

// parseCoordinates reads "lon,lat[,height] lon,lat[,height] ...". As in Google Earth, a space beside a comma does
// not end a position, and a comma may stand for the space after a height.
func parseCoordinates(text string, verticesLeft int) ([]orb.Point, error) {
	const spaces = " \t\r\n"
	var path []orb.Point
	var numbers []float64 // that commas join
	for text != "" {
		start := text
		numbers = numbers[:0]
		for more := true; more && text != ""; {
			if len(path)+len(numbers)/3 >= verticesLeft {
				return nil, errVertices
			}
			end := strings.IndexAny(text, spaces+",")
			if end < 0 {
				end = len(text)
			}
			number, err := strconv.ParseFloat(text[:end], 64)
			if err != nil || math.IsNaN(number) {
				return nil, badPosition(start)
			}
			numbers = append(numbers, number)
			text, more = strings.CutPrefix(strings.TrimLeft(text[end:], spaces), ",")
			text = strings.TrimLeft(text, spaces)
		}
		if len(numbers) < 2 || len(numbers) > 3 && !arePositionsWithHeights(numbers) {
			return nil, badPosition(start)
		}
		for position := range slices.Chunk(numbers, 3) {
			path = append(path, orb.Point{position[0], position[1]})
		}
	}
	return path, nil
}

// arePositionsWithHeights reports whether a long row of numbers, joined by commas, is positions of three numbers each.
// It could also be numbers with decimal commas, but then all would be whole. Or it could be positions of two numbers
// each, but then a longitude or a latitude would be nearer to the number two before it than to the one three before.
func arePositionsWithHeights(numbers []float64) bool {
	var hasFraction bool
	var byTwos, byThrees float64
	for i, number := range numbers {
		if i%3 == 2 {
			continue
		}
		hasFraction = hasFraction || number != math.Trunc(number)
		if i >= 3 {
			byTwos += math.Abs(number - numbers[i-2])
			byThrees += math.Abs(number - numbers[i-3])
		}
	}
	return len(numbers)%3 == 0 && hasFraction && (len(numbers)%2 == 1 || byThrees < byTwos)
}

func badPosition(text string) error {
	return fmt.Errorf("cannot read a position at %.40q; "+
		"write longitude,latitude with decimal points, and a space between positions", text)
}
