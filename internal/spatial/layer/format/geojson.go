package format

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
	paging   Paging
	brackets int    // in the feature's coordinates so far
	spare    []byte // memory that the next object's coordinates may use
	text     []byte // memory for the next geometry that orb decodes
}

// An object is a GeoJSON object of any type. Its members come in any order, so its type is known only at its end.
type object struct {
	kind        string // its "type"
	hasFeatures bool
	isEsri      bool
	serverFault error
	coordinates []byte
	extentM     float64
	extentFault error
	geometries  shape // of a GeometryCollection
	feature
}

func readGeoJSON(content *io.SectionReader, b *builder) error {
	r := geojsonReader{stream: jsontext.NewDecoder(bufio.NewReaderSize(asText(fromStart(content)), 64<<10)), builder: b}
	err := r.document()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(syntax, asText(fromStart(content)))
	}
	if _, ok := errors.AsType[notGeoJSON](err); ok && isED269(content) {
		return errors.New("it holds drone zones in the form ED-269, which is not GeoJSON; get the publisher's ED-318 edition")
	}
	return err
}

// A notGeoJSON is sound JSON of some other kind.
type notGeoJSON struct{ error }

func isED269(content *io.SectionReader) bool {
	head, _ := io.ReadAll(io.LimitReader(asText(fromStart(content)), 1<<20)) // what cannot be read shows nothing
	return bytes.Contains(head, []byte(`"horizontalProjection"`))
}

// serverFault words the error that ArcGIS sends with the status 200. Its details are left out, as they may quote the URL.
func serverFault(value jsontext.Value) error {
	var fault struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if err := json.Unmarshal(value, &fault); err != nil || fault.Code == 0 {
		return nil
	}
	return fmt.Errorf("the server answered with error %d, %.80q, in place of a layer; check the URL and its token", fault.Code, fault.Message)
}

func (r *geojsonReader) document() error {
	if r.stream.PeekKind() != '{' {
		if _, err := r.stream.ReadToken(); errors.Is(err, io.EOF) {
			return errEmpty
		} else if err != nil {
			return err
		}
		return notGeoJSON{errors.New(`not GeoJSON; wrap the features in {"type": "FeatureCollection", "features": [...]}`)}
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
		return r.paging.checkWhole(r.builder.used.Features)
	case top.kind == "FeatureCollection":
		return errors.New(`the FeatureCollection has no "features"; save the layer again`)
	case top.kind == "Feature": // it is the layer's only one
	case slices.Contains(geometryTypes, top.kind):
		r.addGeometry(&top.shape, &top)
	case top.kind == "Topology":
		return convertible{fault: "gnssd does not read TopoJSON", sourceCRS: "EPSG:4326"}
	case top.serverFault != nil:
		return top.serverFault
	default:
		return notGeoJSON{fmt.Errorf(`not GeoJSON: its "type" is %.40q; save it as GeoJSON or, if it is no layer, keep it elsewhere`, top.kind)}
	}
	top.id = top.identity()
	return r.builder.add(&top.feature)
}

// object reads the members of one object. A feature among them goes to the builder at once.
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
			return eachItem(r.stream, func() error { return r.geometry(&o.geometries) })
		}
		value, err := r.stream.ReadValue()
		if err != nil {
			return err
		}
		if top {
			r.paging.note(key, value)
		}
		switch key {
		case "type":
			o.kind = scalarText(value)
		case "id":
			o.id = scalarText(value)
		case "properties":
			o.properties = value.Clone()
		case "coordinates":
			o.coordinates = r.spare[:0]
			o.coordinates = append(o.coordinates, value...)
			r.spare = nil
		case "extent":
			o.extentM, o.extentFault = circleExtent(value)
		case "attributes":
			o.isEsri = true
		case "error":
			o.serverFault = serverFault(value)
		case "crs":
			return checkCRS(value, top)
		}
		return nil
	})
}

func (r *geojsonReader) feature() error {
	var o object
	var err error
	r.brackets = 0
	if r.stream.PeekKind() == '{' {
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
		o.fault = notGeoJSON{errors.New(`it is not a GeoJSON feature; give it "type": "Feature"`)}
	}
	o.id = o.identity()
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
		s.fault = notGeoJSON{errors.New(`a geometry is not an object; write it as {"type": "Polygon", "coordinates": [...]}`)}
	}
	return r.stream.SkipValue()
}

// addGeometry gives orb one geometry at a time, so that a bad pin in a collection does not take the polygons with it.
func (r *geojsonReader) addGeometry(s *shape, o *object) {
	isPins := strings.HasSuffix(o.kind, "Point")
	if isPins {
		s.fault = cmp.Or(s.fault, o.extentFault)
	}
	// At least half of the brackets open positions, so counting them finds too many vertices before they take memory.
	r.brackets += bytes.Count(o.coordinates, []byte("["))
	switch {
	case o.kind == "GeometryCollection":
		s.addShape(&o.geometries)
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
	geometry, err := decodeGeometry(r.text)
	switch {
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
	err := json.Unmarshal(value, &extent)
	if err != nil || !strings.EqualFold(extent.SubType, "Circle") {
		return 0, nil
	}
	radius := scalarText(extent.Radius)
	return parseMetres("the radius of its extent", radius, strconv.Quote(radius), minRadiusM, maxRadiusM)
}

// explainSyntax words an error of syntax, reading the text again to find its line.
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
