package layer

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLoadFolder(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.geojson", squares("yard"))
	write(t, dir+"/b.KML", kmlYard)
	for _, other := range []string{
		".a.geojson", ".#a.geojson", "#a.geojson#", "a.geojson~", "a.geojson.bak", "a.geojson.swp", "~$a.geojson",
		"README.md", "events.jsonl", "a.shp", "a.dbf", "old.json/c.geojson",
	} {
		write(t, filepath.Join(dir, other), "not a layer")
	}
	set, err := Load(t.Context(), Options{Layers: sources(dir, t.TempDir(), dir)})
	must(t, err)
	if got := zonesHere(set.Index); got != "a/yard b/Süd" || len(set.Layers) != 2 {
		t.Errorf("got %q from %+v", got, set.Layers)
	}
}

func TestLoadNothing(t *testing.T) {
	set, err := Load(t.Context(), Options{})
	must(t, err)
	if set.Index.Len() != 0 || set.Layers == nil {
		t.Errorf("got %d zones and layers %#v", set.Index.Len(), set.Layers)
	}
}

func TestLoadRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"one/site.geojson", "two/site.json", "shapes/roads.shp", "Bob's map.gpkg", "site.txt", "huge.json"} {
		write(t, name, squares("yard"))
	}
	must(t, os.Truncate("huge.json", 256<<20+1))
	write(t, "bad.json", featureOf(`"name":"yard","dwell":1`))
	must(t, syscall.Mkfifo("pipe.json", 0o600))
	for _, c := range []struct {
		sources []string
		want    string
	}{
		{[]string{"nowhere.geojson"}, "nowhere.geojson: no such file"},
		{[]string{"one", "two"}, "one/site.geojson and two/site.json"},
		{[]string{"shapes"}, "with: ogr2ogr -f GeoJSON -s_srs EPSG:CODE -t_srs EPSG:4326 -lco RFC7946=YES shapes/roads.geojson shapes/roads.shp"},
		{[]string{"Bob's map.gpkg"}, `'Bob'\''s map.geojson' 'Bob'\''s map.gpkg'`},
		{[]string{"site.txt"}, "site.txt: the name does not end in"},
		{[]string{"huge.json"}, "huge.json: the file is larger than the limit of 256 MiB"},
		{[]string{"bad.json"}, `bad.json: zone "yard": dwell is 1`},
		{[]string{"pipe.json"}, "pipe.json: not a regular file"},
	} {
		_, err := Load(t.Context(), Options{Layers: sources(c.sources...)})
		wantError(t, err, c.want)
	}
}

func TestLoadStopsWithItsContext(t *testing.T) {
	path := t.TempDir() + "/a.json"
	write(t, path, squares("yard"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Load(ctx, Options{Layers: sources(path)}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
