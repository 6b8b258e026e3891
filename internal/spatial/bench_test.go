package spatial

import (
	"runtime"
	"testing"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

func heapBytes() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func BenchmarkNewIndex(b *testing.B) {
	for _, layer := range spatialtest.HardLayers {
		b.Run(layer.Name, func(b *testing.B) {
			before := heapBytes()
			zones := makeLayer(layer.Count, layer.Ring)
			var ix *Index
			for b.Loop() {
				ix, _ = NewIndex(zones)
			}
			b.ReportMetric((heapBytes()-before)/1e6, "MB-held")
			runtime.KeepAlive(ix)
		})
	}
}

func BenchmarkQuery(b *testing.B) {
	for _, layer := range spatialtest.HardLayers {
		b.Run(layer.Name, func(b *testing.B) {
			ix := indexOf(b, makeLayer(layer.Count, layer.Ring)...)
			points := pointsIn(ix.exact.bound, 1<<14)
			measure := func(b *testing.B, query func(lon, lat float64, v *record.Verdict)) {
				var v record.Verdict
				for i := 0; b.Loop(); i = (i + 1) % len(points) {
					query(points[i].x, points[i].y, &v)
				}
			}
			b.Run("exact", func(b *testing.B) {
				measure(b, ix.Exact)
				edges := 0
				for _, p := range points {
					edges += ix.Cost(p.x, p.y)
				}
				b.ReportMetric(float64(edges)/float64(len(points)), "edges/op")
			})
			b.Run("envelope", func(b *testing.B) { measure(b, ix.Envelope) })
		})
	}
}
