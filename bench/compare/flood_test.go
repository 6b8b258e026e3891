package compare

import (
	"bufio"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// pipeTo returns a pipe whose every line goes to read.
func pipeTo(b *testing.B, read func(line []byte)) *os.File {
	out, in, err := os.Pipe()
	rig.Check(b, err)
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			read(lines.Bytes())
		}
	})
	b.Cleanup(func() { in.Close(); out.Close(); reading.Wait() })
	return in
}

// BenchmarkFlood pours 44,800 fixes a second into the port, with a 25 ms budget and 920 slots.
func BenchmarkFlood(b *testing.B) {
	const rate, lump, seconds = 44_800, 112, 5
	var lumps [][]byte
	for drive, n := alongTheZones(), 0; n < rate*seconds; n += lump {
		lumps = append(lumps, drive.Epochs(n, n+lump, time.Millisecond))
	}
	table("The sink drains, a second", "Policy", "Read, a second", "Delivered", "p99 age", "Peak RSS")
	for _, drain := range []int{32_000, 4_480} {
		for _, policy := range []string{"drop_newest", "drop_oldest"} {
			line := rig.NewLine(b)
			d := rig.NewDaemon(b, line.Path, fmt.Sprintf(
				"zones: [site.geojson]\nconsumers: [{name: main, latency_budget: 25ms, capacity: 920, policy: %s, emit: [fix]}]", policy))
			siteOf(b, d, 1000, 40)
			var due time.Time
			d.Stdout = pipeTo(b, func([]byte) {
				if time.Since(due) > 5*time.Millisecond {
					due = time.Now()
				}
				due = due.Add(time.Second / time.Duration(drain))
				time.Sleep(time.Until(due))
			})
			d.Start()
			rig.Until(b, "the port to be opened", line.Opened)
			time.Sleep(200 * time.Millisecond) // opening flushes the port

			began := time.Now()
			for n, text := range lumps {
				time.Sleep(time.Until(began.Add(time.Duration(n*lump) * time.Second / rate)))
				line.Pour(text)
			}
			took := time.Since(began).Seconds()
			rig.Until(b, "every fix to be offered", func() bool { return d.Health().Consumers["main"].Offered == rate*seconds })
			c := d.Health().Consumers["main"]
			row(fmt.Sprint(drain), policy, fmt.Sprintf("%.0f", rate*seconds/took),
				fmt.Sprintf("%.0f", float64(c.Full+c.Degraded-c.Conflated)/took), fmt.Sprintf("%.1f ms", c.AgeP99MS), mb(d.PeakMB()))
			d.Stop()
		}
	}
}
