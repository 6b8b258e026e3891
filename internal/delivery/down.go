package delivery

import (
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// A sink is down while its dispatcher has trouble, which is the reason why the last attempt failed. It is also down once
// a record has waited overdueAfter on one call.
const overdueAfter = 5 * time.Second

// callKind says whether a record waits on a call from its start.
type callKind int

const (
	awaitedCall callKind = iota
	idleCall
)

// call times the call to the sink that is in progress, which the dispatcher hears of only when it ends.
type call struct {
	inProgress   bool
	awaitedSince time.Time // zero while no record waits on it
	overdue      bool
	timer        *time.Timer
	timerIsSet   bool
}

// arrive tells the goroutine that a record waits.
func (s *sender) arrive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitCall()
	s.wake.Send()
}

func (s *sender) beginCall(kind callKind) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.call.inProgress = true
	if kind == awaitedCall || len(s.wake) > 0 {
		s.awaitCall()
	}
	return time.Now()
}

// endCall leaves a call that failed overdue until the dispatcher knows, so that a late failure never passes for a recovery.
func (s *sender) endCall(err error) {
	batch := s.batchLimit()
	s.update(func() {
		s.live.batch = batch
		s.call.inProgress = false
		s.call.awaitedSince = time.Time{}
		if err == nil {
			s.call.overdue = false
		}
	})
}

// awaitCall starts the clock on the call in progress, if there is one, because a record waits on it. The timer is
// left to run out rather than set for every call, which could wake a thread each time. Call it with mu held.
func (s *sender) awaitCall() {
	c := &s.call
	if !c.inProgress || !c.awaitedSince.IsZero() {
		return
	}
	c.awaitedSince = time.Now()
	if rate := s.settings.MaxRate; rate > 0 { // The wait that max_rate asks for is no fault.
		c.awaitedSince = c.awaitedSince.Add(time.Duration(float64(time.Second) / rate))
	}
	if !c.timerIsSet {
		c.timerIsSet = true
		c.timer.Reset(overdueAfter)
	}
}

func (s *sender) checkCall() {
	s.update(func() {
		c := &s.call
		c.timerIsSet = false
		if c.awaitedSince.IsZero() {
			return
		}
		left := overdueAfter - time.Since(c.awaitedSince)
		if left <= 0 {
			c.overdue = true
			return
		}
		c.timerIsSet = true
		c.timer.Reset(left)
	})
}

// whyDown returns "" for a sink that is not down. Call it with mu held.
func (s *sender) whyDown() string {
	if s.dispatcher.trouble == "" && s.call.overdue {
		return "it has left a record waiting for " + overdueAfter.String()
	}
	return s.dispatcher.trouble
}

// update makes a change with mu held, and announces it if the sink went down or came back.
func (s *sender) update(change func()) {
	s.mu.Lock()
	wasDown := s.whyDown() != ""
	change()
	isDown := s.whyDown() != ""
	s.mu.Unlock()
	if wasDown != isDown {
		s.announce()
	}
}

// announce sends a status if the sink has gone down or come back since the last one.
func (s *sender) announce() {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	s.mu.Lock()
	why := s.whyDown()
	s.mu.Unlock()
	isDown := why != ""
	if isDown == s.saidDown {
		return
	}
	s.saidDown = isDown
	status := record.Status{What: record.WhatSink, Consumer: s.consumer.Name, Sink: s.settings.Name, State: "ok", Time: time.Now()}
	if isDown {
		status.State = "down"
		status.Detail = why
		status.Trouble = true
	}
	s.outbox.options.OnStatus(status)
}
