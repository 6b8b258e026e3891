// Package sim is a GNSS receiver in software. It drives a track or plays a log on a real pty, so that the demo and
// the tests use the serial path that ships, and it obeys the rate commands of each family that gnssd can drive.
//
// Like a UART it never waits for its listener: what finds no room is lost, and counted. It shares no code with the
// drivers that it tests. Device is the firmware alone, for tests that bring their own clock.
package sim

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// closedPoll is how often a pty that nobody has open is looked at; the kernel has no event for its opening.
const closedPoll = 50 * time.Millisecond

// Options describes a receiver. The zero value is a u-blox 8 driving DefaultRoute at 10 Hz.
type Options struct {
	Family string  // one of Families
	RateHz float64 // at power-on; 0 is 10, or 1 for sirf
	Track  Track
	Sky    bool   // send the whole cycle, not only RMC and GGA
	Binary bool   // send UBX in place of NMEA, as a u-blox does that gpsd has met
	Link   string // a symbolic link to the pty, kept for as long as it is open

	Log     io.Reader // play this in place of Track, as fast as its own epoch times say
	Speedup float64   // of Log; 0 is 1
	Repeat  bool      // start Log again at its end; it must be an io.Seeker

	OnRate func(hz float64) // a command has changed the rate; called from Run
}

// Check refuses an unknown family and figures out of range.
func (o Options) Check() error {
	within := func(value, least, most float64) bool { return value == 0 || (value >= least && value <= most) }
	switch {
	case o.Family != "" && !slices.Contains(Families, o.Family):
		return fmt.Errorf("no receiver family is called %q: choose one of %s", o.Family, strings.Join(Families, ", "))
	case o.Binary && !strings.HasPrefix(cmp.Or(o.Family, Families[0]), "ubx"):
		return fmt.Errorf("a receiver of the %s family sends no UBX: choose ubx8 or ubx10", o.Family)
	case !within(o.RateHz, 0.02, 1000):
		return fmt.Errorf("a rate of %g Hz cannot be simulated: choose one from 0.02 to 1000", o.RateHz)
	case !within(o.Speedup, 0.01, 10000):
		return fmt.Errorf("a log cannot be played %g times as fast: choose from 0.01 to 10000", o.Speedup)
	}
	return nil
}

// Receiver is a Device on a pty. Its methods may be called from any goroutine, Run only once.
type Receiver struct {
	options  Options
	port     *port
	log      *bufio.Reader
	heard    atomic.Uint64
	overruns atomic.Uint64

	mu     sync.Mutex
	device *Device
}

// Open makes the pty, which stays silent until Run.
func Open(o Options) (*Receiver, error) {
	device, err := NewDevice(o)
	if err != nil {
		return nil, err
	}
	r := &Receiver{options: o, device: device}
	if o.Log != nil {
		if err := r.openLog(); err != nil {
			return nil, err
		}
	}
	r.port, err = openPort(o.Link)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Path is the device to open: the pty itself, whether or not there is a link to it.
func (r *Receiver) Path() string { return r.port.path }

// Opened reports whether some program has the pty open.
func (r *Receiver) Opened() bool { return r.port.opened() }

// Heard counts the bytes that were written to the receiver.
func (r *Receiver) Heard() uint64 { return r.heard.Load() }

// Overruns counts the writes that were lost, in whole or in part, because the listener had not made room.
func (r *Receiver) Overruns() uint64 { return r.overruns.Load() }

// Settings is what the receiver has been told so far.
func (r *Receiver) Settings() (s Settings) {
	r.with(func(d *Device) { s = d.Settings })
	return s
}

// RateHz is how many positions a second the receiver is set to send.
func (r *Receiver) RateHz() float64 {
	if interval := r.Settings().Interval(); interval > 0 {
		return float64(time.Second) / float64(interval)
	}
	return 0
}

// ChangeFaults changes what is wrong with the receiver, from its next epoch on. A log is played as it is.
func (r *Receiver) ChangeFaults(change func(*Faults)) {
	r.with(func(d *Device) { change(&d.Faults) })
}

func (r *Receiver) with(f func(*Device)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f(r.device)
}

// Run sends epochs and answers commands until ctx ends or the log has been played. It closes the pty when it returns.
func (r *Receiver) Run(ctx context.Context) error {
	defer r.port.close()
	defer context.AfterFunc(ctx, r.port.close)()
	if r.options.Log != nil {
		return r.play(ctx)
	}
	r.drive(ctx)
	return nil
}

func (r *Receiver) drive(ctx context.Context) {
	var (
		due     = time.Now()
		start   = due.Truncate(min(r.Settings().Period, time.Second))
		elapsed time.Duration
		period  time.Duration
		data    []byte
	)
	for r.listen(ctx, due) {
		r.with(func(d *Device) {
			data = d.AppendEpoch(data[:0], start, elapsed)
			period = d.Period
		})
		r.send(data)
		elapsed += period
		// After a late wake-up it catches up gently: a real receiver sends no bursts.
		due = due.Add(period)
		if soonest := time.Now().Add(period / 2); due.Before(soonest) {
			due = soonest
		}
	}
}

func (r *Receiver) send(data []byte) {
	if r.port.send(data) {
		r.overruns.Add(1)
	}
}

// listen answers commands until the given time, and reports whether ctx is still live.
func (r *Receiver) listen(ctx context.Context, until time.Time) bool {
	var buffer [maxCommand]byte
	_ = r.port.master.SetReadDeadline(until) // fails only once ctx has closed the port
	for ctx.Err() == nil && time.Now().Before(until) {
		n, err := r.port.master.Read(buffer[:])
		switch {
		case err == nil:
			r.obey(buffer[:n])
		case !errors.Is(err, os.ErrDeadlineExceeded) && ctx.Err() == nil:
			time.Sleep(min(closedPoll, time.Until(until)))
		}
	}
	return ctx.Err() == nil
}

func (r *Receiver) obey(data []byte) {
	r.heard.Add(uint64(len(data)))
	before := r.RateHz()
	r.with(func(d *Device) { data = d.Hear(data) })
	r.send(data)
	if after := r.RateHz(); after != before && r.options.OnRate != nil {
		r.options.OnRate(after)
	}
}
