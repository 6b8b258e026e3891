package delivery

import (
	"cmp"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	// urgentRunMax is how many batches of events and statuses may go ahead of fixes that wait.
	urgentRunMax = 4
	// spoolPatience is how long an event waits for the spool to sync the fixes before it.
	spoolPatience = 250 * time.Millisecond
	// deepestLook is how many records of a log are looked at to find one behind the suspects.
	deepestLook = 1000
)

// source is where an item waits.
type source int

const (
	fromGaps source = iota
	fromStatuses
	fromEvents
	fromFixes
	sources // how many there are
)

// key tells a record from the others that wait for one sink.
type key struct {
	from source
	seq  uint64 // its number there
}

// item is a record in a batch, with what it takes to strike it off.
type item struct {
	key
	line  record.Line
	stamp store.Stamp
}

func linesOf(items []item) []record.Line {
	lines := make([]record.Line, len(items))
	for i := range items {
		lines[i] = items[i].line
	}
	return lines
}

// turns is what decides when spooled fixes go.
type turns struct {
	lastFix   store.Stamp // of the last spooled fix that the sink took; zero if none
	urgentRun int         // batches since spooled fixes had a turn
	flushTo   uint64      // spooled fixes below this number linger no longer
}

// untilQueued says how long it is until a queued record is due.
func (s *sender) untilQueued() time.Duration {
	if s.urgent() {
		return 0
	}
	return min(s.untilFixesAreDue(), s.gaps.untilDue(time.Now()))
}

// urgent reports whether events, gaps or statuses can be delivered.
func (s *sender) urgent() bool {
	events := statsOf(s.events)
	return events.Head < events.Released || s.gaps.untilDue(time.Now()) <= 0 || len(s.statusesBefore(events.Head, 1)) > 0
}

// untilFixesAreDue says how long the spool's fixes will yet linger.
func (s *sender) untilFixesAreDue() time.Duration {
	fixes := statsOf(s.fixes)
	if fixes.Head >= fixes.Released {
		return never
	}
	flushTo := max(s.turns.flushTo, s.flushAsked.Load())
	if s.settings.Linger == 0 || fixes.Head < flushTo || fixes.Released-fixes.Head >= uint64(s.settings.Batch) {
		return 0
	}
	_, oldest, _ := s.fixes.Peek(1) // An attempt to deliver will report any error.
	if len(oldest) == 0 {
		return 0
	}
	since := oldest[0].Stamp
	if s.consumer.SimplifyM > 0 && s.turns.lastFix != (store.Stamp{}) {
		since = s.turns.lastFix // A simplified point stands for the whole way from the one before.
	}
	if waited, certain := age(since, s.outbox.options.Clock()); certain {
		return s.settings.Linger - waited
	}
	return 0
}

// nextBatch returns up to limit items. Events overtake spooled fixes, but give them a turn now and then.
func (s *sender) nextBatch(limit int) ([]item, error) {
	events, err := s.inTurn(fromEvents, limit)
	batch := s.withGapsAndStatuses(events, limit)
	if err != nil || s.fixes == nil {
		return batch, err
	}
	stuckOn := s.dispatcher.stuckOn
	if stuckOn != nil && stuckOn.from == fromFixes && len(events) == 0 && s.untilFixesAreDue() <= 0 {
		// Under a rate limit, the statuses about each failure would otherwise take every turn that there is.
		return s.inTurn(fromFixes, limit)
	}
	if len(batch) > 0 && (s.settings.Linger > 0 || s.settings.MergesByTime()) {
		s.awaitLatestFixes(limit)
	}
	fixesDue := s.untilFixesAreDue() <= 0
	if fixesDue || len(batch) > 0 {
		s.turns.flushTo = max(s.turns.flushTo, s.fixes.Stats().Released)
	}
	switch {
	case len(batch) > 0 && s.settings.MergesByTime():
		return s.merge(batch[0], limit)
	case fixesDue && (len(batch) == 0 || s.turns.urgentRun >= urgentRunMax):
		s.turns.urgentRun = 0
		return s.inTurn(fromFixes, limit)
	case len(batch) == 0:
		return nil, nil
	}
	if stuckOn == nil { // A retry is no further batch.
		s.turns.urgentRun++
	}
	if s.settings.Linger == 0 || len(batch) == limit {
		return batch, nil
	}
	gathered, err := s.inTurn(fromFixes, limit-len(batch))
	return append(batch, gathered...), err
}

// awaitLatestFixes has the spool sync what it has gathered, if that could go in the next batch.
func (s *sender) awaitLatestFixes(limit int) {
	if stats := s.fixes.Stats(); stats.Released < stats.Next && stats.Released < stats.Head+uint64(limit) {
		_ = s.outbox.store.Fixes.Sync(spoolPatience) // A disk that is late holds up no event.
	}
}

// merge returns the spooled fixes that are no later than an event or, if there are none, the event.
func (s *sender) merge(event item, limit int) ([]item, error) {
	fixes, err := s.inTurn(fromFixes, limit)
	if event.line.Event == nil { // A status has no place in time.
		return []item{event}, err
	}
	earlier := 0
	for earlier < len(fixes) && !fixes[earlier].line.Fix.Fix.Time.After(event.line.Event.Time) {
		earlier++
	}
	if earlier == 0 {
		return []item{event}, err
	}
	return fixes[:earlier], err
}

// withGapsAndStatuses returns up to limit items: the gaps that are due, and then events and statuses as they came.
func (s *sender) withGapsAndStatuses(events []item, limit int) []item {
	gaps := s.gaps.due(time.Now(), len(events) > 0)
	if len(gaps) > gapsAtOnce {
		limit = min(limit, gapsAtOnce)
	}
	following := statsOf(s.events).Head
	if len(events) > 0 {
		following = events[len(events)-1].seq + 1
	}
	statuses := s.statusesBefore(following, limit)
	if len(gaps)+len(statuses) == 0 {
		return events
	}

	batch := make([]item, 0, len(gaps)+len(events)+len(statuses))
	for _, g := range gaps {
		batch = append(batch, s.gapItem(g))
	}
	for _, e := range events {
		for len(statuses) > 0 && statuses[0].beforeEvent <= e.seq {
			batch = append(batch, statuses[0].item)
			statuses = statuses[1:]
		}
		batch = append(batch, e)
	}
	for _, status := range statuses {
		batch = append(batch, status.item)
	}
	return batch[:min(len(batch), limit)]
}

// waiting returns the records that the dispatcher may choose from: all that have failed, and at least one more of each
// log that has one.
func (s *sender) waiting() ([]item, error) {
	depth := min(len(s.dispatcher.histories)+len(s.doneEarly)+1, deepestLook)
	events, eventsErr := s.peek(fromEvents, depth)
	fixes, fixesErr := s.peek(fromFixes, depth)
	urgent := s.withGapsAndStatuses(slices.DeleteFunc(events, s.isDoneEarly), noLimit)
	fixes = slices.DeleteFunc(fixes, s.isDoneEarly)
	if s.settings.MergesByTime() { // The next fix is nearer in time than the next event.
		return append(fixes, urgent...), cmp.Or(eventsErr, fixesErr)
	}
	return append(urgent, fixes...), cmp.Or(eventsErr, fixesErr)
}
