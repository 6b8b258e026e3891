package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

const (
	lostAfter = 6 * time.Second
	// settle is how long fixes must be good for the signal to be ok again.
	settle = 3 * time.Second
	// trustAfter is how long a clock must keep pace before gnssd trusts it.
	trustAfter = 10 * time.Second
)

// unsettledSpans are the blind spans, joined where too few good fixes came between them to settle the signal.
func (s *soak) unsettledSpans() (joined []span) {
	blind := s.blindSpans()
	slices.SortFunc(blind, func(a, b span) int { return a.from.Compare(b.from) })
	for _, b := range blind {
		last := len(joined) - 1
		switch {
		case last < 0 || !joined[last].widened(0, settle+held).overlaps(b):
			joined = append(joined, b)
		case b.to.After(joined[last].to):
			joined[last].to = b.to
		}
	}
	return joined
}

// judgeSignal wants a fault behind each change from ok, the change that each fault owes, and ok again after it.
func (s *soak) judgeSignal(story []arrival) {
	var findings []string
	signals := rig.Only(recordsOf(story), record.TypeSignal)
	unsettled := s.unsettledSpans()
	last := rig.Record{State: record.StateOK}
	for _, e := range signals {
		if e.State == last.State || !s.explainsSignal(e, last, unsettled) {
			findings = append(findings, fmt.Sprintf("no fault explains %s after %s", describe(e), describe(last)))
		}
		last = e
	}
	if last.State != record.StateOK {
		findings = append(findings, "no ok follows "+describe(last))
	}
	for _, in := range s.injected {
		causes := []record.Cause{in.tells}
		if in.name == "unplug" && in.to.Sub(in.from) > lostAfter+3*slack { // It lasts until gnssd has found the device again.
			causes = []record.Cause{record.CauseDisconnected, record.CauseSilent}
		}
		tells := func(e rig.Record) bool {
			return slices.Contains(causes, e.Cause) && instant(e.Time).widened(slack, slack).overlaps(instant(in.from))
		}
		mayBeLost := func(u span) bool { return u.overlaps(instant(in.from)) && in.from.Sub(u.from) > lostAfter }
		if causes[0] != "" && !slices.ContainsFunc(unsettled, mayBeLost) && !slices.ContainsFunc(signals, tells) {
			findings = append(findings, fmt.Sprintf("no signal tells of the %s at %s", in.name, clock(in.from)))
		}
	}
	s.complain("the signal", findings)
	s.Logf("the signal changed %d times", len(signals))
}

func (s *soak) explainsSignal(e, last rig.Record, unsettled []span) bool {
	at := instant(e.Time).widened(held, held)
	switch {
	case e.State == record.StateOK && last.Cause == record.CauseClock:
		return s.anyFault(func(in injection) bool { return in.steps && at.overlaps(instant(in.to).widened(0, slack)) })
	case e.State == record.StateOK:
		began := instant(last.Time).widened(held, held)
		return slices.ContainsFunc(unsettled, func(u span) bool { return at.overlaps(u) && began.overlaps(u) })
	case e.Cause == record.CauseClock:
		return s.anyFault(func(in injection) bool { return in.steps && at.overlaps(instant(in.from)) })
	case e.Cause == record.CauseJump:
		return s.anyFault(func(in injection) bool { return in.misleads && at.overlaps(in.span) })
	}
	return e.State == record.StateLost && slices.ContainsFunc(unsettled, func(u span) bool {
		return at.overlaps(u) && u.to.Sub(u.from) > lostAfter-slack
	})
}

// judgeAlarm holds the alarm to the signal, and to the true track wherever the signal has had time to settle.
func (s *soak) judgeAlarm(story []rig.Record) {
	s.complain("the alarm and the signal", alarmsAgainstSignal(story))

	var findings []string
	alarms := rig.Only(story, record.TypeAlarm)
	s.Logf("the alarm gave %d events", len(alarms))
	unsettled := append(s.unsettledSpans(), s.aftermaths()...)
	sure := func(during span) bool {
		return !slices.ContainsFunc(unsettled, during.widened(settle+slack, held).overlaps)
	}
	last := rig.Record{State: record.StateOff, Time: s.receiver.began}
	end := s.receiver.timeOf(len(s.receiver.fates))
	checkUntil := func(until time.Time) {
		for t := last.Time; t.Before(until); t = t.Add(20 * period) {
			if !s.alarmFits(last, t) && sure(instant(t)) {
				findings = append(findings, fmt.Sprintf("%s still stands at %s", describe(last), clock(t)))
				return
			}
		}
	}
	for _, e := range alarms {
		checkUntil(e.Time)
		repeats := e.State == last.State && e.Cause == last.Cause
		early := e.Time.Sub(last.Time) < watchPeriod-held/2 && sure(span{last.Time, e.Time})
		if repeats && (e.State == record.StateOff || early) {
			findings = append(findings, fmt.Sprintf("%s repeats %s", describe(e), describe(last)))
		}
		last = e
	}
	checkUntil(end)
	s.complain("the alarm", findings)
}

// alarmFits says whether an alarm event can be the latest at some time, while the signal is good.
func (s *soak) alarmFits(latest rig.Record, t time.Time) bool {
	const roundingM = 1
	believedSince := s.receiver.around(t, leavingM, 0).from
	now, lagging := berth.outsideM(s.receiver.at(t).place()), berth.outsideM(s.receiver.at(believedSince).place())
	if latest.State == record.StateOff {
		return min(now, lagging) < berthMarginM+roundingM
	}
	return latest.Cause == record.CauseOutside && max(now, lagging) > -roundingM && t.Sub(latest.Time) < watchPeriod+held/2
}

// alarmsAgainstSignal wants the alarm to ring for the signal at once when that goes blind, and for nothing else until it sees.
func alarmsAgainstSignal(story []rig.Record) (findings []string) {
	blind := false
	for i, e := range story {
		switch {
		case e.Type == record.TypeSignal:
			was := blind
			blind = e.State != record.StateOK && e.Cause != record.CauseClock
			rings := i+1 < len(story) && story[i+1].Type == record.TypeAlarm
			if blind != was && !rings {
				findings = append(findings, "no alarm follows "+describe(e))
			}
		case e.Type == record.TypeAlarm && blind != (e.Cause == record.CauseSignal):
			findings = append(findings, describe(e)+" disagrees with the signal")
		}
	}
	return findings
}
