package spatial

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

func TestFeaturesOfOneNameAreOneZone(t *testing.T) {
	ix := indexOf(t,
		Zone{Name: "a/road", Properties: []byte(`"west"`), SpeedLimitMPS: 5, Polygons: []orb.Polygon{rectangle(0, 0, 2, 1)}},
		zoneOf("a/yard", rectangle(5, 0, 6, 1)),
		Zone{Name: "a/road", Properties: []byte(`"east"`), SpeedLimitMPS: 9, Polygons: []orb.Polygon{rectangle(1, 0, 3, 1)}},
	)
	if got := ix.exact.holders(nil, point{1.5, 0.5}); ix.Len() != 2 || !slices.Equal(got, []string{"a/road"}) {
		t.Errorf("%d zones, and %v where the features overlap", ix.Len(), got)
	}
	if got := ix.Holding(nil, 1.5, 0.5); len(got) != 2 || got[0].SpeedLimitMPS != 5 || got[1].SpeedLimitMPS != 9 {
		t.Errorf("got %+v", got)
	}
	for x, want := range map[float64]string{0.5: `"west"`, 1.5: `"west"`, 2.5: `"east"`, 3.001: `"east"`} {
		if got := string(ix.PropertiesAt(0, gnss.Place{Lat: 0.5, Lon: x})); got != want {
			t.Errorf("at %v: got %s, want %s", x, got, want)
		}
	}
	margins := []Margin{{Zone: 0, Metres: 200}}
	if ix.exact.measure(margins, point{3.001, 0.5}, new(Effort)); !margins[0].Within {
		t.Error("the second feature has no Margin")
	}
	if near := ix.Near(rectangle(2.5, 0, 2.6, 1).Bound(), 9); len(near) != 1 || len(near[0].Polygons) != 2 {
		t.Errorf("drawn as %+v", near)
	}
}

func TestApproachAgreesWithTheOracle(t *testing.T) {
	for seed := range spatialtest.Seeds(40) {
		s := newScatter(seed)
		zones := s.zones()
		for i := range zones {
			zones[i].ApproachM = min(100_000, s.Float64()*s.Reach*50_000)
		}
		plain := indexOf(t, newScatter(seed).zones()...) // with no ApproachM, it measures through the tree
		ix := indexOf(t, zones...)
		for range 20 {
			p, z := s.probe(ix.exact), zones[s.IntN(len(zones))]
			want := naiveDistance(z, p)
			if slices.Contains(wantHolders(zones, p), z.Name) {
				want = 0
			}
			if math.Abs(p.y) > 89.9 || math.Abs(want-z.ApproachM) < 0.01 {
				continue
			}
			near, listed := want < z.ApproachM, slices.Contains(ix.Approached(nil, p.x, p.y), z.Name)
			if listed != near || ix.Within(z.Name, p.x, p.y, z.ApproachM) != near || plain.Within(z.Name, p.x, p.y, z.ApproachM) != near {
				t.Fatalf("seed %d, %v: %g m from %s, whose approach is %g m, and listed %v", seed, p, want, z.Name, z.ApproachM, listed)
			}
		}
	}
}

// circlesAround returns overlapping circles, and what a look at each of them says of a point.
func circlesAround(s scatter) (zones []Zone, holders func(point) []string) {
	for i := range 40 {
		if c := (Circle{s.Vertex(), s.Float64() * min(s.Reach*60_000, 20_000)}); c.Fits() {
			zones = append(zones, Zone{Name: fmt.Sprintf("a/%02d", i), Circles: []Circle{c}})
		}
	}
	return zones, func(p point) (names []string) {
		for _, z := range zones {
			if c := newCircle(z.Circles[0]); c.holds(point{gnss.Unwrap(p.x, c.centre.x), p.y}) {
				names = append(names, z.Name)
			}
		}
		return names
	}
}

func TestCirclesAgreeWithALookAtEach(t *testing.T) {
	var envelope record.Verdict
	for seed := range spatialtest.Seeds(40) {
		s := newScatter(seed)
		zones, holders := circlesAround(s)
		ix := indexOf(t, zones...)
		for _, z := range zones {
			var ends [2]point
			for i := range ends {
				c := Circle{z.Circles[0].Centre, z.Circles[0].RadiusM * (0.7 + 0.6*s.Float64())}
				ends[i] = vertex(c.outline()[s.IntN(72)])
			}
			at := func(t float64) point {
				return point{gnss.Unwrap(ends[0].x+t*(ends[1].x-ends[0].x), 0), ends[0].y + t*(ends[1].y-ends[0].y)}
			}
			p := at(0)
			ix.Envelope(p.x, p.y, &envelope)
			got := ix.exact.holders(nil, p)
			if !slices.Equal(got, holders(p)) || slices.ContainsFunc(got, func(n string) bool { return !slices.Contains(envelope.Maybe, n) }) {
				t.Fatalf("seed %d, %v: got %v and maybe %v, want %v", seed, p, got, envelope.Maybe, holders(p))
			}
			begin := 0.0
			crossings, _ := ix.exact.crossings(nil, p, at(1), new(Effort))
			for _, end := range append(crossings, 1) {
				middle := holders(at((begin + end) / 2))
				if step := (end - begin) / 100; step > 1e-5 &&
					(!slices.Equal(holders(at(begin+step)), middle) || !slices.Equal(holders(at(end-step)), middle)) {
					t.Fatalf("seed %d, %v: a crossing between %g and %g was missed", seed, ends, begin, end)
				}
				begin = end
			}
		}
	}
}

func TestLayerComesBackAsItWent(t *testing.T) {
	zones := []Zone{
		zoneOf("a b/x", rectangle(0, 0, 1, 1)),
		{Name: "a/mast", Dwell: 5, ApproachM: 9, Circles: []Circle{{orb.Point{180, 5}, 100}}},
		{Name: "a/strait", MarginM: new(2.0), Polygons: []orb.Polygon{append(rectangle(170, 0, 190, 9), rectangle(171, 1, 172, 2)...)}},
		zoneOf("ab/x", rectangle(0, 0, 1, 1)),
	}
	ix := indexOf(t, zones...)
	if got := ix.Layer("a"); !reflect.DeepEqual(got, zones[1:3]) {
		t.Errorf("got %+v", got)
	}
	if got, _ := ix.Contents(); !reflect.DeepEqual(got, zones) {
		t.Errorf("got %+v", got)
	}
}

func TestBuildStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Build(ctx, makeLayer(100, spatialtest.HardLayers[0].Ring), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
