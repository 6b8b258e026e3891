// Package rules turns the believed track into alarm, approach, cross, overspeed, stop and move events, and keeps the odometer.
//
// Each rule is a plain value that goes by the receiver's time. The package reads no clock and does no I/O.
package rules

import (
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Settings say which rules are in use, and how.
type Settings struct {
	Types         record.Types // the events that are wanted
	SpeedLimitMPS float64      // where no zone has one; 0 is none
	StopAfter     time.Duration
	MarginM       *float64 // how far clear of a line confirms a cross or an alarm; nil follows the track's accuracy
}

// Rules holds every rule. It is not safe for concurrent use.
type Rules struct {
	started  bool
	last     track.Moment
	odometer odometer

	approach  approach
	cross     cross
	stops     stops
	overspeed overspeed
	alarms    alarms

	rows     []row
	alarmsOn bool
	saved    map[string][]byte
	leg      leg // scratch
}

// A rule follows the believed track. Its exported fields are its stored state, as JSON.
type rule interface {
	// step is given the events of its leg so far, and returns them with its own.
	step(l *leg, index *spatial.Index, events []record.Event) []record.Event
}

// row is a rule's entry in the table.
type row struct {
	key   string // of its stored state, which gateways have on disk
	gives record.Types
	rule  rule
	inUse bool // one of its types is wanted
}

// table lists the rules, in the order in which they take each leg.
func (r *Rules) table() []row {
	return []row{
		{key: "approach", gives: record.TypesOf(record.TypeApproach), rule: &r.approach},
		{key: "cross", gives: record.TypesOf(record.TypeCross), rule: &r.cross},
		{key: "stop", gives: record.TypesOf(record.TypeStop, record.TypeMove), rule: &r.stops},
		{key: "overspeed", gives: record.TypesOf(record.TypeOverspeed), rule: &r.overspeed},
		{key: alarmKey, gives: record.TypesOf(record.TypeAlarm), rule: &r.alarms},
	}
}

// leg is the way from one point of the believed track to the next.
type leg struct {
	from, to     track.Moment // the same at the first point ever
	*track.Point              // the one at its end
	first        bool

	beforeM, afterM float64 // the odometer at each end
}

func (l *leg) seconds() float64 { return float64(l.to.UnixMilli-l.from.UnixMilli-l.StepMilli) / 1000 }

// unseen says whether the receiver may have gone any way between the two.
func (l *leg) unseen() bool { return l.Way != gnss.Travelled }

// New returns rules that have seen no fix.
func New(s Settings) *Rules {
	r := &Rules{
		saved: map[string][]byte{}, alarmsOn: s.Types.Has(record.TypeAlarm),
		cross: cross{fixedMarginM: s.MarginM}, alarms: alarms{fixedMarginM: s.MarginM}, stops: stops{after: s.StopAfter},
		overspeed: overspeed{overall: spatial.Feature{SpeedLimitMPS: s.SpeedLimitMPS}},
	}
	r.rows = r.table()
	for i := range r.rows {
		r.rows[i].inUse = r.rows[i].gives&s.Types != 0
	}
	return r
}

// OdometerM returns the distance travelled.
func (r *Rules) OdometerM() float64 { return r.odometer.TotalM }

// Moving says whether the receiver is under way.
func (r *Rules) Moving() bool { return r.odometer.UnderWay }

// Step takes the point that the tracker has just taken, and adds to the events that the tracker gave for it.
func (r *Rules) Step(p *track.Point, index *spatial.Index, events []record.Event) []record.Event {
	l := &r.leg
	*l = leg{from: r.last, to: p.Moment, Point: p, first: !r.started}
	if l.first {
		l.from = l.to
	}
	r.started = true
	r.last = l.to
	l.beforeM = r.odometer.step(l)
	l.afterM = r.odometer.TotalM
	for i := range r.rows {
		if row := &r.rows[i]; row.inUse {
			events = row.rule.step(l, index, events)
		}
	}
	return events
}

// Wait takes a believed fix that is held, because the receiver may be leaving its place of rest.
func (r *Rules) Wait(p *track.Point) { r.alarms.present = p.Moment }

// TimePassed appends the events that are due by now, whether or not a fix has come.
func (r *Rules) TimePassed(now Now, index *spatial.Index, events []record.Event) []record.Event {
	if r.alarmsOn {
		events = r.alarms.timePassed(now, index, events)
	}
	return events
}
