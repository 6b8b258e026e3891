package spatial

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestWatchesAndTheirDistances(t *testing.T) {
	box := orb.Bound{Min: orb.Point{179, -1}, Max: orb.Point{180, 1}}.ToPolygon()
	ix := indexOf(t,
		Zone{Name: "a/circle", Watch: time.Second, Circles: []Circle{{orb.Point{0, 0}, 40}}},
		Zone{Name: "a/box", Watch: time.Minute, Polygons: []orb.Polygon{box}},
		Zone{Name: "a/other", Circles: []Circle{{orb.Point{1, 0}, 40}}},
	)
	if want := []Watch{{"a/box", time.Minute}, {"a/circle", time.Second}}; !slices.Equal(ix.Watches(), want) {
		t.Errorf("watches are %v", ix.Watches())
	}
	const degreeM = 111_319.5 // along the equator
	for _, c := range []struct {
		zone      string
		lon, want float64
	}{
		{"a/circle", 0, 0}, {"a/circle", 0.001, 0.001*degreeM - 40}, {"a/circle", 1, degreeM - 40}, {"a/circle", 120, 120 * degreeM},
		{"a/box", 179.5, 0}, {"a/box", -179.99, 0.01 * degreeM}, {"a/box", 0, 179 * degreeM},
	} {
		zone, _ := ix.Find(c.zone)
		if got := ix.DistanceM(zone, gnss.Place{Lon: c.lon}); math.Abs(got-c.want) > c.want*0.005 {
			t.Errorf("%s from %g: %g m, want %g", c.zone, c.lon, got, c.want)
		}
	}
}
