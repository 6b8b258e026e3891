package input

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// longestCoveredPause keeps a night, or a jump to a wrong date, from counting as time that a file covers.
	longestCoveredPause = time.Hour
	// maxCovered is how many periods are remembered. A drive has a few a day.
	maxCovered = 1000
)

// overlap finds the fixes of a file that begins within the files before it, as a copy or a second export does.
// Played again, they would count each visit twice.
type overlap struct {
	covered []Period // by the fixes so far, the latest last
	earlier []Period // by the files before, if this one begins within them
	skipped int      // in this file
}

func (o *overlap) begin(f *File) {
	o.earlier = nil
	o.skipped = 0
	if f.kind != segmentKind && within(o.covered, f.begins) {
		o.earlier = slices.Clone(o.covered)
	}
}

// repeats reports whether the files before have covered the time of a fix.
func (o *overlap) repeats(f *gnss.Fix) bool { return !f.DateAssumed && within(o.earlier, f.Time) }

// cover adds the time of a fix to the latest period, or begins another with it.
func (o *overlap) cover(f *gnss.Fix) {
	if f.DateAssumed {
		return
	}
	if len(o.covered) > 0 {
		latest := &o.covered[len(o.covered)-1]
		if carriesOn(latest.To, f.Time) {
			latest.To = f.Time
			return
		}
		if latest.Has(f.Time) {
			return
		}
	}
	if len(o.covered) > maxCovered {
		o.covered = o.covered[1:]
	}
	o.covered = append(o.covered, Period{From: f.Time, To: f.Time})
}

func carriesOn(from, to time.Time) bool {
	pause := to.UnixMilli() - from.UnixMilli()
	return pause > 0 && pause < longestCoveredPause.Milliseconds()
}

func within(periods []Period, t time.Time) bool {
	return slices.ContainsFunc(periods, func(p Period) bool { return p.Has(t) })
}
