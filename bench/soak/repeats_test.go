package soak

import (
	"bytes"
	"fmt"
	"time"
)

// forgotten says whether a restart before some time can have made gnssd forget a delivery.
func (s *soak) forgotten(delivered, by time.Time) bool {
	return s.anyFault(func(in injection) bool {
		if !in.restarts || in.from.After(by) {
			return false
		}
		if in.forgets == 0 {
			// A clean stop forgets nothing, but hangs up on a backlog that takes it over a second.
			return delivered.After(in.from.Add(time.Second)) && delivered.Before(in.to)
		}
		return in.widened(in.forgets+slack, 0).overlaps(instant(delivered))
	})
}

// judgeRepeats lets a record come again only if it last went unanswered, or came just before a crash.
func (s *soak) judgeRepeats(k *sink) {
	type identity struct {
		key   string
		epoch int
	}
	var findings []string
	unanswered, crashed := 0, 0
	latest := map[identity]arrival{}
	for _, a := range k.arrivals {
		id := identity{epoch: a.epoch}
		if a.event != nil {
			id.key = a.event.key
		}
		before, repeated := latest[id]
		latest[id] = a
		switch {
		case !repeated:
			continue
		case !before.answered:
			unanswered++
		case s.forgotten(before.at, a.at):
			crashed++
		default:
			findings = append(findings, fmt.Sprintf("%s was taken at %s, and came again at %s", s.name(a), clock(before.at), clock(a.at)))
		}
		if a.event != nil && !s.sameBytes(k.format, before, a) {
			findings = append(findings, fmt.Sprintf("%s came again as %s", before.event.wire, a.event.wire))
		}
	}
	s.complain(k.name+"'s repeats", findings)
	s.Logf("%s: %d repeats after no answer, and %d after a crash", k.name, unanswered, crashed)
}

func (s *soak) name(a arrival) string {
	if a.event != nil {
		return describe(a.event.Record)
	}
	return "the fix of " + clock(s.receiver.timeOf(a.epoch))
}

func (s *soak) sameBytes(f *format, first, second arrival) bool {
	restarted := s.anyFault(func(in injection) bool { return in.restarts && in.overlaps(span{first.at, second.at}) })
	if restarted && f.restamp != nil {
		return bytes.Equal(f.restamp(first.event.wire), f.restamp(second.event.wire))
	}
	return bytes.Equal(first.event.wire, second.event.wire)
}
