package format

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkt"
)

var errWKT = errors.New("its WKT cannot be read; write a point, line or polygon with decimal points, " +
	"such as POLYGON ((13.1 52.5, 13.2 52.5, 13.2 52.6, 13.1 52.5))")

// What GIS programs write and orb does not read.
var (
	wktSRID       = regexp.MustCompile(`^SRID *= *(\d{1,9}) *;`)
	wktDimensions = regexp.MustCompile(`(POINT|STRING|POLYGON|COLLECTION) ?(?:ZM|Z|M)\b`)
	wktHeight     = regexp.MustCompile(`([^ (),]+ [^ (),]+)(?: [-+.\dE]+){1,2} ?([,)])`)
	wktBarePoints = regexp.MustCompile(`MULTIPOINT ?\([^()]+\)`)
)

// decodeWKT has orb decode a geometry in well-known text.
func decodeWKT(text string, verticesLeft int) (orb.Geometry, error) {
	text = strings.ToUpper(text)
	if srid := wktSRID.FindStringSubmatch(text); srid != nil {
		// PostGIS writes longitude first in every system, and 0 for none. ogr2ogr cannot read such a cell.
		if code, _ := strconv.Atoi(srid[1]); code != 0 && !slices.Contains(likeWGS84, code) {
			return nil, fmt.Errorf("its WKT has SRID=%d, which is not WGS84 longitude and latitude; "+
				"export the column as ST_AsText(ST_Transform(geom, 4326))", code)
		}
		text = text[len(srid[0]):]
	}
	switch {
	case strings.Count(text, ",") > verticesLeft:
		return nil, errVertices
	case strings.Count(text, "COLLECTION") > maxNesting:
		return nil, errNesting
	}
	text = strings.Join(strings.Fields(text), " ")
	text = wktDimensions.ReplaceAllString(text, "$1")
	text = wktHeight.ReplaceAllString(text, "$1$2")
	text = wktBarePoints.ReplaceAllStringFunc(text, strings.NewReplacer("(", "((", ",", "),(", ")", "))").Replace)
	if text == "POINT EMPTY" {
		return orb.MultiPoint{}, nil
	}
	geometry, err := wkt.Unmarshal(text)
	if err != nil {
		return nil, errWKT
	}
	return geometry, nil
}
