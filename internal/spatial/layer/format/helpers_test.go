package format

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// square and kmlSquare hold the point (1, 1).
const (
	square    = `{"type":"Polygon","coordinates":[[[0,0],[2,0],[2,2],[0,2],[0,0]]]}`
	kmlSquare = `<Polygon><outerBoundaryIs><LinearRing><coordinates>0,0 2,0 2,2 0,2 0,0</coordinates></LinearRing></outerBoundaryIs></Polygon>`
	point     = `{"type":"Point","coordinates":[1,1]}`
)

func featureOf(properties, geometry string) string {
	return fmt.Sprintf(`{"type":"Feature","properties":{%s},"geometry":%s}`, properties, geometry)
}

func collectionOf(features ...string) string {
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + `]}`
}

// squares is a layer with one square zone for each name.
func squares(names ...string) string {
	var features []string
	for _, name := range names {
		features = append(features, featureOf(fmt.Sprintf(`"name":%q`, name), square))
	}
	return collectionOf(features...)
}

func kmlOf(body string) string {
	return `<?xml version="1.0" encoding="UTF-8"?><kml xmlns="http://www.opengis.net/kml/2.2"><Document>` + body + `</Document></kml>`
}

func zipOf(t testing.TB, namesAndTexts ...string) string {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for pair := range slices.Chunk(namesAndTexts, 2) {
		file, err := archive.Create(pair[0])
		must(t, err)
		_, err = file.Write([]byte(pair[1]))
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// indexed is a layer with the index of its zones.
type indexed struct {
	*Layer
	Index *spatial.Index
}

var allTheRoom = Size{MaxFeatures, MaxVertices}

// readWith reads a layer without indexing it.
func readWith(t testing.TB, name, text string, o Options) (*Layer, error) {
	return Read(t.Context(), File{Name: name, Content: io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))}, o)
}

func read(t testing.TB, name, text string) (*Layer, error) {
	return readWith(t, name, text, Options{Room: allTheRoom})
}

func parse(t testing.TB, name, text string) indexed {
	t.Helper()
	layer, err := read(t, name, text)
	must(t, err)
	index, err := spatial.NewIndex(layer.Zones)
	must(t, err)
	return indexed{layer, index}
}

// namesOf joins the names of a layer's zones, without the layer's.
func namesOf(set indexed) string {
	return strings.ReplaceAll(strings.Join(set.Index.Names(), "|"), set.Name+"/", "")
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

// zonesAt joins the names of the zones that hold a point with spaces.
func zonesAt(ix *spatial.Index, lon, lat float64) string {
	var v record.Verdict
	ix.Exact(lon, lat, &v)
	return strings.Join(v.Zones, " ")
}

func onlyZone(t testing.TB, set indexed) spatial.Zone {
	t.Helper()
	zones := set.Index.Near(orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}, 2)
	if len(zones) != 1 {
		t.Fatalf("got %d zones, want one", len(zones))
	}
	return zones[0]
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
