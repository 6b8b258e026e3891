package main

import (
	"os"
	"runtime"
)

// collector suits Go's garbage collector to a playback, which runs on one goroutine and whose parsing leaves much garbage.
type collector struct {
	// ballast is never touched, so it takes no memory itself. It lets that much more garbage gather between collections,
	// where a higher GOGC would also multiply a large layer.
	ballast []byte
}

// tuneCollector also keeps the process to one processor. Collecting on a second costs more than it saves, as the heap
// then moves between their caches.
func tuneCollector() collector {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
	return collector{ballast: make([]byte, 8<<20)}
}

// yield lets a collection finish. One that is left open slows the playback until that is preempted.
func (collector) yield() { runtime.Gosched() }
