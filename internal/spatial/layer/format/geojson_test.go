package format

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func polygonOf(rings string) string { return `{"type":"Polygon","coordinates":` + rings + `}` }

func yardOf(geometry string) string { return collectionOf(featureOf(`"name":"yard"`, geometry)) }

func withCRS(name string) string {
	return fmt.Sprintf(`{"type":"FeatureCollection","crs":{"type":"name","properties":{"name":%q}},"features":[%s]}`,
		name, featureOf(`"name":"yard"`, square))
}

func inUTF16(t testing.TB, text string) string {
	t.Helper()
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	return text
}

func TestGeoJSONAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"plain":           squares("yard"),
		"byte order mark": "\ufeff" + squares("yard") + "\r\n",
		"UTF-16":          inUTF16(t, squares("yard")),
		"a lone feature":  featureOf(`"name":"yard"`, square),
		"sorted keys": `{"features":[{"geometry":{"coordinates":[[[0,0],[2,0],[2,2],[0,2],[0,0]]],"type":"Polygon"},` +
			`"properties":{"name":"yard"},"type":"Feature"}],"type":"FeatureCollection"}`,
		"QGIS":                   withCRS("urn:ogc:def:crs:OGC:1.3:CRS84"),
		"NAD83(2011)":            withCRS("urn:ogc:def:crs:EPSG::6318"),
		"MAGNA-SIRGAS":           withCRS("EPSG:4686"),
		"ITRF2014":               withCRS("http://www.opengis.net/def/crs/EPSG/0/9000"),
		"a bad pin":              collectionOf(featureOf(`"name":"yard"`, square), featureOf("", `{"type":"Point","coordinates":[null,1]}`)),
		"no coordinates":         collectionOf(featureOf(`"name":"yard"`, square), featureOf("", polygonOf("null")), featureOf("", polygonOf("[[]]"))),
		"a polygon's extent":     yardOf(strings.Replace(square, "{", `{"extent":{"subType":"Circle"},`, 1)),
		"a web map's circle":     featureOf(`"name":"yard","radius":48.7`, point),
		"radius_m before radius": featureOf(`"name":"yard","radius":900000,"radius_m":5`, point),
		"ED-318":                 yardOf(`{"extent":{"subType":"Circle","radius":300},"type":"Point","coordinates":[1,1]}`),
		"a closed line":          yardOf(`{"type":"MultiLineString","coordinates":[[[0,0,1],[2,0,1],[2,2,1],[0,2,1],[0,0,1]]]}`),
		"a link onward from a whole answer": strings.Replace(squares("yard"), "{",
			`{"numberMatched":1,"numberReturned":1,"links":[{"rel":"next","href":"x"}],`, 1),
		"ETRS89":               withCRS("urn:ogc:def:crs:EPSG::4258"),
		"clockwise":            yardOf(polygonOf(`[[[0,0],[0,2],[2,2],[2,0],[0,0]]]`)),
		"unclosed":             yardOf(polygonOf(`[[[0,0],[2,0],[2,2],[0,2]]]`)),
		"heights and measures": yardOf(polygonOf(`[[[0,0,5],[2,0,null],[2,2,5,1],[0,2,5],[0,0,6]]]`)),
		"a collection": yardOf(`{"type":"GeometryCollection","geometries":[null,` + point +
			`,{"type":"GeometryCollection","geometries":[` + square + `]}]}`),
		"a polygon with a radius": collectionOf(featureOf(`"name":"yard","radius_m":900000`, square)),
		"empty cells":             collectionOf(featureOf(`"id":null,"name":" yard ","margin_m":"","dwell":null`, square)),
	} {
		t.Run(name, func(t *testing.T) {
			ix := parse(t, "site.GeoJSON", text).Index
			if in, out := zonesAt(ix, 1, 1), zonesAt(ix, 3, 1); in != "site/yard" || out != "" {
				t.Errorf("inside: %q, outside: %q", in, out)
			}
		})
	}
}

