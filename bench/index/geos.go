package main

/*
#cgo LDFLAGS: -lgeos_c
#include <stdint.h>
#include <geos_c.h>

typedef struct {
	GEOSContextHandle_t context;
	const GEOSPreparedGeometry **prepared;
	const GEOSGeometry *point;
	int *found, count;
} query;

// A tree's item is its polygon's place plus one, since it may not be null.
static void insert(GEOSContextHandle_t context, GEOSSTRtree *tree, GEOSGeometry *polygon, int place) {
	GEOSSTRtree_insert_r(context, tree, polygon, (void *)(intptr_t)(place + 1));
}

static void test(void *item, void *data) {
	query *q = data;
	int place = (intptr_t)item - 1;
	if (GEOSPreparedIntersects_r(q->context, q->prepared[place], q->point) == 1) q->found[q->count++] = place;
}

// queryAll leaves the last point's polygons in found, and returns how many they are.
static int queryAll(GEOSContextHandle_t context, GEOSSTRtree *tree, const GEOSPreparedGeometry **prepared,
		GEOSGeometry **points, int count, int *found) {
	query q = {context, prepared, 0, found, 0};
	for (int i = 0; i < count; i++) {
		q.point = points[i];
		q.count = 0;
		GEOSSTRtree_query_r(context, tree, q.point, test, &q);
	}
	return q.count;
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/paulmach/orb"
)

var geosVersion = fmt.Sprintf("%d.%d", C.GEOS_VERSION_MAJOR, C.GEOS_VERSION_MINOR)

// geos is an STRtree of prepared polygons. Its queries loop in C, so that calling C is not what is timed.
type geos struct {
	parts    []part
	context  C.GEOSContextHandle_t
	tree     *C.GEOSSTRtree
	prepared []*C.GEOSPreparedGeometry
	owned    []*C.GEOSGeometry
	found    []C.int
}

func newGEOS(parts []part) *geos {
	const nodeCapacity = 10 // GEOS's own default
	g := &geos{parts: parts, context: C.GEOS_init_r(), found: make([]C.int, len(parts))}
	g.tree = C.GEOSSTRtree_create_r(g.context, nodeCapacity)
	for place, p := range parts {
		rings := make([]*C.GEOSGeometry, len(p.polygon))
		for i, ring := range p.polygon {
			vertices := C.GEOSCoordSeq_copyFromBuffer_r(g.context, (*C.double)(&ring[0][0]), C.uint(len(ring)), 0, 0)
			rings[i] = C.GEOSGeom_createLinearRing_r(g.context, vertices)
		}
		holes := unsafe.SliceData(rings[1:])
		polygon := C.GEOSGeom_createPolygon_r(g.context, rings[0], holes, C.uint(len(rings)-1))
		g.owned = append(g.owned, polygon)
		g.prepared = append(g.prepared, C.GEOSPrepare_r(g.context, polygon))
		C.insert(g.context, g.tree, polygon, C.int(place))
	}
	return g
}

func (g *geos) close() {
	C.GEOSSTRtree_destroy_r(g.context, g.tree)
	for _, p := range g.prepared {
		C.GEOSPreparedGeom_destroy_r(g.context, p)
	}
	for _, geometry := range g.owned {
		C.GEOSGeom_destroy_r(g.context, geometry)
	}
	C.GEOS_finish_r(g.context)
}

func (g *geos) point(p orb.Point) *C.GEOSGeometry {
	return C.GEOSGeom_createPointFromXY_r(g.context, C.double(p[0]), C.double(p[1]))
}

func (g *geos) queryAll(points ...*C.GEOSGeometry) (foundForLast []C.int) {
	return g.found[:C.queryAll(g.context, g.tree, &g.prepared[0], &points[0], C.int(len(points)), &g.found[0])]
}

func (g *geos) prepare(points []orb.Point) func() {
	made := make([]*C.GEOSGeometry, len(points))
	for i, p := range points {
		made[i] = g.point(p)
	}
	g.owned = append(g.owned, made...)
	return func() { g.queryAll(made...) }
}

func (g *geos) zones(p orb.Point) (names []string) {
	point := g.point(p)
	defer C.GEOSGeom_destroy_r(g.context, point)
	for _, place := range g.queryAll(point) {
		names = append(names, g.parts[place].zone)
	}
	return names
}
