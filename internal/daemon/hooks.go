package daemon

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// hooks is how the parts hear of each other. They join while they are opened, and the lists are fixed from then on.
type hooks struct {
	// A service runs until its context ends, which may be at once, and then releases what it holds.
	// It stops after the reader.
	services []func(context.Context)
	reports  []func(time.Time, *status.Health) // each fills in its own figures
	demands  []func(time.Time) []receiver.Demand
	onTick   []func(time.Time)

	// These are called on the reader's goroutine, and never wait.
	onBytes  signal[[]byte]
	onFrame  signal[gnss.Frame]
	onEpoch  signal[time.Duration]
	onFix    signal[*gnss.Fix]
	onSky    signal[*gnss.Sky]
	onLink   signal[status.ReceiverState]
	wantsSky []func() bool
	stopping atomic.Bool // no more fixes are passed on, so that every listener ends on the same one

	onEvent signal[*record.Event]  // on the tracker's goroutine
	onZones signal[*spatial.Index] // on the watcher's, when the zones change
}

// signal passes a value to each of its listeners, in the order in which they joined.
type signal[T any] []func(T)

func (s *signal[T]) listen(listener func(T)) { *s = append(*s, listener) }

func (s *signal[T]) send(value T) {
	for _, listener := range *s {
		listener(value)
	}
}

func (h *hooks) passFix(f *gnss.Fix) {
	if !h.stopping.Load() {
		h.onFix.send(f)
	}
}

func (h *hooks) skyWanted() bool {
	return slices.ContainsFunc(h.wantsSky, func(wants func() bool) bool { return wants() })
}
