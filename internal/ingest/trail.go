package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/report"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// trailCapacity is 27 minutes at 10 Hz, in 640 kB.
	trailCapacity = 16384
	// trailStep caps the fixes taken at once, so that events are published while a backlog is worked off.
	trailStep = 64
	// trailDrain is how long a stop waits for a backlog. The next start's gap covers what is left.
	trailDrain = 500 * time.Millisecond
	// trailStuckAfter is far more than one step takes, even on a starved core.
	trailStuckAfter = 10 * time.Second
)

type footprint struct {
	point gnss.Point
	index *spatial.Index
}

// trail queues a few bytes of every fix for the tracker. When it overflows, the oldest go and a gap says so.
type trail struct {
	crossings *crossings
	publish   func(trackerState []byte, events []record.Event)

	mu       sync.Mutex
	work     sync.Cond
	points   ring[footprint]
	unseen   uint64    // lost since the tracker last took any
	movedAt  time.Time // when the tracker last took any, or a backlog began
	stopBy   time.Time // zero until stopped
	counters report.Tracker
}

func newTrail(c *crossings, publish func([]byte, []record.Event)) *trail {
	t := &trail{crossings: c, publish: publish, points: newRing[footprint](trailCapacity)}
	t.work.L = &t.mu
	return t
}

func (t *trail) add(f *gnss.Fix, index *spatial.Index) {
	t.mu.Lock()
	if t.points.size == 0 {
		t.movedAt = f.Read
		t.work.Signal()
	} else if t.points.full() {
		t.points.drop()
		t.unseen++
		t.counters.Lost++
	}
	*t.points.push() = footprint{f.Point(), index}
	t.mu.Unlock()
}

func (t *trail) run(ctx context.Context) {
	var tracking sync.WaitGroup
	tracking.Go(t.track)
	<-ctx.Done()
	t.mu.Lock()
	t.stopBy = time.Now().Add(trailDrain)
	t.work.Signal()
	t.mu.Unlock()
	tracking.Wait()
}

func (t *trail) track() {
	var steps []footprint
	var events []record.Event
	moved := false
	for {
		var unseen uint64
		if steps, unseen = t.next(steps[:0]); len(steps) == 0 {
			break
		}
		if unseen > 0 {
			t.crossings.tracker.Break(unseen)
		}
		events = events[:0]
		for _, s := range steps {
			events = t.crossings.step(s.point, s.index, events)
		}
		clear(steps)
		if moved = true; len(events) > 0 {
			t.publish(t.crossings.tracker.State(), events)
			t.count(events)
		}
	}
	if moved {
		// So that the next start's gap begins at the last fix rather than at the last event.
		t.publish(t.crossings.tracker.State(), nil)
	}
}

// next waits for fixes, and returns none once it is time to stop.
func (t *trail) next(dst []footprint) (steps []footprint, unseen uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.points.size == 0 && t.stopBy.IsZero() {
		t.work.Wait()
	}
	t.movedAt = time.Now()
	if !t.stopBy.IsZero() && t.movedAt.After(t.stopBy) {
		return nil, 0
	}
	unseen, t.unseen = t.unseen, 0
	return t.points.moveTo(dst, trailStep), unseen
}

func (t *trail) count(events []record.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range events {
		switch events[i].Type {
		case record.TypeEnter:
			t.counters.Enters++
		case record.TypeExit:
			t.counters.Exits++
		case record.TypeDwell:
			t.counters.Dwells++
		default:
			t.counters.Gaps++
		}
	}
}

func (t *trail) report() report.Tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.counters
	r.Backlog = t.points.size
	return r
}

func (t *trail) stuck(now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.points.size > 0 && now.Sub(t.movedAt) > trailStuckAfter
}
