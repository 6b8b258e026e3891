package format

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/spatial"
)

// fuzzLoader wants every input to give sound zones, or one line of error.
func fuzzLoader(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		room := Size{MaxFeatures, 20_000} // a corridor round the world would only slow the search
		layer, err := readWith(t, name, string(data), Options{Room: room})
		if err != nil {
			if text := err.Error(); strings.ContainsAny(text, "\r\n\x1b") || len(text) > 2000 {
				t.Fatalf("not one plain line: %q", text)
			}
			return
		}
		index, err := spatial.NewIndex(layer.Zones)
		must(t, err)
		if index.Len() != layer.Names {
			t.Fatalf("%d zones, but %d names", index.Len(), layer.Names)
		}
		for _, zone := range index.Near(orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}, 100) {
			if zone.Name == "site/" || len(zone.Properties) > 0 && !json.Valid(zone.Properties) {
				t.Fatalf("zone %q has properties %s", zone.Name, zone.Properties)
			}
		}
	})
}

func FuzzGeoJSON(f *testing.F) {
	fuzzLoader(f, "site.geojson", squares("a", "a"), square, withCRS("EPSG:4326"),
		featureOf(`"id":1.5,"radius_m":"20","dwell":"1m","margin_m":2`,
			`{"type":"GeometryCollection","geometries":[`+point+`,{"type":"MultiLineString","coordinates":[[[179,89.99],[181,90]]]}]}`))
}

func FuzzKML(f *testing.F) {
	fuzzLoader(f, "site.kml", kmlOf(kmlYard), kmlOf(`<Folder><Placemark id="a"><ExtendedData><Data name="radius_m"><value>9</value>`+
		`</Data></ExtendedData><MultiGeometry><gx:Track><gx:coord>1 2 3</gx:coord></gx:Track></MultiGeometry></Placemark></Folder>`))
}

func FuzzKMZ(f *testing.F) {
	fuzzLoader(f, "site.kmz", zipOf(f, "doc.kml", kmlOf(kmlYard)))
}

func FuzzCSV(f *testing.F) {
	fuzzLoader(f, "site.csv", "Sites\n\nName;Lat;Lon;Radius\na;1,5;2,5;1,500\n",
		"WKT,name,radius_m\n\"GEOMETRYCOLLECTION (POINT Z (1 2 3), MULTIPOLYGON (((0 0, 1 0, 1 1))))\",a,5\n")
}
