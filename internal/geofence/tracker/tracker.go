// Package tracker follows the believed track through the zones, and gives enter, exit, dwell and gap events.
//
// Enters and exits alternate for each zone, whatever it is fed. It reads no clock and opens no file.
package tracker

import (
	"cmp"
	"iter"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Settings apply to the zones that have none of their own.
type Settings struct {
	MarginM *float64      // how far clear of a zone confirms an exit; nil follows the track's accuracy
	Dwell   time.Duration // 0: none
	MaxGap  time.Duration // a jump across more time than this is a gap, wherever it leads
}

// Tracker follows the believed track through the zones, and gives its zone events. It is not safe for concurrent use.
type Tracker struct {
	visits visits

	started bool
	last    moment  // once started
	marginM float64 // its automatic margin
	atRest  bool

	nextIndex *spatial.Index // waits for the next Step
	gapCause  record.Cause   // of a gap that waits for the next Step
	lost      uint64
	seamless  bool // that gap is none

	missedSince map[string]int64 // by layer that has yet to load, the time from which the receiver has moved without it

	crossings []float64 // scratch
}

// New returns a tracker that has seen no fix.
func New(ix *spatial.Index, s Settings) *Tracker {
	return &Tracker{visits: visits{index: ix, settings: s}, missedSince: map[string]int64{}}
}

// SetIndex replaces the zones from the next Step on. What that changes is reported with cause "zones".
func (t *Tracker) SetIndex(ix *spatial.Index) { t.nextIndex = ix }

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
		if v := &t.visits.open[i]; !v.shallow {
			dst = append(dst, v.event(record.TypeEnter, t.last, record.CauseStart))
		}
	}
	return dst
}

// Visit is a zone that has been entered and not yet exited.
type Visit struct {
	Zone  string
	Since time.Time     // the time of its enter
	Step  time.Duration // of the receiver's clock since then; that time did not pass
}

// Visits yields the open visits, by zone.
func (t *Tracker) Visits() iter.Seq[Visit] {
	return func(yield func(Visit) bool) {
		for i := range t.visits.open {
			v := &t.visits.open[i]
			step := time.Duration(v.dwellFrom-v.entered) * time.Millisecond
			if !v.shallow && !yield(Visit{Zone: v.name, Since: utc(v.entered), Step: step}) {
				return
			}
		}
	}
}

// Inside lists the zones of the open visits. It is never nil, so an event shows an empty list.
func (t *Tracker) Inside() []string {
	zones := make([]string, 0, len(t.visits.open))
	for visit := range t.Visits() {
		zones = append(zones, visit.Zone)
	}
	return zones
}

// Last returns the latest point, of this run or a restored one.
func (t *Tracker) Last() (last track.Moment, ok bool) { return t.last.Moment, t.started }

// Visiting says whether any visit is open.
func (t *Tracker) Visiting() bool { return len(t.visits.open) > 0 }

// Step takes the next point of the believed track and appends the events that it confirms, with no ID or Consumer.
func (t *Tracker) Step(p *track.Point, dst []record.Event) []record.Event {
	vs := &t.visits
	if t.started && p.StepMilli != 0 {
		vs.followClock(p.StepMilli)
	}
	// The margin is the wider of the two ends', or the first good fix would make an exit of a poor one's error.
	marginM := p.MarginM()
	s := stretch{
		to: moment{p.Moment}, probe: p.Place, marginM: max(marginM, t.marginM), depthM: p.DepthM(),
		parked: t.atRest && p.AtRest(),
	}
	switch {
	case !t.started || t.gapCause != "" || p.Way != gnss.Travelled && p.Way != gnss.Jumped:
		s.marginM = marginM
		t.resume(s, p.Way)
	case p.Way == gnss.Jumped:
		t.jump(s)
	default:
		t.adoptIndex(&t.last)
		t.last.UnixMilli += p.StepMilli
		if !s.parked {
			t.noteMissed()
		}
		t.travel(&s)
	}
	t.started = true
	t.last = moment{p.Moment}
	t.marginM = marginM
	t.atRest = p.AtRest()
	return t.takeEvents(dst)
}

// Wait takes a fix that is held at rest. New zones take effect, and a dwell falls due in zones that hold it too.
func (t *Tracker) Wait(p *track.Point, dst []record.Event) []record.Event {
	if !t.started || t.gapCause != "" || p.StepMilli != 0 {
		return dst
	}
	vs := &t.visits
	t.adoptIndex(&t.last)
	s := stretch{from: t.last, to: t.last}
	s.to.UnixMilli = p.UnixMilli
	for i := range vs.open {
		if v := &vs.open[i]; vs.dwellIsDue(v, p.UnixMilli) && has(vs.holdersOf(p.Place), v.name) {
			vs.dwell(v, &s)
		}
	}
	return t.takeEvents(dst)
}

