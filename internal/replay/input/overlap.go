package input

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// longestCoveredStep keeps a night, or a step to a wrong date, from counting as time that a file covers.
	longestCoveredStep = time.Hour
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
	o.earlier, o.skipped = nil, 0
	if f.kind != Segment && within(o.covered, f.begins) {
		o.earlier = slices.Clone(o.covered)
	}
}

func (o *overlap) skips(f *gnss.Fix) bool {
	switch last := len(o.covered) - 1; {
	case f.DateAssumed:
	case within(o.earlier, f.Time):
		o.skipped++
		return true
	case last >= 0 && carriesOn(o.covered[last].To, f.Time):
		o.covered[last].To = f.Time
	case last < 0 || !o.covered[last].Has(f.Time):
		o.covered = append(o.covered[max(len(o.covered)-maxCovered, 0):], Period{f.Time, f.Time})
	}
	return false
}

func carriesOn(from, to time.Time) bool {
	step := to.UnixMilli() - from.UnixMilli()
	return step > 0 && step < longestCoveredStep.Milliseconds()
}

func within(periods []Period, t time.Time) bool {
	return slices.ContainsFunc(periods, func(p Period) bool { return p.Has(t) })
}
