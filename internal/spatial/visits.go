package spatial

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// minMarginM makes sure that rounding at a seam between a zone's polygons is never an exit.
const minMarginM = 0.001

// visit lasts from a zone's enter to its exit.
type visit struct {
	name       string
	properties json.RawMessage // kept here because the exit needs them when the zone is gone
	zone       uint32          // its place in the index in force
	awaited    bool            // it has none, since its layer has yet to load; nothing happens to the visit until then

	entered   int64 // Unix milliseconds
	dwellFrom int64 // the same, but moved back whenever the receiver's time is
	dwelt     bool

	leftCause record.Cause // empty while inside; otherwise the receiver is outside, but not yet clear
	left      moment

	stored  bool // a state on disk has it
	changed bool // since it was last stored
}

func (v *visit) event(kind record.Type, at moment, cause record.Cause) record.Event {
	e := at.event(kind, cause)
	e.Zone, e.Properties = v.name, v.properties
	if kind != record.TypeEnter {
		e.Since = utc(v.entered)
	}
	return e
}

// leave notes where the receiver went outside, unless it is outside already.
func (v *visit) leave(at moment, cause record.Cause) {
	if v.leftCause == "" {
		v.leftCause, v.left, v.changed = cause, at, true
	}
}

// meet notes the properties of the feature that the receiver is in, as a zone may have several.
func (v *visit) meet(properties json.RawMessage) {
	same := len(properties) == len(v.properties) && (len(properties) == 0 || &properties[0] == &v.properties[0])
	v.changed = v.changed || !same && !bytes.Equal(properties, v.properties)
	v.properties = properties
}

// mayBeClear saves measuring a margin while the place where the boundary was crossed is within it.
func (v *visit) mayBeClear(p point, marginM float64, ruler *gnss.Ruler) bool {
	return v.leftCause != record.CauseCrossed || ruler.Metres(v.left.Place, p.place()) > marginM
}

// comeBack notes that the receiver is inside.
func (v *visit) comeBack() {
	if v.leftCause != "" {
		v.leftCause, v.left, v.changed = "", moment{}, true
	}
}

// stretch is a piece of the track, possibly of no length, all of which is in the same zones as its probe.
type stretch struct {
	from, to moment
	probe    point
	marginM  float64      // the automatic one
	cause    record.Cause // of whatever differs from the stretch before
}

// visits holds the open visits. Only opening one gives an enter, and only closing one an exit, so the two alternate.
type visits struct {
	index    *Index
	settings Settings
	open     []visit        // by name
	closed   []string       // the stored visits that have ended since
	events   []record.Event // of the current step
	ordered  int            // how many of those have their final place
	spent    effort         // on the current line

	ruler   gnss.Ruler
	holders []string // of the latest probe
	asked   question // that they answer
	margins []margin // of the zones that the receiver has left but may not be clear of
}

// question asks an index which zones hold a point.
type question struct {
	index *Index
	point
}

// holdersOf returns the zones of an index that hold a point. It remembers its latest answer.
func (vs *visits) holdersOf(ix *Index, p point) []string {
	if q := (question{ix, p}); q != vs.asked {
		vs.asked, vs.holders = q, ix.holders(vs.holders[:0], p)
	}
	return vs.holders
}

