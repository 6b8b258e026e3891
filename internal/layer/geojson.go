package layer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// geojsonReader walks a document a member at a time, so that only one feature's text is in memory at once.
type geojsonReader struct {
	stream  *jsontext.Decoder
	builder *builder
}

// An object is a GeoJSON object of any type. Its members come in any order, so its type is known only at its end.
type object struct {
	kind        string
	hasFeatures bool
	feature
}

func readGeoJSON(content *io.SectionReader, b *builder) error {
	r := geojsonReader{stream: jsontext.NewDecoder(b.text(content)), builder: b}
	again := func() io.Reader { return asText(io.NewSectionReader(content, 0, content.Size())) }
	err := r.document(again)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return explainSyntax(syntax, again())
	}
	return err
}

func (r geojsonReader) document(again func() io.Reader) error {
	if r.stream.PeekKind() != '{' {
		if _, err := r.stream.ReadToken(); errors.Is(err, io.EOF) {
			return errEmpty
		} else if err != nil {
			return err
		}
		return errors.New(`not GeoJSON; wrap the features in {"type": "FeatureCollection", "features": [...]}`)
	}
	top, err := r.object()
	if err != nil {
		return err
	}
	if _, err := r.stream.ReadToken(); err == nil {
		return convertible{fault: "more follows the first GeoJSON object, where one FeatureCollection is wanted"}
	} else if !errors.Is(err, io.EOF) {
		return err
	}

	switch {
	case top.kind == "FeatureCollection" && top.hasFeatures:
		return nil
	case top.kind == "FeatureCollection":
		return errors.New(`the FeatureCollection has no "features"; save the layer again`)
	case top.kind == "Feature":
	case slices.Contains(geometryTypes, top.kind):
		whole, err := io.ReadAll(again())
		if err != nil {
			return err
		}
		top.geometry, top.fault = decodeGeometry(whole, r.builder.verticesLeft())
	default:
		return convertible{fault: fmt.Sprintf(`not GeoJSON: its "type" is %.40q`, top.kind)}
	}
	return r.builder.add(top.feature)
}

func (r geojsonReader) object() (object, error) {
	var o object
	top := r.stream.StackDepth() == 0
	err := eachMember(r.stream, func(key string) error {
		if top && key == "features" && r.stream.PeekKind() == '[' {
			o.hasFeatures = true
			return r.features()
		}
		value, err := r.stream.ReadValue()
		if err != nil {
			return err
		}
		switch key {
		case "type":
			o.kind = scalarText(value)
		case "id":
			o.id = scalarText(value)
		case "properties":
			o.properties = value.Clone()
		case "geometry":
			o.geometry, o.fault = decodeGeometry(value, r.builder.verticesLeft())
		case "crs":
			return checkCRS(value)
		}
		return nil
	})
	return o, err
}

func (r geojsonReader) features() error {
	if _, err := r.stream.ReadToken(); err != nil {
		return err
	}
	for r.stream.PeekKind() != ']' {
		var o object
		var err error
		if r.stream.PeekKind() == '{' {
			o, err = r.object()
		} else {
			_, err = r.stream.ReadToken()
		}
		if err != nil {
			return err
		}
		if o.kind != "Feature" {
			o.fault = convertible{fault: `it lacks the "type": "Feature" of GeoJSON`}
		}
		if err := r.builder.add(o.feature); err != nil {
			return err
		}
	}
	_, err := r.stream.ReadToken()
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

// geographicCRSs are WGS84's names, then the national frames that GDAL by default takes to equal it: ETRS89, NAD83 and
// NAD83(CSRS), GDA94 and GDA2020, NZGD2000, SIRGAS 2000 and JGD2011.
var geographicCRSs = []string{"CRS84", "CRS84H", "4326", "4979", "4258", "4269", "4617", "4283", "7844", "4167", "4674", "6668"}

// checkCRS reads the "crs" member of GeoJSON's first edition, which QGIS still writes.
func checkCRS(value jsontext.Value) error {
	var crs struct {
		Properties struct {
			Name jsontext.Value `json:"name"`
			Code jsontext.Value `json:"code"`
		} `json:"properties"`
	}
	name := scalarText(value)
	if json.Unmarshal(value, &crs) == nil {
		name = scalarText(crs.Properties.Name) + scalarText(crs.Properties.Code)
	}
	code := strings.ToUpper(name[strings.LastIndexAny(name, ":/")+1:])
	if name == "" || slices.Contains(geographicCRSs, code) {
		return nil
	}
	return convertible{fault: fmt.Sprintf("the coordinates are in %.60q, not WGS84 longitude and latitude", name)}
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
	return fmt.Errorf("line %d: %w; save it as JSON in UTF-8", line, err.Err)
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
