package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// alarmKey holds the alarms in the stored state.
const alarmKey = "alarm"

// alarms rings for each watched zone while the receiver is outside it, or has no position to believe. It goes by where
// the receiver is and not by what it crossed, so a zone that was never entered, or has moved, rings like any other.
type alarms struct {
	Ringing []alarm `json:"ringing,omitempty"` // by zone

	fixedMarginM *float64 // nil follows the accuracy

	placed   bool // this run has had a believed point
	believed gnss.Place
	marginM  float64      // the automatic one there
	present  track.Moment // the believed point, or a later fix that is leaving it; zero if there never was one
	holders  []string     // scratch
}

type alarm struct {
	Zone    string        `json:"zone"`
	Period  time.Duration `json:"period_ns"`
	Since   time.Time     `json:"since"`
	Outside bool          `json:"outside,omitempty"` // has got clear of the zone, and has not been inside since

	told   record.Cause  // of the latest event of this run
	rangAt time.Duration // by Now.Clock
}

// Alarm is one that is on.
type Alarm struct {
	Zone  string
	Cause record.Cause
	Since time.Time
}

// Alarms returns those that are on, by zone. They may have begun in an earlier run.
func (r *Rules) Alarms() (on []Alarm) {
	for _, a := range r.alarms.Ringing {
		restored := record.CauseSignal
		if a.Outside {
			restored = record.CauseOutside
		}
		on = append(on, Alarm{Zone: a.Zone, Cause: cmp.Or(a.told, restored), Since: a.Since})
	}
	return on
}

// step only notes where the receiver is, since an alarm falls due with time and not with a leg.
func (a *alarms) step(l *leg, _ *spatial.Index, events []record.Event) []record.Event {
	a.placed = true
	a.believed = l.to.Place
	a.marginM = l.MarginM()
	a.present = l.to
	return events
}

// timePassed appends the alarms that are due.
func (a *alarms) timePassed(now Now, index *spatial.Index, events []record.Event) []record.Event {
	if len(index.Watches()) == 0 && len(a.Ringing) == 0 {
		return events
	}
	sees := a.placed && !now.Blind
	if sees {
		a.holders = index.Holders(a.holders[:0], a.believed)
	}
	for _, watch := range index.Watches() {
		i, rings := slices.BinarySearchFunc(a.Ringing, watch.Zone, func(r alarm, zone string) int { return strings.Compare(r.Zone, zone) })
		outside := rings && a.Ringing[i].Outside
		if sees {
			_, inside := slices.BinarySearch(a.holders, watch.Zone)
			outside = !inside && (outside || a.isClear(watch.Zone, index))
		}
		if !rings && !outside && !now.Blind {
			continue
		}
		if !rings {
			a.Ringing = slices.Insert(a.Ringing, i, alarm{Zone: watch.Zone, Since: now.Time})
		}
		a.Ringing[i].Period = watch.Period
		a.Ringing[i].Outside = outside
	}
	kept := a.Ringing[:0]
	for _, r := range a.Ringing {
		isWatched := index.IsWatched(r.Zone) || index.Awaits(r.Zone)
		if !isWatched || sees && !r.Outside {
			events = append(events, a.event(r, record.StateOff, now, index))
			continue
		}
		events = a.ring(&r, now, index, events)
		kept = append(kept, r)
	}
	a.Ringing = kept
	return events
}

func (a *alarms) isClear(name string, index *spatial.Index) bool {
	zone, _ := index.Find(name)
	metres := cmp.Or(index.MarginM(zone), a.fixedMarginM, &a.marginM)
	return !index.Within(name, a.believed.Lon, a.believed.Lat, *metres)
}

// ring sends an alarm that is new, has a new cause, or has waited its period.
func (a *alarms) ring(r *alarm, now Now, index *spatial.Index, events []record.Event) []record.Event {
	cause := record.CauseSignal
	if r.Outside && !now.Blind {
		cause = record.CauseOutside
	}
	waited := now.Clock - r.rangAt
	switch {
	case cause != r.told:
		r.rangAt = now.Clock
	case waited >= r.Period:
		r.rangAt += waited.Truncate(r.Period) // A repeat that is late does not delay the next.
	default:
		return events
	}
	r.told = cause
	e := a.event(*r, record.StateOn, now, index)
	e.Cause = cause
	if zone, exists := index.Find(r.Zone); exists && a.placed && cause == record.CauseOutside {
		e.DistanceM = gnss.Some(index.DistanceM(zone, a.present.Place))
	}
	return append(events, e)
}

func (a *alarms) event(r alarm, state string, now Now, index *spatial.Index) record.Event {
	at := a.present
	if now.Blind || !a.placed {
		at.AccuracyM = 0 // Its speed and accuracy are no longer known.
	}
	e := at.Event(record.TypeAlarm)
	e.Zone = r.Zone
	e.State = state
	e.Time = now.Time
	e.Since = r.Since
	if zone, exists := index.Find(r.Zone); exists {
		e.Properties = index.PropertiesAt(zone, at.Place)
	}
	return e
}
