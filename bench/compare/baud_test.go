package compare

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// BenchmarkBaud times the first fix from a receiver at the baud that is tried last.
func BenchmarkBaud(b *testing.B) {
	const baud = 921600
	table("Start to first fix, at 921600 baud", "A first search", "auto, after a restart", "A given baud")
	for _, hz := range []time.Duration{1, 10} {
		line := rig.NewLine(b)
		d := rig.NewDaemon(b, line.Path, "")
		firstFix := func(setting string) string {
			d.Env = []string{"GNSSD_RECEIVER_DEVICE=" + line.Path, "GNSSD_RECEIVER_BAUD=" + setting}
			return ms(untilFirstFix(b, d, line, baud, time.Second/hz))
		}
		row(fmt.Sprintf("%d Hz", hz), firstFix("auto"), firstFix("auto"), firstFix(fmt.Sprint(baud)))
	}
}

// untilFirstFix starts the daemon half a period before an epoch. A port at the wrong baud hears only noise.
func untilFirstFix(b *testing.B, d *rig.Daemon, line *rig.Line, baud int, period time.Duration) time.Duration {
	arrived := firstFixOf(b, d)
	drive, began := alongTheZones(), time.Now()
	d.Launch()
	defer d.Stop()
	for n := 0; time.Since(began) < time.Minute; n++ {
		due := began.Add(time.Duration(n)*period + period/2)
		select {
		case <-arrived:
			return time.Since(began)
		case <-time.After(time.Until(due)):
		}
		text := drive.Epochs(n, n+1, period)
		if line.Baud() != baud {
			rand.Read(text)
		}
		line.Send(text)
	}
	b.Fatal("no fix in a minute: ", d.Log())
	return 0
}
