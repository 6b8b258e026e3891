package receiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	firstRetry, retryFactor, lastRetry = 30 * time.Second, 4, time.Hour
	otherRungs                         = 2               // tried at once when a lowered rate fails
	reassertPause                      = 5 * time.Second // so as not to fight another program flat out
	stopLimit                          = 1500 * time.Millisecond
)

// job is a conversation that brings the receiver nearer to what is wanted.
type job func(*session) error

// Run does each job as it falls due, until ctx ends. Then it restores a lowered rate, within two seconds, for which
// the reader must still be running.
func (c *Controller) Run(ctx context.Context) {
	if c.debt == nil && c.problem != nil {
		c.announce()
		c.forget()
	}
	for {
		var next job
		s := &session{Controller: c, ctx: ctx}
		c.await(ctx, func() bool {
			if next == nil {
				next = c.due()
				c.busy, s.connection = next != nil, c.connections
			}
			return next != nil
		})
		if ctx.Err() != nil {
			break
		}
		c.finish(next(s))
	}
	c.update(func() { c.busy = false })
	c.restoreAtStop(context.WithoutCancel(ctx))
}

// duty is the job that the receiver's state calls for, or nil. Each is followed by a fresh look, so none needs to
// know what comes after it.
func (c *Controller) duty() job {
	switch {
	case c.wantedMS == 0 && c.debt != nil:
		return (*session).restore
	case c.wantedMS != 0:
		if c.heldMS != c.wantedMS || c.cadence.contradicts(c.heldMS) {
			return (*session).lower
		}
	case c.configuredMS != 0 && (c.heldMS == 0 || c.cadence.contradicts(c.heldMS)):
		return (*session).configure
	}
	return nil
}

// due is the job to start now, or nil. Epochs and ticks keep asking, so a retry needs no timer.
func (c *Controller) due() job {
	next := c.duty()
	if next == nil && c.strained {
		next = (*session).survey
	}
	// All but a restore start from the present spacing.
	if next == nil || !c.linkProven() || c.debt == nil && c.cadence.spacingMS() == 0 || time.Now().Before(c.retryAt) {
		return nil
	}
	return next
}

// errRung marks a failure that is about one lowered rate, so that another is worth trying at once.
type errRung struct{ error }

func (c *Controller) finish(err error) {
	c.update(func() {
		c.busy, c.strained = false, false
		switch {
		case err == nil:
			c.problem, c.failures = nil, 0
		case !errors.Is(err, errInterrupted):
			c.problem = err
			c.failures++
			c.counts.failures++
			c.backOff(errors.As(err, &errRung{}))
		}
	})
	if !errors.Is(err, errInterrupted) {
		c.announce()
	}
}

func (c *Controller) backOff(aboutOneRung bool) {
	if aboutOneRung && c.failures <= otherRungs && len(c.ladder) > 1 {
		return
	}
	wait := firstRetry
	for range min(c.failures-1, 4) {
		wait *= retryFactor
	}
	c.retryAt = time.Now().Add(min(wait, lastRetry))
	if c.debt == nil {
		c.ladder = nil
	}
}

// configure sets rate_hz. If that fails it puts back what it found, so as to leave no half of a change.
func (s *session) configure() error {
	var already bool
	s.update(func() {
		if already = s.cadence.shows(s.configuredMS); already {
			s.heldMS = s.configuredMS
		}
	})
	if already {
		return nil
	}
	d, found, err := s.examine()
	if err != nil {
		return fmt.Errorf("receiver.rate_hz was not set: %w", err)
	}
	to, legal := d.plan(found, s.configuredMS)
	if !legal {
		return d.illegal(s.options.RateHz)
	}
	r := reach{}.widened(found, to)
	if err := s.apply(d, to, r); err != nil {
		s.send(d.commands(found, r), quickAnswer)
		return fmt.Errorf("receiver.rate_hz was not set: %w", err)
	}
	s.confirmed(s.configuredMS)
	return nil
}

func (s *session) examine() (*driver, setting, error) {
	d, err := s.identify()
	if err != nil {
		return nil, setting{}, err
	}
	found, err := s.read(d)
	return d, found, err
}

// survey gives the governor its rates. A receiver may run at a rate that no command can bring back, such as one
// too high for its baud, so it is first told to do what it already does.
func (s *session) survey() error {
	d, found, err := s.examine()
	if err != nil {
		return fmt.Errorf("the rate was not lowered: %w", err)
	}
	v := unanswered
	if same := d.setPeriod(found); same[0].judge != nil {
		v = s.ask(same[0])
	}
	if v == refused || v == unanswered && !d.allows(found.PeriodMS) {
		return fmt.Errorf("the rate was not lowered: the receiver could not be told to return to %s",
			spoken(found.intervalMS()))
	}
	s.update(func() { s.normal, s.ladder = found, d.ladder(found) })
	return nil
}

// lower takes the receiver to the lowered rate that is wanted or, failing that, back to the one before.
func (s *session) lower() error {
	d, err := s.sameReceiver()
	if d == nil {
		return err
	}
	var wantedMS, formerMS int
	s.update(func() {
		if wantedMS, formerMS = s.wantedMS, s.heldMS; s.debt == nil {
			formerMS, s.normal.Dividers = 0, d.dividersSeen(&s.cadence, s.normal.Stride)
		}
	})
	err = s.hold(d, wantedMS)
	if err == nil || errors.Is(err, errInterrupted) {
		return err
	}
	if formerMS != 0 && formerMS != wantedMS && s.hold(d, formerMS) == nil {
		return err
	}
	s.update(func() { s.wantedMS = 0 })
	if s.debt != nil && s.pay(d) != nil {
		return fmt.Errorf("%s, and its own rate has not come back", err.Error())
	}
	return err
}

