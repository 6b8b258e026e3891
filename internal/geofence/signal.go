package geofence

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// signalKey holds the signal's stored state, unless that is ok.
const signalKey = "signal"

// haltAfter is a rest that may be the end of a journey, and shorter than the time until an ignition cuts the power.
const haltAfter = 20 * time.Second

// signal is the rule, and what the engine has made of it so far.
type signal struct {
	*rules.Signal
	told   status.SignalState
	stored rules.StoredSignal

	journeying bool
	halted     bool
}

func newSignal(o *Options) signal {
	rule := rules.NewSignal(o.Settings.Signal)
	return signal{Signal: rule, told: rule.Stored.State, stored: rule.Stored}
}

// Radio takes a change in the receiver's word on its antenna and on jamming.
func (e *Engine) Radio(r gnss.Radio) { e.signal.Radio(r) }

// Void takes an epoch without a fix, and appends its events. The receiver's time and the host's may each be zero.
func (e *Engine) Void(at, read time.Time, index *spatial.Index, dst []record.Event) []record.Event {
	e.signal.Void(at, read)
	events := e.timePassed(index, dst)
	e.options.IDs.assign(events[len(dst):])
	return events
}

// Tick says that no epoch has come by the host's time now, and appends what comes of that. A replay never calls it.
func (e *Engine) Tick(now time.Time, receiver status.ReceiverState, index *spatial.Index, dst []record.Event) []record.Event {
	e.signal.Tick(now, receiver)
	events := e.timePassed(index, dst)
	e.options.IDs.assign(events[len(dst):])
	return events
}

// timePassed ends each Step, Void and Tick. It runs the rules that go on without fixes.
func (e *Engine) timePassed(index *spatial.Index, dst []record.Event) []record.Event {
	if state := e.signal.Stored.State; state != e.signal.told {
		e.signal.told = state
		e.signal.halted = e.signal.halted || state == status.SignalLost
		if e.options.Types.Has(record.TypeSignal) {
			dst = append(dst, e.signalEvent())
		}
	}
	return e.rules.TimePassed(e.signal.Now(), index, dst)
}

func (e *Engine) signalEvent() record.Event {
	event := e.signal.Event()
	if last, ok := e.tracker.Last(); ok {
		event.Lat, event.Lon = last.Lat, last.Lon
		event.DateAssumed = last.DateAssumed
	}
	event.Inside = e.tracker.Inside()
	return event
}

// noteHalt looks for the end of a journey.
func (e *Engine) noteHalt(f *gnss.Fix) {
	s := &e.signal
	switch {
	case f.Belief != gnss.Believed:
	case f.Stance == gnss.UnderWay:
		s.journeying = true
	case s.journeying && f.RestedMilli >= min(haltAfter, e.options.Settings.StopAfter).Milliseconds():
		s.journeying = false
		s.halted = true
	}
}

// TakeHalt says whether, since it was last called, the signal was lost or a journey came to rest. The power may go
// next, so whatever holds positions back should send them.
func (e *Engine) TakeHalt() bool {
	halted := e.signal.halted
	e.signal.halted = false
	return halted
}

// Signal returns the state of the signal.
func (e *Engine) Signal() rules.Reading { return e.signal.Reading() }

// unstored leaves out a change of cause within a loss, which may flicker for as long as that lasts.
func (s *signal) unstored() bool {
	return s.Stored.State != s.stored.State || s.Stored.State == status.SignalSuspect && s.Stored.Cause != s.stored.Cause
}

func (s *signal) save(changes map[string][]byte) {
	if s.Stored == s.stored {
		return
	}
	s.stored = s.Stored
	changes[signalKey] = nil
	if s.Stored.State != status.SignalOK {
		changes[signalKey], _ = json.Marshal(s.Stored) // fails only for a year past 9999, and then stores ok
	}
}

func (s *signal) restore(state map[string][]byte) error {
	if state[signalKey] == nil {
		return nil
	}
	if err := json.Unmarshal(state[signalKey], &s.Stored); err != nil {
		return fmt.Errorf("the stored state %q cannot be used: %w", signalKey, err)
	}
	s.told = s.Stored.State
	s.stored = s.Stored
	return nil
}
