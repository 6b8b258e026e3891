package ingest

import (
	"context"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// batchMax is the most fixes that a worker takes at once; about two pipe writes' worth.
	batchMax = 32
	// edgeAllowance is the most edges that `geometry: auto` tests for one fix while degraded: some microseconds,
	// about what writing the record costs. Ordinary layers need a handful.
	edgeAllowance = 1000
	// probeEvery is how often a consumer that only checks envelopes times an exact check, to know when it fits.
	probeEvery = 500 * time.Millisecond
	// overtakenAfter is how long a checked fix may wait before a newer one replaces it. Without this grace a
	// stream faster than one pass through a worker would have every fix overtaken, and none written.
	overtakenAfter = time.Millisecond
)

func isCostly(index *spatial.Index, lon, lat float64) bool {
	return index.Cost(lon, lat) > edgeAllowance
}

// batch is the fixes that one worker holds. Others read oldest, next and the number of jobs, under the consumer's lock.
type batch struct {
	jobs     []job
	verdicts [batchMax]record.Verdict
	records  [batchMax]record.Fix
	next     int       // jobs before it are accounted for
	oldest   time.Time // when jobs[next] was read

	degraded             bool
	probe                bool
	claimedAt, checkedAt time.Time

	stampedAt time.Time
	lines     []record.Line
	text      []byte
}

func (c *Consumer) run(ctx context.Context) {
	writing, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	for i := 0; c.outlet != nil && i < c.settings.Workers; i++ {
		workers.Go(func() { c.serve(writing) })
	}
	<-ctx.Done()
	c.finishHeld()
	stopWriting()
	c.mu.Lock()
	c.stopped = true
	if c.line != nil && c.line.timer != nil {
		c.line.timer.Stop()
	}
	c.work.Broadcast()
	c.turn.Broadcast()
	c.mu.Unlock()
	// Only a write to a hung disk outlasts ctx. It must not keep the events from their own way out.
	stopped := make(chan struct{})
	go func() {
		workers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(trailDrain):
	}
}

// serve is one worker: it claims fixes, checks them beside the other workers, and writes them in its turn.
func (c *Consumer) serve(ctx context.Context) {
	b := new(batch)
	take := func(limit int) []record.Line { return c.take(b, limit) }
	for c.claim(b) {
		checked := c.check(b)
		if !c.awaitTurn(b, checked) {
			return
		}
		for more := true; more; {
			b.lines = b.lines[:0]
			written, err := c.outlet.Send(ctx, take)
			if ctx.Err() != nil {
				return
			}
			more = c.settle(b, written, err)
		}
	}
}

func (c *Consumer) claim(b *batch) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.queue.size == 0 && !c.stopped {
		c.idle++
		c.work.Wait()
		c.idle--
	}
	if c.stopped {
		return false
	}
	for c.conflating() && c.queue.size > c.takesAtOnce() {
		c.queue.drop()
		c.countConflated()
	}
	b.jobs = c.queue.moveTo(b.jobs[:0], c.claimMax)
	b.next = 0
	b.oldest = b.jobs[0].fix.Read
	b.claimedAt = time.Now()
	b.degraded = c.ladder.mode != status.Full
	b.probe = b.claimedAt.Sub(c.cost.geometry.at) >= probeEvery
	*c.inFlight.push() = b
	if c.queue.size > 0 && c.idle > 0 {
		c.work.Signal()
	}
	return true
}

// checked is what checking a batch showed about the cost of geometry.
type checked struct {
	exact  int // how many exact checks the time went to
	costly bool
}

func (c *Consumer) check(b *batch) (result checked) {
	geometry := c.ladder.Geometry
	for i := range b.jobs {
		index, f, verdict := b.jobs[i].index, &b.jobs[i].fix, &b.verdicts[i]
		costly := isCostly(index, f.Lon, f.Lat)
		envelope := b.degraded && (geometry == config.GeometryEnvelope || geometry == config.GeometryAuto && costly)
		if !envelope || b.probe && i == 0 {
			index.Exact(f.Lon, f.Lat, verdict)
			result.exact++
		}
		if envelope {
			index.Envelope(f.Lon, f.Lat, verdict)
		}
		result.costly = result.costly || costly
		b.jobs[i].index = nil // an idle worker must not keep replaced zones in memory
	}
	b.checkedAt = time.Now()
	return result
}

func (c *Consumer) awaitTurn(b *batch, result checked) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if result.exact > 0 {
		c.cost.geometry.add(b.checkedAt, b.checkedAt.Sub(b.claimedAt), result.exact)
	}
	if result.costly {
		c.costlyAt = b.checkedAt
	}
	for *c.inFlight.oldest() != b && !c.stopped {
		c.turn.Wait()
	}
	c.cost.sending = time.Now()
	return !c.stopped
}

// take runs when a sink has room, the last moment at which a stale fix can be held back.
func (c *Consumer) take(b *batch, limit int) []record.Line {
	c.mu.Lock()
	b.stampedAt = time.Now()
	c.claimMax = min(limit, batchMax)
	// Checking a newer fix takes as long as checking this one did, so a shorter wait is not worth starting over.
	stale := c.conflating() && b.stampedAt.Sub(b.checkedAt) > overtakenAfter+b.checkedAt.Sub(b.claimedAt)
	for ; b.next < len(b.jobs); b.next++ {
		if j := &b.jobs[b.next]; c.expired(&j.fix, b.stampedAt) {
			c.countExpired()
		} else if stale && c.newest-j.number >= uint64(c.takesAtOnce()) {
			c.countConflated()
		} else {
			b.oldest = j.fix.Read
			break
		}
	}
	c.mu.Unlock()

	b.text = b.text[:0]
	for i := b.next; i < min(b.next+limit, len(b.jobs)); i++ {
		start := len(b.text)
		r := &b.records[i]
		*r = c.settings.FixRecord()
		r.Fix = &b.jobs[i].fix
		r.Verdict = &b.verdicts[i]
		r.Now = b.stampedAt
		b.text = r.Append(b.text)
		b.lines = append(b.lines, record.Line{Type: record.TypeFix, JSON: b.text[start:], Fix: r})
	}
	return b.lines
}

// settle accounts for one send, and says whether the batch has more. If not, the turn passes on.
func (c *Consumer) settle(b *batch, written int, err error) (more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.cost.sent(now, b.stampedAt, written, err != nil, c.arrivals.hz(now))
	for range written {
		c.countWritten(b, now)
		b.next++
	}
	if written > 0 {
		c.noteDelivery(now)
	}
	for ; err != nil && b.next < len(b.jobs); b.next++ {
		c.ledger.Shed++
		c.ledger.Refused++
	}
	more = b.next < len(b.jobs)
	if more {
		b.oldest = b.jobs[b.next].fix.Read
		c.cost.sending = now
	} else {
		c.inFlight.drop()
		c.turn.Broadcast()
	}
	c.review(now)
	return more
}

func (c *Consumer) countWritten(b *batch, now time.Time) {
	if b.degraded {
		c.ledger.Degraded++
	} else {
		c.ledger.Full++
	}
	if b.verdicts[b.next].Envelope {
		c.ledger.Envelope++
	}
	c.ages.current.add(b.stampedAt.Sub(b.jobs[b.next].fix.Read))
	within := c.settings.TickWithin
	c.conditions.tickMet = within == 0 || now.Sub(b.claimedAt) <= within
	if !c.conditions.tickMet {
		c.conditions.tickMisses++
	}
}