func TestGeoJSONShapes(t *testing.T) {
	for name, c := range map[string]struct {
		geometry string
		in, out  [2]float64
	}{
		"hole":       {polygonOf(`[[[0,0],[9,0],[9,9],[0,9],[0,0]],[[3,3],[6,3],[6,6],[3,6],[3,3]]]`), [2]float64{1, 1}, [2]float64{4, 4}},
		"past 180":   {polygonOf(`[[[179,0],[181,0],[181,1],[179,1],[179,0]]]`), [2]float64{-179.5, .5}, [2]float64{0, .5}},
		"polar cap":  {polygonOf(`[[[-180,80],[180.00000000000006,80],[180,90.00000000000001],[-180,90]]]`), [2]float64{7, 90}, [2]float64{7, 79}},
		"Antarctica": {polygonOf(`[[[0,-70],[90,-66],[180,-84],[-179.9,-84],[-90,-72],[0,-70]]]`), [2]float64{-100, -89}, [2]float64{-90, -71}},
		"overlapping parts": {`{"type":"MultiPolygon","coordinates":[[[[0,0],[2,0],[2,2],[0,2]]],[[[1,1],[3,1],[3,3],[1,3]]]]}`,
			[2]float64{1.5, 1.5}, [2]float64{2.5, .5}},
	} {
		ix := parse(t, "site.json", c.geometry).Index
		if in, out := zonesAt(ix, c.in[0], c.in[1]), zonesAt(ix, c.out[0], c.out[1]); in != "site/1" || out != "" {
			t.Errorf("%s: inside: %q, outside: %q", name, in, out)
		}
	}
}

func TestNames(t *testing.T) {
	for members, want := range map[string]string{
		`"id":"a","properties":{"id":"b","name":"c"}`: "a",
		`"properties":{"name":"c","ID":"b"}`:          "b",
		`"properties":{"NAME":"upper","name":"c"}`:    "c",
		`"properties":{"name":"","Name":"c"}`:         "c",
		`"properties":{"name":"K\u00f6ln/Süd"}`:       "Köln/Süd",
		`"id":0`:                                      "0",
		`"id":12345678901234567890`:                   "12345678901234567890",
		`"properties":{"id":7.0}`:                     "7",
		`"id":null,"properties":null`:                 "2",
		`"properties":[]`:                             "2",
	} {
		text := collectionOf(featureOf("", "null"), `{"type":"Feature","geometry":`+square+","+members+"}")
		if got := onlyZone(t, parse(t, "dir/site.v2.geojson", text)).Name; got != "site.v2/"+want {
			t.Errorf("%s: got %q, want site.v2/%s", members, got, want)
		}
	}
}

func TestMergingAndSkipping(t *testing.T) {
	set := parse(t, "site.geojson", collectionOf(
		featureOf(`"name": "yard", "z": 12345678901234567890, "a": [1, 2]`, square),
		featureOf(`"name":"yard","dwell":"1m"`, polygonOf(`[[[5,5],[7,5],[7,7],[5,7]]]`)),
		featureOf(`"name":"pin"`, point),
		featureOf(`"radius_m":5`, `{"type":"LineString","coordinates":[]}`),
		featureOf("", polygonOf(`[]`)),
		featureOf("", "null"),
	))
	if set.Name != "site" || set.Names != 1 || set.Skipped != 4 {
		t.Errorf("got %+v", set.Layer)
	}
	zone := onlyZone(t, set)
	if string(zone.Properties) != `{"name":"yard","z":12345678901234567890,"a":[1,2]}` || zone.Dwell != time.Minute {
		t.Errorf("properties %s, dwell %v", zone.Properties, zone.Dwell)
	}
	if zonesAt(set.Index, 1, 1) != "site/yard" || zonesAt(set.Index, 6, 6) != "site/yard" {
		t.Error("a part of the zone is missing")
	}
}

