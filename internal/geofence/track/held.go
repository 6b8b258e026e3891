package track

import "github.com/gnssd/gnssd/internal/gnss"

// held is a row of points that wait to be released or let go. When it is full, every other one goes, and from then on
// it keeps half as many. So it covers any time at any rate.
type held struct {
	points  []Point
	stride  int // of so many points, one is kept; 0 is as 1
	skipped int // since the last that was kept
	thinned uint64
}

// add keeps a point. The newest is always kept, in place of the one before it if that was not due.
func (h *held) add(p *Point) {
	if last := len(h.points) - 1; h.skipped+1 < h.stride && h.points[last].Way == gnss.Travelled {
		h.points[last] = *p
		h.skipped++
		h.thinned++
		return
	}
	if len(h.points) == maxHeld {
		h.thin()
	}
	h.points = append(h.points, *p)
	h.skipped = 0
}

func (h *held) thin() {
	for i := range maxHeld / 2 {
		h.points[i] = h.points[2*i]
	}
	h.points = h.points[:maxHeld/2]
	h.stride = 2 * max(h.stride, 1)
	h.thinned += maxHeld / 2
}

// take empties the row, and returns its points. They are valid until the next add.
func (h *held) take() []Point {
	points := h.points
	*h = held{points: points[:0], thinned: h.thinned}
	return points
}
