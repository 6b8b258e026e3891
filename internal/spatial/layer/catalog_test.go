package layer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
)

// gateway drives a catalog by hand, on a clock of its own.
type gateway struct {
	*catalog
	t      *testing.T
	now    time.Time
	loaded []string // the layers that the latest update parsed
}

func newGateway(t *testing.T, paths ...string) *gateway {
	g := &gateway{t: t, now: time.Unix(1e9, 0)}
	g.catalog = &catalog{Options: Options{
		Layers: sources(paths...), CacheDir: t.TempDir(), OnLoad: func(s Summary) { g.loaded = append(g.loaded, s.Name) },
	}}
	return g.restart()
}

func (g *gateway) restart() *gateway {
	g.t.Helper()
	var err error
	g.catalog, err = newCatalog(g.Options)
	must(g.t, err)
	g.after(0)
	must(g.t, g.startError())
	return g
}

func (g *gateway) after(d time.Duration) *gateway {
	g.t.Helper()
	g.now, g.loaded = g.now.Add(d), nil
	_, err := g.update(g.t.Context(), g.now)
	must(g.t, err)
	g.saveCopies(g.t.Context())
	return g
}

func (g *gateway) want(zones string, faults ...string) {
	g.t.Helper()
	if got := zonesHere(g.index); got != zones {
		g.t.Errorf("got %q, want %q", got, zones)
	}
	if err := errors.Join(g.faults()...); len(faults) > 0 {
		wantError(g.t, err, faults...)
	} else {
		must(g.t, err)
	}
}

func TestLayersLoadOneByOne(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.json", squares("x"))
	write(t, dir+"/b.json", squares("y"))
	g := newGateway(t, dir)
	write(t, dir+"/b.json", "{")
	write(t, dir+"/package.json", `{"name":"maps"}`)
	write(t, dir+"/c.json", squares("z"))
	if g.after(0).want("a/x b/y c/z", "b.json", "package.json"); !slices.Equal(g.loaded, []string{"c"}) {
		t.Errorf("parsed %v", g.loaded)
	}
	g.restart().want("a/x b/y c/z", "b.json")
	g.restart().want("a/x b/y c/z", "b.json")
	must(t, os.Remove(dir+"/package.json"))
	write(t, dir+"/b.json", squares("new"))
	g.after(0).after(graceTime).want("a/x b/new c/z")
}

func TestDigestIsThatOfTheTextInForce(t *testing.T) {
	path := t.TempDir() + "/a.json"
	write(t, path, squares("x"))
	g := newGateway(t, path)
	write(t, path, "{")
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(squares("x"))))[:12]
	if got := g.restart().set().Layers[0].Digest; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPathThatIsGoneStartsFromItsCopies(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/zones/a b.json", squares("x"))
	write(t, dir+"/b.json", squares("y"))
	g := newGateway(t, dir+"/zones", dir+"/b.json")
	must(t, os.RemoveAll(dir))
	g.after(time.Hour).after(time.Hour).want("a b/x b/y", "no such file")
	g.restart().after(time.Hour).want("a b/x b/y", "a b.json: no such file", "/b.json: no such file")
}

func TestFileCountsAsGoneAfterTheGraceTime(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.json", squares("x"))
	g := newGateway(t, dir)
	first := g.index
	for range 2 {
		must(t, os.Remove(dir+"/a.json"))
		g.after(time.Minute).after(4 * time.Second).want("a/x")
		write(t, dir+"/a.json", squares("x"))
		if g.after(0).index != first || !g.firstGraceEnd(g.now).IsZero() {
			t.Error("the same zones were loaded again, or are still waited for")
		}
	}
	must(t, os.Remove(dir+"/a.json"))
	g.after(0).after(graceTime).want("")

	write(t, dir+"/a.json", squares("x"))
	g.after(0)
	must(t, os.Remove(dir+"/a.json"))
	if g.restart().want(""); !g.index.Awaits("a/x") || g.after(graceTime).index.Awaits("a/x") {
		t.Error("after a restart, visits do not stay open for just the grace time")
	}
	if copies, _ := os.ReadDir(g.CacheDir); len(copies) > 0 {
		t.Errorf("left %v", copies)
	}
}