func TestMarginAndDwell(t *testing.T) {
	for value, want := range map[string]float64{`0`: 0, `2.5`: 2.5, `"2.5"`: 2.5, `" 25 m"`: 25, `1e2`: 100} {
		if got := onlyZone(t, parse(t, "a.json", featureOf(`"MARGIN_M":`+value, square))).MarginM; got == nil || *got != want {
			t.Errorf("margin_m %s: got %v, want %v", value, got, want)
		}
	}
	for value, want := range map[string]time.Duration{
		`"90s"`: 90 * time.Second, `"1.5h"`: 90 * time.Minute, `"1 h 30 min"`: 90 * time.Minute, `"5 m"`: 5 * time.Minute,
		`"500 ms"`: time.Second / 2, `0`: -1, `"0s"`: -1, `"None"`: -1, `""`: 0,
	} {
		if got := onlyZone(t, parse(t, "a.json", featureOf(`"dwell":`+value, square))).Dwell; got != want {
			t.Errorf("dwell %s: got %v, want %v", value, got, want)
		}
	}
}

func TestRefusalsNameTheZone(t *testing.T) {
	deep := strings.Repeat(`{"type":"GeometryCollection","geometries":[`, 3000) + square + strings.Repeat(`]}`, 3000)
	for _, c := range []struct{ properties, geometry, want string }{
		{``, polygonOf(`[[[500000,5200000],[500100,5200000],[500100,5200100]]]`), "-t_srs EPSG:4326 -lco RFC7946=YES site-wgs84.geojson site.geojson"},
		{``, polygonOf(`[[[37,-122],[38,-122],[38,-121]]]`), "longitude first"},
		{``, polygonOf(`[[[179,-17],[-179,-17],[-179,-16],[179,-16]]]`), "either way round"},
		{``, polygonOf(`[[[-170,0],[0,5],[170,0]]]`), "either way round"}, // the edge that closes it
		{``, polygonOf(`[[[7],[8,1],[8,2],[7]]]`), "[longitude, latitude]"},
		{``, polygonOf(`[[["7","1"],[8,1],[8,2]]]`), "[longitude, latitude]"},
		{``, polygonOf(`[[null,[8,1],[8,2],[7,1]]]`), "[longitude, latitude]"},
		{``, polygonOf(`[[[7,1,8,1,8,2]]]`), "[longitude, latitude]"},
		{``, polygonOf(`[[[1e999,1],[8,1],[8,2]]]`), "[longitude, latitude]"},
		{``, polygonOf(`[[7,1],[8,1],[8,2]]`), "brackets"},
		{``, polygonOf(`[[[7,1],[8,1],[7,1]]]`), "three corners"},
		{``, polygonOf(`[[],[[7,1],[8,1],[8,2]]]`), "three corners"},
		{``, `{"type":"Polygon"}`, "missing"},
		{``, `{"type":"Circle","coordinates":[1,1]}`, "none of Polygon"},
		{``, deep, "nested more than 64"},
		{`,"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99), square, "nested more than 64"},
		{`,"a":"` + strings.Repeat("x", maxPropertyBytes) + `"`, square, "256 KiB"},
		{`,"radius_m":"1,500"`, point, `radius_m is "1,500"`},
		{`,"radius_m":"2 km"`, point, `radius_m is "2 km"`},
		{`,"radius_m":"NaN"`, point, `radius_m is "NaN"`},
		{`,"radius_m":0`, point, "radius_m is 0"},
		{`,"radius_m":3e6`, point, "to 2000000"},
		{`,"margin_m":-1`, square, "margin_m is -1"},
		{`,"margin_m":true`, square, "margin_m is true"},
		{`,"dwell":120`, square, "dwell is 120; write a time with its unit"},
		{`,"dwell":"1:30"`, square, `dwell is "1:30"`},
		{`,"dwell":"1 5m"`, square, `dwell is "1 5m"`},
		{`,"dwell":"-5m"`, square, `dwell is "-5m"`},
		{`,"dwell":"5m"`, square, "disagree on dwell"},
		{`,"margin_m":2`, square, "disagree on margin_m"},
	} {
		t.Run(c.want, func(t *testing.T) {
			// The name stands after the geometry, as some tools write it.
			bad := fmt.Sprintf(`{"type":"Feature","geometry":%s,"properties":{"name":"bad"%s}}`, c.geometry, c.properties)
			_, err := read(t, "site.geojson", collectionOf(featureOf(`"name":"bad","dwell":"1m","margin_m":1`, square), bad))
			wantError(t, err, `zone "bad": `, c.want)
		})
	}
}

func TestRefusalsOfAWholeFile(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", "empty"},
		{" \n", "empty"},
		{strings.Repeat("[", 1e6), "not GeoJSON"},
		{`{"a":` + strings.Repeat("[", 1e6), "nested more than"},
		{"<html>", "line 1"},
		{"{\n\n\"type\": 'x'}", "line 3"},
		{collectionOf(featureOf(`"name":"K`+"\xf6"+`ln"`, square)), "UTF-8"},
		{featureOf(`"dwell":"1m","dwell":"2m"`, square), `"dwell" stands twice`},
		{withCRS("urn:ogc:def:crs:EPSG::25832"), "ogr2ogr"},
		{withCRS("EPSG:4121"), "ogr2ogr"},
		{`{"name":"maps"}`, "keep it elsewhere"},
		{yardOf(point), "radius_m"},
		{featureOf(`"radius":"large"`, point), "radius_m"},
		{yardOf("null"), "no feature has coordinates"},
		{featureOf(`"radius_m":5`, `{"type":"Point","coordinates":[null,1]}`), "[longitude, latitude]"},
		{strings.Replace(squares("a"), "{", `{"exceededTransferLimit":true,`, 1), "one page"},
		{strings.Replace(squares("a"), "{", `{"properties":{"exceededTransferLimit":true},`, 1), "one page"},
		{strings.Replace(squares("a"), "{", `{"links":[{"rel":"next","href":"x"}],`, 1), "one page"},
		{strings.Replace(squares("a"), "{", `{"numberMatched":3,"numberReturned":1,`, 1), "one page"},
		{`{"type":"Topology"}`, "ogr2ogr"},
		{`{"features":[{"attributes":{},"geometry":{"rings":[]}}]}`, "ogr2ogr"},
		{featureOf("", square) + "\n" + featureOf("", square), "ogr2ogr"},
		{`{"type":"FeatureCollection"}`, `no "features"`},
		{collectionOf("null"), `"Feature"`},
		{squares(strings.Repeat("x", maxNameBytes+1)), "short id"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := read(t, "site.geojson", c.text)
			wantError(t, err, c.want)
		})
	}
}

func TestNoPartOfAFileLoads(t *testing.T) {
	placemark := kmlOf("<Placemark>" + kmlSquare + "</Placemark>")
	for name, text := range map[string]string{
		"a.geojson": squares("a", "b"), "a.kml": placemark, "a.kmz": zipOf(t, "doc.kml", placemark),
	} {
		for n := range len(text) {
			if _, err := read(t, name, text[:n]); err == nil {
				t.Errorf("%s loaded though cut to %q", name, text[:n])
			}
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		room       Size
		name, text string
		want       string
	}{
		{Size{1, 99}, "a.json", squares("a", "b"), "1000000 features"},
		{Size{9, 9}, "a.json", squares("a", "b"), "10000000 vertices"},
		{Size{9, 1}, "a.json", squares("a"), "10000000 vertices"},
		{Size{9, 3}, "a.json", featureOf(`"radius_m":5`, point), "10000000 vertices"},
		{Size{9, 4}, "a.kml", kmlOf("<Placemark>" + kmlSquare + "</Placemark>"), "10000000 vertices"},
		{Size{9, 2}, "a.csv", "WKT\n\"POLYGON ((0 0, 1 0, 1 1))\"", "10000000 vertices"},
	} {
		_, err := readWith(t, c.name, c.text, Options{Room: c.room})
		wantError(t, err, c.want)
		if !IsOutOfRoom(err) {
			t.Errorf("%v does not count as out of room", err)
		}
	}
}
