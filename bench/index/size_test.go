package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

func customers(count int) []byte {
	return collection(count, func(w *bytes.Buffer, r *rand.Rand) {
		fmt.Fprintf(w, `"properties":{"radius_m":100},"geometry":{"type":"Point","coordinates":[%.7f,%.7f]}`,
			10+1.5*r.Float64(), 48+r.Float64())
	})
}

func replace(b *testing.B, path string, text []byte) {
	rig.Check(b, os.WriteFile(path+".new", text, 0o600))
	rig.Check(b, os.Rename(path+".new", path))
}

// BenchmarkSize measures the daemon itself with large layers.
func BenchmarkSize(b *testing.B) {
	const count = 100_000
	fmt.Println("\n| 100,000 | Start on one core | Its CPU time | Reload | Peak RSS through it | SIGTERM during a reload |")
	fmt.Println("|---|--:|--:|--:|--:|--:|")
	for _, l := range []struct {
		name  string
		write func(count int) []byte
	}{{"circles", customers}, {"polygons of 20 vertices", smallZones}} {
		d := rig.NewDaemon(b, rig.NewLine(b).Path, "zones: [site.geojson]")
		first, second := l.write(count), l.write(count+1)
		replace(b, d.Path("site.geojson"), first)

		d.Prefix = []string{"taskset", "-c", "0"}
		began := time.Now()
		d.Start()
		start, cpu := time.Since(began), d.CPU()
		d.Stop()

		d.Prefix = nil
		d.Start()
		replace(b, d.Path("site.geojson"), second)
		began = time.Now()
		rig.Until(b, "the reload", func() bool { return d.Health().Zones.Count == count+1 })
		reload, peakMB := time.Since(began), d.PeakMB()

		replace(b, d.Path("site.geojson"), first)
		time.Sleep(reload * 3 / 4) // by then it has been read, and is being indexed
		began = time.Now()
		d.Stop()
		fmt.Printf("| %s | %.2f s | %.2f s | %.2f s | %.0f MB | %.2f s |\n",
			l.name, start.Seconds(), cpu.Seconds(), reload.Seconds(), peakMB, time.Since(began).Seconds())
	}
}

// BenchmarkRefusingAKMZ has one that unpacks to 300 MiB of coordinates, and declares that or just under the limit.
func BenchmarkRefusingAKMZ(b *testing.B) {
	var packed bytes.Buffer
	deflate, err := flate.NewWriter(&packed, flate.BestSpeed)
	rig.Check(b, err)
	fmt.Fprint(deflate, "<kml><Placemark><LineString><coordinates>")
	for range 300 {
		fmt.Fprint(deflate, strings.Repeat("1,2 ", 1<<18))
	}
	rig.Check(b, deflate.Close())

	fmt.Println("\n| A KMZ of 300 MiB that declares | Refused in | Peak RSS |")
	fmt.Println("|---|--:|--:|")
	for _, declaredMiB := range []uint64{300, 255} {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		entry, err := archive.CreateRaw(&zip.FileHeader{
			Name: "doc.kml", Method: zip.Deflate, CompressedSize64: uint64(packed.Len()), UncompressedSize64: declaredMiB << 20,
		})
		rig.Check(b, err)
		_, err = entry.Write(packed.Bytes())
		rig.Check(b, err)
		rig.Check(b, archive.Close())

		d := rig.NewDaemon(b, rig.NewLine(b).Path, "zones: [site.kmz]")
		replace(b, d.Path("site.kmz"), file.Bytes())
		began := time.Now()
		if d.Start(); !strings.Contains(d.Health().Zones.Error, "256 MiB") {
			b.Fatalf("not refused for its size: %+v", d.Health().Zones)
		}
		fmt.Printf("| %d MiB | %.2f s | %.0f MB |\n", declaredMiB, time.Since(began).Seconds(), d.PeakMB())
		d.Stop()
	}
}
