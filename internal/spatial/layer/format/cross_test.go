package format

import (
	"reflect"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

const openLine = `{"type":"LineString","coordinates":[[1,1],[1,1.01],[1.01,1.02]]}`

func TestLinesToCrossInEachFormat(t *testing.T) {
	for name, text := range map[string]string{
		"site.json": featureOf(`"name":"gate","Cross":" Left ","radius_m":5,"watch":"1m"`, openLine),
		"site.kml": kmlOf(`<Placemark><name>gate</name><ExtendedData><Data name="cross"><value>left</value></Data></ExtendedData>` +
			`<LineString><coordinates>1,1 1,1.01 1.01,1.02</coordinates></LineString></Placemark>`),
		"site.csv": "name,cross,WKT\ngate,LEFT,\"LINESTRING (1 1, 1 1.01, 1.01 1.02)\"\n",
	} {
		layer, err := readWith(t, name, text, Options{RadiusM: 50, Emit: record.TypesOf(record.TypeAlarm), Room: allTheRoom})
		must(t, err)
		got := layer.Zones[0]
		got.Properties = nil
		want := spatial.Zone{Name: "site/gate", Cross: spatial.CrossLeft, Lines: []orb.LineString{{{1, 1}, {1, 1.01}, {1.01, 1.02}}}}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", name, got)
		}
	}
}

func TestAWrongCrossIsAFaultOnlyWhereItIsEmitted(t *testing.T) {
	load := func(emit record.Type, features ...string) (*Layer, error) {
		return readWith(t, "site.json", collectionOf(features...), Options{RadiusM: 50, Emit: record.TypesOf(emit), Room: allTheRoom})
	}
	for feature, want := range map[string]string{
		featureOf(`"cross":"High Street"`, openLine): `cross is "High Street"; write "any"`,
		featureOf(`"cross":true`, openLine):          "cross is true",
		featureOf(`"cross":"any"`, square):           "needs an open line",
		featureOf(`"cross":"any"`, point):            "needs an open line",
		featureOf(`"cross":"any"`, `{"type":"LineString","coordinates":[[1,1],[1,1.01],[1.01,1],[1,1]]}`): "needs an open line",
	} {
		_, err := load(record.TypeCross, feature)
		wantError(t, err, want)
		layer, err := load(record.TypeEnter, feature)
		must(t, err)
		if layer.Zones[0].Cross != "" {
			t.Errorf("%s is no area", feature)
		}
	}
	gate := featureOf(`"name":"a","cross":"any"`, openLine)
	_, err := load(record.TypeCross, gate, featureOf(`"name":"a"`, square))
	wantError(t, err, "disagree on cross")
	_, err = load(record.TypeCross, featureOf(`"cross":"any"`, `{"type":"LineString","coordinates":[[500000,5000000],[500010,5000000]]}`))
	wantError(t, err, "projected")
}
