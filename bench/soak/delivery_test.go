package soak

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

// recovery is how long after a link's trouble gnssd may first try it again: a time-out, and then the slowest retry.
const recovery = 15 * time.Second

// firstArrivals are a sink's events, less the repeats.
func firstArrivals(k *sink) (first []arrival) {
	seen := map[string]bool{}
	for _, a := range k.arrivals {
		if a.event != nil && !seen[a.event.key] {
			seen[a.event.key] = true
			first = append(first, a)
		}
	}
	return first
}

// isDeliveryGap tells a gap in what one sink gets from a gap in the track.
func isDeliveryGap(a arrival) bool { return strings.HasPrefix(a.event.ID, "outbox-") }

// audit holds one sink to the story.
type audit struct {
	*soak
	sink     *sink
	owed     []arrival      // the story's events that it carries, as they came to the witness
	place    map[string]int // in owed, by key
	latest   []*arrival     // for each of owed, the last time that the sink took it; nil if never
	findings []string
}

// accountedFor stands in latest for an event that a gap has counted, so that no other may.
var accountedFor = &arrival{answered: true}

// stretch is what lies between two events that a sink took in order.
type stretch struct {
	after, before   int       // places in owed
	paused, resumed time.Time // when each first came
	gaps            []rig.Record
}

// judgeDelivery wants each event at the sink, once in order, or else counted by a gap and explained by a fault.
func (s *soak) judgeDelivery(k *sink, story []arrival) {
	a := &audit{soak: s, sink: k, place: map[string]int{}, findings: k.findings}
	for _, made := range story {
		if k.carries(made.event.Type) {
			a.place[k.format.key(made.event.Record)] = len(a.owed)
			a.owed = append(a.owed, made)
		}
	}
	a.latest = make([]*arrival, len(a.owed))
	for i, got := range k.arrivals {
		if got.event != nil && !isDeliveryGap(got) {
			a.checkEvent(&k.arrivals[i])
		}
	}
	took := len(a.owed) - len(a.missing(-1, len(a.owed)))
	stretches := a.stretches()
	a.checkRefusals(stretches)
	for _, st := range stretches {
		a.checkLosses(st)
	}
	a.checkAlternation()
	if k.carries(record.TypeHealth) != (k.healths > 0) {
		a.find("it took %d health records", k.healths)
	}
	s.complain(k.name, a.findings)

	lost := map[record.Cause]uint64{}
	for _, st := range stretches {
		for _, gap := range st.gaps {
			lost[gap.Cause] += gap.Lost
		}
	}
	s.Logf("%s: took %d of %d events; gaps count %v", k.name, took, len(a.owed), lost)
}

func (a *audit) find(format string, args ...any) {
	a.findings = append(a.findings, fmt.Sprintf(format, args...))
}

var consumerField = regexp.MustCompile(`"consumer":"\w+"`)

// checkEvent wants the event to say what the witness's says, as far as its format goes.
func (a *audit) checkEvent(arrived *arrival) {
	got := arrived.event
	i, known := a.place[got.key]
	if !known {
		a.find("the witness never got %s", describe(got.Record))
		return
	}
	a.latest[i] = arrived
	want := a.owed[i].event
	same := got.Type == want.Type && got.Zone == want.Zone && got.ahead == want.ahead &&
		got.Time.Equal(want.Time.Round(a.sink.format.rounds)) &&
		math.Hypot(got.Lat-want.Lat, got.Lon-want.Lon) < 1e-8
	if got.json != nil {
		same = bytes.Equal(consumerField.ReplaceAll(got.json, nil), consumerField.ReplaceAll(want.json, nil))
	}
	if !same {
		a.find("%s differs from the witness's %s", got.wire, want.json)
	}
}

// stretches cuts what came at each event, and checks the order on the way.
func (a *audit) stretches() (all []stretch) {
	open := stretch{after: -1}
	first := firstArrivals(a.sink)
	for n, got := range first {
		i, known := a.place[got.event.key]
		switch {
		case isDeliveryGap(got):
			open.gaps = append(open.gaps, got.event.Record)
		case !known:
		case i < open.after:
			a.checkOvertaken(got, i, open.after, first[max(n-1, 0):min(n+3, len(first))])
		default:
			open.before = i
			open.resumed = got.at
			all = append(all, open)
			open = stretch{after: i, paused: got.at}
		}
	}
	open.before = len(a.owed)
	open.resumed = time.Now()
	return append(all, open)
}

// checkOvertaken allows one event to pass one that the sink kept turning away, if a gap says so.
func (a *audit) checkOvertaken(got arrival, place, passedBy int, around []arrival) {
	lookedBehind := a.sink.turnedAway[got.event.key] && len(a.missing(place, passedBy)) == passedBy-place-1
	said := !a.sink.carries(record.TypeGap) || slices.ContainsFunc(around, isDeliveryGap)
	if !lookedBehind || !said {
		a.find("%s came out of order, at %s", describe(got.event.Record), clock(got.at))
	}
}

// missing lists the places between two others whose events never came.
func (a *audit) missing(after, before int) (places []int) {
	for i := after + 1; i < before; i++ {
		if a.latest[i] == nil {
			places = append(places, i)
		}
	}
	return places
}

func (a *audit) key(i int) string { return a.sink.format.key(a.owed[i].event.Record) }

