package tracker

import (
	"fmt"
	"slices"
	"testing"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

// point is a longitude and a latitude.
type point struct{ x, y float64 }

func scaleAt(lat float64) point {
	east, north := gnss.MetresPerDegree(lat)
	return point{east, north}
}

func rectangle(west, south, east, north float64) orb.Polygon {
	return orb.Bound{Min: orb.Point{west, south}, Max: orb.Point{east, north}}.ToPolygon()
}

func zoneOf(name string, polygons ...orb.Polygon) spatial.Zone {
	return spatial.Zone{Name: name, Polygons: polygons}
}

func indexOf(t testing.TB, zones ...spatial.Zone) *spatial.Index {
	t.Helper()
	index, err := spatial.NewIndex(slices.Clone(zones))
	if err != nil {
		t.Fatal(err)
	}
	return index
}

type scatter struct{ spatialtest.Scatter }

func newScatter(seed uint64) scatter { return scatter{spatialtest.NewScatter(seed)} }

func (s scatter) zones() (zones []spatial.Zone) {
	shapes := s.Zones()
	for i, polygons := range shapes {
		zones = append(zones, zoneOf(fmt.Sprint("z", len(shapes)-i), polygons...))
	}
	return zones
}

func makeLayer(count int, ring spatialtest.RingMaker) (zones []spatial.Zone) {
	for i, r := range spatialtest.Rings(count, ring) {
		zones = append(zones, zoneOf(fmt.Sprint("z", i), orb.Polygon{r}))
	}
	return zones
}

// probe returns a point on or a hair from a vertex or an edge, or anywhere.
func (s scatter) probe(zones []spatial.Zone) point {
	ring := pick(s.Rand, pick(s.Rand, pick(s.Rand, zones...).Polygons...)...)
	i, along := s.IntN(len(ring)), float64(s.IntN(8))/8
	a, b := ring[i], ring[(i+1)%len(ring)]
	p := pick(s.Rand, a, orb.Point{a[0] + along*(b[0]-a[0]), a[1] + along*(b[1]-a[1])}, s.Vertex(), s.Vertex())
	lon, lat := p[0]+float64(s.IntN(3)-1)*0x1p-45, p[1]+float64(s.IntN(3)-1)*0x1p-46
	return point{gnss.Unwrap(lon, 0), min(90, max(-90, lat))}
}
