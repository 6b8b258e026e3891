package layer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// square and kmlYard hold the point (1, 1).
const (
	square  = `{"type":"Polygon","coordinates":[[[0,0],[2,0],[2,2],[0,2],[0,0]]]}`
	kmlYard = `<kml><Placemark><name>Süd</name><Polygon><outerBoundaryIs><LinearRing>` +
		`<coordinates>0,0 2,0 2,2 0,2 0,0</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark></kml>`
)

func featureOf(properties string) string {
	return fmt.Sprintf(`{"type":"Feature","properties":{%s},"geometry":%s}`, properties, square)
}

func collectionOf(features ...string) string {
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + `]}`
}

// squares is a layer with one square zone for each name.
func squares(names ...string) string {
	var features []string
	for _, name := range names {
		features = append(features, featureOf(fmt.Sprintf(`"name":%q`, name)))
	}
	return collectionOf(features...)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, name, text string) *Set {
	t.Helper()
	set, err := Parse(name, []byte(text))
	must(t, err)
	return set
}

func sources(paths ...string) (all []config.ZoneSource) {
	for _, path := range paths {
		all = append(all, config.ZoneSource{Path: path})
	}
	return all
}

// namesOf joins the names of a layer's zones, without the layer's.
func namesOf(set *Set) string {
	return strings.ReplaceAll(strings.Join(set.Index.Names(), "|"), set.Layers[0].Name+"/", "")
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// zonesHere joins the names of the zones that hold the point (1, 1) with spaces.
func zonesHere(ix *spatial.Index) string {
	var v record.Verdict
	ix.Exact(1, 1, &v)
	return strings.Join(v.Zones, " ")
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}