// checkRefusals wants each refused gap to count events that the sink was made to refuse, in the stretch that they are
// missing from or the next. Those events are then accounted for.
func (a *audit) checkRefusals(stretches []stretch) {
	for n, st := range stretches {
		from := stretches[max(n-1, 0)].after
		for _, gap := range st.gaps {
			if gap.Cause != record.CauseRefused {
				continue
			}
			if gap.Lost == 0 && !a.troubled(instant(gap.Time)) {
				a.find("no fault explains %s", describe(gap))
			}
			refused := slices.DeleteFunc(a.missing(from, st.before+1), func(i int) bool { return !a.sink.poisoned[a.key(i)] })
			if uint64(len(refused)) < gap.Lost {
				a.find("%s counts more than the %d events that were refused there", describe(gap), len(refused))
			}
			for _, i := range refused[:min(uint64(len(refused)), gap.Lost)] {
				a.latest[i] = accountedFor
			}
		}
	}
}

// checkLosses wants the other gaps of a stretch to count just what is missing from it, and a fault behind each loss.
func (a *audit) checkLosses(st stretch) {
	missing := a.missing(st.after, st.before)
	if len(missing)+len(st.gaps) == 0 {
		return
	}
	if !a.sink.carries(record.TypeGap) {
		for _, i := range missing {
			if !a.sink.poisoned[a.key(i)] && !a.explains(record.CauseOutbox, i, st) {
				a.find("no fault explains the loss of %s", describe(a.owed[i].event.Record))
			}
		}
		return
	}

	// gnssd also counts what the sink took without its knowing.
	unconfirmed := a.unconfirmed(st)
	countable := slices.Concat(unconfirmed, missing)
	var counted uint64
	uncounted := false
	var causes []record.Cause
	for _, gap := range st.gaps {
		if gap.Cause == record.CauseRefused {
			continue
		}
		counted += gap.Lost
		causes = append(causes, gap.Cause)
		explained := slices.ContainsFunc(countable, func(i int) bool { return a.explains(gap.Cause, i, st) })
		if gap.Lost == 0 {
			uncounted = true
			explained = a.anyFault(func(in injection) bool { return in.tears && in.overlaps(instant(gap.Time)) })
		}
		if !explained {
			a.find("no fault explains %s", describe(gap))
		}
	}
	if counted > uint64(len(countable)+a.queuedGaps(st)) || counted < uint64(len(missing)) && !uncounted {
		a.find("before %s, %d events are missing and %d unconfirmed, but gaps count %d",
			clock(st.resumed), len(missing), len(unconfirmed), counted)
	}
	for n, i := range unconfirmed {
		if uint64(len(missing)+n) < counted {
			a.latest[i] = accountedFor
		}
	}
	for _, i := range missing {
		if !slices.ContainsFunc(causes, func(cause record.Cause) bool { return a.explains(cause, i, st) }) {
			a.find("no gap and fault explain the loss of %s", describe(a.owed[i].event.Record))
		}
	}
}

// queuedGaps counts the gaps for a torn log that were made in a stretch. They wait like events, and can be lost like them.
func (a *audit) queuedGaps(st stretch) (count int) {
	during := span{to: st.resumed}
	if st.after >= 0 {
		during.from = a.owed[st.after].event.Time
	}
	for _, made := range firstArrivals(a.sinks[0]) {
		if isDeliveryGap(made) && made.event.Lost == 0 && during.overlaps(instant(made.event.Time)) {
			count++
		}
	}
	return count
}

// unconfirmed lists, in order, the events before a stretch that the sink took, but that gnssd may think it still owes.
func (a *audit) unconfirmed(st stretch) (places []int) {
	for i := st.after; i >= 0 && a.latest[i] != nil; i-- {
		last := a.latest[i]
		if !last.answered || a.forgotten(last.at, st.resumed) {
			places = append(places, i)
		} else if !last.at.After(st.paused) {
			break // gnssd had passed it, and so all before it, when the stretch began
		}
	}
	slices.Reverse(places)
	return places
}

// explains says whether a fault can have cost the sink an event, for a cause.
func (a *audit) explains(cause record.Cause, place int, st stretch) bool {
	waited := span{a.owed[place].event.Time, st.resumed}
	if cause == record.CauseExpired {
		maxAge := a.sink.consumer.maxAge
		delayed := a.anyFault(func(in injection) bool { return in.delays && in.overlaps(waited) })
		return maxAge > 0 && waited.to.Sub(waited.from) > maxAge && (delayed || a.troubled(waited))
	}
	return a.damaged(waited) || slices.ContainsFunc(a.sink.troubles, func(t trouble) bool {
		away := t.widened(0, recovery)
		return away.overlaps(waited) && a.overflowed(place, away.to) && a.overflowed(place, st.resumed)
	})
}

func (a *audit) troubled(during span) bool {
	return slices.ContainsFunc(a.sink.troubles, func(t trouble) bool { return t.widened(0, recovery).overlaps(during) })
}

func (s *soak) damaged(during span) bool {
	return s.anyFault(func(in injection) bool { return in.damages && in.overlaps(during) })
}

// overflowed says whether the events from a place on had filled the outbox by some time. It drops whole segments, and
// counts their framing too, so half of its bound will do.
func (a *audit) overflowed(place int, by time.Time) bool {
	size := 0
	for _, made := range a.owed[place:] {
		if made.at.Before(by.Add(slack)) {
			size += len(made.event.json)
		}
	}
	return size > outboxBytes/2
}

// checkAlternation holds the witness to enter, exit, enter for each zone, and so every sink that agrees with it.
func (a *audit) checkAlternation() {
	if a.sink != a.sinks[0] {
		return
	}
	inside := map[string]bool{}
	afterGap := false
	for _, got := range firstArrivals(a.sink) {
		e := got.event
		if isDeliveryGap(got) {
			clear(inside)
			afterGap = true
		}
		if !visits.Has(e.Type) {
			continue
		}
		was, known := inside[e.Zone]
		if (known || !afterGap) && was == (e.Type == record.TypeEnter) {
			a.find("enter and exit do not alternate at %s", describe(e.Record))
		}
		inside[e.Zone] = e.Type == record.TypeEnter
	}
}
