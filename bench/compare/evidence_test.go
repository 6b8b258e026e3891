package compare

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

// BenchmarkFormats holds each output against plain replay, on a track with two events a second.
func BenchmarkFormats(b *testing.B) {
	const size = 1e9
	zones := rig.WriteLayer(b, b.TempDir()+"/site.geojson", rig.Blobs(1000, 40, 0)...)
	log, err := os.Create(b.TempDir() + "/drive.nmea")
	rig.Check(b, err)
	defer log.Close()
	for drive, n, sent := alongTheZones(), 0, 0; sent < size; n += 1000 {
		wrote, err := log.Write(drive.Epochs(n, n+1000, period))
		rig.Check(b, err)
		sent += wrote
	}
	table("From 1 GB", "CPU", "Against plain replay", "Peak RSS")
	var plain time.Duration
	for _, words := range [][]string{
		{"replay"}, {"replay", "--format=csv"}, {"replay", "--format=gpx"}, {"replay", "--format=geojson"}, {"visits"},
	} {
		cpu, peak := cpuOf(b, func(w io.Writer) {
			_, err := io.Copy(w, io.NewSectionReader(log, 0, 2*size))
			rig.Check(b, err)
		}, slices.Concat([]string{rig.Binary}, words, []string{"-", "--zones", zones})...)
		if plain == 0 {
			plain = cpu
		}
		row(words[len(words)-1], ms(cpu), ratio(cpu, plain), mb(peak))
	}
}

// awaitRecorder waits until the recorder is within a megabyte of what was sent, so that it need drop nothing.
func awaitRecorder(d *rig.Daemon, sent uint64) {
	for r := d.Health().Recorder; sent-r.Bytes-r.DroppedBytes > 1<<20; r = d.Health().Recorder {
		time.Sleep(time.Millisecond)
	}
}

// BenchmarkRecorder measures what the recorder adds to a live daemon, and a week's size and report.
func BenchmarkRecorder(b *testing.B) {
	const yaml = "zones: [site.geojson]\nconsumers: [{name: main, emit: [event], sinks: [{type: file, path: events.jsonl}]}]\n"
	table("Live at 10 Hz, with satellites", "CPU an epoch", "Peak RSS")
	for _, c := range [][2]string{{"No recorder", ""}, {"Recorder", "recorder: {dir: tape}"}} {
		t := newTrial(b)
		address := rig.FreeAddress(b)
		d := rig.NewDaemon(b, t.line.Path, yaml+c[1]+"\ngpsd: {listen: \""+address+"\"}")
		siteOf(b, d, 1000, 40)
		d.Start()
		watch(b, address, t.heard)
		f := t.play(d.Process)
		row(c[0], us(f.cpu), mb(f.rssMB))
	}

	line := rig.NewLine(b)
	d := rig.NewDaemon(b, line.Path, yaml+"recorder: {dir: tape}")
	siteOf(b, d, 1000, 40)
	d.Start()
	rig.Until(b, "the port to be opened", line.Opened)
	drive, random := rig.NewDrive(14, rig.At(-30, 20), rig.At(1800, 20), rig.At(900, 1500)), rand.New(rand.NewPCG(1, 2))
	const week, burst = 7 * 86400, 600
	var sent uint64
	for first := 0; first < week; first += burst {
		var text []byte
		for n := first; n < first+burst; n++ {
			elapsed := time.Duration(n) * time.Second
			lon, lat, speed, course := drive.Track(elapsed)
			text = sim.AppendEpoch(text, drive.Start.Add(elapsed), lon+random.Float64()/1e5, lat+random.Float64()/1e5, speed, course, true)
		}
		line.Pour(text)
		sent += uint64(len(text))
		awaitRecorder(d, sent)
	}
	onDisk := d.Health().Recorder.DiskBytes
	d.Stop()
	report := filepath.Join(b.TempDir(), "report.html")
	took := timed(func() { rig.Check(b, exec.Command(rig.Binary, "replay", d.Path("tape"), "--html", report).Run()) })()
	table("A simulated week at 1 Hz", "Received", "On disk", "To a report")
	row(fmt.Sprint(week, " epochs"), mb(float64(sent)/1e6), mb(float64(onDisk)/1e6), ms(took))
}
