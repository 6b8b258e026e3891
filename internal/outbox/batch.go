package outbox

import (
	"bytes"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/store"
)

const (
	// urgentRunMax is how many batches of events and statuses may go ahead of fixes that wait.
	urgentRunMax = 4
	// spoolPatience is how long an event waits for the spool to sync the fixes before it.
	spoolPatience = 250 * time.Millisecond
)

// source is where an item waits.
type source int

const (
	fromGaps source = iota
	fromStatuses
	fromEvents
	fromFixes
)

// item is a record in a batch, with what it takes to strike it off.
type item struct {
	line  record.Line
	from  source
	seq   uint64 // its number there
	stamp store.Stamp
}

func linesOf(items []item) []record.Line {
	lines := make([]record.Line, len(items))
	for i := range items {
		lines[i] = items[i].line
	}
	return lines
}

// urgent reports whether events, gaps or statuses can be delivered.
func (s *sender) urgent() bool {
	events := statsOf(s.events)
	return events.Head < events.Released || len(s.gaps.due(false)) > 0 || len(s.statusesBefore(events.Head, 0)) > 0
}

// untilFixesAreDue says how long the spool's fixes will yet linger.
func (s *sender) untilFixesAreDue() time.Duration {
	fixes := statsOf(s.fixes)
	if fixes.Head >= fixes.Released {
		return never
	}
	if s.settings.Linger == 0 || fixes.Head < s.flushTo || fixes.Released-fixes.Head >= uint64(s.settings.Batch) {
		return 0
	}
	_, oldest, _ := s.fixes.Peek(1) // an attempt to deliver will report any error
	if len(oldest) == 0 {
		return 0
	}
	since := oldest[0].Stamp
	if s.consumer.SimplifyM > 0 && s.lastFix != (store.Stamp{}) { // a simplified point stands for the whole way from the one before
		since = s.lastFix
	}
	if waited, certain := age(since, s.outbox.options.Clock()); certain {
		return s.settings.Linger - waited
	}
	return 0
}

// nextBatch returns up to limit items. Events overtake spooled fixes, but give them a turn now and then.
func (s *sender) nextBatch(limit int) ([]item, error) {
	batch, err := s.urgentItems(limit)
	if err != nil || s.fixes == nil {
		return batch, err
	}
	if len(batch) > 0 && (s.settings.Linger > 0 || s.settings.MergesByTime()) {
		s.awaitLatestFixes(limit)
	}
	fixesDue := s.untilFixesAreDue() <= 0
	if fixesDue || len(batch) > 0 {
		s.flushTo = max(s.flushTo, s.fixes.Stats().Released)
	}
	switch {
	case len(batch) > 0 && s.settings.MergesByTime():
		return s.merge(batch[0], limit)
	case fixesDue && (len(batch) == 0 || s.urgentRun >= urgentRunMax):
		s.urgentRun = 0
		return s.queued(fromFixes, limit)
	case len(batch) == 0:
		return nil, nil
	}
	s.urgentRun++
	if s.settings.Linger == 0 || len(batch) == limit {
		return batch, nil
	}
	gathered, err := s.queued(fromFixes, limit-len(batch))
	return append(batch, gathered...), err
}

// awaitLatestFixes has the spool sync what it has gathered, if that could go in the next batch.
func (s *sender) awaitLatestFixes(limit int) {
	if stats := s.fixes.Stats(); stats.Released < stats.Next && stats.Released < stats.Head+uint64(limit) {
		_ = s.outbox.store.Fixes.Sync(spoolPatience) // a disk that is late holds up no event
	}
}

// merge returns the spooled fixes that are no later than an event or, if there are none, the event.
func (s *sender) merge(event item, limit int) ([]item, error) {
	fixes, err := s.queued(fromFixes, limit)
	earlier := 0
	for event.line.Event != nil && earlier < len(fixes) && !fixes[earlier].line.Fix.Fix.Time.After(event.line.Event.Time) {
		earlier++
	}
	if earlier == 0 {
		return []item{event}, err
	}
	return fixes[:earlier], err
}

// urgentItems returns the gaps that are due, and then events and statuses in the order that they came.
func (s *sender) urgentItems(limit int) ([]item, error) {
	events, err := s.queued(fromEvents, limit)
	batch := make([]item, 0, len(events)+1)
	for _, g := range s.gaps.due(len(events) > 0) {
		batch = append(batch, s.gapItem(g))
	}
	head := statsOf(s.events).Head
	statuses := s.statusesBefore(head+uint64(len(events)), limit)
	for _, e := range events {
		for ; len(statuses) > 0 && statuses[0].beforeEvent <= e.seq; statuses = statuses[1:] {
			batch = append(batch, statuses[0].item)
		}
		batch = append(batch, e)
	}
	for _, status := range statuses {
		batch = append(batch, status.item)
	}
	return batch[:min(len(batch), limit)], err
}

func (s *sender) cursor(from source) *store.Cursor {
	if from == fromFixes {
		return s.fixes
	}
	return s.events
}

