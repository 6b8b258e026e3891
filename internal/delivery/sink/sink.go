// Package sink hands encoded records to one destination: stdout, a file, a command, a webhook or an MQTT broker.
// A sink makes one attempt and says what came of it. It never queues or retries; that is package delivery's job.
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

// An error from Ready or Write is an outage, to be waited out, unless it is a RejectedError or a WriteError.

// RejectedError says that the first record that Write did not take will never be taken, and should be set aside:
// a command has used up its attempts, or the record is over a limit that the broker has stated.
type RejectedError struct{ Reason string }

func (e *RejectedError) Error() string { return e.Reason }

// Blame is how far an answer points at the records that were sent.
type Blame int

// The degrees of blame.
const (
	NoBlame   Blame = iota // The trouble is with the link or the whole server.
	MayBlame               // A record may have broken the server, which hung up or answered 500.
	Blames                 // The answer says that a record is wrong.
	Conflicts              // The answer says that a record is wrong, or that the server has it already.
)

// WriteError says what is known of a Write that failed. Even a destination that blames a record may be giving the
// same answer to all of them, so only other attempts can tell whether the record is at fault.
type WriteError struct {
	Reason string
	Blame  Blame
	// Among is how many records the failure may be about, counted from the first that was not taken.
	Among int
	// Unanswered says that those records were sent and no answer says what became of them, so the destination may have them.
	Unanswered bool
	// AlsoTaken lists the lines that a broker took behind one that it refused, by their index in the Write.
	AlsoTaken []int
	// RetryAfter is how long the destination asked to be left alone.
	RetryAfter time.Duration
}

func (e *WriteError) Error() string { return e.Reason }

// Retract says that the Write which has just failed was out of turn. The sink then goes on as if that had not arrived,
// so that the backlog ahead of it is not stamped with its time.
func Retract(s Sink) {
	if stamping, ok := s.(interface{ retract() }); ok {
		stamping.retract()
	}
}

// Link is what a sink knows of its network connections.
type Link struct {
	BytesSent, BytesReceived uint64 // since Open; TLS included, but not the headers of TCP and IP
	MQTTVersion              string // "5" or "3.1.1" at the last connection; otherwise empty
}

// LinkOf returns the zero Link for a sink that uses no network. Any goroutine may call it, at any time.
func LinkOf(s Sink) Link {
	if networked, ok := s.(interface{ link() Link }); ok {
		return networked.link()
	}
	return Link{}
}
