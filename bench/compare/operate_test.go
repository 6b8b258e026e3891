package compare

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

// keepSending sends a fix every 5 ms, so that waiting for the receiver is no part of a figure.
func keepSending(b *testing.B, line *rig.Line) {
	ctx, stop := context.WithCancel(context.Background())
	var sending sync.WaitGroup
	sending.Go(func() {
		for drive, n := alongTheZones(), 0; ctx.Err() == nil; n++ {
			if time.Sleep(5 * time.Millisecond); line.Opened() {
				line.Send(drive.Epochs(n, n+1, 5*time.Millisecond))
			}
		}
	})
	b.Cleanup(func() { stop(); sending.Wait() })
}

// firstFixOf returns a channel that is closed at the first fix of the daemon's next start.
func firstFixOf(b *testing.B, d *rig.Daemon) <-chan struct{} {
	first := make(chan struct{})
	arrived := sync.OnceFunc(func() { close(first) })
	d.Stdout = pipeTo(b, func(record []byte) {
		if bytes.HasPrefix(record, []byte(`{"type":"fix"`)) {
			arrived()
		}
	})
	return first
}

func BenchmarkZoneCounts(b *testing.B) {
	line := rig.NewLine(b)
	keepSending(b, line)
	table("Zones of 40 vertices", "check", "Start to first fix", "Reload", "/healthz", "/metrics", "The page and its data", "RSS after", "Peak RSS")
	for _, n := range []int{1000, 10_000, 100_000} {
		d := rig.NewDaemon(b, line.Path, "zones: [site.geojson]")
		layer := siteOf(b, d, n, 40)
		check := medianOf(3, timed(func() { rig.Check(b, exec.Command(rig.Binary, "check", "--zones", layer).Run()) }))
		start := medianOf(3, func() time.Duration {
			if d.Process != nil {
				d.Stop()
			}
			first := firstFixOf(b, d)
			return timed(func() { d.Launch(); <-first })()
		})
		siteOf(b, d, n+1, 40)
		reload := timed(func() { rig.Until(b, "the reload", func() bool { return d.Health().Zones.Count == n+1 }) })()
		time.Sleep(3 * time.Second) // the replaced zones are given back after a second
		get := func(paths ...string) string {
			return ms(medianOf(21, timed(func() {
				for _, path := range paths {
					_, err := d.Get(path)
					rig.Check(b, err)
				}
			})))
		}
		row(fmt.Sprint(n), ms(check), ms(start), ms(reload), get("/healthz"), get("/metrics"), get("/", "/live", "/zones?bbox=8.40,47.20,8.43,47.22"),
			mb(d.Figure("status", "VmRSS")/1024), mb(d.PeakMB()))
		d.Stop()
	}
}

func BenchmarkIdle(b *testing.B) {
	const span = 30 * time.Second
	parked := rig.NewLine(b)
	daemons := []*rig.Daemon{
		rig.NewDaemon(b, b.TempDir()+"/absent", ""), rig.NewDaemon(b, rig.NewLine(b).Path, ""), rig.NewDaemon(b, parked.Path, "zones: [site.geojson]"),
	}
	siteOf(b, daemons[2], 1000, 40)
	for _, d := range daemons {
		d.Start()
	}
	drive, sent := rig.NewDrive(0, rig.At(0, 0)), 0
	park := func(d time.Duration) {
		for end := sent + int(d/time.Second); sent < end; sent++ {
			parked.Send(drive.Epochs(sent, sent+1, time.Second))
			time.Sleep(time.Second)
		}
	}
	park(5 * time.Second)
	var cpu []time.Duration
	var written []float64
	for _, d := range daemons {
		cpu, written = append(cpu, d.CPU()), append(written, d.Figure("io", "write_bytes"))
	}
	park(span)
	table("For 30 s", "Share of a core", "Bytes written to disk", "Anonymous memory", "Peak RSS")
	for i, name := range []string{"No receiver", "A silent receiver", "Parked in a zone at 1 Hz"} {
		d := daemons[i]
		share := fmt.Sprintf("%.3f%%", 100*float64(d.CPU()-cpu[i])/float64(span))
		row(name, share, fmt.Sprint(d.Figure("io", "write_bytes")-written[i]), mb(anonymousMB(d.Process)), mb(d.PeakMB()))
	}
}

// BenchmarkFleet restarts the broker under 100 gateways, and fails unless every event arrives.
func BenchmarkFleet(b *testing.B) {
	const gateways, seconds = 100, 30
	broker := sinktest.StartBroker(b, "max_queued_messages 0")
	subscriber := broker.Subscribe("gnssd/+/enter", "gnssd/+/exit")
	var lines []*rig.Line
	var daemons []*rig.Daemon
	for range gateways {
		line := rig.NewLine(b)
		d := rig.NewDaemon(b, line.Path, fmt.Sprintf(
			"zones: [site.geojson]\nconsumers: [{name: main, emit: [event], sinks: [{type: mqtt, url: %q}]}]", broker.URL()))
		siteOf(b, d, 1000, 8)
		lines, daemons = append(lines, line), append(daemons, d.Start())
	}
	drive := alongTheZones()
	for n := range seconds {
		time.Sleep(time.Second)
		for _, line := range lines {
			line.Pour(drive.Epochs(n, n+1, time.Second))
		}
		switch n {
		case seconds / 3:
			broker.Stop()
		case 2 * seconds / 3:
			broker.Start()
		}
	}
	replay := exec.Command(rig.Binary, "replay", "-", "--zones", daemons[0].Path("site.geojson"))
	replay.Stdin = bytes.NewReader(drive.Epochs(0, seconds, time.Second))
	out, err := replay.Output()
	rig.Check(b, err)
	want, arrived := gateways*len(rig.Story(rig.Parse(b, out))), 0
	rig.Until(b, "every event", func() bool {
		var text []byte
		for _, m := range subscriber.Messages() {
			text = append(append(text, m.Payload...), '\n')
		}
		arrived = len(rig.Story(rig.Parse(b, text)))
		return arrived >= want
	})
	table("Gateways on one broker, down for 10 s of 30", "Events made", "Events arrived")
	row(fmt.Sprint(gateways), fmt.Sprint(want), fmt.Sprint(arrived))
}
