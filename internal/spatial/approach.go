package spatial

import (
	"context"
	"slices"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
)

// approaches finds the pieces of boundary that a position may be within approach_m of.
type approaches struct {
	pieces []piece   // in the order of their zones
	starts []uint32  // the place of each feature's first piece, and then their number
	tree   *quadtree // of the pieces' widened boxes, in which a piece stands for a feature
}

// A piece is a circle, or a few edges, of a zone that has an ApproachM.
type piece struct {
	run
	metres float64
	box    orb.Bound
}

const pieceEdges = 16

func newApproaches(ctx context.Context, ix *Index) approaches {
	var a approaches
	boxes := newShapes()
	add := func(r run, metres float64, b orb.Bound) {
		boxes.addPolygon(uint32(len(a.pieces)), widen(b, metres).ToPolygon())
		a.pieces = append(a.pieces, piece{r, metres, b})
	}
	for _, r := range ix.shapes.runs() {
		switch metres := ix.zones[r.feature].ApproachM; {
		case metres == 0:
		case r.flags&isCircle != 0:
			add(r.run, metres, ix.shapes.circles[r.first].bound())
		default:
			for done := uint32(0); done < uint32(r.edges); done += pieceEdges {
				few := run{feature: r.feature, first: r.first + done, edges: min(r.edges-uint16(done), pieceEdges)}
				add(few, metres, orb.MultiPoint(few.chain(ix.shapes.vertices)).Bound())
			}
		}
	}
	if len(a.pieces) > 0 {
		a.starts = make([]uint32, len(ix.zones)+1)
		for i := range a.pieces {
			a.starts[a.pieces[i].feature+1]++
		}
		for i := range ix.zones {
			a.starts[i+1] += a.starts[i]
		}
	}
	a.tree = newQuadtree(ctx, boxes, nil, boxLeafEdges)
	return a
}

// Approached appends to an empty dst, in order, the zones with an ApproachM that hold the position or are within that
// distance of it. It allocates only to grow dst.
func (ix *Index) Approached(dst []string, lon, lat float64) []string {
	if len(ix.approaches.pieces) == 0 {
		return dst
	}
	p := point{lon, lat}
	var scale point
	ix.approaches.tree.eachHolder(p, func(i uint32) {
		piece := &ix.approaches.pieces[i]
		name := ix.names[piece.feature]
		if len(dst) > 0 && dst[len(dst)-1] == name {
			return
		}
		if scale.y == 0 {
			scale = scaleAt(lat)
		}
		if ix.reaches(piece, viewpoint{p, scale}, piece.metres) {
			dst = append(dst, name)
		}
	})
	ix.exact.eachHolder(p, func(feature uint32) {
		if ix.zones[feature].ApproachM == 0 {
			return
		}
		if i, listed := slices.BinarySearch(dst, ix.names[feature]); !listed {
			dst = slices.Insert(dst, i, ix.names[feature])
		}
	})
	return dst
}

// piecesOf returns the pieces of the features from first up to end.
func (a *approaches) piecesOf(first, end uint32) []piece {
	if len(a.pieces) == 0 {
		return nil
	}
	return a.pieces[a.starts[first]:a.starts[end]]
}

// reaches reports whether a piece is within some metres. Its box or its first vertex usually settles that.
func (ix *Index) reaches(piece *piece, from viewpoint, metres float64) bool {
	from.at.x = gnss.Unwrap(from.at.x, piece.box.Center()[0])
	low, high := from.offset(piece.box.Min), from.offset(piece.box.Max)
	if piece.flags&isCircle == 0 {
		if east, north := outside(low.x, high.x), outside(low.y, high.y); east*east+north*north > metres*metres {
			return false
		}
		if v := from.offset(ix.shapes.vertices[piece.first]); v.x*v.x+v.y*v.y <= metres*metres {
			return true
		}
	}
	return ix.exact.distance(piece.run, from) <= metres
}

// outside returns how far 0 is from the range between low and high.
func outside(low, high float64) float64 {
	switch {
	case low > 0:
		return low
	case high < 0:
		return -high
	}
	return 0
}

// widen returns a bound that holds everything within some metres of b.
func widen(b orb.Bound, metres float64) orb.Bound {
	degrees := metres / scaleAt(0).y // a degree of latitude is shortest at the equator
	south, north := max(b.Min[1]-degrees, -90), min(b.Max[1]+degrees, 90)
	degrees = metres / scaleAt(max(-south, north)).x
	west, east := b.Min[0]-degrees, b.Max[0]+degrees
	if east-west >= 360 {
		west = min(b.Min[0], -180)
		east = max(b.Max[0], 180)
	}
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}
