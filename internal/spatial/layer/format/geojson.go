package layer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// geojsonReader walks a document a member at a time, so that only one feature's text is in memory at once.
type geojsonReader struct {
	stream   *jsontext.Decoder
	builder  *builder
	page     page
	brackets int    // in the feature's coordinates so far
	spare    []byte // for the next object's coordinates
	text     []byte // for the next geometry that orb decodes
}

// An object is a GeoJSON object of any type. Its members come in any order, so its type is known only at its end.
type object struct {
	kind        string
	hasFeatures bool
	isEsri      bool
	coordinates []byte
	extentM     float64
	extentFault error
	members     shape // of a collection
	feature
}

func readGeoJSON(content *io.SectionReader, b *builder) error {
	r := geojsonReader{stream: jsontext.NewDecoder(bufio.NewReaderSize(asText(fromStart(content)), 64<<10)), builder: b}
	err := r.document()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(syntax, asText(fromStart(content)))
	}
	return err
}

func (r *geojsonReader) document() error {
	if r.stream.PeekKind() != '{' {
		if _, err := r.stream.ReadToken(); errors.Is(err, io.EOF) {
			return errEmpty
		} else if err != nil {
			return err
		}
		return errors.New(`not GeoJSON; wrap the features in {"type": "FeatureCollection", "features": [...]}`)
	}
	var top object
	if err := r.object(&top); err != nil {
		return err
	}
	if _, err := r.stream.ReadToken(); err == nil {
		return convertible{fault: "more follows the first GeoJSON object, where one FeatureCollection is wanted"}
	} else if !errors.Is(err, io.EOF) {
		return err
	}

	switch {
	case top.kind == "FeatureCollection" && top.hasFeatures:
		return r.page.checkWhole()
	case top.kind == "FeatureCollection":
		return errors.New(`the FeatureCollection has no "features"; save the layer again`)
	case top.kind == "Feature":
	case slices.Contains(geometryTypes, top.kind):
		r.addGeometry(&top.shape, &top)
	case top.kind == "Topology":
		return convertible{fault: "gnssd does not read TopoJSON", sourceCRS: "EPSG:4326"}
	default:
		return fmt.Errorf(`not GeoJSON: its "type" is %.40q; save it as GeoJSON or, if it is no layer, keep it elsewhere`, top.kind)
	}
	return r.builder.add(&top.feature)
}

func (r *geojsonReader) object(o *object) error {
	top := r.stream.StackDepth() == 0
	return eachMember(r.stream, func(key string) error {
		switch next := r.stream.PeekKind(); {
		case top && key == "features" && next == '[':
			o.hasFeatures = true
			return eachItem(r.stream, r.feature)
		case key == "geometry":
			return r.geometry(&o.shape)
		case key == "geometries" && next == '[':
			return eachItem(r.stream, func() error { return r.geometry(&o.members) })
		}
		value, err := r.stream.ReadValue()
		if err != nil {
			return err
		}
		if top {
			r.page.note(key, value)
		}
		switch key {
		case "type":
			o.kind = scalarText(value)
		case "id":
			o.id = scalarText(value)
		case "properties":
			o.properties = value.Clone()
		case "coordinates":
			r.spare = append(r.spare[:0], value...)
			o.coordinates, r.spare = r.spare, nil
		case "extent":
			o.extentM, o.extentFault = circleExtent(value)
		case "attributes":
			o.isEsri = true
		case "crs":
			return checkCRS(value, top)
		}
		return nil
	})
}

func (r *geojsonReader) feature() error {
	var o object
	var err error
	if r.brackets = 0; r.stream.PeekKind() == '{' {
		err = r.object(&o)
	} else {
		err = r.stream.SkipValue()
	}
	if err != nil {
		return err
	}
	if o.isEsri && o.kind == "" {
		o.fault = convertible{fault: "it is in Esri's JSON, not GeoJSON"}
	} else if o.kind != "Feature" {
		o.fault = errors.New(`it is not a GeoJSON feature; give it "type": "Feature"`)
	}
	return r.builder.add(&o.feature)
}

