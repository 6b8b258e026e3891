package delivery

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/wake"
)

// sender is one sink, all that waits for it, and the goroutine that alone calls it and does what its dispatcher says.
type sender struct {
	outbox   *Outbox
	consumer *consumer
	settings config.Sink
	types    record.Types // that the consumer emits and the sink can carry
	sink     sink.Sink
	events   *store.Cursor // nil unless it takes events
	fixes    *store.Cursor // nil unless it takes spooled fixes

	wake       wake.Signal
	skipAsked  atomic.Bool
	flushAsked atomic.Uint64 // spooled fixes below this number are to linger no longer

	// These belong to the goroutine.
	parse     func(stored []byte) (record.Line, error) // reads as much of a record as the sink needs
	gaps      gaps
	turns     turns
	doneEarly map[key]bool // records that were taken or given up before their turn; the cursor has yet to pass them

	mu         sync.Mutex // see Spool for the order of the locks
	dispatcher dispatcher // only the goroutine changes it, and so may read it without mu
	call       call
	statuses   statusQueue
	live       liveState
	counts     status.Sink
	refused    uint64 // spooled fixes that it did not take

	announcing sync.Mutex // keeps down and ok in order
	saidDown   bool
}

func newSender(o *Outbox, c *consumer, settings config.Sink, opened sink.Sink) *sender {
	s := &sender{
		outbox: o, consumer: c, settings: settings, sink: opened, wake: wake.New(),
		doneEarly: map[key]bool{}, dispatcher: newDispatcher(),
		counts: status.Sink{Name: settings.Name, Type: string(settings.Type)},
	}
	for _, t := range c.Types.List() {
		if settings.Carries(t) {
			s.types |= record.TypesOf(t)
		}
	}
	parser := new(record.Parser)
	s.parse = parser.Parse
	if !readsFields(settings) {
		s.parse = parser.ParseType
	}
	s.live.batch = s.batchLimit()
	s.call.timer = time.AfterFunc(never, s.checkCall)
	s.call.timer.Stop()
	return s
}

// readsFields reports whether a sink needs more of a record than its type and its JSON.
func readsFields(settings config.Sink) bool {
	return settings.Type == config.Exec || settings.Body != nil || !format.Named(settings.Format).Verbatim
}

// run delivers, and keeps the sink connected, until ctx ends. Once stored is closed it delivers what is left,
// until drain ends or the sink fails, and closes the sink.
func (s *sender) run(ctx, drain context.Context, stored <-chan struct{}) {
	defer s.close()
	var lost <-chan struct{}
	if networked, ok := s.sink.(interface{ Lost() <-chan struct{} }); ok {
		lost = networked.Lost()
	}
	timer := time.NewTimer(never)
	defer timer.Stop()
	s.sweep()
	for ctx.Err() == nil {
		wait := s.work(ctx, drain)
		if wait <= 0 {
			continue
		}
		timer.Stop()
		if wait != never {
			timer.Reset(wait)
		}
		select {
		case <-s.wake:
		case <-timer.C:
		case <-lost:
			s.update(func() { s.dispatcher.disconnected(time.Now()) })
		case <-ctx.Done():
		}
	}

	<-stored
	s.turns.flushTo = math.MaxUint64
	for drain.Err() == nil {
		do, _ := s.dispatcher.next(time.Now(), s.untilQueued())
		if do == rest || do == connect {
			return
		}
		s.send(drain, do)
	}
}

// work does one thing that is due, or returns how long it is until one will be.
func (s *sender) work(ctx, drain context.Context) time.Duration {
	s.wake.Clear() // Whatever it was sent for is found below.
	skipAsked := s.skipAsked.Swap(false)
	if skipAsked {
		s.answerSkip()
	}
	o := s.nextOffer()
	if o != nil {
		s.serve(ctx, drain, o)
		return 0
	}
	do, wait := s.dispatcher.next(time.Now(), s.untilQueued())
	switch do {
	case connect:
		if err := s.ready(ctx, idleCall); err == nil {
			s.update(s.dispatcher.connected)
		}
	case sendBatch, sendChosen:
		s.send(drain, do)
	case rest:
	}
	return wait
}

