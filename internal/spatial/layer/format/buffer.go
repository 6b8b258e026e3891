package format

import (
	"iter"
	"math"
	"slices"

	"github.com/paulmach/orb"
)

// maxStretchM keeps a stretch of a corridor short enough for sight to be exact, and for a bend to show at its middle.
const maxStretchM = 50_000

// toleranceM is how far the edge of a circle or a corridor may lie from the true one. Of it, 70% goes to drawing curves
// with straight edges, 15% to following a line with geodesics, and an eighth to the corners of overlapping bands.
func toleranceM(radiusM float64) float64 { return max(0.001, min(radiusM/1000, 1)) }

// buffer gives rings whose union is everything within radiusM of a line, or of its only point: a circle at each end,
// a band along each stretch, and a wedge on the outside of each turn. They overlap, so that no seam shows.
func buffer(line orb.LineString, radiusM float64) iter.Seq[orb.Ring] {
	return func(yield func(orb.Ring) bool) {
		p := pen{radiusM: radiusM, slackM: 0.7 * toleranceM(radiusM)}
		overlapM := math.Sqrt(radiusM*toleranceM(radiusM)) / 2
		if !yield(p.circle(line[0])) {
			return
		}
		var arriving float64 // the bearing at the end of the stretch before
		moved := false
		for from, to := range stretches(line, 0.15*toleranceM(radiusM)) {
			leaving, lengthM := sight(from, to)
			turn := math.Remainder(leaving-arriving, 2*math.Pi)
			if moved && math.Abs(turn) > overlapM/radiusM { // the overlap of the bands covers a slighter turn
				if !yield(p.wedge(from, arriving, turn)) {
					return
				}
			}
			if !yield(p.band(from, leaving, -overlapM, lengthM+overlapM)) {
				return
			}
			back, _ := sight(to, from)
			arriving = back + math.Pi
			moved = true
		}
		if moved {
			yield(p.circle(line[len(line)-1]))
		}
	}
}

// stretches cuts a line, whose edges are straight in longitude and latitude, into geodesics that stay within slackM
// of it. Unlike the edges themselves, these have sides that never cross, even beside a pole.
func stretches(line orb.LineString, slackM float64) iter.Seq2[orb.Point, orb.Point] {
	return func(yield func(from, to orb.Point) bool) {
		var cut func(from, to orb.Point) bool
		cut = func(from, to orb.Point) bool {
			middle := halfway(from, to)
			bearing, _ := sight(from, to)
			toMiddle, firstM := sight(from, middle)
			secondM := chordM(middle, to)
			lengthM := firstM + secondM
			if lengthM < slackM/100 { // a repeated point has no bearing
				return true
			}
			isShort := lengthM <= maxStretchM && math.Abs(to.Lon()-from.Lon()) <= maxEdgeLonDeg
			strayM := firstM * math.Abs(math.Remainder(toMiddle-bearing, 2*math.Pi))
			if lengthM <= slackM || isShort && strayM <= 0.9*slackM {
				return yield(from, to)
			}
			if !cut(from, middle) {
				return false
			}
			return cut(middle, to)
		}
		for i := 1; i < len(line); i++ {
			if !cut(line[i-1], line[i]) {
				return
			}
		}
	}
}

func halfway(a, b orb.Point) orb.Point { return orb.Point{(a[0] + b[0]) / 2, (a[1] + b[1]) / 2} }

// An edge that spans no more than this is farthest from its curve at about its middle, which is where it is measured.
const (
	maxEdgeLonDeg = 10
	maxEdgeLatDeg = 0.25
)

// A pen draws curves on the ellipsoid as edges that are straight in longitude and latitude.
type pen struct {
	radiusM float64
	slackM  float64 // how far an edge may stray from its curve
	ring    orb.Ring
}

// A curve gives its points for t from 0 to 1.
type curve func(t float64) orb.Point

func (p *pen) circle(centre orb.Point) orb.Ring {
	p.arc(centre, 0, 2*math.Pi)
	return p.close()
}

