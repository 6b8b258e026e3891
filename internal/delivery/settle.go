package delivery

import (
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// carryOut strikes off what an attempt delivered, and gives the first of the rest its fate.
func (s *sender) carryOut(a attempt, outcome fate) {
	s.settle(a.items[:a.taken])
	if a.failure == nil {
		return
	}
	undelivered := a.items[a.taken:]
	if a.failure.Unanswered {
		s.gaps.seal(undelivered[:a.failure.Among])
	}
	for _, i := range a.failure.AlsoTaken {
		s.settle(a.items[i : i+1])
	}
	first := undelivered[0]
	switch {
	case outcome == wasThere:
		s.settle(undelivered[:1])
		s.count(&s.counts.AlreadyHad, 1)
		whole, _ := new(record.Parser).Parse(first.line.JSON) // The sink may have needed only its type.
		s.outbox.options.OnAlreadyHad(s.name(), whole)
	case outcome == isGivenUp && a.rejected:
		s.reject(first, a.failure.Reason)
	case outcome == isGivenUp:
		s.giveUp(first, a.failure.Reason)
	}
}

// settle strikes off items that the sink has taken. Those of one log are consecutive.
func (s *sender) settle(taken []item) {
	var first, last [sources]*item
	for i := range taken {
		it := &taken[i]
		switch it.from {
		case fromGaps:
			s.gaps.remove(it.seq)
			s.storeGaps()
		case fromStatuses:
			s.removeStatus(it.seq, false)
		default:
			if first[it.from] == nil {
				first[it.from] = it
			}
			last[it.from] = it
		}
	}
	if first[fromEvents] != nil {
		s.settleEvents(*first[fromEvents], *last[fromEvents])
	}
	if first[fromFixes] != nil {
		s.turns.lastFix = last[fromFixes].stamp
		s.strikeOff(first[fromFixes].key, last[fromFixes].key)
	}
	s.count(&s.counts.Delivered, len(taken))
}

// settleEvents also owes a gap wherever the order breaks: after an event that came early, and at the place that it left.
// If the events that it passed are set aside instead, the gap is the one that counts them.
func (s *sender) settleEvents(first, last item) {
	cameEarly := first.seq > s.events.Stats().Head
	if cameEarly || s.doneEarly[key{fromEvents, last.seq + 1}] {
		s.owe(record.CauseRefused, 0, last)
	}
	s.gaps.eventWasTaken()
	s.strikeOff(first.key, last.key)
	if cameEarly {
		s.storeGaps()
		s.syncPlace(fromEvents)
	}
}

// strikeOff takes a run of records off their log's backlog. A run that is not at the head is one record.
func (s *sender) strikeOff(first, last key) {
	if first.seq > s.cursor(first.from).Stats().Head {
		s.doneEarly[first] = true
		s.storeDoneEarly(first.from)
		return
	}
	s.advance(last.from, last.seq+1)
}

// reject gives up a record that the sink itself has ruled out. That may be a command that fails on everything, so it is
// not run again straight away with only a gap.
func (s *sender) reject(it item, reason string) {
	if it.from == fromGaps && s.gaps.state != gapsLastTry {
		s.gaps.hold()
		return
	}
	s.giveUp(it, reason)
	if it.from == fromEvents {
		s.gaps.eventWasRejected(time.Now())
	}
}

// giveUp strikes off a record that the sink will never take. An event or a spooled fix is set aside.
func (s *sender) giveUp(it item, reason string) {
	switch it.from {
	case fromStatuses:
		s.removeStatus(it.seq, true)
		s.count(&s.counts.Missed, 1)
		return
	case fromGaps:
		s.gaps.remove(it.seq)
		s.storeGaps()
		s.count(&s.counts.Missed, 1)
		return
	case fromEvents:
		s.owe(record.CauseRefused, 1, it)
	default:
		s.count(&s.refused, 1)
	}
	s.outbox.setAside.add(s.name(), it, reason)
	s.strikeOff(it.key, it.key)
	s.syncPlace(it.from)
	s.count(&s.counts.SetAside, 1)
	s.outbox.setAsideChanged.Send()
}
