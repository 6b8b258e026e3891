// Package sink hands encoded records to one destination: stdout, a file, a command, a webhook or an MQTT broker.
// A sink makes one attempt and says what came of it. It never queues or retries; that is the outbox's job.
// It leaves no line torn, even where sinks share a destination, and no error that it returns holds a secret.
package sink

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// Sink is one destination. One goroutine at a time may use it. Every call returns soon after its context ends,
// unless a disk holds it.
type Sink interface {
	// Ready waits until Write would hand a record over at once, opening or connecting if need be.
	// Positions are picked and stamped after it, so that none grows stale while the destination is busy.
	Ready(ctx context.Context) error

	// Batch is the most records that one Write should be given.
	Batch() int

	// Write returns how many leading records the destination has taken for good. That may be fewer than all
	// with no error, but is then at least one. It is given at least one line, and keeps none.
	Write(ctx context.Context, lines []record.Line) (taken int, err error)

	// Close releases the destination within a second.
	Close() error
}

// RejectedError says that the first record that Write did not take will never be taken, and should be set aside.
type RejectedError struct{ Reason string }

func (e *RejectedError) Error() string { return e.Reason }

// BusyError says that the destination asked not to be tried again for a while.
type BusyError struct {
	Reason     string
	RetryAfter time.Duration
}

func (e *BusyError) Error() string { return e.Reason }
