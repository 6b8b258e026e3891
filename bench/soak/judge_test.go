package soak

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

const (
	// slack widens a gap by what a kill can cost the spool, and by the time an exit takes to be confirmed.
	slack = 2 * time.Second
	// ruleSlack is the same for the rules, which take some seconds to decide.
	ruleSlack = 10 * time.Second
	// ruleTolerance allows for the GGAs that noise has hidden from the daemon, and not from the replay.
	ruleTolerance = 500 * time.Millisecond
	// damageReach is how far back the bytes that a damaged file loses may go.
	damageReach = 30 * time.Second
)

// ruleTypes leaves out approach, which only the recording can vouch for: going clear of a zone takes a distance that
// follows the accuracy, and noise widens that for the daemon alone.
var ruleTypes = []record.Type{record.TypeOverspeed, record.TypeStop, record.TypeMove}

type span struct{ from, to time.Time }

func (s *soak) replay(input io.Reader, args ...string) []rig.Record {
	replay := exec.Command(rig.Binary, append([]string{"replay", "--emit", "event,approach,overspeed,stop,move"}, args...)...)
	replay.Stdin = input
	out, err := replay.Output()
	rig.Check(s, err)
	return rig.Parse(s, out)
}

// replayWhatWasRead gives the events of an untroubled run over the fixes that the spool recorded.
func (s *soak) replayWhatWasRead() []rig.Record {
	var input bytes.Buffer
	last := -1
	for _, f := range rig.Read(s, s.daemon.Path("archive.jsonl")) {
		elapsed := f.Time.Sub(s.drive.Start)
		if lon, lat, _, _ := s.drive.Track(elapsed); math.Hypot(lon-f.Lon, lat-f.Lat) > 2e-7 {
			s.Fatalf("a fix that was never sent: %+v", f)
		}
		if n := int(elapsed / period); n > last { // not a redelivery
			epoch := s.epoch(n)
			if f.SpeedMPS == nil && !s.sentBinary[n] { // its RMC, which comes first, was lost
				_, epoch, _ = bytes.Cut(epoch, []byte("\n"))
			}
			input.Write(epoch)
			last, s.spooled = n, append(s.spooled, f.Time)
		}
	}
	s.Logf("%d fixes were read and spooled, of %d sent", len(s.spooled), last+1)
	return s.replay(&input, "-", "--config", s.daemon.Path("gnssd.yaml"))
}

func (s *soak) judgeEvents(sink string, got, want []rig.Record) {
	s.judgeAlternation(sink, got)
	unsure := append(slices.Clone(s.damaged), span{s.endedAt, s.endedAt}) // the last exit may yet wait for its margin
	for _, gap := range rig.Only(got, record.TypeGap) {
		switch {
		case gap.Cause == record.CauseRestart && !gap.Since.IsZero(): // the last fixes before it may not have been spooled
			next, _ := slices.BinarySearchFunc(s.spooled, gap.Since, time.Time.Compare)
			unsure = append(unsure, span{s.spooled[max(0, next-1)], gap.Time})
		case !gap.Since.IsZero():
			unsure = append(unsure, span{gap.Since, gap.Time})
		default:
			unsure = append(unsure, span{gap.Time.Add(-damageReach), gap.Time})
			s.Logf("%s: a gap with cause %s stands for %d events at %s", sink, gap.Cause, gap.Lost, gap.Time.Format(time.TimeOnly))
		}
	}
	crossings := s.compare(sink, got, want, unsure, slack, 0, record.TypeEnter, record.TypeExit)
	rules := 0
	for _, t := range ruleTypes {
		rules += s.compare(sink, got, want, unsure, ruleSlack, ruleTolerance, t)
	}
	if crossings == 0 {
		s.Errorf("%s: no event could be compared", sink)
	}
	s.Logf("%s: %d of %d enters and exits equal the replay's to the millisecond, and %d of %d events of rules agree; "+
		"the rest lie near one of %d gaps and damaged files", sink, crossings, len(rig.Story(got)), rules, len(rig.Only(got, ruleTypes...)), len(unsure)-1)
}

// judgeAlternation holds a sink to enter, exit, enter for each zone. Only a gap that stands for lost events excuses it.
func (s *soak) judgeAlternation(sink string, got []rig.Record) {
	inside, excused := map[string]bool{}, false
	for _, e := range rig.Only(got, record.TypeEnter, record.TypeExit, record.TypeGap) {
		if e.Type == record.TypeGap {
			if e.Cause == record.CauseOutbox || e.Cause == record.CauseRefused {
				clear(inside)
				excused = true
			}
			continue
		}
		if was, known := inside[e.Zone]; (known || !excused) && was == (e.Type == record.TypeEnter) {
			s.Errorf("%s: enter and exit do not alternate at %+v", sink, e)
		}
		inside[e.Zone] = e.Type == record.TypeEnter
	}
}

