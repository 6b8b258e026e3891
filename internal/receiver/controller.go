// Package receiver owns the receiver's rate: one driver per family, the governor that chooses a rate under
// overload, and the controller that carries it out.
//
// It writes nothing until there is a rate to set and good sentences have proved the baud, has one command in flight
// at a time, and believes the spacing of epochs over any acknowledgement. It lowers a rate only once it has stored
// how to bring it back. It never saves a setting in the receiver, and never makes the reader wait.
package receiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/report"
)

// The protocols that name no family.
const (
	protocolAuto = "auto"
	protocolNone = "none"
)

// Options configures a Controller.
type Options struct {
	Device       string
	Protocol     string  // auto, none or a family
	RateHz       float64 // the normal rate; 0 is the receiver's own
	RestoreAfter time.Duration
	Port         io.Writer // nil for a source that cannot be written to
	Memory       Memory
	OnStatus     func(record.Status)
}

// Controller sets the receiver's rate. Its methods only note what they are told, and wake Run if that is what it
// waits for; all writing, to the port and to Memory, is Run's.
type Controller struct {
	options      Options
	configuredMS int // the interval of rate_hz, or 0
	wake         chan struct{}
	announced    record.Status // Run's own

	mu      sync.Mutex // never held across I/O
	awaited func() bool
	judge   func(gnss.Frame) verdict // of the command in flight
	verdict verdict

	link        report.ReceiverState
	connections int // times that the link was lost
	cadence     cadence

	driver   *driver // nil until the receiver of this connection has been identified
	governor *Governor
	normal   setting
	ladder   []float64 // from normal downwards; nil until overload has led to a survey
	strained bool      // a survey is wanted
	wantedMS int       // the lowered interval that the governor chose, or 0 for normal
	heldMS   int       // the interval last confirmed, which is reasserted if it changes; 0 if there is none
	debt     *debt     // as in Memory

	busy     bool
	problem  error // of the last job
	failures int   // in a row
	retryAt  time.Time
	counts   struct{ changes, failures uint64 }
}

// New checks the options, and reads what a crash may have left in Memory. It writes nothing.
func New(o Options) (*Controller, error) {
	isFamily := slices.ContainsFunc(drivers, func(d *driver) bool { return d.protocol == o.Protocol })
	if !isFamily && o.Protocol != protocolAuto && o.Protocol != protocolNone {
		return nil, fmt.Errorf("receiver.protocol is %q: choose auto, none, ubx, mtk, airoha, casic or sirf", o.Protocol)
	}
	if err := CheckRate(o.Protocol, o.RateHz); err != nil {
		return nil, err
	}
	c := &Controller{
		options:      o,
		configuredMS: intervalOf(o.RateHz),
		wake:         make(chan struct{}, 1),
		link:         report.ReceiverDisconnected,
		governor:     NewGovernor(o.RestoreAfter),
	}
	if !c.mayWrite() {
		return c, nil
	}
	if o.Memory == nil {
		return nil, errors.New("rate control has nowhere to store the receiver's own rate")
	}
	if data := o.Memory.Load(); len(data) > 0 {
		c.debt, c.problem = decodeDebt(data, o.Device)
	}
	return c, nil
}

func (c *Controller) mayWrite() bool {
	return c.options.Port != nil && c.options.Protocol != protocolNone
}

// Frame takes every good frame. It keeps no part of it.
func (c *Controller) Frame(f gnss.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.Protocol == gnss.NMEA {
		c.cadence.sentence(f.Bytes)
	}
	if c.judge == nil {
		return
	}
	if c.verdict = c.judge(f); c.verdict != unanswered {
		c.judge = nil
		c.rouse()
	}
}

// Epoch takes the receiver's time of every epoch, with a fix or void.
func (c *Controller) Epoch(timeOfDay time.Duration) {
	c.update(func() { c.cadence.epoch(timeOfDay) })
}

// Link takes each change of the reader's state.
func (c *Controller) Link(state report.ReceiverState) {
	c.update(func() {
		if state == report.ReceiverDisconnected && c.link != state {
			// What comes back may be another receiver, and deserves a fresh try.
			c.connections++
			c.cadence, c.driver, c.failures, c.retryAt = cadence{}, nil, 0, time.Time{}
		}
		c.link = state
	})
}

// Steer lets the governor choose a rate. Call it about once a second, with the demands always in the same order.
func (c *Controller) Steer(now time.Time, demands []Demand) {
	c.update(func() {
		c.strained = false
		if !c.mayWrite() || c.busy || !c.linkProven() || c.duty() != nil {
			return
		}
		if c.debt == nil && (c.driver == nil || c.cadence.contradicts(c.normal.intervalMS())) {
			c.ladder = nil
		}
		if c.ladder == nil {
			hz := hertz(c.cadence.spacingMS())
			c.strained = fitsSlow(demands) < hz && floor(demands) < hz-epsilon
			return
		}
		currentHz := c.ladder[0]
		if c.wantedMS != 0 {
			currentHz = hertz(c.wantedMS)
		}
		switch hz := c.governor.Decide(now, currentHz, demands, c.ladder); {
		case hz == currentHz, hz < currentHz && time.Now().Before(c.retryAt):
		case hz == c.ladder[0]:
			c.wantedMS, c.retryAt = 0, time.Time{}
		default:
			c.wantedMS, c.retryAt = intervalOf(hz), time.Time{}
		}
	})
}

// Report says what rate control is doing.
func (c *Controller) Report() report.Rate {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.outcome()
	if c.busy {
		r.State = report.RateChanging
	}
	return r
}

// linkProven reports whether good sentences are coming. Writing at the wrong baud makes a u-blox stop listening.
func (c *Controller) linkProven() bool {
	return c.link == report.ReceiverOK || c.link == report.ReceiverNoFix
}

// update changes the shared state, and wakes Run if it was waiting for that.
func (c *Controller) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.rouse()
}

func (c *Controller) rouse() {
	if c.awaited != nil && c.awaited() {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// await sleeps until a condition holds, and reports whether it did before ctx ended. The condition is tested under
// the lock by whoever changes the state, so an epoch that changes nothing costs no wake-up.
func (c *Controller) await(ctx context.Context, condition func() bool) bool {
	defer c.update(func() { c.awaited = nil })
	for {
		var holds bool
		c.mu.Lock()
		c.awaited, holds = condition, condition()
		c.mu.Unlock()
		if holds || ctx.Err() != nil {
			return holds
		}
		select {
		case <-c.wake:
		case <-ctx.Done():
		}
	}
}
