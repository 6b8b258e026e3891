package soak

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

// evidence is the stretch of track that decides an event of some type. If gnssd was fed all of it, the event is owed.
type evidence struct {
	before, after time.Duration
	earlierM      float64 // driven before the event, after before ends
	furtherM      float64 // driven after the event, before after begins
	tolerance     time.Duration
}

const (
	// held is how long gnssd may take to believe a fix of this track.
	held = time.Second
	// betweenFixes is by how much the time of a crossing may be off. Noise takes some fixes, and so does the thinning of
	// a long row of held ones, which a replay may begin at another fix.
	betweenFixes = 4 * period
	// leavingM is how far the vehicle may go from a place of rest before gnssd believes that.
	leavingM = 12
	// widestMarginM is the most that the automatic margin comes to, and a few fixes more.
	widestMarginM = 45
)

// replayable has the types that a replay must agree on. The signal and an alarm's repeats go by the host's clock too,
// and have judges of their own.
var replayable = map[record.Type]evidence{
	record.TypeEnter:     {before: held, after: held, earlierM: widestMarginM, furtherM: leavingM}, // The last visit must have ended.
	record.TypeExit:      {before: held, after: held, furtherM: widestMarginM},
	record.TypeCross:     {before: held, after: held, furtherM: widestMarginM},
	record.TypeDwell:     {before: 2*time.Second + held, after: held},
	record.TypeApproach:  {before: held, after: held, furtherM: leavingM, tolerance: time.Second},
	record.TypeOverspeed: {before: 10 * time.Second, after: 3*time.Second + held, furtherM: widestMarginM, tolerance: 100 * time.Millisecond},
	record.TypeStop:      {before: 10 * time.Second, after: 3*time.Second + held, earlierM: leavingM, tolerance: 100 * time.Millisecond},
	record.TypeMove:      {before: 10 * time.Second, after: held, earlierM: leavingM, furtherM: 100, tolerance: 100 * time.Millisecond},
}

// story is the events that gnssd made, in order, each as it first came to the witness.
func (s *soak) story() []arrival {
	return slices.DeleteFunc(firstArrivals(s.sinks[0]), isDeliveryGap)
}

func recordsOf(arrivals []arrival) (records []rig.Record) {
	for _, a := range arrivals {
		records = append(records, a.event.Record)
	}
	return records
}

// judgeStory holds the events to the true track, to a replay of the bytes that were fed, and to the recording.
func (s *soak) judgeStory(story []arrival) {
	got := recordsOf(story)
	s.judgeNumbers(got)
	s.judgeDates(story)
	blind := append(s.blindSpans(), s.aftermaths()...)
	s.judgeTrackGaps(got, blind)
	seen := func(e rig.Record) bool {
		decidedBy, known := s.decidedBy(e)
		return known && !slices.ContainsFunc(blind, decidedBy.overlaps)
	}
	crossings := rig.Only(got, record.TypeEnter, record.TypeExit, record.TypeCross)
	s.compare("the true track", crossings, s.receiver.crossings(), seen, func(a, b rig.Record) bool {
		const roundingM = 0.05 // by UBX, along a track that meets the edge aslant
		return a.Time.Sub(b.Time).Abs() <= betweenFixes || math.Abs(s.receiver.at(a.Time).metres-s.receiver.at(b.Time).metres) <= roundingM
	})
	fed := s.replay(bytes.NewReader(s.receiver.fed), "-", "--config", s.daemon.Path("gnssd.yaml"))
	s.compare("a replay of what was fed", got, fed, seen, func(a, b rig.Record) bool {
		return a.Time.Sub(b.Time).Abs() <= max(replayable[a.Type].tolerance, betweenFixes)
	})

	// A crash may cost the recording its end, so it is held only to what the last process alone decided.
	recorded := func(e rig.Record) bool {
		decidedBy, known := s.decidedBy(e)
		return known && decidedBy.from.After(s.startedAt)
	}
	recording := s.replay(nil, s.daemon.Path("recordings"))
	s.compare("the recording", got, recording, recorded, func(a, b rig.Record) bool { return a.Time.Equal(b.Time) })
}

func (s *soak) decidedBy(e rig.Record) (during span, known bool) {
	needs, known := replayable[e.Type]
	return s.receiver.around(e.Time, needs.earlierM, needs.furtherM).widened(needs.before, needs.after), known
}

