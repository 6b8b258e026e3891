package spatial

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

func indexOfLines(t testing.TB, zones ...Zone) *Index {
	t.Helper()
	ix, err := NewIndex(zones)
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

// A line that closes on itself anticlockwise has its inside on the left, so a polygon of that shape is the oracle.
// The walk keeps to a coarse grid, and so often runs along an edge or stops on a corner.
func TestPiercingsFollowASideThroughCornersAndEdges(t *testing.T) {
	const step = 1.0 / 1024
	for _, west := range []float64{8, 180 - 5*step, -180 - 5*step} {
		var ring orb.LineString
		for _, p := range []orb.Point{{1, 1}, {5, 1}, {5, 1}, {9, 1}, {9, 4}, {4, 4}, {9, 6}, {9, 9}, {7, 9}, {6, 7}, {5, 9}, {1, 9}, {3, 5}, {1, 1}} {
			ring = append(ring, orb.Point{west + p[0]*step, p[1] * step})
		}
		if west > 0 { // The line then has so many stretches that it is looked for in the tree.
			ring = slices.Concat(ring, slices.Repeat(ring[:1], 200))
		}
		ix := indexOfLines(t, Zone{Name: "a/area", Polygons: []orb.Polygon{{orb.Ring(ring)}}}, Zone{Name: "a/line", Lines: []orb.LineString{ring}})
		line, _ := ix.Find("a/line")
		random := rand.New(rand.NewPCG(1, 2))
		at := gnss.Place{Lon: gnss.Unwrap(west, 0)}
		lefts := 0
		for range 3000 {
			next := gnss.Place{Lon: gnss.Unwrap(west+float64(random.IntN(11))*step, 0), Lat: float64(random.IntN(11)) * step}
			for _, p := range ix.Piercings(nil, at, next) {
				lefts += map[record.Side]int{record.SideLeft: 1, record.SideRight: -1}[p.To]
			}
			at = next
			nudged := gnss.Place{Lon: gnss.Unwrap(at.Lon+step/100, 0), Lat: at.Lat + step/10_000}
			inside := len(ix.Holders(nil, nudged))
			if side := ix.Beside(line, nudged, 5000); lefts != inside || (side == record.SideLeft) != (inside == 1) {
				t.Fatalf("%v is in %d areas, but on the %s side after %d passages to the left", at, inside, side, lefts)
			}
		}
	}
}

func TestLinesAreGivenBackAndHoldNothing(t *testing.T) {
	gate := Zone{Name: "b/gate", Cross: CrossLeft, Lines: []orb.LineString{{{0, 0}, {2, 0}, {1, 2}}, {{5, 5}, {6, 6}}}}
	ix := indexOfLines(t, Zone{Name: "a/x", Lines: gate.Lines[:1]}, gate, Zone{Name: "c/x", Lines: gate.Lines[1:]})
	if got := ix.Layer("b"); !reflect.DeepEqual(got, []Zone{gate}) {
		t.Errorf("got %+v", got)
	}
	if got := ix.Holders(nil, gnss.Place{Lon: 1, Lat: 1}); len(got) > 0 {
		t.Errorf("%v hold a place", got)
	}
}

func BenchmarkPiercings(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := make([]Zone, 100_000)
	for i := range zones {
		start := orb.Point{8 + random.Float64(), 47 + random.Float64()}
		zones[i] = Zone{Name: fmt.Sprint("a/", i), Lines: []orb.LineString{{start, {start[0] + 0.0003, start[1] + 0.0002}}}}
	}
	ix := indexOfLines(b, zones...)
	var found []Piercing
	for b.Loop() {
		at := gnss.Place{Lon: 8 + random.Float64(), Lat: 47 + random.Float64()}
		found = ix.Piercings(found[:0], at, gnss.Place{Lon: at.Lon + 0.0003, Lat: at.Lat})
	}
}
