// Package reader turns what a receiver sends into fixes: it keeps a source open, decodes it and says how it is doing.
//
// One goroutine does all of it and calls the Handler. It waits for the source and for nothing else, and it writes to
// the receiver only what Write and Inject are given. Recordings go through the same Decoder as live bytes.
//
//	source -> framing -> nmea or ubx -> epoch -> Handler
package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/reader/source"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	retryEvery          = time.Second
	stuckAfter          = 10 * time.Second
	defaultExpectWithin = 3 * time.Second
)

// Options says where the receiver is.
type Options struct {
	Device       string
	Baud         int           // 0 is auto
	ExpectWithin time.Duration // 0 is 3 s
	Start        []string      // a command that is run before each attempt to open the device
	// TimeArrivals keeps Fix.Arrived exact in each second's first fix, for setting a clock by. It costs a few wake-ups.
	TimeArrivals bool

	// These two are for a Baud of auto.
	LastBaud int            // is tried first; 0 if none is known
	OnBaud   func(baud int) // is told each one that is found, and must not wait; it may be nil
}

// Reader reads one receiver.
type Reader struct {
	options Options
	address *source.Address
	onState func(status.ReceiverState, string)

	// Only Run uses these. They outlive a connection.
	decoder      *Decoder
	search       baudSearch
	current      status.Receiver // the next report
	told         condition       // what onState was last given
	startFailure string          // to be added to a detail

	portBaud atomic.Int64

	mu        sync.Mutex // held only to copy the fields below
	published status.Receiver
	writable  source.Source // nil while there is none, or its baud is unproven
	commandAt time.Time     // of the latest Write
	turnedAt  time.Time     // when the loop last turned
}

// condition is a state and its cause.
type condition struct {
	state  status.ReceiverState
	detail string
}

// New checks the options. It opens nothing.
func New(o Options, h Handler) (*Reader, error) {
	address, err := source.Parse(o.Device)
	if err != nil {
		return nil, err
	}
	if o.Baud < 0 {
		return nil, fmt.Errorf("receiver.baud is %d: give auto, or a rate such as 9600", o.Baud)
	}
	if o.ExpectWithin <= 0 {
		o.ExpectWithin = defaultExpectWithin
	}
	r := &Reader{options: o, address: address, onState: h.State, decoder: NewDecoder(time.Time{}, h), search: newBaudSearch(o.LastBaud)}
	r.decoder.SetClock(time.Now)
	r.current = status.Receiver{State: status.ReceiverDisconnected, Detail: "not opened yet", Device: o.Device}
	r.published = r.current
	return r, nil
}

// Run reads until ctx ends, opening the source again whenever it is lost.
func (r *Reader) Run(ctx context.Context) {
	connected := false
	for ctx.Err() == nil {
		r.start(ctx)
		src, err := r.address.Open(ctx, r.baud())
		if err == nil {
			if connected {
				r.current.Reconnects++
			}
			connected = true
			err = r.follow(ctx, src)
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		r.current.Baud = 0
		r.current.FixRateHz = 0
		counted := r.decoder.tally()
		r.publish(time.Now(), &counted, condition{status.ReceiverDisconnected, err.Error() + r.startFailure}, nil)
		select {
		case <-ctx.Done():
		case <-time.After(retryEvery):
		}
	}
}

// follow reads src until it is lost, or returns nil if it should be opened afresh at once.
func (r *Reader) follow(ctx context.Context, src source.Source) error {
	defer r.portBaud.Store(0)
	defer src.Close()
	stopWatching := context.AfterFunc(ctx, src.Interrupt)
	defer stopWatching()
	defer r.decoder.Flush()
	return newLink(r, src, time.Now()).run()
}

func (r *Reader) baud() int { return cmp.Or(r.options.Baud, r.search.baud()) }

// publish ends a turn of the loop: it shows other goroutines the report, and tells the Handler of a new condition.
func (r *Reader) publish(now time.Time, counted *tally, c condition, writable source.Source) {
	changed := c.state != "" && c != r.told
	if c.state == "" {
		c = condition{status.ReceiverSilent, "waiting for the first fix"}
	}
	if changed && c.state == status.ReceiverSilent && r.told.state != c.state {
		r.current.Silences++
	}
	r.current.State = c.state
	r.current.Detail = c.detail
	counted.fill(&r.current)

	r.mu.Lock()
	r.published = r.current
	r.writable = writable
	r.turnedAt = now
	r.mu.Unlock()

	if changed {
		r.told = c
		if r.onState != nil {
			r.onState(c.state, c.detail)
		}
	}
}

// allowPause says that the loop will not turn for so long, and has no source meanwhile.
func (r *Reader) allowPause(pause time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.turnedAt = time.Now().Add(pause)
	r.writable = nil
}

func (r *Reader) lastCommand() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.commandAt
}

// Writable reports whether the source can carry commands to the receiver.
func (r *Reader) Writable() bool { return r.address.Writable() }

// Write sends a command, or fails within about a second. It may be called from any goroutine. For a while afterwards
// replies are read as they come, and a change of rate is taken neither for silence nor for missed epochs.
func (r *Reader) Write(command []byte) error {
	src, err := r.output()
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.commandAt = time.Now()
	r.mu.Unlock()
	return src.Write(command)
}

// Inject sends one message of corrections, which has no answer. It may be called from any goroutine, and waits up to
// a second for a line that is full. An error means that the message was dropped whole: no message is ever cut, or
// has another inside it.
func (r *Reader) Inject(message []byte) error {
	src, err := r.output()
	if err != nil {
		return err
	}
	return src.Inject(message)
}

func (r *Reader) output() (source.Source, error) {
	if r.address.Kind == source.UDP || r.address.Kind == source.GPSD {
		return nil, fmt.Errorf("%s cannot carry anything to the receiver", r.options.Device)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writable == nil {
		return nil, errors.New("the receiver is not connected, or its baud is not yet known")
	}
	return r.writable, nil
}

// Baud is what the port is set to, or 0 if the source has none. It may be called from any goroutine, and by the Handler.
func (r *Reader) Baud() int { return int(r.portBaud.Load()) }

// Report returns the state and the counters. It may be called from any goroutine.
func (r *Reader) Report(now time.Time) status.Receiver {
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot := r.published
	if r.stuck(now) {
		snapshot.FixRateHz = 0
	}
	return snapshot
}

// Stuck reports whether the loop has stopped turning. A missing or silent receiver does not stop it.
func (r *Reader) Stuck(now time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stuck(now)
}

func (r *Reader) stuck(now time.Time) bool {
	return !r.turnedAt.IsZero() && now.Sub(r.turnedAt) > stuckAfter
}
