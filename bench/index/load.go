package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// measureLoads prints what it takes to get from GeoJSON text to an index, at a tenth of the full size and at all of it.
func measureLoads() error {
	fmt.Println("| Layer | Zones | Load time | CPU time | Memory held |")
	fmt.Println("|---|--:|--:|--:|--:|")
	for _, l := range []struct {
		name  string
		full  int
		write func(count int) []byte
	}{
		{"small zones of 20 vertices", 100_000, smallZones},
		{"overlapping circles", 1000, overlappingCircles},
	} {
		for _, count := range []int{l.full / 10, l.full} {
			text := l.write(count)
			heap, began, cpu := heapBytes(), time.Now(), cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
			set, err := layer.Parse("layer.geojson", text)
			if err != nil {
				return err
			}
			elapsed, cpu := time.Since(began), cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)-cpu
			held := heapBytes() - heap
			fmt.Printf("| %s | %d | %.3f s | %.3f s | %.1f MB |\n", l.name, set.Index.Len(), elapsed.Seconds(), cpu.Seconds(), held/1e6)
			runtime.KeepAlive(text)
		}
	}
	return nil
}

func heapBytes() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

// smallZones returns irregular zones 30 to 50 m across, strewn so that they cover about a tenth of the ground.
func smallZones(count int) []byte {
	const vertices = 20
	side := 1e-3 * math.Sqrt(float64(count))
	return collection(count, func(w *bytes.Buffer, r *rand.Rand) {
		lon, lat := 10+1.5*side*r.Float64(), 48+side*r.Float64()
		var ring [vertices]string
		for i := range ring {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / vertices)
			radius := between(1.35e-4, 2.25e-4, r.Float64())
			ring[i] = fmt.Sprintf("[%.7f,%.7f]", lon+1.5*radius*cos, lat+radius*sin)
		}
		w.WriteString(`"properties":{},"geometry":{"type":"Polygon","coordinates":[[`)
		for _, v := range ring {
			w.WriteString(v + ",")
		}
		w.WriteString(ring[0] + "]]}")
	})
}

// overlappingCircles returns circles of 1 to 2 km radius whose centres are all in one square kilometre.
func overlappingCircles(count int) []byte {
	return collection(count, func(w *bytes.Buffer, r *rand.Rand) {
		fmt.Fprintf(w, `"properties":{"radius_m":%.0f},"geometry":{"type":"Point","coordinates":[%.7f,%.7f]}`,
			between(1000, 2000, r.Float64()), 10+0.0135*r.Float64(), 48+0.009*r.Float64())
	})
}

// collection returns a FeatureCollection; members writes each feature's properties and geometry.
func collection(count int, members func(*bytes.Buffer, *rand.Rand)) []byte {
	r := rand.New(rand.NewPCG(3, 4))
	w := bytes.NewBufferString(`{"type":"FeatureCollection","features":[`)
	for i := range count {
		if i > 0 {
			w.WriteByte(',')
		}
		fmt.Fprintf(w, `{"type":"Feature","id":"z%d",`, i)
		members(w, r)
		w.WriteByte('}')
	}
	w.WriteString("]}")
	return w.Bytes()
}
