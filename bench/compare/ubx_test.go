package compare

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

func BenchmarkUBXReplay(b *testing.B) {
	const epochs = 100_000
	replay := []string{rig.Binary, "replay", "-", "--zones", rig.WriteLayer(b, b.TempDir()+"/site.geojson", rig.Blobs(1000, 40, 0)...)}
	table("UBX replay, by CPU time", "gnssd, with 1,000 zones", "gpsdecode, with none", "Ratio")
	track, start := sim.Loop(14, rig.At(-30, 20), rig.At(1800, 20), rig.At(900, 1500)), time.Now().Truncate(time.Second)
	for _, c := range []struct {
		name string
		sky  bool
	}{{"NAV-PVT", false}, {"NAV-PVT, SAT, DOP and EOE", true}} {
		var stream []byte
		for n := range epochs {
			elapsed := time.Duration(n) * period
			lon, lat, speed, course := track(elapsed)
			stream = sim.AppendBinaryEpoch(stream, start.Add(elapsed), lon, lat, speed, course, c.sky)
		}
		cost := func(command ...string) time.Duration {
			return medianOf(3, func() time.Duration {
				cpu, _ := cpuOf(b, func(w io.Writer) { _, _ = w.Write(stream) }, command...)
				return cpu
			})
		}
		ours, theirs := cost(replay...), cost("gpsdecode")
		speed := func(cpu time.Duration) string { return fmt.Sprintf("%.0f epochs/s", epochs/cpu.Seconds()) }
		row(c.name, speed(ours), speed(theirs), ratio(theirs, ours))
	}
}
