package receiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	quickAnswer = 400 * time.Millisecond  // enough for a line with room on it
	slowAnswer  = 1200 * time.Millisecond // an answer may queue behind a second of sentences
	commandGap  = 100 * time.Millisecond  // after a command that gets no answer: bursts confuse some receivers
	lastAnswer  = 200 * time.Millisecond  // for each command, once gnssd is stopping
	attempts    = 3
	maxStride   = 255
)

// errInterrupted ends a job without counting against the receiver. What is still needed is then done afresh.
var errInterrupted = errors.New("the link was lost, or gnssd is stopping")

// session is one job's conversation with the receiver, on Run's goroutine. It ends with the connection.
type session struct {
	*Controller
	ctx        context.Context
	connection int
	formerMS   int   // the lowered interval that was held when it began, or 0
	writeErr   error // of the last write; it may explain a lack of answers
}

// over reports whether gnssd is stopping or the connection has been lost. The caller holds the lock.
func (s *session) over() bool { return s.ctx.Err() != nil || s.connections != s.connection }

// interrupted reports whether a lack of answers says nothing about the receiver.
func (s *session) interrupted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.over() || !s.linkProven()
}

// wait sleeps until a condition holds, the limit passes or the session is over. The condition must only read.
func (s *session) wait(limit time.Duration, condition func() bool) watch {
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	return s.await(ctx, watch{holds: condition, connection: s.connection})
}

// exchange sends one command and waits for its answer.
func (s *session) exchange(cmd command, limit time.Duration) answer {
	if !s.expectReply(cmd) {
		return unanswered
	}
	if cmd.readReply == nil {
		limit = commandGap
	}
	s.writeErr = s.options.Port.Write(cmd.bytes)

	reply := s.wait(limit, s.answered)
	if !reply.met && s.ctx.Err() != nil {
		// The restore that comes next must not overtake this command, nor take its answer for its own.
		grace, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), lastAnswer)
		defer cancel()
		s.await(grace, reply)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readReply = nil
	return s.answer
}

// expectReply has the coming frames read for a command's answer. It reports false if no command can be sent now.
func (s *session) expectReply(cmd command) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over() || s.link == status.ReceiverDisconnected {
		return false
	}
	s.readReply = cmd.readReply
	s.answer = unanswered
	return true
}

func (s *session) answered() bool { return s.answer != unanswered }

// ask sends a command again, with more patience, if it gets no answer.
func (s *session) ask(cmd command) answer {
	if got := s.exchange(cmd, quickAnswer); got != unanswered {
		return got
	}
	return s.exchange(cmd, slowAnswer)
}

// explain gives the reason for a lack of answers: the link's, the port's, or else the one offered.
func (s *session) explain(format string, args ...any) error {
	switch {
	case s.interrupted():
		return errInterrupted
	case s.writeErr != nil:
		return fmt.Errorf("cannot write to the receiver: %w", s.writeErr)
	}
	return fmt.Errorf(format, args...)
}

// identify finds the driver for this connection.
func (s *session) identify() (*driver, error) {
	switch {
	case s.options.Protocol == protocolNone:
		return nil, errors.New("receiver.protocol is none, so gnssd sends no commands")
	case s.options.Port == nil:
		return nil, errors.New("a FIFO, udp:// or gpsd:// cannot be written to: give receiver.device the receiver's own port")
	}
	var found *driver
	s.locked(func() { found = s.driver })
	if found != nil {
		return found, nil
	}
	var candidates []*driver
	for _, d := range drivers {
		if d.protocol == s.options.Protocol || (s.options.Protocol == protocolAuto && d.recognises != nil) {
			candidates = append(candidates, d)
		}
	}
	found = candidates[0]
	if len(candidates) > 1 {
		found = s.probe(candidates)
	}
	if found == nil {
		return nil, s.explain("the receiver answers no probe: check the wire to its RX pin, " +
			"and receiver.protocol, which must name a SiRF")
	}
	s.locked(func() {
		if !s.over() {
			s.driver = found
		}
	})
	return found, nil
}

