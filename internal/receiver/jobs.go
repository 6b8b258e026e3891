package receiver

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// survey is the normal setting of a receiver that may have to be slowed, and the rates that it offers.
type survey struct {
	finding
	ratesHz []float64 // from the normal rate downwards
}

// dropRate takes a failed rate off the list. A receiver that refuses one divider, as the LC29H does, refuses all.
func (v *survey) dropRate(failed setting) {
	divided := func(s setting) bool { return s.Stride > v.setting.Stride }
	lowered := slices.DeleteFunc(v.ratesHz[1:], func(hz float64) bool {
		to, _ := v.driver.plan(v.setting, intervalOf(hz))
		return to == failed || (divided(failed) && divided(to))
	})
	v.ratesHz = append(v.ratesHz[:1], lowered...)
}

// rateError is a failure of one lowered rate, so that another is worth trying.
type rateError struct{ error }

func isRateError(err error) bool {
	_, is := errors.AsType[rateError](err)
	return is
}

// configure sets rate_hz. If that fails it puts back what it found, so that no change is left half made.
func (s *session) configure() error {
	f, err := s.examine()
	if err != nil {
		return fmt.Errorf("receiver.rate_hz was not set: %w", err)
	}
	to, legal := f.driver.plan(f.setting, s.configuredMS)
	if !legal {
		return f.driver.illegal(s.options.RateHz)
	}
	changed := f.unsure.widened(f.setting, to)
	if err := s.apply(f.driver, to, changed); err != nil {
		s.send(f.driver.commands(f.setting, changed), quickAnswer)
		return fmt.Errorf("receiver.rate_hz was not set: %w", err)
	}
	s.succeed()
	s.pause()
	return nil
}

// pause holds off the next change, unless the governor wants a higher rate.
func (s *session) pause() { s.locked(func() { s.retryAt = time.Now().Add(reassertPause) }) }

// takeSurvey gives the governor its rates. A receiver may run at a rate that no command can bring back, such as one
// too high for its baud, so one that answers is first told to do what it already does.
func (s *session) takeSurvey() error {
	f, err := s.examine()
	if err != nil {
		return fmt.Errorf("the rate was not lowered: %w", err)
	}
	got := unanswered
	commands := f.driver.setPeriod(f.setting)
	if same := commands[len(commands)-1]; same.readReply != nil {
		got = s.ask(same)
	}
	if got == refused || (got == unanswered && !f.driver.allows(f.setting.PeriodMS)) {
		return s.explain("the rate was not lowered: the receiver could not be told to return to %s",
			rateText(f.setting.intervalMS()))
	}
	s.locked(func() {
		s.survey = &survey{finding: f, ratesHz: f.driver.ratesFrom(f.setting)}
		s.normalMS = f.setting.intervalMS()
		if !isRateError(s.problem) {
			s.problem = nil
		}
	})
	return nil
}

// lower takes the receiver to the lowered rate that is wanted or, failing that, back to the one before.
func (s *session) lower() error {
	if err := s.prepare(); err != nil {
		return err
	}
	wantedMS := s.wantedMS
	err := s.hold(wantedMS)
	if err == nil {
		s.succeed()
		if wantedMS == s.formerMS {
			// Something else had changed the rate, and may do so again.
			s.pause()
		}
		return nil
	}
	if errors.Is(err, errInterrupted) {
		return err
	}
	if s.formerMS != 0 && s.formerMS != wantedMS {
		if formerErr := s.hold(s.formerMS); formerErr == nil {
			return err
		}
	}
	s.locked(func() { s.wantedMS = 0 })
	if s.original != nil {
		_ = s.putBack() // if this fails the original stays stored, and is restored next
	}
	return err
}

// prepare makes sure that the survey is of the receiver as it is now.
func (s *session) prepare() error {
	if s.original != nil {
		return s.confirmReceiver()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.surveyIsStale() {
		s.dropSurvey()
		return errInterrupted
	}
	normal := &s.survey.setting
	normal.Dividers = s.survey.driver.dividersSeen(&s.cadence, normal.Stride)
	return nil
}

// hold stores the way back, and only then sets a lowered interval.
func (s *session) hold(intervalMS int) error {
	v := s.survey
	to, _ := v.driver.plan(v.setting, intervalMS)
	stored := original{Version: originalVersion, Device: s.options.Device, Driver: v.driver.name, Normal: v.setting, Parts: v.unsure}
	if s.original != nil {
		stored = *s.original
	}
	stored.Parts = stored.Parts.widened(v.setting, to)
	if s.original == nil || stored != *s.original {
		if err := s.options.Memory.Save(stored.encode()); err != nil {
			return fmt.Errorf("the rate was not lowered, since a crash would have left it low: %w", err)
		}
		s.locked(func() { s.original = &stored })
	}
	err := s.apply(v.driver, to, stored.Parts)
	switch {
	case err == nil:
		s.locked(func() {
			s.wantedMS = intervalMS
			s.heldMS = intervalMS
		})
	case !errors.Is(err, errInterrupted):
		v.dropRate(to)
		return rateError{err}
	}
	return err
}

// restore brings back the original setting, whether this run stored it or one that crashed.
func (s *session) restore() error {
	normalMS := s.original.Normal.intervalMS()
	if s.configuredMS != 0 && !near(normalMS, s.configuredMS) {
		s.forget() // rate_hz has been changed since, and is set next
		return nil
	}
	err := s.confirmReceiver()
	if err == nil {
		err = s.putBack()
	}
	if err != nil {
		return fmt.Errorf("the receiver's rate of %s has not been restored: %w", rateText(normalMS), err)
	}
	s.locked(func() {
		s.survey = nil
		s.normalMS = normalMS
	})
	s.succeed()
	return nil
}

// putBack writes the original setting, and forgets it once the epochs have borne it out.
func (s *session) putBack() error {
	err := s.apply(s.original.driver(), s.original.Normal, s.original.Parts)
	if err == nil {
		s.forget()
	}
	return err
}

// confirmReceiver checks that the receiver is the one that was slowed. There is nothing to restore in one of
// another family, nor in one that does not answer and is not slow.
func (s *session) confirmReceiver() error {
	d, err := s.identify()
	if d == s.original.driver() || errors.Is(err, errInterrupted) {
		return err
	}
	var spacingMS int
	s.locked(func() { spacingMS = s.spacingMS })
	normalMS := s.original.Normal.intervalMS()
	mayBeSlow := spacingMS == 0 || (spacingMS > normalMS && !near(spacingMS, normalMS))
	if err != nil && mayBeSlow {
		return err
	}
	s.forget()
	s.locked(func() {
		s.survey = nil
		s.normalMS = 0
	})
	return errInterrupted
}

// forget clears the stored original. Should Memory fail to, the next start restores a rate that is already normal.
func (c *Controller) forget() {
	_ = c.options.Memory.Save(nil)
	c.locked(func() {
		c.original = nil
		c.wantedMS = 0
		c.heldMS = 0
	})
}
