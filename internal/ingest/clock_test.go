package ingest

import (
	"testing"
	"time"
	"unsafe"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// withWallStepped is what time.Now would give after a step of the wall clock: another date, and the same monotonic
// reading. No exported call makes such a value, so it moves the seconds in time.Time's first word.
func withWallStepped(t *testing.T, now time.Time, step time.Duration) time.Time {
	stepped := now
	*(*uint64)(unsafe.Pointer(&stepped)) += uint64(step/time.Second) << 30
	if stepped.Sub(now) != 0 || stepped.Unix()-now.Unix() != int64(step/time.Second) {
		t.Fatal("time.Time is laid out differently in this version of Go")
	}
	return stepped
}

func TestAStepOfTheWallClockChangesNothing(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, step := range []time.Duration{57 * year, -57 * year, time.Hour, -time.Hour} {
		cfg := config.Default()
		cfg.Consumers[0].LatencyBudget, cfg.Consumers[0].Capacity, cfg.Consumers[0].PromiseWithin = time.Minute, 100, time.Minute
		cfg.Consumers[0].Types = record.TypesOf(record.TypeFix)
		r := newRig(t, cfg, lapZones(t)) // not started, so the fixes wait across the step
		var now time.Time
		for n := range 20 {
			if now = r.began.Add(time.Duration(n) * r.period); n >= 10 {
				now = withWallStepped(t, now, step)
			}
			r.Offer(&gnss.Fix{Seq: uint64(n + 1), Read: now})
			r.Tick(now)
		}
		k := r.consumers[0].Report(now)
		if k.Pending != 20 || k.Mode != status.Full || k.EnqueueRateHz != 10 || r.Stuck(now) || len(r.statuses) > 0 {
			t.Errorf("after a step of %v: %+v, %+v", step, k, r.statuses)
		}
	}
}
