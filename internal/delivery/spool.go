package delivery

import (
	"bytes"
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

// Spool keeps one consumer's fixes on disk until each of its sinks has taken them.
type Spool struct {
	outbox   *Outbox
	senders  []*sender
	cursors  []*store.Cursor
	maxBytes int64

	mu      sync.Mutex // keeps offered in step with the cursors
	offered uint64
}

func newSpool(o *Outbox, c *consumer) *Spool {
	spool := &Spool{outbox: o, maxBytes: c.MaxBytes}
	for _, s := range c.senders {
		if s.fixes != nil {
			spool.senders, spool.cursors = append(spool.senders, s), append(spool.cursors, s.fixes)
			spool.offered = max(spool.offered, s.fixes.Stats().Backlog)
		}
	}
	return spool
}

// Offer adds a fix. It never waits, and does not keep f.
func (s *Spool) Offer(f *gnss.Fix) {
	if len(s.cursors) == 0 {
		return
	}
	at := s.outbox.options.Clock()
	if !f.Read.IsZero() {
		held := time.Since(f.Read).Microseconds()
		at.UnixMicro, at.UpMicro = at.UnixMicro-held, at.UpMicro-held
	}
	s.add(at, store.Addition{Data: encodeFix(f), To: s.cursors})
}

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
	ledger, now := status.Ledger{Offered: s.offered, Full: math.MaxUint64}, s.outbox.options.Clock()
	for _, sender := range s.senders {
		stats := sender.fixes.Stats()
		sender.mu.Lock()
		refused := sender.refused
		sender.mu.Unlock()
		shed := min(stats.Lost+refused, s.offered-stats.Backlog) // a refused fix is counted just before it leaves the backlog
		ledger.Full = min(ledger.Full, s.offered-shed-stats.Backlog)
		ledger.Shed, ledger.Refused = max(ledger.Shed, shed), max(ledger.Refused, min(refused, shed))
		waited, _ := likelyAge(stats.Oldest, now)
		spool.Backlog, spool.BacklogAgeS = max(spool.Backlog, stats.Backlog), max(spool.BacklogAgeS, waited.Seconds())
		spool.Bytes = max(spool.Bytes, stats.Bytes)
	}
	ledger.Pending = ledger.Offered - ledger.Full - ledger.Shed
	return ledger, spool
}

// A spooled fix is part of the store's format: a byte of flags, the quality, the position as two float64s, and
// then varints. The position is exact, because the zones are worked out later. Other figures keep the decimals
// that a record shows, so the record is the one that the live fix would have given.
// Bit 6 of the flags stays clear, which tells it from a resent fix, stored as JSON.
const (
	dateAssumedFlag = 1 << 7 // the bits from 0 up say which optional figures follow
	accuracyUnit    = 1e3
	optionalUnit    = 1e4
)

func optionals(f *gnss.Fix) [6]*gnss.Optional {
	return [...]*gnss.Optional{&f.AltM, &f.GeoidM, &f.SpeedMPS, &f.CourseDeg, &f.HDOP, &f.Satellites}
}

func encodeFix(f *gnss.Fix) []byte {
	b := append(make([]byte, 0, 128), 0, byte(f.Quality))
	if f.DateAssumed {
		b[0] |= dateAssumedFlag
	}
	b = binary.BigEndian.AppendUint64(b, math.Float64bits(f.Lat))
	b = binary.BigEndian.AppendUint64(b, math.Float64bits(f.Lon))
	b = binary.AppendVarint(b, int64(f.Seq))
	b = binary.AppendVarint(b, f.Time.UnixMilli())
	b = binary.AppendVarint(b, int64(math.Round(f.AccuracyM*accuracyUnit)))
	for i, figure := range optionals(f) {
		if figure.Valid {
			b[0] |= 1 << i
			b = binary.AppendVarint(b, int64(math.Round(figure.Value*optionalUnit)))
		}
	}
	return bytes.Clone(b) // at its own size, since thousands may wait in memory
}

// decodeFix trusts its input, which the store has checked against a checksum.
func decodeFix(b []byte) *gnss.Fix {
	flags, rest := b[0], b[18:]
	next := func() int64 {
		value, n := binary.Varint(rest)
		rest = rest[n:]
		return value
	}
	f := &gnss.Fix{
		DateAssumed: flags&dateAssumedFlag != 0,
		Quality:     gnss.Quality(b[1]),
		Lat:         math.Float64frombits(binary.BigEndian.Uint64(b[2:])),
		Lon:         math.Float64frombits(binary.BigEndian.Uint64(b[10:])),
		Seq:         uint64(next()),
		Time:        time.UnixMilli(next()).UTC(),
		AccuracyM:   float64(next()) / accuracyUnit,
	}
	for i, figure := range optionals(f) {
		if flags&(1<<i) != 0 {
			*figure = gnss.Some(float64(next()) / optionalUnit)
		}
	}
	return f
}
