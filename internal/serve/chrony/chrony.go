// Package chrony gives chronyd the receiver's time, through a SOCK refclock.
//
// It offers only a time that the receiver vouches for and that the second before bears out. It never waits, never
// sets a clock itself, and outlives chronyd's absence.
package chrony

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// SampleHz is how often a Feed sends a sample, if the receiver is that fast.
const SampleHz = 1

const (
	// agreeWithin is how far the receiver's clock and the host's may part between two samples. Past it the receiver
	// has stepped, or its bytes were held up on the way.
	agreeWithin = 250 * time.Millisecond
	// leastSpacing keeps to one sample a second where epochs do not fall on the second.
	leastSpacing = 500 * time.Millisecond
	// staleAfter covers two epochs of the slowest receiver.
	staleAfter = 10 * time.Second
)

// Feed sends samples to one socket.
type Feed struct {
	fd       int
	address  unix.SockaddrUnix
	onStatus func(record.Status)

	// These are of the first fix of the latest second. Only Fix uses them.
	last        time.Time
	lastArrived time.Time

	mu      sync.Mutex
	figures status.Chrony
	triedAt time.Time
}

// New returns a feed for the socket at path, which need not exist yet. onStatus must not wait.
func New(path string, onStatus func(record.Status)) (*Feed, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}
	// It is never connected, since chronyd makes its socket anew at each start.
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("chrony.socket: %w", err)
	}
	f := &Feed{fd: fd, address: unix.SockaddrUnix{Name: path}, onStatus: onStatus}
	f.figures.State = status.ChronyWaiting
	return f, nil
}

// CheckPath refuses a path that no socket can have.
func CheckPath(path string) error {
	if most := len(unix.RawSockaddrUnix{}.Path) - 1; len(path) > most {
		return fmt.Errorf("chrony.socket: a socket's path has at most %d bytes; choose a shorter one", most)
	}
	return nil
}

// Close must come after the last Fix.
func (f *Feed) Close() { unix.Close(f.fd) }

// Fix takes every fix, from one goroutine. Only the first of each second is used: its delay varies least.
func (f *Feed) Fix(fix *gnss.Fix) {
	if !fix.TimeSure || !fix.DateCurrent() || fix.Spoofed || fix.Impossible || fix.Time.Unix() == f.last.Unix() {
		return
	}
	byReceiver := fix.Time.Sub(f.last)
	byHost := fix.Arrived.Sub(f.lastArrived)
	first := f.last.IsZero()
	f.last = fix.Time
	f.lastArrived = fix.Arrived
	if first || byReceiver < leastSpacing || (byReceiver-byHost).Abs() > agreeWithin {
		return
	}
	host := fix.Arrived.Truncate(time.Microsecond)
	offsetS := fix.Time.Sub(host).Seconds()
	err := f.send(host, offsetS)
	f.note(fix.Arrived, offsetS, err)
}

func (f *Feed) send(host time.Time, offsetS float64) error {
	if strconv.IntSize == 32 {
		// Here chronyd may have either size of time_t, and drops the other's sample in silence.
		_ = unix.Sendto(f.fd, sample[int32](host, offsetS), 0, &f.address)
	}
	return unix.Sendto(f.fd, sample[int64](host, offsetS), 0, &f.address)
}

// sample is chrony's struct sock_sample, for a time_t of type T.
func sample[T int32 | int64](host time.Time, offsetS float64) []byte {
	const magic = 0x534F434B
	message, _ := binary.Append(nil, binary.NativeEndian, struct { // It cannot fail: every field has a fixed size.
		Seconds, Microseconds T
		OffsetS               float64
		Pulse, Leap, _, Magic int32
	}{Seconds: T(host.Unix()), Microseconds: T(host.Nanosecond() / 1000), OffsetS: offsetS, Magic: magic})
	return message
}

// note counts an attempt to send, and reports a change of state.
func (f *Feed) note(now time.Time, offsetS float64, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := &f.figures
	before := c.State
	f.triedAt = now
	c.OffsetS = math.Round(offsetS*1e6) / 1e6
	if err == nil {
		c.Samples++
		c.State = status.ChronyOK
		c.Detail = ""
	} else {
		c.Failures++
		c.State = status.ChronyDown
		c.Detail = explain(f.address.Name, err)
	}
	if c.State != before {
		f.onStatus(record.Status{
			What: record.WhatChrony, State: string(c.State), Time: now, Detail: c.Detail, Trouble: c.Trouble(),
		})
	}
}

func explain(path string, err error) string {
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ECONNREFUSED):
		return fmt.Sprintf("nothing listens at %s; start chronyd, with `refclock SOCK %[1]s` in its configuration", path)
	case errors.Is(err, unix.EACCES):
		return fmt.Sprintf("gnssd may not write to %s; give the socket to its group, as docs/gpsd.md shows", path)
	case errors.Is(err, unix.EAGAIN):
		return fmt.Sprintf("chronyd is not reading %s; restart it", path)
	}
	return fmt.Sprintf("cannot send to %s: %v", path, err)
}

// Report returns the state and the counters.
func (f *Feed) Report(now time.Time) status.Chrony {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.figures
	if now.Sub(f.triedAt) > staleAfter {
		c.State = status.ChronyWaiting
		c.Detail = "for fixes with a current date that the receiver vouches for, and a signal that is not suspect"
	}
	return c
}
