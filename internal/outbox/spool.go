package outbox

import (
	"math"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/store"
)

// Spool keeps one consumer's fixes on disk, in a queue for each sink, until that sink has taken them.
type Spool struct {
	queues   []*store.Queue
	maxBytes int64

	mu      sync.Mutex // makes a fix count in all queues or in none
	offered uint64
}

func newSpool(lanes []*lane, maxBytes int64) *Spool {
	s := &Spool{maxBytes: maxBytes}
	for _, l := range lanes {
		if l.fixes != nil {
			s.queues = append(s.queues, l.fixes)
			s.offered = max(s.offered, l.fixes.Stats().Backlog)
		}
	}
	return s
}

// Offer adds a fix. It never waits, and does not keep f.
func (s *Spool) Offer(f *gnss.Fix) {
	if len(s.queues) == 0 {
		return
	}
	at, data := f.Read, encodeFix(f)
	if at.IsZero() {
		at = time.Now()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offered++
	for _, q := range s.queues {
		q.Append(at, data)
	}
}

// Report follows the sink that is worst off: a fix is full once all sinks have it, and shed if one never will.
func (s *Spool) Report(now time.Time) (figures.Ledger, figures.Spool) {
	spool := figures.Spool{MaxBytes: s.maxBytes}
	if len(s.queues) == 0 {
		return figures.Ledger{}, spool
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ledger := figures.Ledger{Offered: s.offered, Full: math.MaxUint64}
	for _, q := range s.queues {
		stats := q.Stats()
		shed := stats.Lost + stats.Rejected
		ledger.Full = min(ledger.Full, s.offered-shed-stats.Backlog)
		ledger.Shed, ledger.Refused = max(ledger.Shed, shed), max(ledger.Refused, stats.Rejected)
		waited, _ := age(stats.Oldest, now)
		spool.Backlog, spool.BacklogAgeS = max(spool.Backlog, stats.Backlog), max(spool.BacklogAgeS, waited.Seconds())
		spool.Bytes += stats.Bytes
	}
	ledger.Pending = ledger.Offered - ledger.Full - ledger.Shed
	return ledger, spool
}
