package format

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(t *testing.T, dir, line string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", line)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// zipUp packs the files that match a pattern into a folder of the archive.
func zipUp(t *testing.T, archive, folder, pattern string) {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	var namesAndTexts []string
	for _, file := range files {
		namesAndTexts = append(namesAndTexts, folder+filepath.Base(file), textOf(t, file))
	}
	write(t, archive, zipOf(t, namesAndTexts...))
}

func TestConversionAdviceWorksAsPrinted(t *testing.T) {
	if testing.Short() {
		t.Skip("runs ogr2ogr")
	}
	if _, err := exec.LookPath("ogr2ogr"); err != nil {
		t.Skip("needs ogr2ogr, from gdal-bin")
	}
	made := t.TempDir()
	write(t, made+"/in.json", squares("yard"))
	shell(t, made, `ogr2ogr -t_srs EPSG:3857 a.shp in.json; for f in a.*; do cp $f "Bob's $f"; done
		cp a.shp bare.shp; cp a.shx bare.shx; cp a.dbf bare.dbf
		ogr2ogr -nln b one.gpkg a.shp; cp one.gpkg two.gpkg; ogr2ogr -update two.gpkg a.shp; ogr2ogr named.json a.shp`)
	zipUp(t, made+"/my one.zip", "deep down/", made+"/a.*")
	zipUp(t, made+"/two.zip", "", made+"/*a.[sdp]*")
	write(t, made+"/metres.json", yardOf(polygonOf(`[[[0,0],[222000,0],[222000,222000],[0,222000]]]`)))
	write(t, made+"/postgis.json", yardOf(`{"type":"Polygon","crs":{"type":"name","properties":{"name":"EPSG:3857"}},`+
		`"coordinates":[[[0,0],[222000,0],[222000,222000],[0,222000],[0,0]]]}`))
	write(t, made+"/points.csv", "name;X;Y;radius_m\nyard;111319,5;111325,1;50\n")
	write(t, made+"/shapes.csv", "WKT,name\n\"POLYGON ((0 0,222000 0,222000 222000,0 222000,0 0))\",yard\n")
	write(t, made+"/lines.json", featureOf(`"name":"yard"`, square)+"\n"+featureOf(`"name":"yard"`, square))
	write(t, made+"/esri.json", `{"geometryType":"esriGeometryPolygon","spatialReference":{"wkid":4326},"fields":[{"name":"name",`+
		`"type":"esriFieldTypeString"}],"features":[{"attributes":{"name":"yard"},"geometry":{"rings":[[[0,0],[0,2],[2,2],[2,0],[0,0]]]}}]}`)
	write(t, made+"/topo.json", `{"type":"Topology","arcs":[[[0,0],[2,0],[2,2],[0,2],[0,0]]],"objects":{"a":{"type":"GeometryCollection",`+
		`"geometries":[{"type":"Polygon","arcs":[[0]],"properties":{"name":"yard"}}]}}}`)

	for _, name := range []string{
		"Bob's a.shp", "bare.shp", "one.gpkg", "two.gpkg", "my one.zip", "two.zip", "named.json", "metres.json",
		"points.csv", "shapes.csv", "lines.json", "esri.json", "topo.json", "postgis.json",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(made, name)
			_, err := read(t, path, textOf(t, path))
			wantError(t, err, "with: ogr2ogr ")
			_, line, _ := strings.Cut(err.Error(), "with: ")
			if several := strings.HasPrefix(name, "two."); several != strings.HasSuffix(line, " LAYER") {
				t.Fatalf("wrong about its layers: %v", err)
			}
			target := t.TempDir() + "/out.geojson" // two.gpkg and two.zip would share theirs
			line = strings.NewReplacer("LAYER", "a", "EPSG:CODE", "EPSG:3857",
				shellWord(filepath.Join(made, LayerName(name)+".geojson")), target).Replace(line)
			shell(t, made, line)
			set := parse(t, target, textOf(t, target))
			if zonesAt(set.Index, 1, 1) != "out/yard" {
				t.Errorf("%s gave %s", line, namesOf(set))
			}
		})
	}
}
