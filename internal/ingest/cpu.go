package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// starvedAt is the share of the time that gnssd's threads must have waited for a core to call the CPU short.
const starvedAt = 0.5

// cpuWatch tells a starved process from a slow sink. Timing the sink cannot: to such a process every write is slow.
type cpuWatch struct {
	total  func() time.Duration
	waited time.Duration
	at     time.Time // zero while nobody is asking
}

// starved says whether the process has been short of CPU since the call before.
func (w *cpuWatch) starved(now time.Time) bool {
	before := *w
	w.waited = w.total()
	w.at = now
	return !before.at.IsZero() && (w.waited-before.waited).Seconds() > starvedAt*now.Sub(before.at).Seconds()
}

// runQueueWait is how long this process's threads have been ready to run with no core to run on. It is 0 on a
// kernel that does not count that.
func runQueueWait() (total time.Duration) {
	threads, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, path := range threads {
		text, _ := os.ReadFile(path)
		var ran, waited time.Duration
		if _, err := fmt.Sscan(string(text), &ran, &waited); err == nil {
			total += waited
		}
	}
	return total
}
