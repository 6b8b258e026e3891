package delivery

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
	"github.com/gnssd/gnssd/internal/system/wake"
)

var errDown = errors.New("no sink can take records")

// Outlet is the way for one consumer's live positions. It offers each batch to all the senders, and the first whose sink
// is ready picks the positions.
//
// With several sinks it first waits for those still busy with the batch before, so that the ladder feels the
// slowest. It waits for none that is failing or has been busy for half the budget. Those miss what goes by.
type Outlet struct {
	senders  []*sender
	patience time.Duration // how long a busy sender is waited for
	fresh    time.Duration // how long a position that has been picked may wait for another sink
	idle     wake.Signal   // fires when a sender has finished with an offer

	passed     atomic.Uint64 // positions that will not be offered again
	lastPassed atomic.Uint64 // how many of those were in the last offer
}

func newOutlet(c *consumer) *Outlet {
	return &Outlet{senders: c.senders, patience: c.LatencyBudget / 2, fresh: c.HandOver(), idle: wake.New()}
}

// offer is one batch of positions.
type offer struct {
	limit    int
	receipts chan receipt

	mu      sync.Mutex
	take    func(limit int) []record.Line // nil once it has been called, or Send has returned
	picked  bool
	lines   []record.Line
	staleAt time.Time
}

type receipt struct {
	taken int
	err   error
}

// liveState is a sender's part in its outlet.
type liveState struct {
	batch     int       // the most positions that the sink should be given at once
	offer     *offer    // the latest, until the sender turns to it
	busySince time.Time // zero if it has no offer and serves none
	taken     uint64
	missed    uint64
}

// Send waits until a sink can take records, calls take at most once with the most that it may return, writes them, and
// returns how many leading ones at least one sink took. Fewer than given with a nil error means "offer the rest again".
// An error means that the rest was refused; while every sink is failing it comes at once, and take only counts them.
// Send is for one goroutine at a time.
func (out *Outlet) Send(ctx context.Context, take func(limit int) []record.Line) (int, error) {
	if err := out.awaitSenders(ctx); err != nil {
		return 0, err
	}
	o := &offer{limit: math.MaxInt, take: take, receipts: make(chan receipt, len(out.senders))}
	offered := 0
	o.mu.Lock()
	for _, s := range out.senders {
		batch, admitted := s.admit(o)
		if admitted {
			o.limit = min(o.limit, batch)
			offered++
		}
	}
	o.mu.Unlock()
	best := receipt{err: errDown}
	answered := true
	if offered > 0 {
		best, answered = out.collect(ctx, o, offered)
	}
	o.withdraw()
	picked := o.size()
	if best.err != nil && ctx.Err() == nil && !o.picked {
		picked = len(take(noLimit)) // Every sink misses these.
	}
	if !answered && picked > 0 && best.err == nil {
		best.err = errDown // The rest is not offered again, since a sink may yet take it.
	}
	if best.err == nil {
		picked = best.taken
	}
	out.lastPassed.Store(uint64(picked))
	out.passed.Add(uint64(picked))
	return best.taken, best.err
}

