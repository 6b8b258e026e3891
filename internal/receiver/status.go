package receiver

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// condition is what a status record is sent for.
type condition struct {
	state      status.RateState
	intervalMS int // if normal or lowered
}

func (n condition) troubled() bool {
	return n.state == status.RateLowered || n.state == status.RateUnsupported
}

// condition returns the present condition. A failure counts only for as long as the change is still wanted.
func (c *Controller) condition() condition {
	needed := c.neededChange() != nil
	switch {
	case c.busy:
		return condition{state: status.RateChanging}
	case !needed && c.heldMS != 0:
		return condition{status.RateLowered, c.heldMS}
	case c.problem != nil && (needed || c.wantsSlower):
		return condition{state: status.RateUnsupported}
	case needed:
		return condition{state: status.RateChanging}
	case c.configuredMS != 0 && c.spacingMS != 0, c.counts.changes > 0 && c.normalInterval() != 0:
		return condition{status.RateNormal, c.normalInterval()}
	}
	return condition{state: status.RateUntouched}
}

func (c *Controller) normalInterval() int {
	if c.original != nil {
		return c.original.Normal.intervalMS()
	}
	return cmp.Or(c.configuredMS, c.normalMS)
}

func (c *Controller) detail(n condition) string {
	switch n.state {
	case status.RateLowered:
		return fmt.Sprintf("the receiver was slowed from %s to %s for a slow consumer",
			rateText(c.normalInterval()), rateText(n.intervalMS))
	case status.RateNormal:
		return "the receiver is at its normal " + rateText(n.intervalMS)
	case status.RateUnsupported:
		return c.problem.Error()
	default:
		return ""
	}
}

// Report says what rate control is doing.
func (c *Controller) Report() status.Rate {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.condition()
	r := status.Rate{
		State:    n.state,
		Detail:   c.detail(n),
		NormalHz: hertz(c.normalInterval()),
		TargetHz: hertz(cmp.Or(c.wantedMS, c.normalInterval())),
		Changes:  c.counts.changes,
		Failures: c.counts.failures,
	}
	if c.driver != nil {
		r.Protocol = c.driver.protocol
	}
	return r
}

// hasNews reports whether a status record is due. None is sent while a change is under way, and none for an untouched
// receiver unless that ends a trouble.
func (c *Controller) hasNews() bool {
	n := c.condition()
	switch {
	case n == c.announced, n.state == status.RateChanging:
		return false
	case n.state == status.RateUntouched:
		return c.announced.troubled()
	}
	return true
}

// announce sends the status record that is due, if there is one.
func (c *Controller) announce() {
	c.mu.Lock()
	if !c.hasNews() {
		c.mu.Unlock()
		return
	}
	n := c.condition()
	c.announced = n
	news := record.Status{State: string(n.state), RateHz: hertz(n.intervalMS), Detail: c.detail(n), Trouble: n.troubled()}
	c.mu.Unlock()
	c.emit(news)
}

// warn is for a start or a stop that may leave a receiver slow.
func (c *Controller) warn(why error) {
	c.emit(record.Status{State: string(status.RateUnconfirmed), Detail: why.Error(), Trouble: true})
}

func (c *Controller) emit(s record.Status) {
	if c.options.OnStatus == nil {
		return
	}
	s.What = record.WhatRate
	s.Time = time.Now()
	c.options.OnStatus(s)
}
