package rules

import (
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// stops gives a stop once a rest has lasted, and a move when that stop ends, so the two alternate.
type stops struct {
	Resting bool         `json:"resting,omitempty"`
	Began   track.Moment `json:"began,omitzero"`
	Stopped bool         `json:"stopped,omitempty"` // a stop has been sent

	after time.Duration
}

func (s *stops) step(l *leg, _ *spatial.Index, events []record.Event) []record.Event {
	// Where the power goes with the ignition, a gap is all that shows of a stop.
	stoodUnseen := l.Way == gnss.AfterGap && l.seconds() > s.after.Seconds() &&
		track.HardlyMoved(l.from.MetresTo(l.to.Place), l.seconds())
	if stoodUnseen && !s.Resting {
		s.Resting = true
		s.Began = l.from
	}
	if !s.Stopped {
		s.Began.UnixMilli += l.StepMilli
	}
	if l.AtRest() && !s.Resting {
		s.Resting = true
		s.Began = l.to
		s.Began.UnixMilli -= l.Fix.RestedMilli
	}

	lasted := l.AtRest() && l.to.UnixMilli-s.Began.UnixMilli >= s.after.Milliseconds()
	if !s.Stopped && (stoodUnseen || lasted) {
		stop := s.Began.Event(record.TypeStop)
		stop.OdometerM = gnss.Some(l.afterM)
		if stoodUnseen {
			stop.Cause = record.CauseGap
			stop.OdometerM = gnss.Some(l.beforeM)
		}
		events = append(events, stop)
		s.Stopped = true
	}

	if l.AtRest() {
		return events
	}
	if s.Stopped {
		events = append(events, s.move(l))
	}
	*s = stops{after: s.after}
	return events
}

func (s *stops) move(l *leg) record.Event {
	move := l.from.Event(record.TypeMove)
	if l.unseen() {
		move = l.to.Event(record.TypeMove)
		move.Cause = record.CauseGap
	}
	move.Since = s.Began.Time()
	move.OdometerM = gnss.Some(l.beforeM)
	return move
}
