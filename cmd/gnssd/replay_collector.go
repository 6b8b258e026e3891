package main

import "runtime"

// ballast is never touched, so it takes no memory. It lets that much more garbage gather between collections, where a
// higher GOGC would also multiply a large layer.
var ballast []byte

// tuneCollector suits the garbage collector to a playback, whose parsing leaves much garbage and runs on one goroutine.
// Collecting on a second processor costs more than it saves, as the heap then moves between their caches. With one,
// the playback must yield now and then, or each collection stays open, and slows it, until it is preempted.
func tuneCollector() {
	ballast = make([]byte, 8<<20)
	runtime.GOMAXPROCS(1)
}