// geometry reads one, which may be null, into a shape.
func (r *geojsonReader) geometry(s *shape) error {
	switch next := r.stream.PeekKind(); {
	case r.stream.StackDepth() > maxNesting:
		s.fault = errNesting
	case next == '{':
		var o object
		err := r.object(&o)
		r.addGeometry(s, &o)
		return err
	case next != 'n':
		s.fault = errors.New(`a geometry is not an object; write it as {"type": "Polygon", "coordinates": [...]}`)
	}
	return r.stream.SkipValue()
}

// addGeometry gives orb one geometry at a time, so that a bad pin in a collection does not take the polygons with it.
func (r *geojsonReader) addGeometry(s *shape, o *object) {
	isPins := strings.HasSuffix(o.kind, "Point")
	if isPins {
		s.fault = cmp.Or(s.fault, o.extentFault)
	}
	// Every position opens a bracket, and fewer rings do: this refuses before the memory is taken.
	r.brackets += bytes.Count(o.coordinates, []byte("["))
	switch {
	case o.kind == "GeometryCollection":
		s.addShape(&o.members)
		return
	case !slices.Contains(geometryTypes, o.kind):
		s.fault = errType
		return
	case r.brackets > 2*r.builder.verticesLeft()+2:
		s.fault = errVertices
		return
	case isEmptyValue(o.coordinates):
		return
	}
	r.text = fmt.Appendf(r.text[:0], `{"type":"%s","coordinates":%s}`, o.kind, o.coordinates)
	r.spare = o.coordinates
	switch geometry, err := decodeGeometry(r.text); {
	case err == nil:
		s.addGeometry(geometry, o.extentM)
	case isPins:
		s.addPins(nil, o.extentM, err)
	case strings.HasSuffix(o.kind, "LineString"):
		s.addLine(nil, err)
	default:
		s.addPolygon(nil, err)
	}
}

// isEmptyValue reports whether a value is null or nothing but brackets.
func isEmptyValue(value []byte) bool {
	return string(value) == "null" || len(value) > 0 && len(bytes.TrimLeft(value, "[], \t\r\n")) == 0
}

// circleExtent reads the radius of an ED-318 circle. It gives 0 for an extent of any other kind.
func circleExtent(value jsontext.Value) (float64, error) {
	var extent struct {
		SubType string         `json:"subType"`
		Radius  jsontext.Value `json:"radius"`
	}
	if json.Unmarshal(value, &extent) != nil || !strings.EqualFold(extent.SubType, "Circle") {
		return 0, nil
	}
	return parseMetres("the radius of its extent", scalarText(extent.Radius), strconv.Quote(scalarText(extent.Radius)), minRadiusM, maxRadiusM)
}

// eachItem reads an array. For each item it calls read, which must read it.
func eachItem(d *jsontext.Decoder, read func() error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for d.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

// eachMember reads an object. For each key it calls readValue, which must read the value.
func eachMember(d *jsontext.Decoder, readValue func(key string) error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for {
		key, err := d.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := readValue(key.String()); err != nil {
			return err
		}
	}
}

// checkNesting refuses a value that is nested too deep, using scanner as scratch space.
func checkNesting(scanner *jsontext.Decoder, value jsontext.Value) error {
	scanner.Reset(bytes.NewBuffer(value))
	for {
		if _, err := scanner.ReadToken(); err != nil || scanner.StackDepth() == 0 {
			return err
		}
		if scanner.StackDepth() > maxNesting {
			return errNesting
		}
	}
}

func explainSyntax(err *jsontext.SyntacticError, text io.Reader) error {
	switch {
	case strings.Count(string(err.JSONPointer), "/") > maxNesting:
		return errNesting
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	}
	line := lineCounter(1)
	_, _ = io.CopyN(&line, text, err.ByteOffset) // it was readable a moment ago, and the fault is worth more than its line
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("line %d: %.40q stands twice in one object; remove one", line, err.JSONPointer.LastToken())
	}
	return fmt.Errorf("line %d: %w; mend it, or save it again as JSON in UTF-8", line, err.Err)
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
