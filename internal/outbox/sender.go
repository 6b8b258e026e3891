package outbox

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/store"
)

const never = time.Duration(math.MaxInt64)

// sender is one sink, all that waits for it, and the goroutine that alone calls it.
type sender struct {
	outbox   *Outbox
	consumer *consumer
	settings config.Sink
	types    record.Types // that the consumer emits and the sink can carry
	sink     sink.Sink
	events   *store.Cursor // nil unless it takes events
	fixes    *store.Cursor // nil unless it takes spooled fixes
	wake     chan struct{}
	batch    atomic.Int64 // the sink's Batch, for the outlet

	// These belong to the goroutine.
	parser    record.Parser
	gaps      gaps
	lastTaken *item
	lastFix   store.Stamp // of the last spooled fix that the sink took; zero if none
	suspect   suspect
	urgentRun int    // batches since spooled fixes had a turn
	flushTo   uint64 // spooled fixes below this number linger no longer

	mu        sync.Mutex // is taken under a log's lock, so a log is never called under it
	condition condition
	statuses  statusQueue
	live      liveState
	calling   bool      // a call to the sink is in progress
	since     time.Time // a record has waited on that call since then; zero if none has
	watchdog  *time.Timer
	watching  bool
	counts    figures.Sink
	refused   uint64 // spooled fixes that it did not take

	announcing sync.Mutex // keeps down and ok in order
	saidDown   bool
}

func newSender(o *Outbox, c *consumer, settings config.Sink, opened sink.Sink) *sender {
	s := &sender{
		outbox: o, consumer: c, settings: settings, sink: opened, wake: make(chan struct{}, 1),
		condition: condition{connect: true}, // so that a broker sees the gateway come online
		counts:    figures.Sink{Name: settings.Name, Type: string(settings.Type)},
	}
	for _, t := range c.Types.List() {
		if settings.Carries(t) {
			s.types |= record.TypesOf(t)
		}
	}
	s.batch.Store(int64(opened.Batch()))
	s.watchdog = time.AfterFunc(unansweredAfter, s.checkCall)
	s.watchdog.Stop()
	return s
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
		wait := s.step(ctx, drain)
		if wait <= 0 {
			continue
		}
		if timer.Stop(); wait != never {
			timer.Reset(wait)
		}
		select {
		case <-s.wake:
		case <-timer.C:
		case <-lost:
			s.update(func(c *condition) { c.disconnected(time.Now()) })
		case <-ctx.Done():
		}
	}
	<-stored
	s.flushTo = math.MaxUint64
	for drain.Err() == nil && s.untilDelivery(s.currentCondition(), time.Now()) <= 0 {
		s.deliver(drain)
	}
}

// step does one thing that is due, or returns how long it is until one will be.
func (s *sender) step(ctx, drain context.Context) time.Duration {
	select {
	case <-s.wake: // it says no more than what follows finds out
	default:
	}
	if o := s.nextOffer(); o != nil {
		s.serve(ctx, drain, o)
		return 0
	}
	c, now := s.currentCondition(), time.Now()
	wait := s.untilDelivery(c, now)
	if wait <= 0 {
		s.deliver(drain)
		return 0
	}
	if !c.connect {
		return wait
	}
	if untilRetry := c.retryAt.Sub(now); untilRetry > 0 {
		return min(wait, untilRetry)
	}
	if s.ready(ctx, true) == nil {
		s.update((*condition).connected)
	}
	return 0
}

func (s *sender) untilDelivery(c condition, now time.Time) time.Duration {
	var wait time.Duration
	if !s.urgent() {
		wait = s.untilFixesAreDue()
	}
	if c.failing {
		return max(wait, c.retryAt.Sub(now))
	}
	return wait
}

// deliver makes one attempt with what is queued.
func (s *sender) deliver(ctx context.Context) {
	if s.ready(ctx, false) != nil {
		s.sweep()
		return
	}
	began := time.Now()
	batch, err := s.nextBatch(max(s.sink.Batch(), 1))
	if err != nil {
		s.fail(ctx, began, err, false)
		return
	}
	if len(batch) == 0 {
		return
	}
	taken, err := s.write(ctx, linesOf(batch))
	for failure := new(sink.WriteError); errors.As(err, &failure) && failure.Blame != sink.NoBlame && failure.Among > 1; {
		s.settle(batch[:taken])
		batch = batch[taken : taken+failure.Among/2]
		taken, err = s.write(ctx, linesOf(batch))
	}
	s.settle(batch[:taken])
	if isRefusal(err) && !isRejection(err) {
		err = s.examine(ctx, batch[taken], err)
	} else if isRejection(err) {
		s.giveUp(batch[taken], err)
	}
	switch {
	case err == nil:
		s.suspect = suspect{}
		s.update((*condition).succeed)
	case isRejection(err):
		s.update(func(c *condition) { c.reject("it refused a record for good: " + err.Error()) })
	default:
		s.fail(ctx, began, err, true)
	}
}

