package sim

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

const line = `{"type":"LineString","coordinates":[[1,2],[3,4,99],[5,6]]}`

func TestAnOpenLineIsDrivenThereAndBack(t *testing.T) {
	want := []orb.Point{{1, 2}, {3, 4}, {5, 6}, {3, 4}}
	for _, text := range []string{
		line,
		"\ufeff" + line + "\r\n",
		"\xff\xfe" + strings.Join(strings.Split(line, ""), "\x00") + "\x00",
		`{"type":"MultiLineString","coordinates":[[[1,2],[3,4]],[[5,6]]]}`,
		`{"type":"FeatureCollection","features":[{"type":"Feature","geometry":null},` +
			`{"type":"Feature","geometry":{"type":"Point","coordinates":[7,8]}},{"type":"Feature","geometry":` + line + `}]}`,
	} {
		if got, err := ReadRoute(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestABadRouteNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		``:                                     "not GeoJSON",
		`<gpx/>`:                               "not GeoJSON",
		`{"type":"Point","coordinates":[1,2]}`: "no LineString",
		`{"type":"LineString"}`:                "not lists of numbers",
		`{"type":"LineString","coordinates":[[1,2]]}`:                   "fewer than two",
		`{"type":"LineString","coordinates":[[1,2],[3,null]]}`:          "point 2",
		`{"type":"LineString","coordinates":[[1489199,6894018],[3,4]]}`: "WGS 84",
	} {
		if _, err := ReadRoute(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestLoopMovesAtTheSpeedThatItReports(t *testing.T) {
	for _, corners := range [][]orb.Point{
		DefaultRoute(),
		{{179.999, -17}, {-179.999, -17}, {-179.999, -17}, {-179.999, -17.001}, {179.999, -17}},
	} {
		track, turns := Loop(20, corners...), 0
		for n := range 2000 {
			lon, lat, speed, course := track(time.Duration(n) * 100 * time.Millisecond)
			nextLon, nextLat, _, nextCourse := track(time.Duration(n+1) * 100 * time.Millisecond)
			moved := geo.DistanceHaversine(orb.Point{lon, lat}, orb.Point{nextLon, nextLat})
			if course != nextCourse {
				turns++
			}
			if speed != 20 || moved > 2.001 || course == nextCourse && moved < 1.999 || math.Abs(lon) > 180 || course < 0 {
				t.Fatalf("step %d: at %v, %v, heading %v, moved %v m", n, lon, lat, course, moved)
			}
		}
		if turns < 8 {
			t.Errorf("only %d turns", turns)
		}
	}
	if lon, lat, speed, _ := Loop(20, orb.Point{1, 2})(time.Hour); lon != 1 || lat != 2 || speed != 0 {
		t.Errorf("parked at %v, %v, doing %v", lon, lat, speed)
	}
}

func FuzzReadRoute(f *testing.F) {
	f.Add(line)
	f.Add(`{"features":[{"geometry":{"type":"MultiLineString","coordinates":[[[1,2],[1,2]]]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if corners, err := ReadRoute(strings.NewReader(text)); err == nil {
			lon, lat, _, _ := Loop(10, corners...)(time.Hour)
			if onEarth := math.Abs(lon) <= 180 && math.Abs(lat) <= 90; !onEarth {
				t.Errorf("drove to %v, %v", lon, lat)
			}
		}
	})
}
