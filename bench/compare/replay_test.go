package compare

import (
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

var city = flag.String("city", "", "a folder of real captures, NAME.nmea.gz, to replay as well")

// cpuOf runs a command to its end, with its output discarded. It also returns the peak RSS, as of the end of input.
func cpuOf(b *testing.B, feed func(io.Writer), command ...string) (time.Duration, float64) {
	cmd := exec.Command(command[0], command[1:]...)
	stdin, err := cmd.StdinPipe()
	rig.Check(b, err)
	p := rig.Spawn(b, cmd)
	feed(stdin)
	peak := p.PeakMB()
	stdin.Close()
	rig.Until(b, command[0]+" to end", p.Ended)
	if !cmd.ProcessState.Success() {
		b.Fatal(command[0], ": ", cmd.ProcessState)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peak
}

func BenchmarkReplay(b *testing.B) {
	const epochs = 100_000
	replay := []string{rig.Binary, "replay", "-", "--zones", rig.WriteLayer(b, b.TempDir()+"/site.geojson", rig.Blobs(1000, 40, 0)...)}
	table("Replay, by CPU time", "gpsdecode", "gnssd", "Ratio", "gnssd with 1,000 zones", "Ratio")
	compare := func(name string, text []byte) {
		cost := func(command ...string) time.Duration {
			return medianOf(3, func() time.Duration {
				cpu, _ := cpuOf(b, func(w io.Writer) { _, _ = w.Write(text) }, command...)
				return cpu
			})
		}
		theirs, bare, zoned := cost("gpsdecode"), cost(rig.Binary, "replay", "-"), cost(replay...)
		name = fmt.Sprintf("%s; %.1f MB", name, float64(len(text))/1e6)
		row(name, ms(theirs), ms(bare), ratio(theirs, bare), ms(zoned), ratio(theirs, zoned))
	}
	town := rig.NewDrive(14, rig.At(-30, 20), rig.At(1800, 20), rig.At(900, 1500))
	compare("RMC and GGA, at 14 m/s", town.Epochs(0, epochs, period))
	busy := alongTheZones()
	compare("RMC and GGA, at 55 m/s with two events a second", busy.Epochs(0, epochs, period))
	busy.Sky = true
	compare("The same with satellites", busy.Epochs(0, epochs, period))
	if *city != "" {
		captures, err := filepath.Glob(filepath.Join(*city, "*.nmea.gz"))
		rig.Check(b, err)
		for _, path := range captures {
			text, err := exec.Command("zcat", path).Output()
			rig.Check(b, err)
			compare(filepath.Base(path), text)
		}
	}

	table("Replay of", "CPU", "Peak RSS")
	for _, size := range []int{100e6, 1e9} {
		cpu, peak := cpuOf(b, func(w io.Writer) {
			for drive, n, sent := alongTheZones(), 0, 0; sent < size; n += 1000 {
				wrote, err := w.Write(drive.Epochs(n, n+1000, period))
				rig.Check(b, err)
				sent += wrote
			}
		}, replay...)
		row(fmt.Sprint(size/1e6, " MB"), ms(cpu), mb(peak))
	}
}
