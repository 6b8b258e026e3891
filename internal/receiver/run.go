package receiver

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	firstRetry, retryFactor, lastRetry = 30 * time.Second, 4, time.Hour

	otherRates    = 2               // tried at once when a lowered rate fails
	reassertPause = 5 * time.Second // so as not to fight another program flat out
	stopLimit     = 1500 * time.Millisecond
)

// job is a conversation that brings the receiver nearer to what is wanted. Each is followed by a fresh look at the
// state, so none needs to know what comes after it.
type job func(*session) error

// Run does each job as it falls due, until ctx ends. Then it restores a lowered rate, within two seconds, for which
// the reader must still be running.
func (c *Controller) Run(ctx context.Context) {
	if c.unusable != nil {
		c.warn(c.unusable)
		c.forget()
	}
	for ctx.Err() == nil {
		var next job
		s := &session{Controller: c, ctx: ctx}
		c.await(ctx, func() bool {
			if next == nil {
				next = c.due()
				c.busy, s.connection, s.formerMS = next != nil, c.connections, c.heldMS
			}
			return next != nil || c.hasNews()
		})
		if next != nil {
			c.finish(next(s))
		}
		c.announce()
	}
	c.restoreAtStop(context.WithoutCancel(ctx))
	c.announce()
}

// neededChange is the change that the receiver is in need of, or nil.
func (c *Controller) neededChange() job {
	differs := func(intervalMS int) bool { return c.spacingMS != 0 && !near(c.spacingMS, intervalMS) }
	switch {
	case c.wantedMS != 0:
		if c.heldMS != c.wantedMS || differs(c.heldMS) {
			return (*session).lower
		}
	case c.original != nil:
		return (*session).restore
	case c.configuredMS != 0 && differs(c.configuredMS):
		return (*session).configure
	}
	return nil
}

// due is the job to start now, or nil. Epochs and ticks keep asking, so a retry needs no timer.
func (c *Controller) due() job {
	next := c.neededChange()
	if next == nil && c.wantsSlower && c.survey == nil {
		next = (*session).takeSurvey
	}
	if next == nil || !c.linkProven() || time.Now().Before(c.retryAt) {
		return nil
	}
	return next
}

func (c *Controller) finish(err error) {
	c.update(func() {
		c.busy = false
		if err == nil || errors.Is(err, errInterrupted) {
			return
		}
		c.problem = err
		c.failures++
		c.counts.failures++
		if errors.As(err, &rateError{}) && c.failures <= otherRates && len(c.survey.ratesHz) > 1 {
			return
		}
		wait := firstRetry
		for i := 1; i < c.failures && wait < lastRetry; i++ {
			wait *= retryFactor
		}
		c.retryAt = time.Now().Add(min(wait, lastRetry))
		if c.original == nil {
			c.survey = nil
		}
	})
}

// succeed notes a change that was wanted and has been borne out.
func (c *Controller) succeed() {
	c.update(func() {
		c.problem, c.failures = nil, 0
		c.counts.changes++
	})
}

// restoreAtStop has no time for slow epochs to bear the change out, so here acknowledgements will do. With neither,
// the original stays in Memory for the next start.
func (c *Controller) restoreAtStop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	s := &session{Controller: c, ctx: ctx}
	var reachable bool
	c.update(func() {
		// A receiver that has only just been slowed may be taken for a silent one.
		reachable = c.linkProven() || c.driver != nil
		c.busy, c.wantsSlower, c.wantedMS, c.cadence, s.connection = true, false, 0, cadence{}, c.connections
	})
	defer c.finish(nil)
	if c.original == nil {
		return
	}
	commands, normalMS := c.original.driver().commands(c.original.Normal, c.original.Parts), c.original.Normal.intervalMS()
	shown := func() bool { return c.cadence.bearsOut(c.original.Normal, c.original.Parts.Dividers) }
	for try := 0; reachable && try < attempts; try++ {
		if s.send(commands, lastAnswer) == accepted || s.wait(stopLimit/attempts, shown) {
			c.update(func() { c.spacingMS = normalMS })
			c.forget()
			c.succeed()
			return
		}
	}
	c.warn(fmt.Errorf("the receiver's return to %s was not confirmed; the next start makes sure of it", rateText(normalMS)))
}