// probe asks one question at a time, and takes a late answer to an earlier one as well.
func (s *session) probe(candidates []*driver) *driver {
	var found *driver
	readReply := func(f gnss.Frame) answer {
		for _, d := range candidates {
			if d.recognises(f) {
				found = d
				return accepted
			}
		}
		return unanswered
	}
	for _, limit := range []time.Duration{quickAnswer, slowAnswer} {
		for _, d := range candidates {
			if d.probes == nil {
				continue
			}
			for _, question := range d.probes() {
				if s.exchange(command{question, readReply}, limit) == accepted {
					return found
				}
			}
		}
	}
	return nil
}

// finding is what a receiver turned out to be, and to be set to.
type finding struct {
	driver     *driver
	connection int
	setting    setting
	unsure     parts // what is only inferred, and so has to be written with every change
}

// examine identifies the receiver and works out its setting, from what it says and what it is seen to send.
func (s *session) examine() (finding, error) {
	d, err := s.identify()
	if err != nil {
		return finding{}, err
	}
	var found setting
	if d.poll != nil {
		s.ask(d.poll(&found))
	}
	told := found.PeriodMS > 0
	if !told && !d.mayNotTell {
		return finding{}, s.explain("the receiver does not say what its rate is: check the wire to its RX pin, and receiver.protocol")
	}
	steady := s.wait(time.Minute, func() bool { return s.cadence.spacingMS() > 0 })
	if !steady.met {
		return finding{}, s.explain("the receiver's epochs have no steady spacing")
	}
	spacingMS := steady.seen.spacingMS()
	if !told {
		found.PeriodMS = d.likelyPeriod(spacingMS)
	}
	if d.pollStride != nil && !near(spacingMS, found.PeriodMS) {
		// Either its sentences are divided, or its output has a period of its own.
		var stride int
		s.ask(d.pollStride(&stride))
		if stride == 0 {
			return finding{}, s.explain("the receiver does not say how often it sends each sentence")
		}
		found.PeriodMS = d.likelyPeriod(roundedQuotient(spacingMS, stride))
	}
	found.Stride = roundedQuotient(spacingMS, found.PeriodMS)
	if found.Stride == 0 || found.Stride > maxStride || !near(spacingMS, found.intervalMS()) {
		return finding{}, fmt.Errorf("the receiver's period of %d ms does not fit its epochs, which are %d ms apart",
			found.PeriodMS, spacingMS)
	}
	found.Dividers = d.dividersSeen(&steady.seen, found.Stride)
	unsure := !told && d.poll != nil
	return finding{driver: d, connection: s.connection, setting: found, unsure: parts{Period: unsure, Dividers: unsure}}, nil
}

// send gives the commands in turn. It returns refused if one was, and accepted only if all were.
func (s *session) send(commands []command, limit time.Duration) answer {
	all := accepted
	for _, cmd := range commands {
		switch s.exchange(cmd, limit) {
		case refused:
			return refused
		case unanswered:
			all = unanswered
		}
	}
	return all
}

// apply writes a setting and waits for the epochs to bear it out. Some receivers obey without an answer, and some
// acknowledge what they ignore, so only a refusal is taken at its word.
func (s *session) apply(d *driver, to setting, changed parts) error {
	s.mu.Lock()
	presentMS := cmp.Or(s.spacingMS, slices.Max(loweredMS))
	s.heldMS = 0
	s.mu.Unlock()
	// A change may wait for the epoch under way. Then enough epochs must follow it, and the rarest sentence twice.
	rarestMS := slices.Max(to.Dividers[:]) * to.PeriodMS
	evidenceMS := max((leastSteps+2)*to.intervalMS(), 2*rarestMS)
	limit := time.Duration(presentMS+evidenceMS+windowMS) * time.Millisecond
	for try := 1; try <= attempts; try++ {
		if s.send(d.commands(to, changed), slowAnswer) == refused {
			return fmt.Errorf("the receiver refused %s: check that its model and its baud allow that rate", rateText(to.intervalMS()))
		}
		s.locked(func() { s.cadence = cadence{} })
		// At the last try the spacing alone counts, since a sentence may have stopped for reasons of its own.
		withDividers := changed.Dividers && try < attempts
		shown := func() bool { return s.cadence.bearsOut(to, withDividers) }
		if s.wait(limit, shown).met {
			return nil
		}
	}
	return s.explain("the receiver's epochs did not follow the command for %s", rateText(to.intervalMS()))
}
