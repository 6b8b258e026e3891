package outbox

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

var errDown = errors.New("no sink can take records")

// Outlet is the way for one consumer's live positions. It offers each batch to all the senders, and the first whose sink
// is ready picks the positions.
//
// With several sinks it first waits for those still busy with the batch before, so that the slowest sets the pace and
// presses on the ladder. It waits for none that is failing or has been busy for half the budget: those miss what goes by.
type Outlet struct {
	senders  []*sender
	patience time.Duration // how long a busy sender is waited for
	fresh    time.Duration // how long a position that has been picked may wait for another sink
	idle     chan struct{} // fires when a sender has finished with an offer

	passed, lastPassed atomic.Uint64 // positions that will not be offered again: in all, and of the last offer
}

// offer is one batch of positions.
type offer struct {
	limit    int
	receipts chan receipt

	mu      sync.Mutex
	take    func(limit int) []record.Line // nil once it has been called, or Send has returned
	lines   []record.Line
	staleAt time.Time
}

type receipt struct {
	taken int
	err   error
}

// liveState is a sender's part in its outlet.
type liveState struct {
	offer     *offer    // the latest, until the sender turns to it
	busySince time.Time // zero if it has no offer and serves none
	taken     uint64
	missed    uint64
}

// Send waits until a sink can take records, calls take at most once with the most that it may return, writes them, and
// returns how many leading ones at least one sink took. Fewer than given with a nil error means "offer the rest again".
// An error means that the rest was refused; while every sink is failing it comes at once, without a call of take.
// Send is for one goroutine at a time.
func (out *Outlet) Send(ctx context.Context, take func(limit int) []record.Line) (int, error) {
	if err := out.awaitSenders(ctx); err != nil {
		return 0, err
	}
	o := &offer{limit: math.MaxInt, take: take, receipts: make(chan receipt, len(out.senders))}
	offered := 0
	o.mu.Lock()
	for _, s := range out.senders {
		if s.admit(o) {
			o.limit = min(o.limit, int(s.batch.Load()))
			offered++
		}
	}
	o.mu.Unlock()
	if offered == 0 {
		return 0, errDown
	}

	best, answered := out.collect(ctx, o, offered)
	o.withdraw()
	picked := o.size()
	if !answered && picked > 0 && best.err == nil {
		best.err = errDown // the rest is not offered again, since a sink may yet take it
	}
	if best.err == nil {
		picked = best.taken
	}
	out.lastPassed.Store(uint64(picked))
	out.passed.Add(uint64(picked))
	return best.taken, best.err
}

func (out *Outlet) awaitSenders(ctx context.Context) error {
	for len(out.senders) > 1 {
		var wait time.Duration
		for _, s := range out.senders {
			s.mu.Lock()
			if !s.condition.failing && !s.live.busySince.IsZero() {
				wait = max(wait, out.patience-time.Since(s.live.busySince))
			}
			s.mu.Unlock()
		}
		if wait <= 0 {
			break
		}
		select {
		case <-out.idle:
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// collect waits until one sink has taken the whole offer or all have answered. One of several is not waited for long.
func (out *Outlet) collect(ctx context.Context, o *offer, senders int) (best receipt, answered bool) {
	var limit <-chan time.Time
	if len(out.senders) > 1 {
		limit = time.After(unansweredAfter)
	}
	for senders > 0 {
		select {
		case r := <-o.receipts:
			senders--
			if r.err == nil && r.taken == o.size() {
				return r, true
			}
			if r.taken > best.taken || r.taken == best.taken && r.err != nil {
				best = r
			}
			if r.taken > 0 {
				limit = time.After(out.patience)
			}
		case <-limit:
			left := time.Until(o.withdraw().Add(unansweredAfter))
			if best.taken > 0 || left <= 0 {
				return best, false
			}
			limit = time.After(left)
		case <-ctx.Done():
			return receipt{best.taken, ctx.Err()}, false
		}
	}
	return best, true
}

// withdraw keeps positions from being picked, and returns when those that have been picked go stale.
func (o *offer) withdraw() (staleAt time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.take = nil
	return o.staleAt
}

func (o *offer) size() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.lines)
}

// pick returns the positions, unless they were picked for another sink and have since grown stale.
func (out *Outlet) pick(o *offer, limit int) []record.Line {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.take == nil {
		if time.Now().Before(o.staleAt) {
			return o.lines
		}
		return nil
	}
	if len(out.senders) == 1 {
		o.lines = o.take(limit)
	} else {
		o.lines = cloneFixes(o.take(min(limit, o.limit))) // a slow sink uses them after Send has returned
	}
	o.take, o.staleAt = nil, time.Now().Add(out.fresh)
	return o.lines
}

func cloneFixes(lines []record.Line) []record.Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		r, fix, verdict := *line.Fix, *line.Fix.Fix, *line.Fix.Verdict
		verdict.Zones, verdict.Maybe = slices.Clone(verdict.Zones), slices.Clone(verdict.Maybe)
		r.Fix, r.Verdict = &fix, &verdict
		lines[i].JSON, lines[i].Fix = bytes.Clone(line.JSON), &r
	}
	return lines
}

