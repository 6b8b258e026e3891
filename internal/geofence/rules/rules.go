// Package rules turns the believed track into alarm, approach, cross, overspeed, stop and move events, and keeps the odometer.
//
// Each rule is a plain value that goes by the receiver's time. The package reads no clock and does no I/O.
package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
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
	settings                                            Settings
	alarmsOn, approachOn, crossOn, overspeedOn, stopsOn bool

	started bool
	last    track.Moment

	odometer  odometer
	stops     stops
	overspeed overspeed
	approach  approach
	cross     cross
	alarms    alarms

	saved  map[string][]byte
	inside []spatial.Feature // scratch
}

// leg is the way from one point of the believed track to the next.
type leg struct {
	from, to     track.Moment // the same at the first point ever
	*track.Point              // the one at its end
	first        bool
}

func (l *leg) seconds() float64 { return float64(l.to.UnixMilli-l.from.UnixMilli-l.StepMilli) / 1000 }

// unseen says whether the receiver may have gone any way between the two.
func (l *leg) unseen() bool { return l.Way != gnss.Travelled }

// New returns rules that have seen no fix.
func New(s Settings) *Rules {
	return &Rules{
		settings: s, saved: map[string][]byte{},
		approachOn: s.Types.Has(record.TypeApproach), overspeedOn: s.Types.Has(record.TypeOverspeed),
		stopsOn: s.Types.Has(record.TypeStop) || s.Types.Has(record.TypeMove),
		crossOn: s.Types.Has(record.TypeCross), cross: cross{fixedMarginM: s.MarginM},
		alarmsOn: s.Types.Has(record.TypeAlarm), alarms: alarms{fixedMarginM: s.MarginM},
	}
}

// OdometerM returns the distance travelled.
func (r *Rules) OdometerM() float64 { return r.odometer.TotalM }

// Moving says whether the receiver is under way.
func (r *Rules) Moving() bool { return r.odometer.UnderWay }

// Step takes the point that the tracker has just taken, and adds to the events that the tracker gave for it.
func (r *Rules) Step(p *track.Point, index *spatial.Index, events []record.Event) []record.Event {
	l := leg{from: r.last, to: p.Moment, Point: p, first: !r.started}
	if l.first {
		l.from = l.to
	}
	r.started = true
	r.last = l.to

	beforeM := r.odometer.step(&l)
	if r.approachOn {
		events = r.approach.step(&l, index, events)
	}
	if r.crossOn {
		events = r.cross.step(&l, index, events)
	}
	if r.stopsOn {
		events = r.stops.step(&l, readings{beforeM, r.odometer.TotalM}, r.settings.StopAfter, events)
	}
	if r.overspeedOn {
		r.inside = index.Holding(r.inside[:0], p.Lon, p.Lat)
		events = r.overspeed.step(&l, r.overspeed.limitIn(r.inside, r.settings.SpeedLimitMPS), events)
	}
	if r.alarmsOn {
		r.alarms.follow(p)
	}
	return events
}

// Wait takes a believed fix that is held, because the receiver may be leaving its place of rest.
func (r *Rules) Wait(p *track.Point) { r.alarms.present = p.Moment }

// TimePassed appends the events that are due by now, whether or not a fix has come.
func (r *Rules) TimePassed(now Now, index *spatial.Index, events []record.Event) []record.Event {
	if r.alarmsOn {
		events = r.alarms.step(now, index, events)
	}
	return events
}

// part is a piece of the stored state. Gateways have these keys, and the JSON of each value, on disk.
type part struct {
	key   string
	value any
	inUse bool
}

func (r *Rules) parts() []part {
	return []part{
		{"rules", &r.last, true},
		{"odometer", &r.odometer, true},
		{"stop", &r.stops, r.stopsOn},
		{"overspeed", &r.overspeed, r.overspeedOn},
		{"approach", &r.approach, r.approachOn},
		{"cross", &r.cross, r.crossOn},
		{alarmKey, &r.alarms, r.alarmsOn},
	}
}

// Save puts into changes the parts of the state that differ since the last Save or Restore. A nil value deletes its key.
func (r *Rules) Save(changes map[string][]byte) {
	for _, p := range r.parts() {
		if !r.started && p.key != alarmKey { // Only an alarm can begin before the first fix.
			continue
		}
		var data []byte
		if p.inUse {
			data, _ = json.Marshal(p.value) // fails only on numbers that are not finite, which no fix has
		}
		if !bytes.Equal(data, r.saved[p.key]) {
			changes[p.key] = data
			r.saved[p.key] = data
		}
	}
}

// Restore takes up a saved state. A rule that is no longer in use forgets its part. Call it before any Step, and use
// new Rules after an error.
func (r *Rules) Restore(state map[string][]byte) error {
	for _, p := range r.parts() {
		data := state[p.key]
		r.saved[p.key] = data
		if data == nil || !p.inUse {
			continue
		}
		if err := json.Unmarshal(data, p.value); err != nil {
			return fmt.Errorf("the stored state %q cannot be used: %w", p.key, err)
		}
	}
	r.started = state["rules"] != nil && state["odometer"] != nil
	r.alarms.present = r.last
	return nil
}
