package input

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/system/spill"
)

const (
	// A point this far in time from its neighbours in the file, while they are close to each other, has a wrong date.
	strayMilli = int64(12 * time.Hour / time.Millisecond)
	closeMilli = int64(time.Hour / time.Millisecond)
	// loneMilli is how far a point must be from all others to have a wrong date, wherever it stands in the file.
	loneMilli = int64(365 * 24 * time.Hour / time.Millisecond)
)

// gpxPoint is a trkpt. Its fields are exported for the sorter.
type gpxPoint struct {
	UnixMilli           int64
	Lat, Lon, AccuracyM float64

	AltM, SpeedMPS, CourseDeg, HDOP, Satellites gnss.Optional

	Number, Line int // in the file
}

func (p *gpxPoint) fix() gnss.Fix {
	return gnss.Fix{
		Time: time.UnixMilli(p.UnixMilli).UTC(), Lat: p.Lat, Lon: p.Lon, AccuracyM: p.AccuracyM,
		AltM: p.AltM, SpeedMPS: p.SpeedMPS, CourseDeg: p.CourseDeg, HDOP: p.HDOP, Satellites: p.Satellites,
	}
}

func (p *gpxPoint) milliFrom(other *gpxPoint) int64 {
	return max(p.UnixMilli-other.UnixMilli, other.UnixMilli-p.UnixMilli)
}

// reason is why a point is skipped.
type reason uint8

const (
	usable reason = iota
	noTime
	badTime
	badPosition
	noFix
	wrongDate
	repeated
)

var reasonTexts = [...]string{
	noTime: "no time", badTime: "an impossible time", badPosition: "an impossible position", noFix: "no fix",
	wrongDate: "a time far from all around them", repeated: "the time of another",
}

// fault is what is wrong with a point.
type fault struct {
	reason reason
	detail error // may be nil
}

// tally counts the points that were skipped for one reason.
type tally struct {
	points int
	line   int   // of the first
	detail error // of the first
}

// gpxTrack puts the points of a file in order of time, and keeps count of those that it skips. Trackers export the
// newest first, dashcams begin in the middle, and watches repeat points in each lap.
type gpxTrack struct {
	sorter         spill.Sorter[gpxPoint]
	asWritten      neighbours
	points, played int
	skipped        [len(reasonTexts)]tally
}

func newGPXTrack() *gpxTrack {
	t := &gpxTrack{}
	t.sorter.Compare = func(a, b gpxPoint) int {
		return cmp.Or(cmp.Compare(a.UnixMilli, b.UnixMilli), cmp.Compare(a.Number, b.Number))
	}
	t.asWritten = neighbours{skip: t.skip, hasWrongDate: isStray, keep: func(p *gpxPoint) { t.sorter.Add(*p) }}
	return t
}

// add takes the file's next point.
func (t *gpxTrack) add(p gpxPoint, f fault) {
	t.points++
	p.Number = t.points
	if f.reason == usable {
		t.asWritten.add(p)
	} else {
		t.skip(&p, f)
	}
}

func (t *gpxTrack) skip(p *gpxPoint, f fault) {
	s := &t.skipped[f.reason]
	if s.points == 0 || p.Line < s.line {
		s.line = p.Line
		s.detail = f.detail
	}
	s.points++
}

// play hands on the points that can be used, in order of time.
func (t *gpxTrack) play(emit func(*gnss.Fix)) error {
	t.asWritten.end()
	var fix gnss.Fix
	sorted := neighbours{skip: t.skip, hasWrongDate: t.isLone, keep: func(p *gpxPoint) {
		t.played++
		fix = p.fix()
		emit(&fix)
	}}
	if err := t.sorter.Drain(sorted.add); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room to sort the points", err)
	}
	if sorted.taken == 1 && t.skipped[repeated].points > 0 {
		return fmt.Errorf("all its points have the time %s; export the track with the times at which it was recorded",
			sorted.latest.fix().Time.Format(time.RFC3339))
	}
	sorted.end()
	return nil
}

// isStray reports whether a point breaks a run of times. Either neighbour may be nil.
func isStray(before, p, after *gpxPoint) bool {
	if before == nil || after == nil {
		return false
	}
	apart := before.milliFrom(after)
	return apart > 0 && apart < closeMilli && p.milliFrom(before) > strayMilli
}

// isLone reports whether a point is far in time from all the others, such as in 1970. Of two, neither is.
func (t *gpxTrack) isLone(before, p, after *gpxPoint) bool {
	isFar := func(other *gpxPoint) bool { return other == nil || p.milliFrom(other) > loneMilli }
	return t.points > 2 && (before != nil || after != nil) && isFar(before) && isFar(after)
}

// checkUsable returns an error if the file has points, and none could be played for a fault in how it was written.
func (t *gpxTrack) checkUsable() error {
	switch {
	case t.played > 0 || t.points == t.skipped[noFix].points:
		return nil
	case t.points == t.skipped[noTime].points:
		return errors.New("its track has no times; export the recorded track or activity, not a route or course")
	default:
		return fmt.Errorf("no point can be used: those with %s", t.describeSkipped())
	}
}

// describeSkipped says how many points were skipped for each reason. It is empty if none were.
func (t *gpxTrack) describeSkipped() string {
	var parts []string
	for reason, s := range t.skipped {
		if s.points == 0 {
			continue
		}
		part := fmt.Sprintf("%s skipped: %d of %d, the first on line %d", reasonTexts[reason], s.points, t.points, s.line)
		if s.detail != nil {
			part += fmt.Sprint(": ", s.detail)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; with ")
}

// neighbours looks at each point of a row between the one before and the one after. It passes on those that neither
// repeat the time before nor have a wrong date.
type neighbours struct {
	hasWrongDate func(before, p, after *gpxPoint) bool
	keep         func(*gpxPoint)
	skip         func(*gpxPoint, fault)

	taken          int // less the repeats
	before, latest gpxPoint
}

func (n *neighbours) add(p gpxPoint) {
	if n.taken > 0 && p.UnixMilli == n.latest.UnixMilli {
		// A new trkseg often begins with the last point of the one before, which is worth no warning.
		isCopy := p.Number == n.latest.Number+1 && p.Lat == n.latest.Lat && p.Lon == n.latest.Lon
		if !isCopy {
			n.skip(&p, fault{reason: repeated})
		}
		return
	}
	n.settleLatest(&p)
	n.taken++
	n.before = n.latest
	n.latest = p
}

func (n *neighbours) end() { n.settleLatest(nil) }

func (n *neighbours) settleLatest(after *gpxPoint) {
	if n.taken == 0 {
		return
	}
	var before *gpxPoint
	if n.taken > 1 {
		before = &n.before
	}
	if n.hasWrongDate(before, &n.latest, after) {
		n.skip(&n.latest, fault{reason: wrongDate})
	} else {
		n.keep(&n.latest)
	}
}
