package tracker

import (
	"math"
	"testing"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

// BenchmarkHardStep goes to and fro at 30 m a step, where the hard layers are at their worst.
func BenchmarkHardStep(b *testing.B) {
	for _, layer := range spatialtest.HardLayers {
		b.Run(layer.Name, func(b *testing.B) {
			tracker := New(indexOf(b, makeLayer(layer.Count, layer.Ring)...), Settings{})
			var events []record.Event
			for i := int64(0); b.Loop(); i++ {
				p := pointOf(i*1000, 10.4998+0.0004*float64(i%2), 50.500003, 30, 3.3)
				events = tracker.Step(&p, events[:0])
			}
		})
	}
}

// BenchmarkStep drives at 12 m/s and 10 Hz among zones so dense that there is an event every few seconds.
func BenchmarkStep(b *testing.B) {
	small := spatialtest.HardLayers[0]
	for name, count := range map[string]int{"1000 zones": 1000, "100000 zones": 100_000} {
		b.Run(name, func(b *testing.B) {
			tracker := New(indexOf(b, makeLayer(count, small.Ring)...), Settings{})
			const radiusM = 500
			lap, scale := make([]track.Point, 2618), scaleAt(50)
			for i := range lap {
				sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(lap)))
				lap[i] = pointOf(0, 10.009+radiusM*cos/scale.x, 50.009+radiusM*sin/scale.y, 12, 3.3)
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
