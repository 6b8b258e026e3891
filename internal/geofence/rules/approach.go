package rules

import (
	"encoding/json"
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// To approach a zone again, the receiver must first go beyond its approach_m by the greater of these.
const (
	clearAccuracies    = 3
	clearApproachShare = 0.1
)

// Finding the zones that are near is costly, so it is done once a second and every lookM, however fast fixes come.
const lookM = 15

// lookIsDue goes by the receiver's clock and not by the last look, so that a restart or a reload shifts no approach.
func lookIsDue(l *leg) bool {
	perSecond := int64(min(l.Fix.GroundSpeedMPS/lookM, 1000)) + 1
	return l.unseen() || l.from.UnixMilli*perSecond/1000 != l.to.UnixMilli*perSecond/1000
}

// approach gives an approach on coming near a zone, and no other until the receiver has gone clear.
type approach struct {
	Near []string `json:"near,omitempty"` // by name

	index    *spatial.Index // of the last look; nil before the first of a run
	lookedAt gnss.Place
	within   []string // scratch
}

// step is given the events of its leg so far, as an approach goes before its zone's enter.
func (a *approach) step(l *leg, index *spatial.Index, events []record.Event) []record.Event {
	if !lookIsDue(l) && !slices.ContainsFunc(events, a.entersFromAfar) {
		return events
	}
	if a.index == nil {
		a.lookedAt = l.from.Place
	}
	a.within = index.Approached(a.within[:0], l.to.Lon, l.to.Lat)
	if !slices.Equal(a.within, a.Near) {
		events = a.look(l, index, events)
	}
	a.index = index
	a.lookedAt = l.to.Place
	return events
}

func (a *approach) entersFromAfar(e record.Event) bool {
	return e.Type == record.TypeEnter && !slices.Contains(a.Near, e.Zone)
}

// look brings Near up to date with within.
func (a *approach) look(l *leg, index *spatial.Index, events []record.Event) []record.Event {
	a.Near = slices.DeleteFunc(a.Near, func(name string) bool { return a.isClear(name, l, index) })
	known := len(a.Near)
	for _, name := range a.within {
		if _, near := slices.BinarySearch(a.Near[:known], name); near {
			continue
		}
		a.Near = append(a.Near, name)
		// A receiver that starts near a zone, or has one drawn near it, has not come from further away.
		metres, _ := index.Approach(name)
		if !l.first && (index == a.index || !index.Within(name, a.lookedAt.Lon, a.lookedAt.Lat, metres)) {
			events = addApproach(events, l, name, index.PropertiesNear(name, l.to.Lon, l.to.Lat, metres))
		}
	}
	if len(a.Near) > known {
		slices.Sort(a.Near)
	}
	return events
}

func (a *approach) isClear(name string, l *leg, index *spatial.Index) bool {
	if _, within := slices.BinarySearch(a.within, name); within {
		return false
	}
	metres, exists := index.Approach(name)
	if !exists {
		return !index.Awaits(name)
	}
	beyond := max(clearAccuracies*float64(max(l.from.AccuracyM, l.to.AccuracyM)), clearApproachShare*metres)
	return metres == 0 || !index.Within(name, l.to.Lon, l.to.Lat, metres+beyond)
}

func addApproach(events []record.Event, l *leg, zone string, properties json.RawMessage) []record.Event {
	e := l.to.Event(record.TypeApproach)
	e.Zone, e.Properties = zone, properties
	if l.unseen() {
		e.Cause = record.CauseGap
	}
	i := slices.IndexFunc(events, func(e record.Event) bool { return e.Type == record.TypeEnter && e.Zone == zone })
	if i < 0 {
		return append(events, e)
	}
	e.Time = events[i].Time
	e.Lat = events[i].Lat
	e.Lon = events[i].Lon
	return slices.Insert(events, i, e)
}
