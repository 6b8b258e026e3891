// Package compare times the built gnssd as users call it, beside the programs that they would use instead.
// Each benchmark runs once (-benchtime 1x) and prints its rows of docs/performance.md.
package compare

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestMain(m *testing.M) {
	os.Setenv("CGO_ENABLED", "0")
	os.Exit(rig.Main(m, "-trimpath", "-ldflags", "-s -w"))
}

func table(headings ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
}

func row(cells ...string) { fmt.Printf("| %s |\n", strings.Join(cells, " | ")) }

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)-1))]
}

// medianOf runs work n times.
func medianOf(n int, work func() time.Duration) time.Duration {
	times := make([]time.Duration, n)
	for i := range times {
		times[i] = work()
	}
	return quantile(times, 0.5)
}

func timed(work func()) func() time.Duration {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

func ms(d time.Duration) string {
	if d >= 100*time.Millisecond {
		return fmt.Sprint(d.Milliseconds(), " ms")
	}
	return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
}

func us(d time.Duration) string { return fmt.Sprint(d.Microseconds(), " µs") }

func mb(size float64) string { return fmt.Sprintf("%.1f MB", size) }

func ratio[T time.Duration | float64](theirs, ours T) string {
	return fmt.Sprintf("%.3gx", float64(theirs)/float64(ours))
}

// siteOf writes a layer of n zones where the daemon's `zones: [site.geojson]` finds it.
func siteOf(b *testing.B, d *rig.Daemon, n, vertices int) string {
	return rig.WriteLayer(b, d.Path("site.geojson"), rig.Blobs(n, vertices, 0)...)
}

// alongTheZones meets a boundary about twice a second.
func alongTheZones() rig.Drive {
	return rig.NewDrive(55, rig.At(-30, 0), rig.At(1890, 0), rig.At(1890, 60), rig.At(-30, 60))
}
