package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
)

const (
	// repeatsTrustedFor is how long only a repeat is tried. A server may refuse repeats as such.
	repeatsTrustedFor = 10 * time.Minute
	// skipEvery is how seldom a later record is tried while there is a probe that skips none.
	skipEvery = 5
	// probeDepth is how many records behind a refused one may be tried in its place.
	probeDepth = 1000
)

// suspect is the record that a sink last refused.
type suspect struct {
	from      source
	seq       uint64
	since     time.Time
	rounds    int  // of probing
	tries     int  // probes that were no repeat
	depth     int  // how far behind it the last record to be tried was
	tookOther bool // the sink has taken a live position since
}

// unexplainedError is a refusal when nothing else waited to try the sink with.
type unexplainedError struct{ error }

// examine finds out whether a refused record is at fault, or the sink refuses everything: it offers something else and,
// if that is taken, the record again. It returns nil if the record was taken, a rejection if it was given up, and
// otherwise the outage.
func (s *sender) examine(ctx context.Context, refused item, refusal error) error {
	if s.suspect.from != refused.from || s.suspect.seq != refused.seq || s.suspect.since.IsZero() {
		s.suspect = suspect{from: refused.from, seq: refused.seq, since: time.Now()}
	}
	rejection := &sink.RejectedError{Reason: refusal.Error()}
	told := false
	if refused.from != fromStatuses && !s.suspect.tookOther { // a status is not worth the trouble
		probe, skipped, found := s.nextProbe(refused)
		if !found {
			return unexplainedError{refusal}
		}
		if err := s.writeOne(ctx, probe.item); isRefusal(err) {
			return unexplainedError{refusal}
		} else if err != nil {
			return err
		}
		if len(skipped) > 0 {
			return s.goBack(ctx, skipped, probe.item, rejection)
		}
		if probe.queued {
			s.settle([]item{probe.item})
		}
		err := s.writeOne(ctx, refused)
		if err == nil {
			s.settle([]item{refused})
		}
		if !isRefusal(err) {
			return err
		}
		told = probe.standsIn
	}
	s.suspect, s.gaps.lastTry = suspect{}, s.gaps.lastTry || refused.from == fromGaps
	s.giveUp(refused, rejection)
	if told {
		s.gaps.remove(record.CauseRefused)
		s.advance(fromEvents, 0)
	}
	return rejection
}

// goBack deals with the records that a later one has passed. One alone is set aside, which keeps the order. Several are
// offered again, since an outage may have just ended; the later one has then come early, and comes again after a gap.
func (s *sender) goBack(ctx context.Context, skipped []item, later item, rejection error) error {
	early := false
	for _, it := range skipped {
		err := rejection
		if len(skipped) > 1 {
			err = s.writeOne(ctx, it)
		}
		switch {
		case err == nil:
			s.settle([]item{it})
			early = true
		case isRefusal(err):
			s.giveUp(it, rejection)
		default:
			return err
		}
	}
	if !early {
		s.settle([]item{later})
	} else if later.from == fromEvents {
		s.owe(record.CauseRefused, 0, later)
		s.advance(fromEvents, 0)
	}
	return nil
}

func isRefusal(err error) bool {
	failure, known := errors.AsType[*sink.WriteError](err)
	return known && failure.Blame != sink.NoBlame || isRejection(err)
}

func (s *sender) writeOne(ctx context.Context, it item) error {
	s.beginCall(false)
	err := s.sink.Ready(ctx) // a broker may have hung up
	if s.endCall(err); err != nil {
		return err
	}
	if s.expired(it, s.outbox.options.Clock()) {
		return errors.New("it refused a record, which has since passed max_age")
	}
	_, err = s.write(ctx, []record.Line{it.line})
	return err
}

// probe is something else to try a sink with.
type probe struct {
	item
	queued   bool // it waits to be delivered anyway
	standsIn bool // it is a gap for the refused record
}

// nextProbe prefers a repeat of what the sink last took, which risks nothing. Next come a gap for the refused record
// and the head of the other log. The last resort is each record behind the refused one in turn, which skips those before it.
func (s *sender) nextProbe(refused item) (next probe, skipped []item, found bool) {
	s.suspect.rounds++
	repeat := s.lastTaken != nil && !s.expired(*s.lastTaken, s.outbox.options.Clock())
	if repeat && (time.Since(s.suspect.since) < repeatsTrustedFor || s.suspect.rounds%2 == 0) {
		return probe{item: *s.lastTaken}, nil, true
	}
	var safe []probe
	if refused.from == fromEvents && s.types.Has(record.TypeGap) && len(s.gaps.owed) == 0 {
		safe = append(safe, probe{item: s.gapItem(gapAt(refused, record.CauseRefused, 1)), standsIn: true})
	}
	var own []item
	for _, from := range []source{fromEvents, fromFixes} {
		// An attempt to deliver will report any error.
		if from == refused.from {
			own, _ = s.queued(from, min(s.suspect.depth+2, probeDepth))
		} else if other, _ := s.queued(from, 1); len(other) > 0 {
			safe = append(safe, probe{item: other[0], queued: true})
		}
	}
	if len(own) > 0 && own[0].seq != refused.seq {
		return probe{}, nil, false // it has expired meanwhile
	}
	if s.suspect.tries++; len(safe) > 0 && (s.suspect.tries%skipEvery != 0 || len(own) < 2) {
		return safe[s.suspect.tries%len(safe)], nil, true
	}
	if len(own) < 2 {
		return probe{}, nil, false
	}
	s.suspect.depth = s.suspect.depth%(len(own)-1) + 1
	return probe{item: own[s.suspect.depth], queued: true}, own[:s.suspect.depth], true
}

// giveUp strikes off a record that the sink will never take. An event or a spooled fix is set aside.
func (s *sender) giveUp(it item, reason error) {
	switch it.from {
	case fromStatuses:
		s.removeStatuses(it.seq+1, true)
		s.count(&s.counts.Missed, 1)
		return
	case fromGaps:
		if s.gaps.held = !s.gaps.lastTry; !s.gaps.held {
			s.gaps.remove(it.line.Event.Cause)
			s.advance(fromEvents, 0)
			s.count(&s.counts.Missed, 1)
		}
		return
	case fromEvents:
		s.owe(record.CauseRefused, 1, it)
		s.gaps.afterEvent(false)
	case fromFixes:
		s.count(&s.refused, 1)
	}
	s.outbox.setAside.add(s.name(), it, reason.Error())
	s.skip(it.from, it.seq+1)
	s.count(&s.counts.SetAside, 1)
}