// admit gives the sender an offer in place of any that it has not turned to, unless the sink is failing.
func (s *sender) admit(o *offer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch()
	now := time.Now()
	if !s.condition.admits(now) {
		return false
	}
	if s.live.offer = o; s.live.busySince.IsZero() {
		s.live.busySince = now
	}
	signal(s.wake)
	return true
}

func (s *sender) nextOffer() *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.live.offer
	if s.live.offer = nil; o != nil {
		s.live.busySince = time.Now()
	}
	return o
}

// serve writes as much of an offer as the sink is ready for while it is fresh.
func (s *sender) serve(ctx, drain context.Context, o *offer) {
	out := s.consumer.outlet
	var r receipt
	for r.err == nil {
		if r.err = s.makeWay(ctx, drain, false); r.err != nil {
			break
		}
		lines := out.pick(o, s.sink.Batch())
		if r.taken >= len(lines) {
			break
		}
		var taken int
		taken, r.err = s.writePositions(ctx, lines[r.taken:min(len(lines), r.taken+s.sink.Batch())])
		if r.taken += taken; r.taken == len(lines) || out.fresh == 0 {
			break
		}
	}
	o.receipts <- r
	if len(out.senders) > 1 && r.err == nil {
		_ = s.makeWay(ctx, drain, true) // so that the next offer waits for a slow reader; the condition has any error
	}
	s.mu.Lock()
	if s.live.offer == nil {
		s.live.busySince = time.Time{}
	}
	s.mu.Unlock()
	signal(out.idle)
}

// makeWay returns once the sink is ready and the events that wait, up to a few batches, have gone first.
// A sink that needs its records in the order of their times gets no position ahead of an event that it would take.
func (s *sender) makeWay(ctx, drain context.Context, idle bool) error {
	byTime := s.settings.MergesByTime()
	for run := 0; ; run++ {
		c := s.currentCondition()
		if !c.admits(time.Now()) {
			return errDown
		}
		if err := s.ready(ctx, idle); err != nil || !s.urgent() {
			return err
		}
		switch {
		case c.wantsFix && (run > 0 || !byTime):
			return nil
		case run == urgentRunMax && byTime:
			return errDown
		case run == urgentRunMax:
			return nil
		}
		s.deliver(drain)
	}
}

// writePositions tries once: a position that is refused would be stale by the next attempt.
func (s *sender) writePositions(ctx context.Context, lines []record.Line) (int, error) {
	began := time.Now()
	taken, err := s.write(ctx, lines)
	s.update(func(c *condition) {
		s.counts.Delivered += uint64(taken)
		if s.live.taken += uint64(taken); err == nil {
			c.succeed()
		}
	})
	if s.suspect.tookOther = err == nil; err != nil {
		s.fail(ctx, began, err, true)
	}
	return taken, err
}

// missedPositions counts the positions that went by, but not those that the sender may yet take. Call it with mu held.
func (s *sender) missedPositions() uint64 {
	out := s.consumer.outlet
	passed, notMissed := out.passed.Load(), s.live.taken
	if !s.live.busySince.IsZero() {
		notMissed += out.lastPassed.Load()
	}
	s.live.missed = max(s.live.missed, passed-min(passed, notMissed))
	return s.live.missed
}
