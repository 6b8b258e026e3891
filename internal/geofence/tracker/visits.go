package tracker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// minMarginM makes sure that rounding at a seam between a zone's polygons is never an exit.
const minMarginM = 0.001

// stretch is a piece of the track, possibly of no length, all of which is in the same zones as its probe.
type stretch struct {
	from, to moment
	probe    gnss.Place
	marginM  float64      // the automatic one
	depthM   float64      // how far inside a zone it must be to have entered
	parked   bool         // the receiver is at rest all along it
	cause    record.Cause // of whatever differs from the stretch before
}

// visits holds the open visits. Only opening one gives an enter, and only closing one an exit, so the two alternate.
type visits struct {
	index    *spatial.Index
	settings Settings
	open     []visit        // by name
	closed   []string       // the stored visits that have ended since
	events   []record.Event // of the current step
	ordered  int            // how many of those have their final place
	spent    spatial.Effort // on the current line

	// gapMilli is when the latest gap ended, or 0. An exit tells of one in its visit, for a consumer that takes no gaps.
	gapMilli int64

	ruler   gnss.Ruler
	holders []string         // of the latest probe
	asked   question         // that they answer
	margins []spatial.Margin // of the zones that the receiver has left but may not be clear of
}

// question asks an index which zones hold a point.
type question struct {
	index *spatial.Index
	place gnss.Place
}

// holdersOf returns the zones that hold a place. It remembers its latest answer.
func (vs *visits) holdersOf(p gnss.Place) []string {
	ix := vs.index
	if q := (question{ix, p}); q != vs.asked {
		vs.asked = q
		vs.holders = ix.Holders(vs.holders[:0], p)
	}
	return vs.holders
}