func TestHalfWrittenCSVEndsNoVisit(t *testing.T) {
	const header, x, y = "name,lat,lon,radius_m\n", "x,1,1,5\n", "y,1,1,5\n"
	dir := t.TempDir()
	write(t, dir+"/a.csv", header+x+y)
	g := newGateway(t, dir)
	write(t, dir+"/a.csv", "na")
	g.after(0).after(time.Hour).want("a/x a/y", "a.csv")
	write(t, dir+"/a.csv", header+x)
	g.after(0).after(4 * time.Second).want("a/x a/y")
	g.after(time.Second).want("a/x")

	write(t, dir+"/a.csv", header+y+"z,1,1,5\n")
	g.after(0).after(4 * time.Second).want("a/x")
	write(t, dir+"/a.csv", header+y+"z,1,1,5\nx,1,2")
	g.after(0).after(4 * time.Second).want("a/x")
	write(t, dir+"/a.csv", header+y+"x,1,1.001,5")
	g.after(0).after(4 * time.Second).want("a/x")
	write(t, dir+"/a.csv", header+y+"x,1,1.001,500\n")
	g.after(0).want("a/x a/y")
}

func TestFileThatNeverRestsCountsInTheEnd(t *testing.T) {
	path := t.TempDir() + "/a.json"
	write(t, path, squares("x"))
	g := newGateway(t, path)
	for n := range longestGrace / time.Second {
		write(t, path, squares("y")+strings.Repeat(" ", int(n)))
		g.after(time.Second).want("a/x")
	}
	g.after(graceTime).want("a/y")
}

func TestFolderOfCompressedLayers(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/notes.txt.gz", "")
	g := newGateway(t, dir)
	g.want("")
	write(t, dir+"/a.geojson.gz", "")
	g.after(0).want("", "only compressed files, such as a.geojson.gz")
	write(t, dir+"/b.json", squares("x"))
	g.after(0).want("b/x")
	_, err := Load(t.Context(), Options{Layers: sources(dir + "/a.geojson.gz")})
	wantError(t, err, "unpack it with gunzip")
}

func TestStrayFileDisplacesNoLayer(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/site.kml", kmlYard)
	write(t, dir+"/site.csv", "name,lat,lon,radius_m\nx,1,1,5\n")
	write(t, dir+"/prices.csv", "item,price\nsand,4\n")
	write(t, dir+"/backup.zip", "")
	g := newGateway(t, dir)
	if g.want("site/Süd"); len(g.set().PassedOver) != 3 {
		t.Errorf("passed over %q", g.set().PassedOver)
	}
	write(t, dir+"/site.json", squares("x"))
	g.after(0).want("site/Süd", "would both be")
	g.restart().want("site/Süd", "would both be")
}

func TestFileInAFolderMayHaveOptionsOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/pins.csv", "id,Depot,lat,lon\n7,north,1,1\n")
	pins := config.ZoneSource{Path: dir + "/pins.csv", RadiusM: 50, NameFrom: "depot"}
	set, err := Load(t.Context(), Options{Layers: append(sources(dir), pins)})
	if must(t, err); zonesHere(set.Index) != "pins/north" {
		t.Errorf("got %s", namesOf(set))
	}
	pins.NameFrom = "depto"
	_, err = Load(t.Context(), Options{Layers: []config.ZoneSource{pins}})
	wantError(t, err, `no feature has the property "depto"`)
}

func TestLimitsHoldAcrossLayers(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.json", squares("x"))
	g := newGateway(t, dir)
	g.layers["a"].size = allTheRoom
	write(t, dir+"/b.json", squares("y"))
	g.after(0).want("a/x", "1000000 features")
	write(t, dir+"/a.json", squares("z"))
	g.after(0).after(graceTime).want("a/z b/y")
}

func TestCopyOfAFileThatChangedAgainKeepsTheOldText(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.json", squares("x"))
	g := newGateway(t, dir)
	write(t, dir+"/a.json", squares("x", "y"))
	_, err := g.update(t.Context(), g.now)
	must(t, err)
	write(t, dir+"/a.json", "{")
	if !g.saveCopies(t.Context()) {
		t.Errorf("faults: %v", g.faults())
	}
	g.restart().want("a/x", "a.json")
}