// judgeDates lets only a step of the clock put an event on another clock.
func (s *soak) judgeDates(story []arrival) {
	var findings []string
	for _, a := range story {
		stepped := func(in injection) bool { return in.steps && in.widened(0, slack).overlaps(span{a.event.Time, a.at}) }
		if a.event.ahead != 0 && !s.anyFault(stepped) {
			findings = append(findings, fmt.Sprintf("%s is %v ahead", describe(a.event.Record), a.event.ahead))
		}
	}
	s.complain("the dates", findings)
}

func (s *soak) replay(input io.Reader, args ...string) []rig.Record {
	emit := strings.ReplaceAll(events.String(), " ", "")
	replay := exec.Command(rig.Binary, append([]string{"replay", "--emit", emit}, args...)...)
	replay.Stdin = input
	out, err := replay.Output()
	rig.Check(s, err)
	records := rig.Parse(s, out)
	for i := range records {
		s.receiver.unstep(&records[i])
	}
	return records
}

// blindSpans are the times of which gnssd may not know the track, by the soak's own account.
func (s *soak) blindSpans() []span {
	blind := s.receiver.holes()
	for _, in := range s.injected {
		switch {
		case in.blinds:
			blind = append(blind, in.widened(slack, time.Second))
		case in.misleads:
			blind = append(blind, in.span)
		case in.steps:
			blind = append(blind, instant(in.from), instant(in.to))
		}
	}
	return blind
}

// aftermaths are the times in which a near jump that was believed still tells on the events. It may have opened a visit
// that far ahead, and the margin that it has widened keeps that open.
func (s *soak) aftermaths() (spans []span) {
	for _, in := range s.injected {
		if in.lingers {
			spans = append(spans, s.receiver.around(in.to, 0, nearJumpM+widestMarginM))
		}
	}
	return spans
}

// judgeNumbers finds an event that reached no sink, by the count at the end of each process's ids. The first
// may be any, since a start spends some on the open visits, for sinks that are new.
func (s *soak) judgeNumbers(story []rig.Record) {
	var findings []string
	last := map[string]int{}
	for _, e := range story {
		process, count, _ := strings.Cut(e.ID, "-")
		n, err := strconv.Atoi(count)
		before, begun := last[process]
		if err != nil || begun && n != before+1 {
			findings = append(findings, fmt.Sprintf("%s follows number %d", describe(e), before))
		}
		last[process] = n
	}
	s.complain("the witness's ids", findings)
}

// judgeTrackGaps wants a fault behind each gap in the track, and a gap behind each restart.
func (s *soak) judgeTrackGaps(story []rig.Record, blind []span) {
	var findings []string
	gaps := rig.Only(story, record.TypeGap)
	for _, gap := range gaps {
		if !slices.ContainsFunc(blind, instant(gap.Time).widened(held, held).overlaps) {
			findings = append(findings, "no fault explains "+describe(gap))
		}
	}
	for _, in := range s.injected {
		covers := func(gap rig.Record) bool {
			return gap.Cause == record.CauseRestart && span{gap.Since, gap.Time}.overlaps(in.widened(slack, 0))
		}
		if in.restarts && !in.damages && !slices.ContainsFunc(gaps, covers) {
			findings = append(findings, fmt.Sprintf("no gap tells of the %s at %s", in.name, clock(in.from)))
		}
	}
	s.complain("gaps in the track", findings)
}

// compare fails unless each owed event, of either side, has a twin of its own on the other.
func (s *soak) compare(reference string, got, want []rig.Record, owed func(rig.Record) bool, coincide func(a, b rig.Record) bool) {
	var findings []string
	same := 0
	unmatched := slices.Clone(want)
	for _, e := range got {
		twin := slices.IndexFunc(unmatched, func(w rig.Record) bool {
			return w.Type == e.Type && w.Zone == e.Zone && w.State == e.State && w.Cause == e.Cause && coincide(e, w)
		})
		if twin >= 0 {
			unmatched = slices.Delete(unmatched, twin, twin+1)
			same++
		} else if owed(e) {
			findings = append(findings, "only gnssd has "+describe(e))
		}
	}
	owedCount := 0
	for _, w := range want {
		if owed(w) {
			owedCount++
		}
	}
	for _, w := range unmatched {
		if owed(w) {
			findings = append(findings, "gnssd lacks "+describe(w))
		}
	}
	if owedCount == 0 {
		findings = append(findings, "the faults left nothing to compare; soak for longer")
	}
	s.complain(reference, findings)
	s.Logf("%s has %d events, of which %d are owed whatever the faults; gnssd has %d", reference, len(want), owedCount, same)
}
