package format

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestTravel(t *testing.T) {
	degrees := func(d, m, s float64) float64 { return d + m/60 + s/3600 }
	for name, c := range map[string]struct {
		from, to              orb.Point
		bearingDeg, distanceM float64
	}{
		"a degree of the equator": {orb.Point{179.5, 0}, orb.Point{180.5, 0}, 90, 111319.4908},
		"a quarter meridian":      {orb.Point{0, 90}, orb.Point{0, 0}, 180, 10001965.7293},
		"Flinders Peak to Buninyong": {
			orb.Point{degrees(144, 25, 29.5244), -degrees(37, 57, 3.7203)},
			orb.Point{degrees(143, 55, 35.3839), -degrees(37, 39, 10.1561)}, degrees(306, 52, 5.37), 54972.271},
	} {
		got, _ := travel(c.from, c.bearingDeg*gnss.Radian, c.distanceM)
		if _, offM := sight(got, c.to); offM > 0.002 {
			t.Errorf("%s: ends at %v, %.4f m from %v", name, got, offM, c.to)
		}
	}
}

// distanceToLine is the oracle. It samples each edge, and narrows in on the nearest sample.
func distanceToLine(p orb.Point, line orb.LineString) float64 {
	nearest := chordM(p, line[0])
	for i := 1; i < len(line); i++ {
		best := 0.5
		for span := 0.5; span > 1e-6; span /= 5 {
			least, centre := math.Inf(1), best
			for step := -5.0; step <= 5; step++ {
				t := max(0, min(1, centre+span*step/5))
				if distance := chordM(p, along(line[i-1], line[i], t)); distance < least {
					least, best = distance, t
				}
			}
			nearest = min(nearest, least)
		}
	}
	return nearest
}

func along(a, b orb.Point, t float64) orb.Point {
	return orb.Point{a[0] + t*(b[0]-a[0]), a[1] + t*(b[1]-a[1])}
}

func bufferHolds(t *testing.T, line orb.LineString, radiusM float64) func(orb.Point) bool {
	t.Helper()
	var positions []string
	for _, p := range line {
		positions = append(positions, fmt.Sprintf("[%v,%v]", p[0], p[1]))
	}
	ix := parse(t, "a.json", featureOf(fmt.Sprintf(`"radius_m":%v`, radiusM),
		`{"type":"LineString","coordinates":[`+strings.Join(positions, ",")+`]}`)).Index
	return func(p orb.Point) bool { return zonesAt(ix, math.Remainder(p[0], 360), p[1]) != "" }
}

var places = []orb.Point{{13.4, 52.5}, {0, 0}, {180, -17}, {-179.9999, 80}, {40, 89.999}, {-100, 89.9}, {0, 90}, {170, -90}}

func TestCirclesAreWithinTolerance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, centre := range places {
		_, toPoleM := sight(centre, orb.Point{0, math.Copysign(90, centre.Lat())})
		for _, radiusM := range []float64{minRadiusM, 0.5, 100, 5000, 370_400, maxRadiusM, max(1, min(toPoleM, 20_000))} {
			holds := bufferHolds(t, orb.LineString{centre}, radiusM)
			for range 400 {
				bearing := random.Float64() * 2 * math.Pi
				deep, _ := travel(centre, bearing, random.Float64()*0.8*radiusM)
				in, _ := travel(centre, bearing, radiusM-toleranceM(radiusM))
				out, _ := travel(centre, bearing, radiusM+toleranceM(radiusM))
				if !holds(deep) || !holds(in) || holds(out) {
					t.Fatalf("%v m round %v, bearing %v: holds %v, %v, %v", radiusM, centre, bearing, holds(deep), holds(in), holds(out))
				}
			}
		}
	}
}

func TestCorridorsAreWithinTolerance(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	rounds := 24
	if testing.Short() {
		rounds = 3
	}
	for round := range rounds {
		radiusM := math.Pow(10, random.Float64()*5-0.5)
		line, bearing := orb.LineString{places[round%len(places)]}, 0.0
		for range 4 { // straight on, slight and sharp turns, turning back, and standing still
			bearing += []float64{0, 0.01, 0.05, 1, 2.5, math.Pi}[random.IntN(6)] * float64(1-2*random.IntN(2))
			last := line[len(line)-1]
			next, _ := travel(last, bearing, min(20_000, radiusM*[]float64{0, 0.02, 1, 5}[random.IntN(4)]))
			next[0] = last[0] + 0.99*math.Remainder(next[0]-last[0], 360)
			if math.Abs(next[0]) < 540 {
				line = append(line, next)
			}
		}
		holds, tolerance := bufferHolds(t, line, radiusM), toleranceM(radiusM)
		for range 50 {
			i := 1 + random.IntN(len(line)-1)
			foot := along(line[i-1], line[i], max(0, min(1, 2*random.Float64()-0.5)))
			away := random.Float64() * 2 * math.Pi
			// Step out from the line until the point is just inside the edge, or just outside.
			want, wayM := radiusM+1.2*tolerance*float64(1-2*random.IntN(2)), random.Float64()*radiusM
			for range 4 {
				p, _ := travel(foot, away, wayM)
				distance := distanceToLine(p, line)
				if math.Abs(distance-radiusM) > tolerance && holds(p) != (distance < radiusM) {
					t.Fatalf("%v m round %v: %v is %v m away, and held: %v", radiusM, line, p, distance, holds(p))
				}
				wayM = min(3*radiusM, wayM*want/max(distance, radiusM/100))
			}
		}
	}
}

func TestLongCorridorFollowsItsEdges(t *testing.T) {
	holds := bufferHolds(t, orb.LineString{{170, 60}, {200, 60}}, 1000)
	for lon := 170.0; lon <= 200; lon += 0.037 {
		for _, bearing := range []float64{0, math.Pi} {
			in, _ := travel(orb.Point{lon, 60}, bearing, 999)
			out, _ := travel(orb.Point{lon, 60}, bearing, 1001)
			if !holds(in) || holds(out) {
				t.Fatalf("at %v: holds %v and %v", lon, holds(in), holds(out))
			}
		}
	}
}