func isRejection(err error) bool {
	_, rejected := errors.AsType[*sink.RejectedError](err)
	return rejected
}

// ready calls Ready and notes a failure. The call is idle if it is made for no record.
func (s *sender) ready(ctx context.Context, idle bool) error {
	began := s.beginCall(idle)
	err := s.sink.Ready(ctx)
	s.endCall(err)
	s.batch.Store(int64(s.sink.Batch()))
	if err != nil {
		s.fail(ctx, began, err, false)
	}
	return err
}

// write calls Write, and leaves it to the caller to note what came of it.
func (s *sender) write(ctx context.Context, lines []record.Line) (int, error) {
	s.beginCall(false)
	taken, err := s.sink.Write(ctx, lines)
	s.endCall(err)
	return taken, err
}

// fail notes an outage, unless the attempt was only cut short by a stop.
func (s *sender) fail(ctx context.Context, began time.Time, err error, inWrite bool) {
	if ctx.Err() != nil {
		return
	}
	var retryAfter time.Duration
	if busy, ok := errors.AsType[*sink.WriteError](err); ok {
		retryAfter = busy.RetryAfter
	}
	s.suspect.tookOther = false
	s.update(func(c *condition) {
		s.counts.Failures++
		c.fail(began, time.Now(), err.Error(), retryAfter, rand.Float64())
		c.unanswered, c.inWrite, c.wantsFix = false, c.inWrite || inWrite, errors.As(err, new(unexplainedError))
	})
}

// arrive tells the goroutine that a record waits.
func (s *sender) arrive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch()
	signal(s.wake)
}

func (s *sender) beginCall(idle bool) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calling = true; !idle || len(s.wake) > 0 {
		s.watch()
	}
	return time.Now()
}

func (s *sender) endCall(err error) {
	s.update(func(c *condition) {
		s.calling, s.since = false, time.Time{}
		c.unanswered = c.unanswered && err != nil // so that a late failure does not pass for a recovery
	})
}

// watch starts the clock on the call in progress, if there is one, because a record waits on it. The timer is
// left to run out rather than set for every call, which could wake a thread each time.
func (s *sender) watch() {
	if !s.calling || !s.since.IsZero() {
		return
	}
	s.since = time.Now()
	if rate := s.settings.MaxRate; rate > 0 { // the wait that it asks for is no fault
		s.since = s.since.Add(time.Duration(float64(time.Second) / rate))
	}
	if !s.watching {
		s.watching = true
		s.watchdog.Reset(unansweredAfter)
	}
}

func (s *sender) checkCall() {
	s.update(func(c *condition) {
		left := unansweredAfter - time.Since(s.since)
		s.watching = !s.since.IsZero() && left > 0
		if s.watching {
			s.watchdog.Reset(left)
		} else if !s.since.IsZero() {
			c.unanswered = true
		}
	})
}

func (s *sender) currentCondition() condition {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.condition
}

// update changes the condition, with mu held, and announces it if the sink went down or came back.
func (s *sender) update(change func(*condition)) {
	s.mu.Lock()
	was := s.condition.down() != ""
	change(&s.condition)
	is := s.condition.down() != ""
	s.mu.Unlock()
	if was != is {
		s.announce()
	}
}

func (s *sender) announce() {
	s.announcing.Lock()
	defer s.announcing.Unlock()
	c := s.currentCondition()
	why := c.down()
	if s.saidDown == (why != "") {
		return
	}
	s.saidDown = why != ""
	status := record.Status{What: record.WhatSink, Consumer: s.consumer.Name, Sink: s.settings.Name, State: "ok", Time: time.Now()}
	if s.saidDown {
		status.State, status.Detail, status.Trouble = "down", why, true
	}
	s.outbox.options.OnStatus(status)
}

func (s *sender) count(counter *uint64, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter += uint64(n)
}

func (s *sender) close() {
	s.watchdog.Stop()
	_ = s.sink.Close() // whatever it had not taken for good is still queued
	for _, c := range []*store.Cursor{s.events, s.fixes} {
		if c != nil {
			c.Close()
		}
	}
}

func (s *sender) report(now store.Stamp) figures.Sink {
	s.mu.Lock()
	r := s.counts
	r.Error, r.Missed = s.condition.down(), r.Missed+s.missedPositions()
	s.mu.Unlock()
	events, fixes, link := statsOf(s.events), statsOf(s.fixes), sink.LinkOf(s.sink)
	eventsAge, _ := likelyAge(events.Oldest, now)
	fixesAge, _ := likelyAge(fixes.Oldest, now)
	r.Down, r.SetAsideKept = r.Error != "", s.outbox.setAside.kept()[s.name()]
	r.Backlog, r.BacklogAgeS, r.Lost = events.Backlog, eventsAge.Seconds(), events.Lost
	r.SpoolBacklog, r.SpoolBacklogAgeS = fixes.Backlog, fixesAge.Seconds()
	r.BytesSent, r.BytesReceived, r.MQTTVersion = link.BytesSent, link.BytesReceived, link.MQTTVersion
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

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
