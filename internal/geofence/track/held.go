package track

import "github.com/gnssd/gnssd/internal/gnss"

// held is a row of points that wait to be released or let go. When it is full, every other one goes, and from then on
// it keeps half as many. So it covers any time at any rate. It keeps its first point and its last, and draws no line
// where the points that it left out had none.
type held struct {
	points  []Point
	stride  int // of so many points, one is kept; 0 is as 1
	skipped int // since the last that was kept
	thinned uint64
}

// add keeps a point. The newest is always kept, in place of the one before it if that was not due.
func (h *held) add(p *Point) {
	last := len(h.points) - 1
	if h.skipped+1 < h.stride && h.points[last].Way == gnss.Travelled && p.Way == gnss.Travelled {
		h.points[last] = *p
		h.skipped++
		h.thinned++
		return
	}
	h.points = append(h.points, *p)
	h.skipped = 0
	if len(h.points) > maxHeld {
		h.thin()
	}
}

// thin halves an odd number of points. A gap before one that goes is widened to the next.
func (h *held) thin() {
	for i := 1; i <= maxHeld/2; i++ {
		skipped := h.points[2*i-1].Way
		h.points[i] = h.points[2*i]
		if skipped != gnss.Travelled && h.points[i].Way != gnss.Jumped {
			h.points[i].Way = skipped
		}
	}
	h.points = h.points[:maxHeld/2+1]
	h.stride = 2 * max(h.stride, 1)
	h.thinned += maxHeld / 2
}

// take empties the row, and returns its points. They are valid until the next add.
func (h *held) take() []Point {
	points := h.points
	*h = held{thinned: h.thinned}
	if cap(points) <= maxHeld/8 { // A long row is rare, and takes half a megabyte.
		h.points = points[:0]
	}
	return points
}
