package receiver

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// The wait before a failed job is tried again grows by retryFactor with each failure in a row.
	firstRetry  = 30 * time.Second
	retryFactor = 4
	lastRetry   = time.Hour

	otherRates    = 2               // tried at once when a lowered rate fails
	reassertPause = 5 * time.Second // so that gnssd does not flood a receiver that another program also sets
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
		c.awaitWork(ctx)
		c.sendInit(ctx)
		c.doDueJob(ctx)
		c.announce()
	}
	c.restoreAtStop(context.WithoutCancel(ctx))
	c.announce()
}

// awaitWork sleeps until there may be something to do.
func (c *Controller) awaitWork(ctx context.Context) {
	c.mu.Lock()
	work := watch{holds: c.hasWork, connection: c.connections}
	c.mu.Unlock()
	c.await(ctx, work)
}

func (c *Controller) hasWork() bool { return c.initDue() || c.due() != nil || c.hasNews() }

// doDueJob does the job that is due, if there is one.
func (c *Controller) doDueJob(ctx context.Context) {
	c.mu.Lock()
	next := c.due()
	c.busy = next != nil
	s := &session{Controller: c, ctx: ctx, connection: c.connections, formerMS: c.heldMS}
	c.mu.Unlock()
	if next != nil {
		c.finish(next(s))
	}
}

// neededChange is the job that would bring the receiver to what is wanted, or nil if it is there.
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
	if next == nil || !c.linkProven() || c.initDue() || time.Now().Before(c.retryAt) {
		return nil
	}
	return next
}

// finish ends a job. After a failure it sets the time of the next try.
func (c *Controller) finish(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = false
	if err == nil || errors.Is(err, errInterrupted) {
		return
	}
	c.problem = err
	c.failures++
	c.counts.failures++
	if isRateError(err) && c.failures <= otherRates && len(c.survey.ratesHz) > 1 {
		return
	}
	c.retryAt = time.Now().Add(retryWait(c.failures))
	if c.original == nil {
		c.survey = nil
	}
}

func retryWait(failures int) time.Duration {
	wait := firstRetry
	for i := 1; i < failures && wait < lastRetry; i++ {
		wait *= retryFactor
	}
	return min(wait, lastRetry)
}

// succeed notes a change that was wanted and has been borne out.
func (c *Controller) succeed() {
	c.locked(func() {
		c.problem = nil
		c.failures = 0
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
	c.locked(func() {
		// A receiver that has only just been slowed may be taken for a silent one.
		reachable = c.linkProven() || c.driver != nil
		s.connection = c.connections
		c.busy = true
		c.wantsSlower = false
		c.wantedMS = 0
		c.cadence = cadence{}
	})
	defer c.finish(nil)
	if c.original == nil {
		return
	}
	normalMS := c.original.Normal.intervalMS()
	confirmed := false
	if reachable {
		confirmed = s.putBackQuickly()
	}
	if !confirmed {
		c.warn(fmt.Errorf("the receiver's return to %s was not confirmed; the next start makes sure of it", rateText(normalMS)))
		return
	}
	c.locked(func() { c.spacingMS = normalMS })
	c.forget()
	c.succeed()
}

// putBackQuickly writes the original setting, and reports whether an acknowledgement or the epochs confirmed it.
func (s *session) putBackQuickly() bool {
	o := s.original
	commands := o.driver().commands(o.Normal, o.Parts)
	shown := func() bool { return s.cadence.bearsOut(o.Normal, o.Parts.Dividers) }
	for range attempts {
		if s.send(commands, lastAnswer) == accepted {
			return true
		}
		if s.wait(stopLimit/attempts, shown).met {
			return true
		}
	}
	return false
}
