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
		s.Read = t.believed.Read
	}
	s.Moving = s.Moving && s.Fix != nil
	return s
}

// State returns where things stand after the fixes so far. Its Fix is nil.
func (r *Replay) State() geofence.State { return r.engine.State() }

// noteBelieved runs with the lock held.
func (t *trail) noteBelieved(f *gnss.Fix) {
	if f.Challenges {
		t.doubted = 0
	}
	if f.Belief == gnss.Doubted {
		t.counters.Doubted++
		t.doubted++
		return
	}
	t.believed = *f
	if f.Prevails {
		t.counters.BorneOut += t.doubted
	}
}