// pass follows the track along one stretch.
func (vs *visits) pass(s *stretch) {
	holders := vs.holdersOf(vs.index, s.probe)
	vs.spent += effort(len(holders) + len(vs.open))
	vs.margins = vs.margins[:0]
	rest, visited := holders, 0
	for i := range vs.open {
		v := &vs.open[i]
		for len(rest) > 0 && rest[0] < v.name {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == v.name {
			v.comeBack()
			v.meet(vs.index.propertiesAt(v.zone, s.probe))
			rest, visited = rest[1:], visited+1
		} else if !v.awaited {
			v.leave(s.from, s.cause)
			if metres := vs.marginOf(v, s.marginM); v.mayBeClear(s.probe, metres, &vs.ruler) {
				vs.margins = append(vs.margins, margin{zone: v.zone, metres: metres})
			}
		}
	}
	if len(vs.margins) > 0 {
		vs.index.measure(vs.margins, s.probe, &vs.spent)
		vs.closeIf(func(v *visit) bool { return !v.awaited && v.leftCause != "" && vs.isClear(v) })
	}
	if visited < len(holders) {
		vs.enter(holders, s)
	}
	for i := range vs.open {
		vs.dwell(&vs.open[i], s)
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
		zone, _ := vs.index.find(name)
		v := visit{
			name: name, properties: vs.index.propertiesAt(zone, s.probe), zone: zone,
			entered: s.from.UnixMilli, dwellFrom: s.from.UnixMilli, changed: true,
		}
		vs.open = append(vs.open, v)
		vs.emit(v.event(record.TypeEnter, s.from, s.cause))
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
			vs.emit(v.event(record.TypeExit, v.left, v.leftCause))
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
	if fixed := cmp.Or(vs.index.zones[v.zone].MarginM, vs.settings.MarginM); fixed != nil {
		return max(*fixed, minMarginM)
	}
	return automaticM
}

// isClear reports whether the receiver was measured to be beyond the visit's margin.
func (vs *visits) isClear(v *visit) bool {
	m := findMargin(vs.margins, v.zone)
	return m != nil && !m.within
}

// dwell gives the visit's dwell if the stretch is inside the zone, and it is due by the stretch's end.
func (vs *visits) dwell(v *visit, s *stretch) {
	if v.dwelt || v.awaited || v.leftCause != "" {
		return
	}
	wait := cmp.Or(vs.index.zones[v.zone].Dwell, vs.settings.Dwell)
	due := v.dwellFrom + wait.Milliseconds()
	if wait <= 0 || due > s.to.UnixMilli {
		return
	}
	at := s.from
	if due > at.UnixMilli {
		at = at.towards(s.to, float64(due-at.UnixMilli)/float64(s.to.UnixMilli-at.UnixMilli))
	}
	v.dwelt, v.changed = true, true
	vs.emit(v.event(record.TypeDwell, at, ""))
}

// followClock moves the visits with a step of the receiver's clock, so that each keeps the time that it has lasted, and
// no exit is dated after the next enter. What was timed by an assumed date, up to the last fix, takes the true one.
func (vs *visits) followClock(step, dateLearnt, lastMilli int64) {
	for i := range vs.open {
		v := &vs.open[i]
		v.dwellFrom, v.changed = v.dwellFrom+step, true
		if v.entered <= lastMilli { // else it dates from before the assumption
			v.entered += dateLearnt
		}
		if v.leftCause != "" {
			v.left.UnixMilli += step
			v.left.DateAssumed = v.left.DateAssumed && dateLearnt == 0
		}
	}
}

// rezone carries the visits over to a new index. They were right for the last fix, so wherever the new zones disagree
// with them there, the zones have changed. Such a change is reported if it still holds now, which after a gap is
// somewhere else.
func (vs *visits) rezone(last, now moment, marginM float64) {
	heldLast := vs.index.holders(nil, last.point())
	heldNow := vs.index.holders(nil, now.point())
	vs.margins = vs.margins[:0]
	for i := range vs.open {
		v := &vs.open[i]
		if zone, exists := vs.index.find(v.name); exists {
			v.zone = zone
			vs.margins = append(vs.margins, margin{zone: zone, metres: vs.marginOf(v, marginM)})
		}
	}
	vs.index.measure(vs.margins, last.point(), &vs.spent)
	vs.closeIf(func(v *visit) bool {
		_, exists := vs.index.find(v.name)
		switch {
		case !exists && vs.index.Awaits(v.name):
			v.awaited = true
			return false
		case exists && v.awaited: // the receiver was not followed meanwhile
			v.awaited = false
			if !has(heldNow, v.name) {
				v.leave(now, record.CauseGap)
			}
		case exists && (has(heldLast, v.name) || has(heldNow, v.name) || v.leftCause != "" && !vs.isClear(v)):
		default:
			v.leftCause, v.left = record.CauseZones, now
			return true
		}
		v.meet(vs.index.propertiesAt(v.zone, last.point()))
		return false
	})
	added := slices.DeleteFunc(heldNow, func(name string) bool { return !has(heldLast, name) })
	vs.enter(added, &stretch{from: now, to: now, probe: now.point(), cause: record.CauseZones})
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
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
	begins := func(e *record.Event) uint8 { return bit(e.Type == record.TypeEnter || e.Since.Equal(e.Time)) }
	slices.SortStableFunc(vs.events[vs.ordered:], func(a, b record.Event) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(begins(&a), begins(&b)))
	})
	vs.ordered = len(vs.events)
}
