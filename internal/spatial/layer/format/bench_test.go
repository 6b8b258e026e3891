package format

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// benchmarkRead times reading and indexing a grid of features.
func benchmarkRead(b *testing.B, count int, properties string, geometry func(lon, lat float64) string) {
	features := make([]string, count)
	for i := range features {
		features[i] = featureOf(fmt.Sprintf(`"name":"z%d"%s`, i, properties), geometry(13+float64(i%300)/1000, 52+float64(i/300)/1000))
	}
	text := collectionOf(features...)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		parse(b, "a.json", text)
	}
}

func ringAround(lon, lat float64, corners int) string {
	positions := make([]string, corners+1)
	for i := range positions {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%corners) / float64(corners))
		positions[i] = fmt.Sprintf("[%.7f,%.7f]", lon+cos/3000, lat+sin/3000)
	}
	return "[" + strings.Join(positions, ", ") + "]"
}

func BenchmarkReadPolygons(b *testing.B) {
	for _, size := range [][2]int{{1000, 40}, {10_000, 20}, {100_000, 20}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			benchmarkRead(b, size[0], "", func(lon, lat float64) string { return polygonOf("[" + ringAround(lon, lat, size[1]) + "]") })
		})
	}
}

func BenchmarkReadCircles(b *testing.B) {
	benchmarkRead(b, 1000, `,"radius_m":100`, func(lon, lat float64) string {
		return fmt.Sprintf(`{"type":"Point","coordinates":[%v,%v]}`, lon, lat)
	})
}

func BenchmarkReadCorridors(b *testing.B) {
	benchmarkRead(b, 100, `,"radius_m":10`, func(lon, lat float64) string {
		return `{"type":"LineString","coordinates":` + ringAround(lon, lat, 100) + `}`
	})
}
