package spatial

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/gnssd/gnssd/internal/record"
)

const (
	marginAccuracies = 3     // the automatic margin, in multiples of a fix's accuracy
	minAutoMarginM   = 0.25  // some RTK receivers round positions to 0.2 m
	minMarginM       = 0.001 // so that rounding at a seam between a zone's polygons is never an exit
)

// visit lasts from a zone's enter to its exit.
type visit struct {
	name       string
	properties json.RawMessage // kept here because the exit needs them when the zone is gone
	zone       uint32          // its place in the index in force

	entered   int64 // Unix milliseconds
	dwellFrom int64 // the same, but moved back whenever the receiver's time is
	dwelt     bool

	leftCause record.Cause // empty while inside; otherwise the receiver is outside, but not yet clear
	left      moment
}

func (v *visit) event(kind record.Type, at moment, cause record.Cause) record.Event {
	e := at.event(kind, cause)
	e.Zone, e.Properties = v.name, v.properties
	if kind != record.TypeEnter {
		e.Since = utc(v.entered)
	}
	return e
}

// stretch is a piece of the track, possibly of no length, all of which is in the same zones as its probe.
type stretch struct {
	from, to  moment
	probe     point
	accuracyM float64
	cause     record.Cause // of whatever differs from the stretch before
}

// visits holds the open visits. Only opening one gives an enter, and only closing one an exit, so the two alternate.
type visits struct {
	index    *Index
	settings Settings
	open     []visit        // by name
	events   []record.Event // of the current step

	holders []string // scratch
}

// pass follows the track along one stretch.
func (vs *visits) pass(s *stretch) {
	vs.holders = vs.index.exact.holders(vs.holders[:0], s.probe)
	rest := vs.holders
	vs.closeIf(func(v *visit) bool {
		for len(rest) > 0 && rest[0] < v.name {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == v.name {
			v.leftCause, v.left, rest = "", moment{}, rest[1:]
			return false
		}
		if v.leftCause == "" {
			v.leftCause, v.left = s.cause, s.from
		}
		return vs.isClear(v, s.probe, s.accuracyM)
	})
	vs.enter(vs.holders, s.from, s.cause)
	for i := range vs.open {
		vs.dwell(&vs.open[i], s)
	}
}

// enter opens a visit to each of the named zones, which are in order, that has none.
func (vs *visits) enter(names []string, at moment, cause record.Cause) {
	i := 0
	for _, name := range names {
		for i < len(vs.open) && vs.open[i].name < name {
			i++
		}
		if i == len(vs.open) || vs.open[i].name != name {
			zone, _ := vs.index.find(name)
			properties := vs.index.zones[zone].Properties
			vs.open = slices.Insert(vs.open, i,
				visit{name: name, properties: properties, zone: zone, entered: at.unixMilli, dwellFrom: at.unixMilli})
			vs.emit(vs.open[i].event(record.TypeEnter, at, cause))
		}
		i++
	}
}

// closeIf asks of each visit in order whether it is over, and gives the exits of those that are.
func (vs *visits) closeIf(over func(*visit) bool) {
	kept := 0
	for i := range vs.open {
		v := &vs.open[i]
		if over(v) {
			vs.emit(v.event(record.TypeExit, v.left, v.leftCause))
			continue
		}
		if kept != i {
			vs.open[kept] = *v
		}
		kept++
	}
	vs.open = vs.open[:kept]
}

func (vs *visits) isClear(v *visit, p point, accuracyM float64) bool {
	margin := max(marginAccuracies*accuracyM, minAutoMarginM)
	if fixed := cmp.Or(vs.index.zones[v.zone].MarginM, vs.settings.MarginM); fixed != nil {
		margin = max(*fixed, minMarginM)
	}
	return vs.index.exact.isClear(v.zone, p, margin)
}

// dwell gives the visit's dwell if the stretch is inside the zone, and it is due by the stretch's end.
func (vs *visits) dwell(v *visit, s *stretch) {
	wait := cmp.Or(vs.index.zones[v.zone].Dwell, vs.settings.Dwell)
	due := v.dwellFrom + wait.Milliseconds()
	if wait <= 0 || v.dwelt || v.leftCause != "" || due > s.to.unixMilli {
		return
	}
	at := s.from
	if due > at.unixMilli {
		at = at.towards(s.to, float64(due-at.unixMilli)/float64(s.to.unixMilli-at.unixMilli))
	}
	v.dwelt = true
	vs.emit(v.event(record.TypeDwell, at, ""))
}

// turnBack keeps the time that each visit has lasted when the receiver's clock goes back.
func (vs *visits) turnBack(millis int64) {
	for i := range vs.open {
		vs.open[i].dwellFrom -= millis
	}
}

// rezone carries the visits over to a new index. They were right for the last fix, so wherever the new zones disagree
// with them there, the zones have changed. Such a change is reported if it still holds now, which after a gap is
// somewhere else.
func (vs *visits) rezone(last, now *fix) {
	heldLast := vs.index.exact.holders(nil, last.point)
	heldNow := vs.index.exact.holders(nil, now.point)
	vs.closeIf(func(v *visit) bool {
		var exists bool
		v.zone, exists = vs.index.find(v.name)
		if exists && (has(heldLast, v.name) || has(heldNow, v.name) ||
			v.leftCause != "" && !vs.isClear(v, last.point, last.accuracyM)) {
			v.properties = vs.index.zones[v.zone].Properties
			return false
		}
		v.leftCause, v.left = record.CauseZones, now.moment
		return true
	})
	vs.enter(slices.DeleteFunc(heldNow, func(name string) bool { return !has(heldLast, name) }), now.moment, record.CauseZones)
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// emit adds an event to those that this step has confirmed. They go by time, an exit first at the same instant,
// but none overtakes a gap or an event of its own zone.
func (vs *visits) emit(e record.Event) {
	i := len(vs.events)
	for ; i > 0; i-- {
		before := &vs.events[i-1]
		earlier := e.Time.Before(before.Time) ||
			e.Time.Equal(before.Time) && e.Type == record.TypeExit && before.Type != record.TypeExit
		if !earlier || before.Type == record.TypeGap || before.Zone == e.Zone {
			break
		}
	}
	vs.events = slices.Insert(vs.events, i, e)
}
