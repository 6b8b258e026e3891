package soak

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

// slack widens a gap by what a kill can cost the spool, and by the time an exit takes to be confirmed.
const slack = 2 * time.Second

// replayWhatWasRead gives the events of an untroubled run over the fixes that the spool recorded.
func (s *soak) replayWhatWasRead() []rig.Record {
	var nmea []byte
	last, count := -1, 0
	for _, f := range rig.Read(s, s.daemon.Path("archive.jsonl")) {
		elapsed := f.Time.Sub(s.drive.Start)
		if lon, lat, _, _ := s.drive.Track(elapsed); math.Hypot(lon-f.Lon, lat-f.Lat) > 1e-7 {
			s.Fatalf("a fix that was never sent: %+v", f)
		}
		if n := int(elapsed / period); n > last { // not a redelivery
			nmea = append(nmea, s.drive.Epochs(n, n+1, period)...)
			last, count = n, count+1
		}
	}
	s.Logf("%d fixes were read and spooled, of %d sent", count, last+1)
	replay := exec.Command(rig.Binary, "replay", "-", "--emit", "event", "--zones", s.daemon.Path("site.geojson"))
	replay.Stdin = bytes.NewReader(nmea)
	out, err := replay.Output()
	rig.Check(s, err)
	return rig.Parse(s, out)
}

func (s *soak) judgeEvents(published, printed []rig.Record) {
	want := s.replayWhatWasRead()
	for name, got := range map[string][]rig.Record{"MQTT": published, "stdout": printed} {
		inside := map[string]bool{}
		for _, e := range rig.Only(got, record.TypeEnter, record.TypeExit) {
			if inside[e.Zone] == (e.Type == record.TypeEnter) {
				s.Errorf("%s: enter and exit do not alternate at %+v", name, e)
			}
			inside[e.Zone] = e.Type == record.TypeEnter
		}
		gaps := rig.Only(got, record.TypeGap)
		ours, theirs := outside(gaps, got), outside(gaps, want)
		same := 0
		for same < min(len(ours), len(theirs)) && ours[same] == theirs[same] {
			same++
		}
		if same == 0 || same < max(len(ours), len(theirs)) {
			s.Errorf("%s: after %d equal events come\n%q\nbut the replay has\n%q", name, same,
				ours[same:min(same+4, len(ours))], theirs[same:min(same+4, len(theirs))])
		}
		s.Logf("%s: %d events equal the replay's to the millisecond; %d more lie within %v of one of %d gaps",
			name, same, len(rig.Story(got))-len(ours), slack, len(gaps))
	}
	for _, f := range rig.Only(printed, record.TypeFix) {
		if f.AgeMS > 250 {
			s.Fatalf("a fix was handed over past its budget: %+v", f)
		}
	}
}

// outside describes the enters and exits that no gap covers.
func outside(gaps, records []rig.Record) []string {
	var events []string
	for _, e := range rig.Only(records, record.TypeEnter, record.TypeExit) {
		covers := func(gap rig.Record) bool {
			return e.Time.After(gap.Since.Add(-slack)) && e.Time.Before(gap.Time.Add(slack))
		}
		if !slices.ContainsFunc(gaps, covers) {
			events = append(events, fmt.Sprint(e.Type, " ", e.Zone, " ", e.Time.Format("15:04:05.000")))
		}
	}
	return events
}

type sample [3]float64

var (
	sampleNames = [...]string{"RSS in MB", "goroutines", "descriptors"}
	mayGrowBy   = sample{3, 2, 2}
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

// judgeGrowth compares the first and the last third of the life of the last process.
func (s *soak) judgeGrowth() {
	third := len(s.samples) / 3
	for i, name := range sampleNames {
		median := func(samples []sample) float64 {
			var figures []float64
			for _, one := range samples {
				figures = append(figures, one[i])
			}
			return slices.Sorted(slices.Values(figures))[len(figures)/2]
		}
		early, late := median(s.samples[:third]), median(s.samples[len(s.samples)-third:])
		s.Logf("%s: %.1f early, %.1f late", name, early, late)
		if late > early+mayGrowBy[i] {
			s.Errorf("%s grew", name)
		}
	}
}
