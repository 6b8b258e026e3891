package spatial

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

func rectangle(west, south, east, north float64) orb.Polygon {
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}.ToPolygon()
}

func zoneOf(name string, polygons ...orb.Polygon) Zone { return Zone{Name: name, Polygons: polygons} }

func TestOrientHasTheExactSign(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		a, b := point{r.Float64()*360 - 180, r.Float64()}, point{r.Float64(), r.Float64()*180 - 90}
		along := float64(r.IntN(9)) / 8
		p := point{a.x + along*(b.x-a.x), a.y + along*(b.y-a.y)}
		if got, want := cmp.Compare(orient(a, b, p), 0), rationalOrient(a, b, p); got != want {
			t.Fatalf("orient(%v, %v, %v) has sign %d, want %d", a, b, p, got, want)
		}
	}
}

// On the antimeridian, 180 and -180 are one place.
func wantHolders(zones []Zone, p point) []string {
	if math.Abs(p.x) != 180 {
		return naiveHolders(zones, p)
	}
	both := append(naiveHolders(zones, p), naiveHolders(zones, point{-p.x, p.y})...)
	slices.Sort(both)
	return slices.Compact(both)
}

func TestExactAgreesWithTheOracleAndLiesWithinTheEnvelope(t *testing.T) {
	var exact, envelope record.Verdict
	for seed := range spatialtest.Seeds(60) {
		s := newScatter(seed)
		zones := s.zones()
		ix := indexOf(t, zones...)
		for range 150 {
			p := s.probe(ix.exact)
			ix.Exact(p.x, p.y, &exact)
			if want := wantHolders(zones, p); !slices.Equal(exact.Zones, want) {
				t.Fatalf("seed %d, %v: got %v, want %v", seed, p, exact.Zones, want)
			}
			ix.Envelope(p.x, p.y, &envelope)
			if slices.ContainsFunc(exact.Zones, func(name string) bool { return !slices.Contains(envelope.Maybe, name) }) {
				t.Fatalf("seed %d, %v: in %v, but maybe only in %v", seed, p, exact.Zones, envelope.Maybe)
			}
		}
	}
}

func TestMeasureAgreesWithTheOracle(t *testing.T) {
	for seed := range spatialtest.Seeds(60) {
		s := newScatter(seed)
		zones := s.zones()
		ix := indexOf(t, zones...)
		for range 40 {
			p, z := s.probe(ix.exact), zones[s.IntN(len(zones))]
			distance := naiveDistance(z, p)
			if distance < 0.01 || math.Abs(p.y) == 90 || distance/scaleAt(p.y).x > 90 || slices.Contains(wantHolders(zones, p), z.Name) {
				continue
			}
			zone, _ := ix.find(z.Name)
			within := func(metres float64) bool {
				margins := make([]Margin, ix.Len()) // the others are asked about too, and must not disturb it
				for i := range margins {
					margins[i] = Margin{Zone: uint32(i), Metres: 2 * distance * s.Float64()}
				}
				margins[zone].Metres = metres
				ix.exact.measure(margins, p, new(Effort))
				return margins[zone].Within
			}
			if within(distance*0.999) || !within(distance*1.001) {
				t.Fatalf("seed %d: the index does not put %v at %g m from %s", seed, p, distance, z.Name)
			}
		}
	}
}

func TestZonesChangeOnlyAtCrossings(t *testing.T) {
	for seed := range spatialtest.Seeds(100) {
		s := newScatter(seed)
		s.Lattice = false // a line that runs along an edge is, by rounding, now on it and now off
		tree := indexOf(t, s.zones()...).exact
		for range 20 {
			var ends [2]point
			for i := range ends {
				v := s.Vertex()
				ends[i] = point{gnss.Unwrap(v[0], 0), v[1] * (1 - 1e-7*s.Float64())}
			}
			at := func(fraction float64) []string { return tree.holders(nil, along(ends[0], ends[1], fraction)) }
			begin := 0.0
			crossings, near := tree.crossings(nil, ends[0], ends[1], new(Effort))
			if !near && !slices.Equal(tree.holders(nil, ends[0]), tree.holders(nil, ends[1])) {
				t.Fatalf("no edge is near the line from %v to %v, yet other zones hold its ends", ends[0], ends[1])
			}
			for _, end := range append(crossings, 1) {
				if length := end - begin; length > 1e-3 && !slices.Equal(at(begin+length/100), at(end-length/100)) {
					t.Fatalf("seed %d, %v: a crossing between %g and %g was missed", seed, ends, begin, end)
				}
				begin = end
			}
		}
	}
}

