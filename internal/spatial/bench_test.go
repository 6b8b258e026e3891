package spatial

import (
	"math"
	"runtime"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

func heapBytes() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func BenchmarkNewIndex(b *testing.B) {
	for _, layer := range hardLayers {
		b.Run(layer.name, func(b *testing.B) {
			before := heapBytes()
			zones := makeLayer(layer.count, layer.ring)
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
	for _, layer := range hardLayers {
		b.Run(layer.name, func(b *testing.B) {
			ix := indexOf(b, makeLayer(layer.count, layer.ring)...)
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

// BenchmarkHardStep goes to and fro at 30 m a step, where the hard layers are at their worst.
func BenchmarkHardStep(b *testing.B) {
	for _, layer := range hardLayers {
		b.Run(layer.name, func(b *testing.B) {
			tracker := NewTracker(indexOf(b, makeLayer(layer.count, layer.ring)...), Settings{})
			var events []record.Event
			for i := int64(0); b.Loop(); i++ {
				p := gnss.Point{UnixMilli: i * 1000, Lon: 10.4998 + 0.0004*float64(i%2), Lat: 50.500003, SpeedMPS: 30, AccuracyM: 3.3}
				events = tracker.Step(&p, events[:0])
			}
		})
	}
}

// BenchmarkStep drives at 12 m/s and 10 Hz among zones so dense that there is an event every few seconds.
func BenchmarkStep(b *testing.B) {
	small := hardLayers[0]
	for name, count := range map[string]int{"1000 zones": 1000, "100000 zones": 100_000} {
		b.Run(name, func(b *testing.B) {
			tracker := NewTracker(indexOf(b, makeLayer(count, small.ring)...), Settings{})
			const radiusM = 500
			lap, scale := make([]gnss.Point, 2618), scaleAt(50)
			for i := range lap {
				sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(lap)))
				lap[i] = gnss.Point{Lon: 10.009 + radiusM*cos/scale.x, Lat: 50.009 + radiusM*sin/scale.y, SpeedMPS: 12, AccuracyM: 3.3}
			}
			var events []record.Event
			for i := 0; b.Loop(); i++ {
				p := lap[i%len(lap)]
				p.UnixMilli = int64(i) * 100
				events = tracker.Step(&p, events[:0])
			}
		})
	}
}
