package soak

import (
	"fmt"
	"slices"
	"time"
)

const (
	// resync is how many epochs the reader may lose after noise, which can look like the start of a long frame.
	resync = 20
	// longestEntry is the most that the spool writes at once, which is after a full disk.
	longestEntry = 20 * time.Second
)

// judgeSpool wants every epoch that was fed whole at the sink, in order, but for those that a fault may cost.
func (s *soak) judgeSpool(k *sink) {
	findings := k.findings
	fates := s.receiver.fates
	came := make([]time.Time, len(fates))
	last, kept := -1, 0
	for _, a := range k.arrivals {
		switch {
		case a.epoch < 0 || a.epoch >= len(fates) || fates[a.epoch] == dropped:
			findings = append(findings, s.name(a)+" was never fed")
		case !came[a.epoch].IsZero():
		case a.epoch < last:
			findings = append(findings, s.name(a)+" came out of order")
		default:
			came[a.epoch] = a.at
			last = a.epoch
			kept++
		}
	}

	owed := 0
	damages := slices.DeleteFunc(slices.Clone(s.injected), func(in injection) bool { return !in.damages })
	for n := 0; n < len(fates); n++ {
		if !s.owesFix(n) {
			continue
		}
		owed++
		if !came[n].IsZero() {
			continue
		}
		first := n
		for n+1 < len(fates) && came[n+1].IsZero() {
			n++
		}
		hole := span{s.receiver.timeOf(first), s.receiver.timeOf(n)}
		waited := span{hole.from, time.Now()}
		if n+1 < len(fates) {
			waited.to = came[n+1]
		}
		damage := slices.IndexFunc(damages, func(in injection) bool { return in.overlaps(waited) })
		if damage >= 0 && hole.to.Sub(hole.from) < longestEntry {
			damages = slices.Delete(damages, damage, damage+1)
		} else {
			findings = append(findings, fmt.Sprintf("no fault explains the loss of the fixes from %s to %s", clock(hole.from), clock(hole.to)))
		}
	}
	s.complain(k.name, findings)
	s.Logf("%s: took %d fixes, where %d are owed whatever the faults", k.name, kept, owed)
}

func (s *soak) owesFix(epoch int) bool {
	fates := s.receiver.fates
	if fates[epoch] != whole || slices.Contains(fates[max(epoch-resync, 0):epoch], garbled) {
		return false
	}
	at := instant(s.receiver.timeOf(epoch))
	return !s.anyFault(func(in injection) bool { return in.blinds && in.widened(in.unsynced+slack, time.Second).overlaps(at) })
}
