package delivery

import (
	"maps"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

func (s *sender) cursor(from source) *store.Cursor {
	if from == fromFixes {
		return s.fixes
	}
	return s.events
}

// sweep accounts for what can no longer be delivered, and finds the age of the rest, without calling the sink.
func (s *sender) sweep() {
	_, _ = s.peek(fromEvents, 1) // An attempt to deliver will report any error.
	_, _ = s.peek(fromFixes, 1)
}

func (s *sender) isDoneEarly(it item) bool { return s.doneEarly[it.key] }

// inTurn returns up to limit items from the head of a log, and stops before one that is done with already.
func (s *sender) inTurn(from source, limit int) ([]item, error) {
	items, err := s.peek(from, limit)
	if i := slices.IndexFunc(items, s.isDoneEarly); i >= 0 {
		items = items[:i]
	}
	return items, err
}

// peek returns up to limit consecutive items from a log. It first strikes off those at the head that are lost, too old,
// done with already, or of no use to the sink.
func (s *sender) peek(from source, limit int) ([]item, error) {
	c := s.cursor(from)
	if c == nil {
		return nil, nil
	}
	passedSome := false
	for {
		lost, records, err := c.Peek(limit)
		now := s.outbox.options.Clock()
		if lost > 0 {
			s.passLost(from, lost, records, now)
			passedSome = true
			continue
		}
		items := s.usable(from, records, now)
		if len(records) > 0 && (len(items) == 0 || s.isDoneEarly(items[0])) {
			s.passOver(item{key: key{from, records[0].Seq}, stamp: records[0].Stamp}, now)
			passedSome = true
			continue
		}
		if passedSome {
			s.syncPlace(from)
		}
		return items, err
	}
}

// usable returns the leading records that the sink can be given.
func (s *sender) usable(from source, records []store.Record, now store.Stamp) []item {
	items := make([]item, 0, len(records))
	for _, r := range records {
		it := item{key: key{from, r.Seq}, stamp: r.Stamp}
		if s.expired(it, now) {
			break
		}
		it.line = s.decode(r, now)
		if it.line.Type == "" || !s.settings.Carries(it.line.Type) {
			break
		}
		items = append(items, it)
	}
	return items
}

// expired reports whether an event has passed max_age. One of uncertain age counts as too old, since a stale event
// might open a gate.
func (s *sender) expired(it item, now store.Stamp) bool {
	waited, certain := age(it.stamp, now)
	return it.from == fromEvents && s.consumer.MaxAge > 0 && (!certain || waited > s.consumer.MaxAge)
}

// passLost strikes off the records that the log has lost, which come before those that it still has.
func (s *sender) passLost(from source, lost uint64, following []store.Record, now store.Stamp) {
	next := item{key: key{from, s.cursor(from).Stats().Head + lost}, stamp: now}
	if len(following) > 0 {
		next.stamp = following[0].Stamp
	}
	if from == fromEvents { // For fixes, a hole in seq shows the loss.
		s.owe(record.CauseOutbox, lost, next)
	}
	s.advance(from, next.seq)
}

// passOver strikes off a record that is done with, is too old, or was queued before the sink had its present format.
func (s *sender) passOver(it item, now store.Stamp) {
	switch {
	case s.isDoneEarly(it):
	case s.expired(it, now):
		s.count(&s.counts.Expired, 1)
		s.owe(record.CauseExpired, 1, it)
	default:
		s.count(&s.counts.Missed, 1)
	}
	s.advance(it.from, it.seq+1)
}

// decode turns a stored record into a line. The line has no type if this version does not know the record.
func (s *sender) decode(r store.Record, now store.Stamp) record.Line {
	if r.Data[0] == '{' {
		line, _ := s.parse(r.Data) // The line keeps its type and text even if a field cannot be read.
		return line
	}
	spooled := s.consumer.FixRecord()
	s.outbox.unspool(r.Data, &spooled)
	if waited, known := likelyAge(r.Stamp, now); known {
		spooled.Now = time.Now()
		spooled.Fix.Read = spooled.Now.Add(-waited)
	}
	return record.Line{Type: record.TypeFix, JSON: spooled.Append(make([]byte, 0, 320)), Fix: &spooled}
}

// advance moves a cursor to a number, and on past any records there that are done with. It stores the owed gaps too.
func (s *sender) advance(from source, to uint64) {
	for s.doneEarly[key{from, to}] {
		to++
	}
	wereEarly := len(s.doneEarly)
	maps.DeleteFunc(s.doneEarly, func(k key, _ bool) bool { return k.from == from && k.seq < to })
	if from == fromFixes {
		s.fixes.Advance(to, nil)
	} else {
		s.events.Advance(to, s.gaps.note)
	}
	if len(s.doneEarly) < wereEarly {
		s.storeDoneEarly(from)
	}
}

// storeGaps stores the owed gaps, and leaves the cursor where it is.
func (s *sender) storeGaps() { s.events.Advance(0, s.gaps.note) }

// syncPlace follows the passing of events that were not delivered. A crash must not bring them back once later ones
// have gone, or have them counted in a second gap.
func (s *sender) syncPlace(from source) {
	if from == fromEvents {
		s.events.SyncPlace()
	}
}
