package ingest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// trailCapacity is 27 minutes at 10 Hz, in 7 MB.
	trailCapacity = 16384
	// trailBudget is to the trail's pressure what latency_budget is to a queue's, though nothing on it expires.
	trailBudget = 2 * time.Second
	// trailDrain is how long a stop waits for a backlog. The next start's gap covers what is left.
	trailDrain = 500 * time.Millisecond
	// trailStuckAfter is far more than one step takes, even on a starved core.
	trailStuckAfter = 10 * time.Second
)

// waitingFix is a fix on the trail, or the news that takes a fix's place.
type waitingFix struct {
	fix   gnss.Fix // in news, only its Time and Read may be set
	news  news
	index *spatial.Index
}

// trackerLoad is how the tracker is keeping up.
type trackerLoad struct {
	pressure float64
	seconds  float64 // for one fix
	costly   bool    // it is working where geometry is costly
}

// trail queues every fix for the geofence engine. When it overflows, the oldest go and a gap says so.
type trail struct {
	engine   *geofence.Engine
	publish  func(changes map[string][]byte, events []record.Event)
	lines    []*line             // of the consumers with simplify_m
	onHalt   func()              // sends the positions that are held back
	onSignal func(status.Signal) // may be nil
	costly   atomic.Bool
	stepping sync.Mutex // guards the engine, but for Judge; the reader never takes it

	mu       sync.Mutex
	work     sync.Cond
	points   ring[waitingFix]
	unseen   uint64    // lost since the tracker last took one
	takenAt  time.Time // when the tracker last took one
	stopBy   time.Time // zero until stopped
	counters status.Tracker

	believed gnss.Fix // the latest
	doubted  uint64   // the fixes of the rival track

	signal          rules.Reading // as of the last that the engine took
	stepWaits       bool          // A step of the clock may be on the trail.
	epochAt, tickAt time.Time     // when the latest of each was added

	cost     meter
	stepFrom time.Time // when the fix of the step under way was read; zero if none is
}

func newTrail(engine *geofence.Engine, publish func(map[string][]byte, []record.Event)) *trail {
	t := &trail{engine: engine, signal: engine.Signal(), publish: publish, points: newRing[waitingFix](trailCapacity)}
	t.work.L = &t.mu
	return t
}

func (t *trail) add(f *gnss.Fix, index *spatial.Index) {
	t.mu.Lock()
	t.noteBelieved(f)
	t.epochAt = f.Read
	t.stepWaits = t.stepWaits || f.ClockStep != 0
	*t.push() = waitingFix{fix: *f, index: index}
	t.mu.Unlock()
}

// push runs with the lock held.
func (t *trail) push() *waitingFix {
	if t.points.size == 0 {
		t.work.Signal()
	} else if t.points.full() {
		if t.points.oldest().news.kind == noNews {
			t.unseen++
			t.counters.Lost++
		}
		t.points.drop()
	}
	return t.points.push()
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

// track takes one fix at a time, so that a backlog holds up neither its first events nor a stop.
func (t *trail) track() {
	var events []record.Event
	var f waitingFix
	for {
		unseen, ok := t.next(&f)
		if !ok {
			break
		}
		if f.news.kind == noNews {
			events = t.step(&f, unseen, events[:0])
		} else {
			events = t.hear(&f, events[:0])
		}
		t.noteSignal()
		if t.engine.TakeHalt() {
			t.onHalt()
		}
		if len(events) > 0 || t.engine.WorthStoring() {
			t.store(events)
		}
	}
	if t.engine.Unstored() {
		t.store(nil) // so that the next start's gap begins at the last fix
	}
}

func (t *trail) step(f *waitingFix, unseen uint64, events []record.Event) []record.Event {
	t.costly.Store(isCostly(f.index, f.fix.Lon, f.fix.Lat))
	t.stepping.Lock()
	if unseen > 0 {
		t.engine.Lose(unseen)
	}
	for _, l := range t.lines {
		l.beginStep(f.fix.Seq, f.index)
	}
	events = t.engine.Step(&f.fix, f.index, events)
	held, thinned := t.engine.Held()
	t.stepping.Unlock()
	for _, l := range t.lines {
		l.endStep(unseen+1, held)
	}
	t.stepped(events, held, thinned)
	return events
}

func (t *trail) store(events []record.Event) {
	t.stepping.Lock()
	changes := t.engine.Changes()
	t.stepping.Unlock()
	t.publish(changes, events)
}

// next waits for a fix, and says how many were lost before it. It is not ok once it is time to stop.
func (t *trail) next(f *waitingFix) (unseen uint64, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.points.size == 0 && t.stopBy.IsZero() {
		t.work.Wait()
	}
	t.takenAt = time.Now()
	if !t.stopBy.IsZero() && (t.points.size == 0 || t.takenAt.After(t.stopBy)) {
		return 0, false
	}
	*f = *t.points.oldest()
	t.points.drop()
	if f.news.kind != noNews {
		return 0, true
	}
	unseen = t.unseen
	t.unseen = 0
	t.stepFrom = f.fix.Read
	return unseen, true
}

// stepped accounts for the step under way.
func (t *trail) stepped(events []record.Event, held int, thinned uint64) {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cost.add(now, now.Sub(t.takenAt), 1)
	t.stepFrom = time.Time{}
	t.counters.Held = held
	t.counters.Thinned = thinned
	t.count(events)
}

// count runs with the lock held.
func (t *trail) count(events []record.Event) {
	for i := range events {
		switch events[i].Type {
		case record.TypeEnter:
			t.counters.Enters++
		case record.TypeExit:
			t.counters.Exits++
		case record.TypeDwell:
			t.counters.Dwells++
		case record.TypeGap:
			t.counters.Gaps++
		case record.TypeApproach:
			t.counters.Approaches++
		case record.TypeOverspeed:
			if events[i].State == record.StateOver {
				t.counters.Overspeeds++
			}
		case record.TypeStop:
			t.counters.Stops++
		case record.TypeMove:
			t.counters.Moves++
		case record.TypeCross:
			t.counters.Crosses++
		case record.TypeSignal:
			t.counters.Signals++
		case record.TypeAlarm:
			if events[i].State == record.StateOn {
				t.counters.Alarms++
			}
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
		age = now.Sub(t.points.oldest().fix.Read)
	}
	return trackerLoad{
		pressure: max(float64(t.points.size)/trailCapacity, float64(age)/float64(trailBudget)),
		seconds:  t.cost.mean(),
		costly:   t.costly.Load(),
	}
}

func (t *trail) report() status.Tracker {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.counters
	r.Backlog = t.points.size
	return r
}

func (t *trail) stuck(now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.points.size > 0 && min(now.Sub(t.takenAt), now.Sub(t.points.oldest().fix.Read)) > trailStuckAfter
}