// sweep accounts for what can no longer be delivered, and finds the age of the rest, without calling the sink.
func (s *sender) sweep() {
	_, _ = s.queued(fromEvents, 1) // an attempt to deliver will report any error
	_, _ = s.queued(fromFixes, 1)
}

// queued returns up to limit consecutive items from a log. It first strikes off those that are lost, too old,
// or of no use to the sink.
func (s *sender) queued(from source, limit int) ([]item, error) {
	for c := s.cursor(from); c != nil; {
		lost, records, err := c.Peek(limit)
		now := s.outbox.options.Clock()
		if lost > 0 {
			next := item{seq: c.Stats().Head + lost, stamp: now}
			if len(records) > 0 {
				next.stamp = records[0].Stamp
			}
			if from == fromEvents { // a hole in seq shows it for fixes
				s.owe(record.CauseOutbox, lost, next)
			}
			s.skip(from, next.seq)
			continue
		}
		items := make([]item, 0, len(records))
		for _, r := range records {
			it := item{from: from, seq: r.Seq, stamp: r.Stamp}
			if s.expired(it, now) {
				break
			}
			if it.line = s.decode(r, now); it.line.Type == "" || !s.settings.Carries(it.line.Type) {
				break
			}
			items = append(items, it)
		}
		if len(items) > 0 || len(records) == 0 {
			return items, err
		}
		s.passOver(item{from: from, seq: records[0].Seq, stamp: records[0].Stamp}, now)
	}
	return nil, nil
}

// expired holds an event whose age is not certain to be too old: it might open a gate.
func (s *sender) expired(it item, now store.Stamp) bool {
	waited, certain := age(it.stamp, now)
	return it.from == fromEvents && s.consumer.MaxAge > 0 && (!certain || waited > s.consumer.MaxAge)
}

// passOver strikes off a record that is too old, or that was queued before the sink had its present format.
func (s *sender) passOver(it item, now store.Stamp) {
	if s.expired(it, now) {
		s.count(&s.counts.Expired, 1)
		s.owe(record.CauseExpired, 1, it)
	} else {
		s.count(&s.counts.Missed, 1)
	}
	s.advance(it.from, it.seq+1)
}

// decode returns a line with no type for a record that this version does not know.
func (s *sender) decode(r store.Record, now store.Stamp) record.Line {
	if rest, ok := bytes.CutPrefix(r.Data, []byte(`{"type":"`)); ok && s.sendsJSONAsItIs() {
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		if i := slices.IndexFunc(record.AllTypes, func(t record.Type) bool { return string(t) == string(name) }); i >= 0 {
			return record.Line{Type: record.AllTypes[i], JSON: r.Data}
		}
	}
	if r.Data[0] == '{' {
		line, _ := s.parser.Parse(r.Data)
		return line
	}
	fix, spooled := decodeFix(r.Data), s.consumer.FixRecord()
	spooled.Fix, spooled.Verdict = fix, s.outbox.options.Locate(fix)
	if waited, known := likelyAge(r.Stamp, now); known {
		spooled.Now = time.Now()
		fix.Read = spooled.Now.Add(-waited)
	}
	return record.Line{Type: record.TypeFix, JSON: spooled.Append(make([]byte, 0, 320)), Fix: &spooled}
}

// sendsJSONAsItIs is true of a sink that reads none of a record's fields. Parsing them would be a quarter of its work.
func (s *sender) sendsJSONAsItIs() bool {
	return s.settings.Format == config.JSON || s.settings.Format == config.NDJSON
}

// advance moves a cursor, together with the gaps that are owed for what it passes.
func (s *sender) advance(from source, to uint64) {
	if from == fromFixes {
		s.fixes.Advance(to, nil)
	} else {
		s.events.Advance(to, s.gaps.note)
	}
}

// skip advances past records that were not delivered. A crash must not bring such events back once later ones have gone.
func (s *sender) skip(from source, to uint64) {
	if s.advance(from, to); from == fromEvents {
		s.events.SyncPlace()
	}
}

// settle strikes off items that the sink has taken.
func (s *sender) settle(taken []item) {
	var done [fromFixes + 1]uint64
	for _, it := range taken {
		done[it.from] = it.seq + 1
		switch it.from {
		case fromGaps:
			s.gaps.remove(it.line.Event.Cause)
		case fromFixes:
			s.lastFix = it.stamp
		}
	}
	if done[fromEvents] > 0 {
		s.gaps.afterEvent(true)
	}
	if done[fromEvents]+done[fromGaps] > 0 {
		s.advance(fromEvents, done[fromEvents])
	}
	if done[fromFixes] > 0 {
		s.advance(fromFixes, done[fromFixes])
	}
	if done[fromStatuses] > 0 {
		s.removeStatuses(done[fromStatuses], false)
	}
	for _, it := range slices.Backward(taken) {
		if it.from != fromStatuses { // an old status would mislead if it were repeated
			it.line.JSON = bytes.Clone(it.line.JSON) // or it would keep all that was read with it
			s.lastTaken = &it
			break
		}
	}
	s.count(&s.counts.Delivered, len(taken))
}
