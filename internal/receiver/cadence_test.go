package receiver

import (
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

func TestSpacing(t *testing.T) {
	for name, c := range map[string]struct {
		stepsMS []int
		want    int
	}{
		"too few":                {[]int{100, 100}, 0},
		"steady":                 {[]int{100, 100, 100}, 100},
		"stamped in hundredths":  {[]int{120, 130, 120, 130}, 125},
		"lost epochs":            {[]int{100, 200, 100, 300, 200, 100, 200, 200}, 100},
		"lost epochs at 100 Hz":  {[]int{10, 20, 10, 20, 20, 10}, 10},
		"a repeated time":        {[]int{1000, 0, 1000, 1000}, 1000},
		"a clock set back":       {[]int{100, 100, 100, -5000, 100, 100, 100}, 100},
		"just sped up":           {[]int{1000, 1000, 1000, 200, 200, 200}, 200},
		"slowed some time ago":   {[]int{100, 100, 100, 1000, 1000, 1000}, 1000},
		"sentences out of phase": {[]int{1000, 4000, 1000, 4000, 1000, 4000}, 0},
	} {
		var seen cadence
		at := day - 250*time.Millisecond
		for _, step := range slices.Concat([]int{0}, c.stepsMS) {
			at = (at + day + time.Duration(step)*time.Millisecond) % day
			seen.epoch(at)
		}
		if got := seen.spacingMS(); got != c.want {
			t.Errorf("%s: got %d ms, want %d", name, got, c.want)
		}
	}
}

func TestDividersAreLearntFromTheSentences(t *testing.T) {
	var seen cadence
	for n := range 100 {
		seen.epoch(time.Duration(n) * time.Second)
		for line, sent := range map[string]bool{
			"$GPGGA,": n%10 != 3, // lost now and then
			"$GNGGA,": n%10 != 3,
			"$GNRMC,": n%5 == 0,
			"$GNGLL,": n < 80,
			"$PXVTG,": true,
			"$GNVTG,": n == 99,
		} {
			if sent {
				seen.sentence([]byte(line))
			}
		}
	}
	if got, want := seen.dividers(2), (dividers{gga: 2, rmc: 10}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// idleEpochs returns a controller that holds rate_hz, and what the reader does to it in each epoch.
func idleEpochs(tb testing.TB) (*Controller, func()) {
	tb.Helper()
	c, err := New(Options{Protocol: protocolAuto, RateHz: 10})
	if err != nil {
		tb.Fatal(err)
	}
	c.Link(status.ReceiverOK)
	frames := []gnss.Frame{{Bytes: []byte("$GNRMC,,V")}, {Bytes: []byte("$GNGGA,,,")}}
	var at time.Duration
	return c, func() {
		at = (at + 100*time.Millisecond) % day
		c.Epoch(at)
		for _, f := range frames {
			c.Frame(f)
		}
	}
}

func TestASteadyReceiverCostsNoWakeUpAndNoAllocation(t *testing.T) {
	c, epoch := idleEpochs(t)
	for range 5 {
		epoch()
	}
	c.announce()
	c.watch = watch{holds: c.hasWork}
	demands := []Demand{{FitsHz: unlimited}}
	allocations := testing.AllocsPerRun(100, func() { epoch(); c.Steer(time.Time{}, demands) })
	if allocations > 0 || len(c.wake) > 0 {
		t.Errorf("%v allocations an epoch, and %d wake-ups", allocations, len(c.wake))
	}
}

func BenchmarkEpoch(b *testing.B) {
	_, epoch := idleEpochs(b)
	for b.Loop() {
		epoch()
	}
}
