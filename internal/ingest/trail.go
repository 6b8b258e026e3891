package ingest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/report"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// trailCapacity is 27 minutes at 10 Hz, in 768 kB.
	trailCapacity = 16384
	// A step takes at most this many fixes, and about this long, so that a backlog holds up neither the events
	// nor a stop.
	trailStep, trailStepTime = 64, 10 * time.Millisecond
	// trailBudget is to the trail's pressure what latency_budget is to a queue's, though nothing on it expires.
	trailBudget = 2 * time.Second
	// trailDrain is how long a stop waits for a backlog. The next start's gap covers what is left.
	trailDrain = 500 * time.Millisecond
	// trailStuckAfter is far more than one step takes, even on a starved core.
	trailStuckAfter = 10 * time.Second
)

type footprint struct {
	point gnss.Point
	index *spatial.Index
	read  time.Duration // since the trail began
}

// trackerLoad is how the tracker is keeping up.
type trackerLoad struct {
	pressure float64
	seconds  float64 // for one fix
	costly   bool    // it is working where geometry is costly
}

// trail queues a few bytes of every fix for the tracker. When it overflows, the oldest go and a gap says so.
type trail struct {
	crossings *crossings
	publish   func(trackerState []byte, events []record.Event)
	began     time.Time
	costly    atomic.Bool

	mu       sync.Mutex
	work     sync.Cond
	points   ring[footprint]
	unseen   uint64    // lost since the tracker last took any
	movedAt  time.Time // when the tracker last took any, or a backlog began
	stopBy   time.Time // zero until stopped
	counters report.Tracker

	cost     meter
	stepFrom time.Time // when the first fix of the step under way was read; zero if none is
}

func newTrail(c *crossings, publish func([]byte, []record.Event)) *trail {
	t := &trail{crossings: c, publish: publish, began: time.Now(), points: newRing[footprint](trailCapacity)}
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
	*t.points.push() = footprint{f.Point(), index, f.Read.Sub(t.began)}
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
		began := time.Now()
		t.costly.Store(isCostly(steps[0].index, steps[0].point.Lon, steps[0].point.Lat))
		for _, s := range steps {
			events = t.crossings.step(s.point, s.index, events)
		}
		t.stepped(began, len(steps), events)
		clear(steps)
		if moved = true; len(events) > 0 {
			t.publish(t.crossings.tracker.State(), events)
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
	if t.points.size > 0 {
		t.stepFrom = t.began.Add(t.points.oldest().read)
	}
	return t.points.moveTo(dst, int(min(1+trailStepTime.Seconds()/t.cost.mean(), trailStep))), unseen
}

// stepped accounts for the step under way.
func (t *trail) stepped(began time.Time, fixes int, events []record.Event) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cost.add(now, now.Sub(began), fixes)
	t.stepFrom = time.Time{}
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

func (t *trail) load(now time.Time) trackerLoad {
	t.mu.Lock()
	defer t.mu.Unlock()
	var age time.Duration
	if !t.stepFrom.IsZero() {
		age = now.Sub(t.stepFrom)
	} else if t.points.size > 0 {
		age = now.Sub(t.began) - t.points.oldest().read
	}
	return trackerLoad{
		pressure: max(float64(t.points.size)/trailCapacity, float64(age)/float64(trailBudget)),
		seconds:  t.cost.mean(),
		costly:   t.costly.Load(),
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