func TestExactAtKnownPlaces(t *testing.T) {
	ix := indexOf(t,
		zoneOf("ring", append(rectangle(0, 0, 10, 10), rectangle(4, 4, 6, 6)...)),
		zoneOf("bowtie", orb.Polygon{{{20, 0}, {30, 10}, {30, 0}, {20, 10}}}),
		zoneOf("overlap", rectangle(40, 0, 46, 10), rectangle(44, 0, 50, 10)),
		zoneOf("past180", rectangle(170, 0, 190, 10)),
		zoneOf("upto180", rectangle(170, 20, 180, 30)),
		zoneOf("far", rectangle(-400, 0, -390, 10)),
		zoneOf("cap", rectangle(-180, 85, 180, 90)),
		zoneOf("nothing", orb.Polygon{}, orb.Polygon{{}}),
	)
	for p, want := range map[point]string{
		{2, 2}: "ring", {0, 0}: "ring", {5, 10}: "ring", {5, 5}: "", {4, 5}: "ring", {6, 6}: "ring", {-1, 10}: "",
		{21, 5}: "bowtie", {25, 5}: "bowtie", {25, 6}: "", {45, 5}: "overlap",
		{175, 5}: "past180", {180, 5}: "past180", {-175, 5}: "past180", {-169, 5}: "", {-180, 25}: "upto180",
		{-35, 5}: "far", {0, 90}: "cap", {-180, 86}: "cap", {math.NaN(), 5}: "", {5, math.Inf(1)}: "",
	} {
		v := record.Verdict{Zones: []string{"old"}, Maybe: []string{"old"}, Envelope: true}
		ix.Exact(p.x, p.y, &v)
		if got := strings.Join(v.Zones, " "); got != want || len(v.Maybe) > 0 || v.Envelope {
			t.Errorf("%v: got %+v, want %q", p, v, want)
		}
	}
}

func TestEnvelopeIsOnlyAMaybe(t *testing.T) {
	ix := indexOf(t, zoneOf("wedge", orb.Polygon{{{0, 10}, {10, 10}, {10, 0}}}))
	for p, want := range map[point]string{{1, 1}: "wedge", {9, 9}: "wedge", {11, 1}: ""} {
		v := record.Verdict{Zones: []string{"old"}}
		ix.Envelope(p.x, p.y, &v)
		if strings.Join(v.Maybe, " ") != want || len(v.Zones) > 0 || !v.Envelope {
			t.Errorf("%v: got %+v, want maybe %q", p, v, want)
		}
	}
}

func TestNoZones(t *testing.T) {
	ix := indexOf(t)
	var v record.Verdict
	ix.Exact(0, 0, &v)
	if ix.Len()+len(v.Zones)+ix.Cost(0, 0)+len(ix.Near(world, 5)) != 0 {
		t.Errorf("an empty index gave %+v", v)
	}
}

func TestRingLongerThanARun(t *testing.T) {
	ix := indexOf(t, zoneOf("disc", orb.Polygon{spatialtest.Blob(rand.New(rand.NewPCG(1, 1)), orb.Point{}, 1, 1, 20*maxRunEdges+9)}))
	for _, p := range pointsIn(ix.exact.bound, 5000) {
		if got, want := len(ix.exact.holders(nil, p)) == 1, math.Hypot(p.x, p.y) < 1; got != want {
			t.Fatalf("%v: inside is %v", p, got)
		}
	}
}

