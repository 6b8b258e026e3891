// Package receiver owns the receiver's rate: one driver per family, the governor that chooses a rate under
// overload, and the controller that carries it out.
//
// It writes nothing until there is a rate to set and good sentences have proved the baud, has one command in flight
// at a time, and believes the spacing of epochs over any acknowledgement. It lowers a rate only once it has stored
// how to bring it back. It never saves a setting in the receiver, and never makes the reader wait.
package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// The protocols that name no family.
const (
	protocolAuto = "auto"
	protocolNone = "none"
)

// Port takes commands for the receiver. A write that succeeds has sent the whole command.
type Port interface {
	Write(command []byte) error
}

// Options configures a Controller.
type Options struct {
	Device       string
	Protocol     string  // auto, none or a family
	RateHz       float64 // the normal rate; 0 is the receiver's own
	RestoreAfter time.Duration
	Port         Port // nil for a source that cannot be written to
	Memory       Memory
	OnStatus     func(record.Status)
}

// Controller sets the receiver's rate. Its methods only note what they are told, and wake Run if that is what it
// waits for; all writing, to the port and to Memory, is Run's.
type Controller struct {
	options      Options
	configuredMS int // the interval of rate_hz, or 0
	wake         chan struct{}
	unusable     error // why what was in Memory is of no use

	mu      sync.Mutex // never held across I/O
	awaited func() bool
	judge   func(gnss.Frame) verdict // of the command in flight
	verdict verdict

	link        status.ReceiverState
	connections int // times that the link was lost
	cadence     cadence
	spacingMS   int     // the last steady spacing on this connection, or 0
	driver      *driver // nil until the receiver on this connection has been identified

	governor    *Governor
	wantsSlower bool      // a slow consumer needs less than the present rate, and the floors leave room
	survey      *survey   // nil until then
	wantedMS    int       // the lowered interval that the governor chose, or 0 for normal
	heldMS      int       // the lowered interval that the epochs have borne out, or 0
	original    *original // as in Memory; only Run changes it

	busy     bool  // Run is in a job, and has the survey to itself
	problem  error // why the last change failed
	failures int   // in a row
	retryAt  time.Time
	normalMS int // the last known
	counts   struct{ changes, failures uint64 }

	announced condition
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
		link:         status.ReceiverDisconnected,
		governor:     NewGovernor(o.RestoreAfter),
	}
	if !c.mayWrite() {
		return c, nil
	}
	if o.Memory == nil {
		return nil, errors.New("rate control has nowhere to store the receiver's own rate")
	}
	if data := o.Memory.Load(); len(data) > 0 {
		c.original, c.unusable = decodeOriginal(data, o.Device)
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
		c.wakeRun()
	}
}

// Epoch takes the receiver's time of every epoch, with a fix or void.
func (c *Controller) Epoch(timeOfDay time.Duration) {
	c.update(func() {
		c.cadence.epoch(timeOfDay)
		c.spacingMS = cmp.Or(c.cadence.spacingMS(), c.spacingMS)
	})
}

// Link takes each change of the reader's state.
func (c *Controller) Link(state status.ReceiverState) {
	c.update(func() {
		if state == status.ReceiverDisconnected && c.link != state {
			// What comes back may be another receiver, and deserves a fresh try.
			c.connections++
			c.cadence, c.spacingMS, c.driver = cadence{}, 0, nil
			c.problem, c.failures, c.retryAt = nil, 0, time.Time{}
		}
		c.link = state
	})
}

// Steer lets the governor choose a rate. Call it about once a second.
func (c *Controller) Steer(now time.Time, demands []Demand) {
	c.update(func() {
		if !c.mayWrite() || c.busy || !c.linkProven() {
			return
		}
		presentHz := hertz(c.spacingMS)
		slowHz, floorHz := lowering(demands, presentHz)
		c.wantsSlower = slowHz < presentHz && floorHz < presentHz-epsilon
		if c.survey != nil && c.original == nil && c.surveyIsStale() {
			c.survey, c.wantedMS = nil, 0
		}
		if c.survey != nil && c.neededChange() == nil {
			c.govern(now, demands)
		}
	})
}

func (c *Controller) surveyIsStale() bool {
	return c.survey.connection != c.connections || !near(c.spacingMS, c.survey.setting.intervalMS())
}

func (c *Controller) govern(now time.Time, demands []Demand) {
	ratesHz := c.survey.ratesHz
	currentHz := cmp.Or(hertz(c.heldMS), ratesHz[0])
	switch hz := c.governor.Decide(now, currentHz, demands, ratesHz); {
	case hz == currentHz, hz < currentHz && time.Now().Before(c.retryAt):
	case hz == ratesHz[0]:
		c.wantedMS, c.retryAt = 0, time.Time{}
	default:
		c.wantedMS, c.retryAt = intervalOf(hz), time.Time{}
	}
}

// linkProven reports whether good sentences are coming. Writing at the wrong baud makes a u-blox stop listening.
func (c *Controller) linkProven() bool {
	return c.link == status.ReceiverOK || c.link == status.ReceiverNoFix
}

// update changes the shared state, and wakes Run if it was waiting for that.
func (c *Controller) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.wakeRun()
}

func (c *Controller) wakeRun() {
	if c.awaited != nil && c.awaited() {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// await sleeps until a condition holds or ctx ends. The condition is tested under the lock by whoever changes the
// state, so an epoch that changes nothing costs no wake-up.
func (c *Controller) await(ctx context.Context, condition func() bool) {
	defer c.update(func() { c.awaited = nil })
	for {
		var holds bool
		c.mu.Lock()
		c.awaited, holds = condition, condition()
		c.mu.Unlock()
		if holds || ctx.Err() != nil {
			return
		}
		select {
		case <-c.wake:
		case <-ctx.Done():
		}
	}
}
