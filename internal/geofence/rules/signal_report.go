package rules

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// Now returns the time, and whether there is a position to believe.
func (s *Signal) Now() Now { return Now{Clock: s.pace.clock, Time: s.pace.time(), Blind: s.blind()} }

// Event returns the event that tells of the present state, but for where the receiver is.
func (s *Signal) Event() record.Event {
	e := record.Event{Type: record.TypeSignal, State: string(s.Stored.State), Cause: record.Cause(s.Stored.Cause), Time: s.Stored.Began}
	if s.Stored.State == status.SignalOK {
		e.Since = s.Stored.Trouble
	}
	return e
}

// Reading is a Signal's state and figures at one moment. Taking one allocates nothing.
type Reading struct {
	State status.SignalState
	Cause status.SignalCause
	// Period is the time between the receiver's epochs, or 0 until that is known.
	Period time.Duration
	// TimeSuspect says that no clock should be set by the receiver. A loss does not end a step of its clock.
	TimeSuspect bool

	hasFix                      bool
	quality                     gnss.Quality
	satellites, hdop, accuracyM gnss.Optional
}

// Reading returns the state, with the figures of the latest epoch.
func (s *Signal) Reading() Reading {
	r := s.latest
	r.State = s.Stored.State
	r.Cause = s.Stored.Cause
	r.Period = s.pace.period()
	r.TimeSuspect = r.State == status.SignalSuspect || s.stepped.on
	return r
}

func readingOf(f *gnss.Fix) Reading {
	return Reading{hasFix: true, quality: f.Quality, satellites: f.Satellites, hdop: f.HDOP, accuracyM: gnss.Some(f.AccuracyM)}
}

// Report returns the reading as health shows it.
func (r Reading) Report() status.Signal {
	s := status.Signal{
		State: r.State, Cause: r.Cause, Quality: status.NoQuality,
		Satellites: orNull(r.satellites), HDOP: orNull(r.hdop), AccuracyM: orNull(r.accuracyM),
	}
	if r.hasFix {
		s.Quality = status.Quality(r.quality.String())
	}
	return s
}

func orNull(o gnss.Optional) *float64 {
	if !o.Valid {
		return nil
	}
	return new(math.Round(o.Value*1000) / 1000)
}