// awaitSenders waits, if there are several senders, for those that work but are still busy with the last offer.
func (out *Outlet) awaitSenders(ctx context.Context) error {
	for len(out.senders) > 1 {
		var wait time.Duration
		for _, s := range out.senders {
			s.mu.Lock()
			if s.dispatcher.trouble == "" && !s.live.busySince.IsZero() {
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
		limit = time.After(overdueAfter)
	}
	for senders > 0 {
		select {
		case r := <-o.receipts:
			senders--
			if r.err == nil && r.taken == o.size() {
				return r, true
			}
			if r.taken > best.taken || (r.taken == best.taken && r.err != nil) {
				best = r
			}
			if r.taken > 0 {
				limit = time.After(out.patience)
			}
		case <-limit:
			left := time.Until(o.withdraw().Add(overdueAfter))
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
		o.lines = cloneFixes(o.take(min(limit, o.limit))) // A slow sink uses them after Send has returned.
	}
	o.take = nil
	o.picked = true
	o.staleAt = time.Now().Add(out.fresh)
	return o.lines
}

// cloneFixes returns lines that share no memory that the caller will use again.
func cloneFixes(lines []record.Line) []record.Line {
	lines = slices.Clone(lines)
	for i, line := range lines {
		r := *line.Fix
		r.Fix = new(*r.Fix)
		r.Verdict = new(*r.Verdict)
		r.Verdict.Zones = slices.Clone(r.Verdict.Zones)
		r.Verdict.Maybe = slices.Clone(r.Verdict.Maybe)
		lines[i].Fix = &r
		lines[i].JSON = bytes.Clone(line.JSON)
	}
	return lines
}

// admit gives the sender an offer in place of any that it has not turned to, unless the sink is failing.
func (s *sender) admit(o *offer) (batch int, admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaitCall()
	if !s.dispatcher.admitsPosition(time.Now()) {
		return 0, false
	}
	s.live.offer = o
	if s.live.busySince.IsZero() {
		s.live.busySince = time.Now()
	}
	s.wake.Send()
	return s.live.batch, true
}

func (s *sender) nextOffer() *offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.live.offer
	if o != nil {
		s.live.offer = nil
		s.live.busySince = time.Now()
	}
	return o
}

// serve writes as much of an offer as the sink is ready for while it is fresh.
func (s *sender) serve(ctx, drain context.Context, o *offer) {
	out := s.consumer.outlet
	var r receipt
	for r.err == nil {
		r.err = s.makeWay(ctx, drain, awaitedCall)
		if r.err != nil {
			break
		}
		limit := s.batchLimit()
		lines := out.pick(o, limit)
		if r.taken >= len(lines) {
			break
		}
		var taken int
		taken, r.err = s.writePositions(ctx, lines[r.taken:min(len(lines), r.taken+limit)])
		r.taken += taken
		if r.taken == len(lines) || out.fresh == 0 {
			break
		}
	}
	o.receipts <- r
	if len(out.senders) > 1 && r.err == nil {
		_ = s.makeWay(ctx, drain, idleCall) // The next offer then waits for a slow reader. The dispatcher has any error.
	}
	s.mu.Lock()
	if s.live.offer == nil {
		s.live.busySince = time.Time{}
	}
	s.mu.Unlock()
	out.idle.Send()
}

// makeWay returns once the sink is ready and the events that wait, up to a few batches, have gone first or a suspect
// among them has just failed. A sink that needs its records in the order of their times gets no position ahead of an
// event that it would take.
func (s *sender) makeWay(ctx, drain context.Context, kind callKind) error {
	for run := 0; ; run++ {
		if !s.dispatcher.admitsPosition(time.Now()) {
			return errDown
		}
		if err := s.ready(ctx, kind); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		switch {
		case s.dispatcher.state == confirming:
			s.send(drain, sendChosen)
		case s.dispatcher.outOfTurn() || !s.urgent():
			return nil
		case run < urgentRunMax:
			s.send(drain, sendBatch)
		case s.settings.MergesByTime():
			return errDown
		default:
			return nil
		}
	}
}

// writePositions tries once: a position that is refused would be stale by the next attempt.
func (s *sender) writePositions(ctx context.Context, lines []record.Line) (int, error) {
	a, err := s.write(ctx, lines)
	if err != nil && ctx.Err() != nil {
		return a.taken, err
	}
	s.note(a, func() {
		s.counts.Delivered += uint64(a.taken)
		s.live.taken += uint64(a.taken)
		if s.dispatcher.wrotePositions(a) {
			err = nil
		}
	})
	s.announce()
	return a.taken, err
}

// missedPositions counts the positions that went by, but not those that the sender may yet take. Call it with mu held.
func (s *sender) missedPositions() uint64 {
	out := s.consumer.outlet
	passed := out.passed.Load()
	notMissed := s.live.taken
	if !s.live.busySince.IsZero() {
		notMissed += out.lastPassed.Load()
	}
	s.live.missed = max(s.live.missed, passed-min(passed, notMissed))
	return s.live.missed
}
