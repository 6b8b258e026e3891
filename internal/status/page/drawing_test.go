package page

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"

	"github.com/gnssd/gnssd/internal/spatial"
)

// covers reads polygons as the page does: their union, each even-odd.
func covers(polygons []orb.Polygon, p orb.Point) bool {
	return slices.ContainsFunc(polygons, func(polygon orb.Polygon) (inside bool) {
		for _, ring := range polygon {
			inside = inside != planar.RingContains(ring, p)
		}
		return inside
	})
}

func TestOutlineCoversWhatTheZoneCovers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		lon, lat := random.Float64()*1000-500, random.Float64()*160-80
		polygon := orb.Polygon{
			star(lon, lat, 3+random.IntN(100), func(float64) float64 { return 1 + 3*random.Float64() }),
			star(lon, lat, 3+random.IntN(10), func(float64) float64 { return 0.1 + 2*random.Float64() }),
		}
		original := polygon.Clone()
		shift := nearLongitude(lon, random.Float64()*360-180) - lon
		b := around(lon+shift+random.NormFloat64(), lat+random.NormFloat64(), 0.01+3*random.Float64(), 0.01+3*random.Float64())
		const detail = 1e-4
		drawn := newOutliner(b).outline([]orb.Polygon{polygon}, detail, 1000)
		if !polygon.Equal(original) {
			t.Fatalf("round %d: the zone was changed", round)
		}
		for range 50 {
			p := orb.Point{b.Min[0] + random.Float64()*(b.Max[0]-b.Min[0]), b.Min[1] + random.Float64()*(b.Max[1]-b.Min[1])}
			inZone := shifted(p, -shift)
			if covers(drawn, p) != covers([]orb.Polygon{polygon}, inZone) && planar.DistanceFrom(polygon, inZone) > 10*detail {
				t.Fatalf("round %d: %v is drawn on the wrong side", round, p)
			}
		}
	}
}

func TestAZoneCutAtTheAntimeridianIsDrawnWhole(t *testing.T) {
	cut := spatial.Zone{Name: "sea/strait", Polygons: []orb.Polygon{around(179.5, 65, 0.5, 1).ToPolygon(), around(-179.5, 65, 0.5, 1).ToPolygon()}}
	for _, middle := range []float64{180, -180} {
		d := drawView(newIndex(t, cut), around(middle, 65, 3, 3))
		if len(d.Zones) != 1 || !covers(d.Zones[0].Polygons, orb.Point{middle - 0.5, 65}) || !covers(d.Zones[0].Polygons, orb.Point{middle + 0.5, 65}) {
			t.Errorf("around %v: got %v", middle, d)
		}
	}
}

// grid is side by side small zones about 10 E, 50 N.
func grid(side int) (zones []spatial.Zone) {
	for i := range side * side {
		x, y := i%side-side/2, i/side-side/2
		zones = append(zones, box(fmt.Sprintf("grid/%d,%d", x, y), around(10+float64(x)/1000, 50+float64(y)/1000, 3e-4, 3e-4)))
	}
	return zones
}

func coast(vertices int) spatial.Zone {
	ring := star(10, 50, vertices, func(a float64) float64 { return 1 + 0.05*math.Sin(40*a) + 0.01*math.Sin(3001*a) })
	return spatial.Zone{Name: "land/coast", Polygons: []orb.Polygon{{ring}}}
}

// discs is a grid of zones that each have more vertices than their share of a crowded view.
func discs(side int) []spatial.Zone {
	zones := grid(side)
	for _, zone := range zones {
		middle := zone.Polygons[0].Bound().Center()
		zone.Polygons[0] = orb.Polygon{star(middle[0], middle[1], 40, func(float64) float64 { return 4e-4 })}
	}
	return zones
}

func TestTriesThatDoNotFitLeaveNoGarbage(t *testing.T) {
	disc, outliner := discs(1)[0].Polygons, newOutliner(around(10, 50, 0.01, 0.01))
	allocations := func(budget int) float64 {
		return testing.AllocsPerRun(10, func() { outliner.outline(disc, finestDetail, budget) })
	}
	if first, later := allocations(40), allocations(16); later > first {
		t.Errorf("%v allocations if the first try fits, and %v if a later one does", first, later)
	}
}

func TestADrawingIsBounded(t *testing.T) {
	islands := spatial.Zone{Name: "sea/islands"}
	for _, zone := range grid(170) {
		islands.Polygons = append(islands.Polygons, zone.Polygons...)
	}
	for name, test := range map[string]struct {
		zones   []spatial.Zone
		want    string
		crowded bool
	}{
		"many zones":   {grid(60), "grid/0,0", true},
		"a coastline":  {[]spatial.Zone{coast(100000)}, "land/coast", false},
		"many islands": {[]spatial.Zone{islands}, "sea/islands", false},
	} {
		t.Run(name, func(t *testing.T) {
			ix := newIndex(t, test.zones...)
			for _, reach := range []float64{0.09, 1.1, 40} {
				d := drawView(ix, around(10, 50, reach, reach))
				total := 0
				for _, zone := range d.Zones {
					total += vertices(zone.Polygons...)
				}
				shown := slices.ContainsFunc(d.Zones, func(z drawnZone) bool { return z.Name == test.want })
				if total > viewVertices || len(d.Zones) > viewZones || !shown || d.Crowded != test.crowded {
					t.Errorf("within %v degrees: %d zones, %d vertices, crowded %v, %s shown %v", reach, len(d.Zones), total, d.Crowded, test.want, shown)
				}
			}
		})
	}
}

func TestACoastlineKeepsItsDetailCloseUp(t *testing.T) {
	land := coast(100000)
	d := drawView(newIndex(t, land), around(11, 50, 0.02, 0.002))
	for x := 10.981; x < 11.02; x += 0.001 {
		if p := (orb.Point{x, 50.0003}); covers(d.Zones[0].Polygons, p) != covers(land.Polygons, p) {
			t.Errorf("%v is drawn on the wrong side", p)
		}
	}
}

func BenchmarkDrawView(b *testing.B) {
	for name, zones := range map[string][]spatial.Zone{"100000 zones": discs(317), "1000000 vertices": {coast(1000000)}} {
		ix := newIndex(b, zones...)
		for _, reach := range []float64{0.025, 1.1} {
			b.Run(fmt.Sprint(name, " within ", reach), func(b *testing.B) {
				var body []byte
				b.ReportAllocs()
				for b.Loop() {
					body, _ = json.Marshal(drawView(ix, around(10, 50, reach, reach)))
				}
				b.ReportMetric(float64(len(body)), "bytes")
			})
		}
	}
}