// hold stores the way back and then sets a lowered interval. One that fails is struck from the ladder.
func (s *session) hold(d *driver, intervalMS int) error {
	to, _ := d.plan(s.normal, intervalMS)
	owed := debt{Version: debtVersion, Device: s.options.Device, Driver: d.name, Normal: s.normal}
	if s.debt != nil {
		owed = *s.debt
	}
	owed.Reach = owed.Reach.widened(s.normal, to)
	if s.debt == nil || owed != *s.debt {
		if err := s.options.Memory.Save(owed.encode()); err != nil {
			return fmt.Errorf("the rate was not lowered, since a crash would have left it so: %w", err)
		}
		s.update(func() { s.debt = &owed })
	}
	err := s.apply(d, to, owed.Reach)
	switch {
	case err == nil:
		s.update(func() { s.wantedMS = intervalMS })
		s.confirmed(intervalMS)
	case !errors.Is(err, errInterrupted):
		s.update(func() { s.strike(d, to) })
		return errRung{err}
	}
	return err
}

// strike takes a failed rate off the ladder. A receiver that refuses one divider, as the LC29H does, refuses all.
func (c *Controller) strike(d *driver, failed setting) {
	divided := failed.Stride > c.normal.Stride
	c.ladder = append(c.ladder[:1], slices.DeleteFunc(c.ladder[1:], func(hz float64) bool {
		to, _ := d.plan(c.normal, intervalOf(hz))
		return to == failed || divided && to.Stride > c.normal.Stride
	})...)
}

// restore pays the debt, whether it is this run's or was left by a crash.
func (s *session) restore() error {
	normalMS := s.debt.Normal.intervalMS()
	if s.configuredMS != 0 && !near(normalMS, s.configuredMS) {
		s.forget() // rate_hz has been changed since, and is set next
		return nil
	}
	d, err := s.sameReceiver()
	if d != nil {
		err = s.pay(d)
	}
	if err != nil {
		return fmt.Errorf("the receiver's rate of %s has not been restored: %w", spoken(normalMS), err)
	}
	s.update(func() { s.ladder = nil })
	return nil
}

func (s *session) pay(d *driver) error {
	if err := s.apply(d, s.debt.Normal, s.debt.Reach); err != nil {
		return err
	}
	s.paid()
	return nil
}

func (c *Controller) paid() {
	c.update(func() { c.normal, c.counts.changes = c.debt.Normal, c.counts.changes+1 })
	c.forget()
}

// sameReceiver returns the driver, or nil if the receiver is not the one that was surveyed or slowed: then nothing
// is owed to it. Nor is anything owed to one that does not answer but is not slow.
func (s *session) sameReceiver() (*driver, error) {
	var known, slowed bool
	s.update(func() { known = s.driver != nil })
	if s.debt == nil && !known {
		s.forget()
		return nil, errInterrupted
	}
	d, err := s.identify()
	if s.debt == nil || d == s.debt.driver() || errors.Is(err, errInterrupted) {
		return d, err
	}
	s.update(func() {
		spacingMS, normalMS := s.cadence.spacingMS(), s.debt.Normal.intervalMS()
		slowed = spacingMS == 0 || spacingMS > normalMS && !near(spacingMS, normalMS)
	})
	if err != nil && slowed {
		return nil, err
	}
	s.forget()
	s.update(func() { s.ladder = nil })
	return nil, nil
}

func (s *session) confirmed(intervalMS int) {
	s.update(func() {
		s.heldMS, s.retryAt = intervalMS, time.Now().Add(reassertPause)
		s.counts.changes++
	})
}

// forget clears the debt. Should Memory fail to, the next start restores a rate that is already normal.
func (c *Controller) forget() {
	_ = c.options.Memory.Save(nil)
	c.update(func() { c.debt, c.wantedMS, c.heldMS = nil, 0, 0 })
}

// restoreAtStop has no time for slow epochs to bear the change out, so here acknowledgements will do. With neither,
// the debt stays in Memory for the next start.
func (c *Controller) restoreAtStop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopLimit)
	defer cancel()
	s := &session{Controller: c, ctx: ctx}
	var reachable bool
	c.update(func() {
		// A receiver that has only just been slowed may be taken for a silent one.
		reachable = c.linkProven() || c.driver != nil
		s.connection, c.cadence, c.wantedMS = c.connections, cadence{}, 0
	})
	if c.debt == nil {
		return
	}
	commands, normalMS := c.debt.driver().commands(c.debt.Normal, c.debt.Reach), c.debt.Normal.intervalMS()
	for try := 0; reachable && try < attempts; try++ {
		if s.send(commands, lastAnswer) == accepted || s.wait(stopLimit/attempts, func() bool { return c.cadence.shows(normalMS) }) {
			c.paid()
			c.finish(nil)
			return
		}
	}
	c.finish(fmt.Errorf("the receiver's return to %s was not confirmed; the next start sees to it", spoken(normalMS)))
}
