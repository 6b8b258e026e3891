package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// State is where things stand now.
type State struct {
	Fix       *gnss.Fix // the last believed fix of this run; nil before there is one
	Read      time.Time // when a fix last said that the receiver is there
	Moving    bool
	OdometerM float64
	Inside    []Visit // by zone
}

// Visit is a zone that has been entered and not yet exited.
type Visit struct {
	Zone  string
	Since time.Time // the time of its enter
}

// State returns where things stand. It is safe to call from any goroutine.
func (p *Pipeline) State() State {
	t := p.trail
	t.stepping.Lock()
	s := t.crossings.state()
	t.stepping.Unlock()

	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.believed.Time.IsZero() {
		s.Fix, s.Read = new(t.believed), t.believedAt
	}
	s.Moving = s.Moving && s.Fix != nil
	return s
}

// State returns where things stand after the fixes so far. Its Fix is nil.
func (r *Replay) State() State { return r.crossings.state() }

func (c *crossings) state() State {
	s := State{Moving: c.rules.Moving(), OdometerM: c.rules.OdometerM()}
	for zone, since := range c.tracker.Visits() {
		s.Inside = append(s.Inside, Visit{zone, since})
	}
	return s
}

// noteBelieved runs with the lock held.
func (t *trail) noteBelieved(f *gnss.Fix) {
	switch {
	case !f.Doubted:
		t.believed, t.believedAt = *f, f.Read
		if f.Confirms {
			t.counters.BorneOut++
		}
	case f.AtRest:
		t.believedAt = f.Read
		t.counters.Doubted++
	default:
		t.counters.Doubted++
	}
}
