package spatial

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/paulmach/orb"
)

// approaches finds the pieces of boundary that a position may be within approach_m of.
type approaches struct {
	pieces []piece   // in the order of their zones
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
		if ix.distanceToPiece(piece, viewpoint{p, scale}, piece.metres) <= piece.metres {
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
	compare := func(p piece, feature uint32) int { return cmp.Compare(p.feature, feature) }
	from, _ := slices.BinarySearchFunc(a.pieces, first, compare)
	count, _ := slices.BinarySearchFunc(a.pieces[from:], end, compare)
	return a.pieces[from : from+count]
}

// nearestPiece is quadtree.nearest among some pieces, of which there is at least one.
func (ix *Index) nearestPiece(pieces []piece, p point, limitM float64) (feature uint32, metres float64) {
	feature, metres = pieces[0].feature, math.Inf(1)
	from := viewpoint{p, scaleAt(p.y)}
	for i := range pieces {
		if d := ix.distanceToPiece(&pieces[i], from, min(limitM, metres)); d <= limitM && d < metres {
			feature, metres = pieces[i].feature, d
		}
	}
	return feature, metres
}

// distanceToPiece may give +Inf for one that is further than limitM.
func (ix *Index) distanceToPiece(piece *piece, from viewpoint, limitM float64) float64 {
	metres := math.Inf(1)
	for _, turn := range turns {
		from := viewpoint{point{from.at.x + turn, from.at.y}, from.scale}
		low, high := from.offset(piece.box.Min), from.offset(piece.box.Max)
		if low.x <= limitM && low.y <= limitM && high.x >= -limitM && high.y >= -limitM {
			metres = min(metres, ix.exact.distance(piece.run, from))
		}
	}
	return metres
}

// widen returns a bound that holds everything within some metres of b.
func widen(b orb.Bound, metres float64) orb.Bound {
	degrees := metres / scaleAt(0).y // a degree of latitude is shortest at the equator
	south, north := max(b.Min[1]-degrees, -90), min(b.Max[1]+degrees, 90)
	degrees = metres / scaleAt(max(-south, north)).x
	west, east := b.Min[0]-degrees, b.Max[0]+degrees
	if east-west >= 360 {
		west, east = min(b.Min[0], -180), max(b.Max[0], 180)
	}
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}
}