func TestBadZonesAreNamed(t *testing.T) {
	for name, zones := range map[string][]Zone{
		"metres": {zoneOf("metres", rectangle(500000, 0, 500100, 10))},
		"beyond": {zoneOf("beyond", rectangle(0, 0, 10, 91))},
		"nan":    {zoneOf("nan", rectangle(0, 0, math.NaN(), 10))},
	} {
		if _, err := NewIndex(zones); err == nil || !strings.Contains(err.Error(), `"`+name+`"`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNear(t *testing.T) {
	across := zoneOf("across", rectangle(179, 0, 181, 1))
	ix := indexOf(t, across, zoneOf("beside", rectangle(-178, 0, -177, 1)), zoneOf("far", rectangle(0, 0, 1, 1)))
	names := func(west, east float64, limit int) (all []string) {
		for _, z := range ix.Near(rectangle(west, 0, east, 1).Bound(), limit) {
			all = append(all, z.Name)
		}
		return all
	}
	if got := names(178, 187, 9); !slices.Equal(got, []string{"beside", "across"}) {
		t.Errorf("got %v, want the nearest first", got)
	}
	if got := names(170, 190, 1); !slices.Equal(got, []string{"across"}) {
		t.Errorf("got %v, want only the nearest", got)
	}
	if got := ix.Near(rectangle(-180, 0, -179.5, 1).Bound(), 1)[0]; !got.Polygons[0].Equal(across.Polygons[0]) {
		t.Errorf("the polygon came back as %v", got.Polygons)
	}
}

func TestNearKeepsOnlyWhatItNeeds(t *testing.T) {
	ix := indexOf(t, makeLayer(5000, spatialtest.HardLayers[0].Ring)...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	few := ix.Near(ix.exact.bound, 10)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 20_000 {
		t.Errorf("ten zones took %d bytes", bytes)
	}
	if all := ix.Near(ix.exact.bound, math.MaxInt); len(all) != ix.Len() || !reflect.DeepEqual(few, all[:10]) {
		t.Errorf("the nearest ten are not the first of all %d", len(all))
	}
}

func TestHardLayersStayWithinTheirRoomAndExact(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds large layers")
	}
	for _, layer := range spatialtest.HardLayers {
		zones := makeLayer(layer.Count/10, layer.Ring)
		ix := indexOf(t, zones...)
		for _, tree := range []*quadtree{ix.exact, ix.envelopes()} {
			room := roomPerEdge*len(tree.vertices) + spareRoom
			edges := 0
			for _, r := range tree.runs {
				edges += int(r.unpack().edges)
			}
			if used := len(tree.runs) + len(tree.nodes); used > room || edges > edgesPerRoom*room {
				t.Errorf("%s: %d runs and nodes with %d edges, and room for %d", layer.Name, used, edges, room)
			}
		}
		for _, p := range pointsIn(ix.exact.bound, 3) {
			if got, want := ix.exact.holders(nil, p), naiveHolders(zones, p); !slices.Equal(got, want) {
				t.Errorf("%s, %v: got %v, want %v", layer.Name, p, got, want)
			}
		}
	}
}

func TestCostTellsCostlyLayersFromOrdinaryOnes(t *testing.T) {
	worst := map[string]int{}
	for _, layer := range spatialtest.HardLayers {
		if layer.Name == "site" || layer.Name == "scribbles" {
			ix := indexOf(t, makeLayer(layer.Count/2, layer.Ring)...)
			for _, p := range pointsIn(ix.exact.bound, 1000) {
				worst[layer.Name] = max(worst[layer.Name], ix.Cost(p.x, p.y))
			}
		}
	}
	if worst["site"] == 0 || worst["site"] > 50 || worst["scribbles"] < 2000 {
		t.Errorf("worst costs: %v", worst)
	}
}

func TestQueriesDoNotAllocate(t *testing.T) {
	s := newScatter(2)
	ix := indexOf(t, s.zones()...)
	points := []point{{180, 0}}
	for range 500 {
		points = append(points, s.probe(ix.exact))
	}
	var v record.Verdict
	if n := testing.AllocsPerRun(3, func() {
		for _, p := range points {
			ix.Exact(p.x, p.y, &v)
			ix.Envelope(p.x, p.y, &v)
			ix.Cost(p.x, p.y)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
