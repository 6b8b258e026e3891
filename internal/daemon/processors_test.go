package daemon

import (
	"runtime"
	"testing"
	"time"
)

func TestProcessorsFollowTheLoad(t *testing.T) {
	runtime.SetDefaultGOMAXPROCS()
	var p processors
	defer p.useAll()
	all, now := runtime.GOMAXPROCS(0), time.Now()
	step := func(elapsed, worked time.Duration, want int) {
		t.Helper()
		now, p.used = now.Add(elapsed), p.used-worked
		if p.tick(now); runtime.GOMAXPROCS(0) != want {
			t.Fatalf("after %v of work in %v: %d processors, want %d", worked, elapsed, runtime.GOMAXPROCS(0), want)
		}
	}
	step(time.Hour, 0, all)
	step(time.Hour, 0, 1)
	step(time.Hour, 6*time.Minute, 1)
	step(time.Hour, 30*time.Minute, all)
	step(time.Hour, 6*time.Minute, all)
}
