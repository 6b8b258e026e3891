// Package ntrip streams corrections from an NTRIP caster, of version 1 or 2, to the receiver.
//
// Only whole RTCM 3 messages with a good checksum are passed on, so a caster cannot command the receiver. What the
// port cannot take in time is dropped and counted. The caster learns the position only if SendPosition is set, and no
// error or figure holds the password.
package ntrip

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// Options configures a Client.
type Options struct {
	URL          string
	SendPosition bool
	Version      string                     // gnssd's, for the caster's log
	Inject       func(message []byte) error // writes it whole or not at all, and may wait a little
	OnStatus     func(record.Status)        // must not wait
}

// Client keeps one mount's corrections flowing. Its methods may be called from any goroutine, and only Run waits.
type Client struct {
	options Options
	caster  *caster
	dial    func(context.Context) (net.Conn, error)
	queue   chan message

	mu       sync.Mutex
	fix      gnss.Fix
	heardAt  time.Time // the latest message, or the start of the connection
	unframed int       // bytes that have come since then
	meter    meter

	corrected bool // the latest call has given a message
}

// New checks the URL. It does not connect.
func New(o Options) (*Client, error) {
	caster, err := newCaster(o.URL, o.Version)
	if err != nil {
		return nil, err
	}
	c := &Client{options: o, caster: caster, dial: caster.dial, queue: make(chan message, queuedMessages)}
	c.meter.State = status.CorrectionsConnecting
	c.meter.began = time.Now()
	return c, nil
}

// Fix takes every fix.
func (c *Client) Fix(f *gnss.Fix) {
	if c.options.SendPosition {
		c.locked(func() { c.fix = *f })
	}
}

// Report returns the state and the counters.
func (c *Client) Report(now time.Time) status.Corrections {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.meter.report(now)
}

// Run connects, and does so again whenever the stream ends, until ctx does.
func (c *Client) Run(ctx context.Context) {
	var forwarding sync.WaitGroup
	forwarding.Go(func() { c.forward(ctx) })
	defer forwarding.Wait()
	defer close(c.queue)

	next := redial{version: 2}
	for {
		began := time.Now()
		err := c.connect(ctx, next.version)
		if ctx.Err() != nil {
			return
		}
		c.locked(func() {
			c.fail(err)
			next = next.after(call{err: err, corrected: c.corrected, heardFor: c.heardAt.Sub(began)})
			c.corrected = false
		})
		wait := next.wait + rand.N(next.wait/4) // so that a fleet does not call at once
		untilFix := !isRefusal(err) && c.lacksPosition()
		if !c.pause(ctx, wait, untilFix) {
			return
		}
	}
}

// pause reports whether to call again. A network's mount gives nothing without a position, so if that was lacking,
// a fix cuts the wait short.
func (c *Client) pause(ctx context.Context, wait time.Duration, untilFix bool) bool {
	for ; wait > 0; wait -= politeWait {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(wait, politeWait)):
		}
		if untilFix && !c.lacksPosition() {
			break
		}
	}
	return true
}

func (c *Client) lacksPosition() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.options.SendPosition && !isCurrent(&c.fix, time.Now())
}

// fail notes why a connection ended. The caller holds the lock.
func (c *Client) fail(err error) {
	switch {
	case isRefusal(err):
		c.enter(status.CorrectionsRefused, err.Error())
	case !errors.Is(err, errSilent):
		c.enter(status.CorrectionsDown, err.Error())
	}
}

// connect runs one connection, and returns why it ended.
func (c *Client) connect(ctx context.Context, version int) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	helpers.Go(func() {
		<-ctx.Done()
		conn.Close()
	})

	stream, err := c.caster.open(conn, version)
	if err != nil {
		return err
	}
	c.locked(func() {
		c.meter.Connections++
		c.heardAt = time.Now()
		c.unframed = 0
	})
	helpers.Go(func() { hangUp(c.watch(ctx, conn)) })
	hangUp(c.receive(stream))
	return context.Cause(ctx)
}

func (c *Client) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// enter announces a change of state. The caller holds the lock.
func (c *Client) enter(state status.CorrectionsState, detail string) {
	changed := state != c.meter.State
	c.meter.State = state
	c.meter.Detail = detail
	if changed {
		c.options.OnStatus(record.Status{
			What: record.WhatCorrections, State: string(state), Time: time.Now(), Detail: detail, Trouble: c.meter.Trouble(),
		})
	}
}