// wedge fills the gap that two bands leave on the outside of a turn, which is positive to the right.
func (p *pen) wedge(corner orb.Point, arriving, turn float64) orb.Ring {
	first := arriving - math.Copysign(math.Pi/2, turn)
	p.follow(geodesic(corner, first, 0, p.radiusM), 1)
	p.arc(corner, first, turn)
	p.follow(geodesic(corner, first+turn, p.radiusM, 0), 1)
	return p.close()
}

// band covers the radius on both sides of a geodesic, from startM to endM along it.
func (p *pen) band(from orb.Point, bearing, startM, endM float64) orb.Ring {
	corners := [...][2]float64{{startM, -p.radiusM}, {endM, -p.radiusM}, {endM, p.radiusM}, {startM, p.radiusM}}
	for i, a := range corners {
		b := corners[(i+1)%len(corners)]
		p.follow(func(t float64) orb.Point {
			foot, ahead := travel(from, bearing, a[0]+t*(b[0]-a[0]))
			point, _ := travel(foot, ahead+math.Pi/2, a[1]+t*(b[1]-a[1]))
			return point
		}, 1)
	}
	return p.close()
}

func geodesic(from orb.Point, bearing, startM, endM float64) curve {
	return func(t float64) orb.Point {
		point, _ := travel(from, bearing, startM+t*(endM-startM))
		return point
	}
}

func (p *pen) arc(centre orb.Point, bearing, sweep float64) {
	// On a plane edges that span this angle stray by 95% of the slack, so that only the ellipsoid's bending makes follow halve one.
	angle := 2 * math.Acos(1-0.95*p.slackM/p.radiusM)
	p.follow(func(t float64) orb.Point {
		point, _ := travel(centre, bearing+t*sweep, p.radiusM)
		return point
	}, int(math.Ceil(math.Abs(sweep)/angle)))
}

// follow draws a curve that starts where the last one ended, in at least the given number of edges.
func (p *pen) follow(c curve, edges int) {
	if len(p.ring) == 0 {
		p.ring = append(p.ring, c(0))
	}
	for i := range edges {
		t0, t1 := float64(i)/float64(edges), float64(i+1)/float64(edges)
		p.edge(c, t0, t1, c(t1))
	}
}

// edge draws from the pen's place, at t0, to the point at t1, halving the way until each edge is close to the curve.
func (p *pen) edge(c curve, t0, t1 float64, to orb.Point) {
	from := p.ring[len(p.ring)-1]
	to[0] -= 360 * math.Round((to.Lon()-from.Lon())/360)
	t := (t0 + t1) / 2
	middle := c(t)
	strayM := chordM(middle, halfway(from, to))
	if math.Abs(to.Lon()-from.Lon()) > maxEdgeLonDeg || math.Abs(to.Lat()-from.Lat()) > maxEdgeLatDeg {
		strayM = chordM(from, to) // only an edge that is tiny, beside a pole, may span that much
	}
	if strayM <= p.slackM || t1-t0 < 1e-12 {
		p.ring = append(p.ring, to)
		return
	}
	p.edge(c, t0, t, middle)
	p.edge(c, t, t1, to)
}

// close ends the ring and lifts the pen. A ring that went round a pole is closed along the top or bottom of the map.
func (p *pen) close() orb.Ring {
	ring := p.ring
	p.ring = p.ring[:0]
	first := ring[0]
	last := len(ring) - 1
	turns := math.Round((ring[last].Lon() - first.Lon()) / 360)
	ring[last] = orb.Point{first.Lon() + 360*turns, first.Lat()}
	if turns != 0 {
		pole := math.Copysign(90, ring.Bound().Center().Lat())
		ring = append(ring, orb.Point{ring[last].Lon(), pole}, orb.Point{first.Lon(), pole}, first)
	}
	if shift := 360 * math.Round(ring.Bound().Center().Lon()/360); shift != 0 {
		for i := range ring {
			ring[i][0] -= shift
		}
	}
	return slices.Clone(ring)
}