// compare fails unless the two have the same events of these types away from the unsure spans, and counts them.
func (s *soak) compare(sink string, got, want []rig.Record, unsure []span, slack, tolerance time.Duration, types ...record.Type) int {
	sure := func(records []rig.Record) []rig.Record {
		// An exit is sent once it is confirmed, which a restart can make sooner or later.
		byTime := slices.SortedStableFunc(slices.Values(rig.Only(records, types...)), func(a, b rig.Record) int { return a.Time.Compare(b.Time) })
		return slices.DeleteFunc(byTime, func(e rig.Record) bool {
			return slices.ContainsFunc(unsure, func(u span) bool { return e.Time.After(u.from.Add(-slack)) && e.Time.Before(u.to.Add(slack)) })
		})
	}
	ours, theirs := sure(got), sure(want)
	same := 0
	for ; same < min(len(ours), len(theirs)); same++ {
		a, b := ours[same], theirs[same]
		if a.Type != b.Type || a.Zone != b.Zone || a.State != b.State || a.Time.Sub(b.Time).Abs() > tolerance {
			break
		}
	}
	if same < max(len(ours), len(theirs)) {
		s.Errorf("%s: after %d equal events come\n%q\nbut the replay has\n%q", sink, same, describe(ours[same:]), describe(theirs[same:]))
		s.logAround(got, slices.Concat(ours[same:], theirs[same:])[0].Time)
	}
	return same
}

func (s *soak) logAround(records []rig.Record, at time.Time) {
	for _, e := range records {
		if *verbose && e.Type.IsEvent() && e.Time.Sub(at).Abs() < ruleSlack {
			s.Log(e.ID, e.Type, e.Zone, e.State, e.Cause, e.Since.Format(time.StampMilli), e.Time.Format(time.StampMilli), e.Inside)
		}
	}
}

func describe(events []rig.Record) (first []string) {
	for _, e := range events[:min(len(events), 4)] {
		first = append(first, fmt.Sprint(e.Type, " ", e.Zone, e.State, " ", e.Time.Format("15:04:05.000")))
	}
	return first
}

func (s *soak) judgeAges(printed []rig.Record) {
	for _, f := range rig.Only(printed, record.TypeFix) {
		if f.AgeMS > 250 {
			s.Fatalf("a fix was handed over past its budget: %+v", f)
		}
	}
}

// judgeRecording compares the last process's events with a replay of the recorder's folder.
func (s *soak) judgeRecording(written []rig.Record) {
	earlier := []span{{s.drive.Start, s.startedAt}}
	same := s.compare("the recording", written, s.replay(nil, s.daemon.Path("recordings")), earlier, 0, 0,
		record.TypesOf(record.AllTypes...).Events().List()...)
	s.Logf("the recording gives the last process's %d events", same)
}

// judgeRecovery waits for corrections, time and the store to work again after the last fault.
func (s *soak) judgeRecovery() {
	for deadline := time.Now().Add(2 * time.Minute); ; s.watch(time.Second) {
		h := s.daemon.Health()
		if h.Corrections.State == figures.CorrectionsOK && h.Chrony.State == figures.ChronyOK && h.Store.Error == "" && h.Zones.Error == "" {
			s.Logf("the last process passed on %d corrections and %d time samples", h.Corrections.Messages, h.Chrony.Samples)
			return
		}
		if time.Now().After(deadline) {
			s.Errorf("no recovery: %q; chrony %+v", h.Reasons, h.Chrony)
			return
		}
	}
}

type sample [3]float64

var (
	sampleNames = [...]string{"RSS in MB", "goroutines", "descriptors"}
	// The recorder's queue may first fill late in a run. That is 2 MB, which the collector's headroom doubles.
	mayGrowBy = sample{6, 2, 2}
)

func (s *soak) sample() sample {
	metrics, err := s.daemon.Get("/metrics")
	rig.Check(s, err)
	_, after, _ := strings.Cut(string(metrics), "\ngnssd_goroutines ")
	var goroutines float64
	_, err = fmt.Sscan(after, &goroutines)
	rig.Check(s, err)
	return sample{s.daemon.Figure("status", "VmRSS") / 1024, goroutines, float64(s.daemon.Descriptors())}
}

// judgeGrowth compares the second and the last quarter of the life of the last process. In the first, its buffers fill.
func (s *soak) judgeGrowth() {
	quarter := len(s.samples) / 4
	for i, name := range sampleNames {
		median := func(samples []sample) float64 {
			var values []float64
			for _, one := range samples {
				values = append(values, one[i])
			}
			return slices.Sorted(slices.Values(values))[len(values)/2]
		}
		early, late := median(s.samples[quarter:2*quarter]), median(s.samples[3*quarter:])
		s.Logf("%s: %.1f early, %.1f late", name, early, late)
		if late > early+mayGrowBy[i] {
			s.Errorf("%s grew", name)
		}
	}
}