func (t *Tracker) takeEvents(dst []record.Event) []record.Event {
	vs := &t.visits
	if len(vs.events) == 0 {
		return dst
	}
	vs.order()
	t.tellInside(vs.events)
	dst = append(dst, vs.events...)
	vs.events = vs.events[:0]
	vs.ordered = 0
	return dst
}

// tellInside lists the open visits in each gap, and notes that it has interrupted those that began before it.
func (t *Tracker) tellInside(events []record.Event) {
	for i := range events {
		if e := &events[i]; e.Type == record.TypeGap {
			e.Inside = t.Inside()
			t.visits.gapMilli = e.Time.UnixMilli()
		}
	}
}

// jump takes a point to which no line leads. That is a gap if a boundary or a line to cross may have been passed.
func (t *Tracker) jump(s stretch) {
	vs := &t.visits
	t.adoptIndex(&t.last)
	vs.spent = 0
	t.crossings, _ = vs.index.Crossings(t.crossings[:0], t.last.Place, s.probe, &vs.spent)
	passed := len(t.crossings) > 0 || len(vs.index.Piercings(nil, t.last.Place, s.probe)) > 0
	unseenMilli := s.to.UnixMilli - t.last.UnixMilli
	if passed || vs.spent > spatial.MaxEffort || unseenMilli > vs.settings.MaxGap.Milliseconds() || unseenMilli < 0 {
		t.resume(s, gnss.Jumped)
		return
	}
	s.from = s.to
	s.cause = record.CauseGap
	vs.pass(&s)
}

// resume takes the first point ever, or the first after a gap.
func (t *Tracker) resume(s stretch, way gnss.Way) {
	s.from = s.to
	s.cause = record.CauseGap
	cause := record.CauseNoFix
	if way == gnss.Jumped || way == gnss.AfterDoubt {
		cause = record.CauseJump
	}
	gap := s.to.event(record.TypeGap, cmp.Or(t.gapCause, cause))
	gap.Lost = t.lost
	if t.started {
		gap.Since = utc(t.last.UnixMilli)
	} else {
		s.cause = record.CauseStart
	}
	if (t.started || t.gapCause != "") && !t.seamless {
		t.visits.emitGap(gap)
	}
	t.seamless = false
	t.adoptIndex(&s.to)
	t.visits.pass(&s)
	t.gapCause = ""
	t.lost = 0
}

// adoptIndex puts a waiting index in force, with the receiver at now.
func (t *Tracker) adoptIndex(now *moment) {
	if t.nextIndex == nil {
		return
	}
	t.visits.index = t.nextIndex
	t.nextIndex = nil
	if t.started {
		t.tellMissed(now)
		t.visits.rezone(t.last, *now, t.marginM)
	}
}

// travel moves to the end of s along a straight line.
func (t *Tracker) travel(s *stretch) {
	vs, from := &t.visits, t.last.Place
	vs.spent = 0
	s.from = t.last
	s.cause = record.CauseCrossed
	var near bool
	t.crossings, near = vs.index.Crossings(t.crossings[:0], from, s.probe, &vs.spent)
	if !near && vs.asked == (question{vs.index, from}) {
		vs.asked.place = s.probe // the answer still holds
	}
	if near {
		t.cross(s)
	}
	vs.pass(s)
}

// cross cuts s wherever it meets an edge, passes the pieces, and leaves of s only its end. Asking which zones hold the
// middle of each piece, rather than counting crossings, makes nothing of the edges where a zone's own polygons meet or
// overlap.
//
// Each piece costs as much as a fix, so a line through a tangle of edges is followed only as far as MaxEffort goes.
// The rest of it is a gap.
func (t *Tracker) cross(s *stretch) {
	vs, to := &t.visits, s.to
	if len(t.crossings) > 0 {
		t.crossings = append(t.crossings, 1) // the fix itself may be on an edge, unlike the piece before it
	}
	begin := 0.0
	for _, end := range t.crossings {
		if end > begin && vs.spent <= spatial.MaxEffort {
			s.to = t.last.towards(to, end)
			s.probe = t.last.Towards(to.Place, (begin+end)/2)
			vs.spent += spatial.Effort(vs.index.Cost(s.probe.Lon, s.probe.Lat))
			vs.pass(s)
			s.from = s.to
			begin = end
		}
	}
	if vs.spent > spatial.MaxEffort && begin < 1 {
		gap := to.event(record.TypeGap, record.CauseOverload)
		gap.Since = utc(s.from.UnixMilli)
		vs.emitGap(gap)
		s.from = to
		s.cause = record.CauseGap
	}
	s.to = to
	s.probe = to.Place
}