// send makes one attempt with queued records.
func (s *sender) send(ctx context.Context, do action) {
	if err := s.ready(ctx, awaitedCall); err != nil {
		s.sweep()
		return
	}
	items, err := s.itemsFor(do)
	if err != nil {
		s.couldNotConnect(attemptOf(time.Now(), err, 0))
		return
	}
	if len(items) == 0 {
		return
	}
	a, err := s.write(ctx, linesOf(items))
	a.items = items
	if err != nil && ctx.Err() != nil { // A stop has cut the attempt short, which is no failure of the sink.
		s.settle(items[:a.taken])
		s.update(func() { s.dispatcher.histories.noteUnanswered(items[a.taken:]) })
		return
	}
	var outcome fate
	s.note(a, func() { outcome = s.dispatcher.wrote(a) })
	s.carryOut(a, outcome)
	s.announce()
}

func (s *sender) itemsFor(do action) ([]item, error) {
	if do == sendBatch {
		return s.nextBatch(s.batchLimit())
	}
	waiting, err := s.waiting()
	if err != nil {
		return nil, err
	}
	var chosen []item
	s.update(func() {
		it, found := s.dispatcher.choose(waiting)
		if found {
			chosen = []item{it}
		}
	})
	return chosen, nil
}

func (s *sender) batchLimit() int { return max(1, min(s.sink.Batch(), s.dispatcher.limit)) }

// ready calls Ready and notes a failure.
func (s *sender) ready(ctx context.Context, kind callKind) error {
	began := s.beginCall(kind)
	err := s.sink.Ready(ctx)
	s.endCall(err)
	if err != nil && ctx.Err() == nil {
		s.couldNotConnect(attemptOf(began, err, 0))
	}
	return err
}

func (s *sender) couldNotConnect(a attempt) {
	s.note(a, func() { s.dispatcher.couldNotConnect(a) })
	s.announce()
}

// write calls Write, and leaves it to the caller to note what came of it.
func (s *sender) write(ctx context.Context, lines []record.Line) (attempt, error) {
	began := s.beginCall(awaitedCall)
	taken, err := s.sink.Write(ctx, lines)
	s.endCall(err)
	if err != nil && s.dispatcher.outOfTurn() {
		sink.Retract(s.sink)
	}
	a := attemptOf(began, err, len(lines)-taken)
	a.taken = taken
	return a, err
}

// attemptOf describes a call that has just ended, and left so many records undelivered.
func attemptOf(began time.Time, err error, undelivered int) attempt {
	if err == nil {
		return attempt{}
	}
	a := attempt{began: began, ended: time.Now(), jitter: rand.Float64()}
	_, a.rejected = errors.AsType[*sink.RejectedError](err)
	failure := sink.WriteError{Among: undelivered}
	if known, ok := errors.AsType[*sink.WriteError](err); ok {
		failure = *known
	}
	failure.Reason = err.Error()
	failure.Among = min(max(failure.Among, 1), undelivered)
	a.failure = &failure
	return a
}

// note counts an attempt and tells the dispatcher of it. The caller then announces what that has changed.
func (s *sender) note(a attempt, tell func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.failure != nil && !a.rejected {
		s.counts.Failures++
	}
	s.call.overdue = false
	tell()
}

func (s *sender) count(counter *uint64, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter += uint64(n)
}

func (s *sender) close() {
	s.call.timer.Stop()
	_ = s.sink.Close() // Whatever it had not taken for good is still queued.
	for _, c := range []*store.Cursor{s.events, s.fixes} {
		if c != nil {
			c.Close()
		}
	}
}

func (s *sender) report(now store.Stamp) status.Sink {
	s.mu.Lock()
	r := s.counts
	r.Error = s.whyDown()
	r.Missed += s.missedPositions()
	s.mu.Unlock()
	r.Down = r.Error != ""
	r.SetAsideKept = s.outbox.setAside.kept()[s.name()]

	events := statsOf(s.events)
	eventsAge, _ := likelyAge(events.Oldest, now)
	r.Backlog = events.Backlog
	r.BacklogAgeS = eventsAge.Seconds()
	r.Lost = events.Lost

	fixes := statsOf(s.fixes)
	fixesAge, _ := likelyAge(fixes.Oldest, now)
	r.SpoolBacklog = fixes.Backlog
	r.SpoolBacklogAgeS = fixesAge.Seconds()

	link := sink.LinkOf(s.sink)
	r.BytesSent = link.BytesSent
	r.BytesReceived = link.BytesReceived
	r.MQTTVersion = link.MQTTVersion
	return r
}

func (s *sender) name() SinkName { return SinkName{Consumer: s.consumer.Name, Sink: s.settings.Name} }

// statsOf is zero where there is no cursor.
func statsOf(c *store.Cursor) store.Stats {
	if c == nil {
		return store.Stats{}
	}
	return c.Stats()
}
