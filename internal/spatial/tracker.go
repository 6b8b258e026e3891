package spatial

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Settings apply to the whole tracker, or to the zones that have none of their own.
type Settings struct {
	MarginM *float64      // how far clear of a zone confirms an exit; nil follows each fix's accuracy
	Dwell   time.Duration // 0: none
	MaxGap  time.Duration // no line is drawn between fixes further apart
}

// Tracker turns one receiver's fixes into zone events. It is not safe for concurrent use.
//
// It decides which fixes to believe and what line joins them; its visits follow that line through the zones.
type Tracker struct {
	visits visits
	maxGap time.Duration
	motion motion

	started  bool
	last     fix // the latest believed fix, once started
	doubting bool
	doubted  fix // a later one that the next must bear out, while doubting

	dateAssumed bool // of the latest fix

	nextIndex *Index       // waits for the next Step
	gapCause  record.Cause // of a gap that waits for the next Step
	lost      uint64

	crossings []float64 // scratch
}

// NewTracker returns a tracker that has seen no fix.
func NewTracker(ix *Index, s Settings) *Tracker {
	return &Tracker{visits: visits{index: ix, settings: s}, maxGap: s.MaxGap}
}

// SetIndex replaces the zones from the next Step on. What that changes is reported with cause "zones".
func (t *Tracker) SetIndex(ix *Index) { t.nextIndex = ix }

// Break says that fixes were lost. The next Step gives a gap with cause "overload".
func (t *Tracker) Break(lost uint64) {
	t.lost += lost
	if t.gapCause == "" {
		t.gapCause = record.CauseOverload
	}
}

// Standing appends an enter with cause "start" for each zone that has been entered and not yet exited.
func (t *Tracker) Standing(dst []record.Event) []record.Event {
	for i := range t.visits.open {
		dst = append(dst, t.visits.open[i].event(record.TypeEnter, t.last.moment, record.CauseStart))
	}
	return dst
}

// Step takes the next fix and appends the events that it confirms. Their ID and Consumer are left empty.
func (t *Tracker) Step(p gnss.Point, dst []record.Event) []record.Event {
	next := newFix(p)
	t.alignClock(&next, p.DateAssumed)
	t.visits.events, t.visits.ordered = t.visits.events[:0], 0
	doubtedBefore := t.doubting
	if t.doubting && !t.isGap(&t.doubted, &next) {
		t.settleDoubt(&next)
	}
	t.doubting = false

	switch {
	case t.started && !t.isGap(&t.last, &next):
		t.adoptIndex(&t.last)
		if t.motion.plausible(&t.last, &next) {
			t.travel(&next)
		} else {
			t.doubting, t.doubted = true, next
		}
	case !doubtedBefore && t.reappearsTooFar(&next): // only once, or fixes that are all far apart might never count
		t.doubting, t.doubted = true, next
	default:
		t.resume(&next)
	}
	if len(t.visits.events) > 1 {
		t.visits.order()
	}
	return append(dst, t.visits.events...)
}

// reappearsTooFar reports whether the first fix after a loss of signal is out of reach of the last one before it.
func (t *Tracker) reappearsTooFar(next *fix) bool {
	return t.started && t.gapCause == "" && next.unixMilli > t.last.unixMilli && !t.motion.plausible(&t.last, next)
}

func (t *Tracker) isGap(from, to *fix) bool {
	elapsed := to.unixMilli - from.unixMilli
	return t.gapCause != "" || elapsed < 0 || elapsed > t.maxGap.Milliseconds()
}

func (t *Tracker) settleDoubt(next *fix) {
	switch ruling := t.motion.rule(&t.last, &t.doubted, next); {
	case ruling == strayed:
	case t.isGap(&t.last, &t.doubted):
		t.resume(&t.doubted)
	case ruling == jumped:
		t.land(&t.doubted, record.CauseGap)
	case ruling == spedUp:
		t.travel(&t.doubted)
	}
}

// resume takes the first fix ever, or the first that is believed after a gap.
func (t *Tracker) resume(next *fix) {
	gap := next.event(record.TypeGap, t.gapCause)
	gap.Lost = t.lost
	cause := record.CauseStart
	if t.started {
		cause, gap.Since = record.CauseGap, utc(t.last.unixMilli)
		if gap.Cause == "" {
			gap.Cause = record.CauseNoFix
		}
		t.visits.turnBack(max(0, t.last.unixMilli-next.unixMilli))
	}
	if gap.Cause != "" {
		t.visits.emitGap(gap)
	}
	t.adoptIndex(next)
	t.land(next, cause)
	t.started, t.motion, t.gapCause, t.lost = true, motion{}, "", 0
}

// adoptIndex puts a waiting index in force, with the receiver at now.
func (t *Tracker) adoptIndex(now *fix) {
	if t.nextIndex == nil {
		return
	}
	t.visits.index, t.nextIndex = t.nextIndex, nil
	if t.started {
		t.visits.rezone(&t.last, now)
	}
}

// land moves to a fix without drawing a line to it.
func (t *Tracker) land(to *fix, cause record.Cause) {
	t.visits.pass(&stretch{to.moment, to.moment, to.point, to.accuracyM, cause})
	t.last = *to
}

// travel moves to a fix along a straight line, cut wherever it meets an edge. Asking which zones hold the middle of
// each piece, rather than counting crossings, makes nothing of the edges where a zone's own polygons meet or overlap.
//
// Each piece costs as much as a fix, so a line through a tangle of edges is followed only as far as maxEffort goes.
// The rest of it is a gap.
func (t *Tracker) travel(to *fix) {
	vs := &t.visits
	vs.spent = 0
	s := stretch{from: t.last.moment, accuracyM: to.accuracyM, cause: record.CauseCrossed}
	t.crossings = vs.index.exact.crossings(t.crossings[:0], t.last.point, to.point, &vs.spent)
	if len(t.crossings) > 0 {
		t.crossings = append(t.crossings, 1) // the fix itself may be on an edge, unlike the piece before it
	}
	begin := 0.0
	for _, end := range t.crossings {
		if end > begin && vs.spent <= maxEffort {
			s.to, s.probe = t.last.towards(to.moment, end), t.last.towards(to.moment, (begin+end)/2).point
			vs.spent += effort(vs.index.Cost(s.probe.x, s.probe.y))
			vs.pass(&s)
			s.from, begin = s.to, end
		}
	}
	if vs.spent > maxEffort && begin < 1 {
		gap := to.event(record.TypeGap, record.CauseOverload)
		gap.Since = utc(s.from.unixMilli)
		vs.emitGap(gap)
		s.from, s.cause = to.moment, record.CauseGap
	}
	s.to, s.probe = to.moment, to.point
	vs.pass(&s)
	t.motion.follow(&t.last, to)
	t.last = *to
}

func (m moment) event(kind record.Type, cause record.Cause) record.Event {
	return record.Event{Type: kind, Time: utc(m.unixMilli), Lat: m.y, Lon: m.x, Cause: cause}
}

func utc(unixMilli int64) time.Time { return time.UnixMilli(unixMilli).UTC() }