// pass follows the track along one stretch.
func (vs *visits) pass(s *stretch) {
	holders := vs.holdersOf(s.probe)
	vs.spent += spatial.Effort(len(holders) + len(vs.open))
	vs.margins = vs.margins[:0]
	rest, visited := holders, 0
	for i := range vs.open {
		v := &vs.open[i]
		for len(rest) > 0 && rest[0] < v.name {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == v.name {
			v.comeBack()
			v.meet(vs.index.PropertiesAt(v.zone, s.probe))
			rest = rest[1:]
			visited++
		} else if !v.awaited {
			v.leave(s.from, s.cause)
			metres := vs.marginOf(v, s.marginM)
			if s.parked {
				metres += s.marginM // Wander must not take it clear.
			}
			if !v.shallow && v.mayBeClear(s.probe, metres, &vs.ruler) {
				vs.margins = append(vs.margins, spatial.Margin{Zone: v.zone, Metres: metres})
			}
		}
	}
	if len(vs.margins) > 0 {
		vs.index.Measure(vs.margins, s.probe, &vs.spent)
		vs.closeIf(func(v *visit) bool { return !v.awaited && v.leftCause != "" && vs.isClear(v) })
	}
	if visited < len(holders) {
		vs.enter(holders, s)
	}
	vs.deepen(s)
	for i := range vs.open {
		if v := &vs.open[i]; vs.dwellIsDue(v, s.to.UnixMilli) {
			vs.dwell(v, s)
		}
	}
}

// enter opens a visit to each of the named zones, which are in order, that has none.
func (vs *visits) enter(names []string, s *stretch) {
	before, i := len(vs.open), 0
	for _, name := range names {
		for i < before && vs.open[i].name < name {
			i++
		}
		if i < before && vs.open[i].name == name {
			i++
			continue
		}
		zone, _ := vs.index.Find(name)
		v := visit{
			name: name, properties: vs.index.PropertiesAt(zone, s.probe), zone: zone,
			entered: s.from.UnixMilli, dwellFrom: s.from.UnixMilli, changed: true,
		}
		if s.depthM > 0 {
			v.shallow = true
			v.entry, v.entryCause = s.from, s.cause
			v.roomM = roomShare * vs.index.AreaPerBoundaryM(zone)
		} else {
			vs.emit(v.event(record.TypeEnter, s.from, s.cause))
		}
		vs.open = append(vs.open, v)
	}
	if len(vs.open) > before {
		slices.SortFunc(vs.open, func(a, b visit) int { return strings.Compare(a.name, b.name) })
	}
}

// closeIf asks of each visit in order whether it is over, and gives the exits of those that are.
func (vs *visits) closeIf(over func(*visit) bool) {
	kept := 0
	for i := range vs.open {
		v := &vs.open[i]
		if over(v) {
			if !v.shallow {
				exit := v.event(record.TypeExit, v.left, v.leftCause)
				exit.Interrupted = vs.gapMilli != 0 && v.dwellFrom < vs.gapMilli
				vs.emit(exit)
			}
			if v.stored {
				vs.closed = append(vs.closed, v.name)
			}
			continue
		}
		if kept != i {
			vs.open[kept] = *v
		}
		kept++
	}
	vs.open = vs.open[:kept]
}

func (vs *visits) marginOf(v *visit, automaticM float64) float64 {
	if fixed := cmp.Or(vs.index.MarginM(v.zone), vs.settings.MarginM); fixed != nil {
		return max(*fixed, minMarginM)
	}
	return automaticM
}

// isClear reports whether the receiver was measured to be beyond the visit's margin.
func (vs *visits) isClear(v *visit) bool {
	m := spatial.FindMargin(vs.margins, v.zone)
	return m != nil && !m.Within
}

// dwellIsDue says whether a visit that is inside its zone has lasted for its dwell time by then.
func (vs *visits) dwellIsDue(v *visit, unixMilli int64) bool {
	if v.dwelt || v.awaited || v.shallow || v.leftCause != "" {
		return false
	}
	wait := vs.dwellMilli(v)
	return wait > 0 && v.dwellFrom+wait <= unixMilli
}

func (vs *visits) dwellMilli(v *visit) int64 {
	return cmp.Or(vs.index.Dwell(v.zone), vs.settings.Dwell).Milliseconds()
}

// dwell gives a dwell that is due by the end of a stretch.
func (vs *visits) dwell(v *visit, s *stretch) {
	due := v.dwellFrom + vs.dwellMilli(v)
	at := s.from
	if due > at.UnixMilli {
		at = at.towards(s.to, float64(due-at.UnixMilli)/float64(s.to.UnixMilli-at.UnixMilli))
	}
	v.dwelt = true
	v.changed = true
	vs.emit(v.event(record.TypeDwell, at, ""))
}

// followClock moves the visits with a step of the receiver's clock, so that each keeps the time that it has lasted, and
// no exit is dated after the next enter. The time of an enter stays as it was sent.
func (vs *visits) followClock(stepMilli int64) {
	if vs.gapMilli != 0 {
		vs.gapMilli += stepMilli
	}
	for i := range vs.open {
		v := &vs.open[i]
		v.dwellFrom += stepMilli
		v.entry.UnixMilli += stepMilli
		v.changed = true
		if v.leftCause != "" {
			v.left.UnixMilli += stepMilli
		}
	}
}

func (vs *visits) emit(e record.Event) { vs.events = append(vs.events, e) }

// emitGap adds a gap, which no event passes in either direction.
func (vs *visits) emitGap(gap record.Event) {
	vs.order()
	vs.emit(gap)
	vs.ordered++
}

// order sorts the events since the last gap by time. At one instant, those of earlier visits come before those of
// visits that begin then, so an exit comes before every enter but its own.
func (vs *visits) order() {
	begins := func(e *record.Event) int {
		if e.Type == record.TypeEnter || e.Since.Equal(e.Time) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(vs.events[vs.ordered:], func(a, b record.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(begins(&a), begins(&b)))
	})
	vs.ordered = len(vs.events)
}
