package ingest

import (
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/gnss"
)

// State returns where things stand. It is safe to call from any goroutine.
func (p *Pipeline) State() geofence.State {
	t := p.trail
	t.stepping.Lock()
	s := t.engine.State()
	t.stepping.Unlock()

	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.believed.Time.IsZero() {
		s.Fix = new(t.believed)
		s.Read = t.believedAt
	}
	s.Moving = s.Moving && s.Fix != nil
	return s
}

// State returns where things stand after the fixes so far. Its Fix is nil.
func (r *Replay) State() geofence.State { return r.engine.State() }

// noteBelieved runs with the lock held.
func (t *trail) noteBelieved(f *gnss.Fix) {
	switch {
	case !f.Doubted:
		t.believed = *f
		t.believedAt = f.Read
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
