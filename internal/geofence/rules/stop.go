package rules

import (
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// stops gives a stop once a rest has lasted, and a move when that stop ends, so the two alternate.
type stops struct {
	Resting bool         `json:"resting,omitempty"`
	Began   track.Moment `json:"began,omitzero"`
	Stopped bool         `json:"stopped,omitempty"` // a stop has been sent

	lastAtRest track.Moment
}

// progress is what the odometer made of a leg.
type progress struct {
	left, underWay  bool
	beforeM, afterM float64
}

func (s *stops) step(l *leg, p progress, stopAfter time.Duration, events []record.Event) []record.Event {
	if !s.Stopped {
		s.Began.UnixMilli += l.clockStep
	}
	if l.unseen() {
		s.lastAtRest = l.to
	}
	if p.left || p.underWay {
		if s.Stopped {
			events = append(events, s.move(l, p))
		}
		*s = stops{}
	}
	if !l.AtRest {
		return events
	}
	s.lastAtRest = l.to
	if !s.Resting {
		s.Resting = true
		s.Began = l.to
	}
	if !s.Stopped && l.to.UnixMilli-s.Began.UnixMilli >= stopAfter.Milliseconds() {
		stop := s.Began.Event(record.TypeStop)
		stop.OdometerM = gnss.Some(p.afterM)
		events = append(events, stop)
		s.Stopped = true
	}
	return events
}

func (s *stops) move(l *leg, p progress) record.Event {
	move := s.lastAtRest.Event(record.TypeMove)
	move.Since = s.Began.Time()
	move.OdometerM = gnss.Some(p.beforeM)
	if l.unseen() {
		move.Cause = record.CauseGap
	}
	return move
}
