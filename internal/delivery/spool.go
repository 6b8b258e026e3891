package delivery

import (
	"math"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// Spool keeps one consumer's fixes on disk until each of its sinks has taken them.
//
// A spooled fix takes these locks, and always in this order:
//
//  1. The lock of whoever queues it. That is the pipeline's consumer for a new fix, and setAside.mu for one that is
//     resent. Only setAside.mu is held across I/O.
//  2. Spool.mu, while the fix is counted and appended.
//  3. The lock of the store's log of fixes, while the fix is appended, released, read or passed.
//  4. sender.mu, when the log calls arrive to say that the fix may be read.
//
// So nothing may call a log or a cursor while it holds sender.mu, not even for Stats.
type Spool struct {
	outbox   *Outbox
	senders  []*sender
	cursors  []*store.Cursor
	maxBytes int64

	mu      sync.Mutex // keeps offered consistent with the cursors
	offered uint64
	hasEnd  bool // a lineEnd is stored
}

func newSpool(o *Outbox, c *consumer) *Spool {
	spool := &Spool{outbox: o, maxBytes: c.MaxBytes}
	for _, s := range c.senders {
		if s.fixes != nil {
			spool.senders = append(spool.senders, s)
			spool.cursors = append(spool.cursors, s.fixes)
			spool.offered = max(spool.offered, s.fixes.Stats().Backlog)
		}
	}
	return spool
}

// Offer adds a fix with its exact verdict, or with nil if it was not checked. It never waits, and keeps neither.
func (s *Spool) Offer(f *gnss.Fix, verdict *record.Verdict) {
	if len(s.cursors) == 0 {
		return
	}
	fix := store.Addition{Data: encodeFix(f, verdict), To: s.cursors, Age: heldSince(f.Read)}
	at := s.outbox.options.Clock()
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes map[string][]byte
	if s.hasEnd {
		changes = s.lineEnds(nil)
		s.hasEnd = false
	}
	s.offered++
	s.outbox.store.Fixes.Append(at, changes, fix)
}

// Flush has the fixes so far linger no longer. It may wait briefly for the disk, so that they go in one request.
func (s *Spool) Flush() {
	for _, sender := range s.senders {
		if sender.settings.Linger > 0 {
			_ = s.outbox.store.Fixes.Sync(spoolPatience) // What a late disk holds back follows by itself.
			sender.flushAsked.Store(sender.fixes.Stats().Next)
			sender.arrive()
		}
	}
}

// add queues a fix that is resent.
func (s *Spool) add(at store.Stamp, fix store.Addition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offered++
	s.outbox.store.Fixes.Append(at, nil, fix)
}

// Report follows the sink that is worst off: a fix is full once all sinks have it, and shed if one never will.
func (s *Spool) Report(time.Time) (status.Ledger, status.Spool) {
	spool := status.Spool{MaxBytes: s.maxBytes}
	if len(s.senders) == 0 {
		return status.Ledger{}, spool
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ledger := status.Ledger{Offered: s.offered, Full: math.MaxUint64}
	now := s.outbox.options.Clock()
	for _, sender := range s.senders {
		stats := sender.fixes.Stats()
		sender.mu.Lock()
		refused := sender.refused
		sender.mu.Unlock()
		// A refused fix is counted just before it leaves the backlog, and must not count as both.
		shed := min(stats.Lost+refused, s.offered-stats.Backlog)
		ledger.Full = min(ledger.Full, s.offered-shed-stats.Backlog)
		ledger.Shed = max(ledger.Shed, shed)
		ledger.Refused = max(ledger.Refused, min(refused, shed))
		waited, _ := likelyAge(stats.Oldest, now)
		spool.Backlog = max(spool.Backlog, stats.Backlog)
		spool.BacklogAgeS = max(spool.BacklogAgeS, waited.Seconds())
		spool.Bytes = max(spool.Bytes, stats.Bytes)
	}
	ledger.Pending = ledger.Offered - ledger.Full - ledger.Shed
	return ledger, spool
}
