package visits

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// TripTypes are the events that trips are made from.
var TripTypes = record.CrossingTypes | record.TypesOf(record.TypeStop, record.TypeMove)

// leastJourneyM is more than the odometer of a receiver that never moved shows at its first stop. That is mostly 0, but
// a cold start or a poor sky can add a few hundred metres.
const leastJourneyM = 500

// Trip is the way from a move to the next stop.
type Trip struct {
	Gateway   string        // empty unless the events name one
	Began     time.Time     // zero if the trip was under way when the input began
	Ended     time.Time     // zero while the trip goes on, or if no event says when
	DistanceM gnss.Optional // by the odometer
	From, To  []string      // the zones that held each end, sorted
	Certain   bool          // both ends were seen, and no gap lies between them
}

// Duration returns how long the trip lasted, if that is known.
func (t Trip) Duration() (d time.Duration, known bool) { return lasted(t.Began, t.Ended) }

// FirstKnown is when the trip began or, failing that, ended.
func (t Trip) FirstKnown() time.Time {
	if t.Began.IsZero() {
		return t.Ended
	}
	return t.Began
}

// CompareTrips orders trips by when they began.
func CompareTrips(a, b Trip) int {
	return cmp.Or(a.FirstKnown().Compare(b.FirstKnown()), cmp.Compare(a.Gateway, b.Gateway))
}

// TripPairer turns events, each given once, into trips. It holds only where each gateway stands.
type TripPairer struct {
	ended    func(Trip)
	vehicles map[string]*vehicle // by gateway
}

// vehicle is where one gateway stands.
type vehicle struct {
	inside   map[string]time.Time // the open visits, and when each was entered
	stopped  time.Time            // of the latest stop
	stopsIn  []string             // the zones that hold that stop
	underWay *openTrip            // nil at a stop
}

type openTrip struct {
	Trip
	sight
	odometerM gnss.Optional // at the move
}

// NewTripPairer returns a TripPairer that calls ended with each trip as it ends.
func NewTripPairer(ended func(Trip)) *TripPairer {
	return &TripPairer{ended: ended, vehicles: map[string]*vehicle{}}
}

// Add takes the next event, of any type.
func (p *TripPairer) Add(e *record.Event) {
	if e.Resent {
		// It is out of order, so it says nothing of where the vehicle is now. A move still shows that there was a trip.
		if e.Type == record.TypeMove {
			p.ended(Trip{Gateway: e.Gateway, Began: e.Time})
		}
		return
	}
	v := p.vehicle(e.Gateway)
	switch e.Type {
	case record.TypeEnter:
		v.inside[e.Zone] = e.Time
	case record.TypeExit:
		delete(v.inside, e.Zone)
	case record.TypeGap:
		v.gap(e)
	case record.TypeMove:
		p.move(v, e)
	case record.TypeStop:
		p.stop(v, e)
	}
}

func (p *TripPairer) vehicle(gateway string) *vehicle {
	v := p.vehicles[gateway]
	if v == nil {
		v = &vehicle{inside: map[string]time.Time{}}
		p.vehicles[gateway] = v
	}
	return v
}

// Recap forgets where things stand, and takes that from the events that began whatever is under way.
func (p *TripPairer) Recap(open []record.Event) {
	clear(p.vehicles)
	for i := range open {
		e := &open[i]
		if e.Type == record.TypeStop {
			p.vehicle(e.Gateway).rest(e) // The trip that led there is over, and is not told again.
		} else {
			p.Add(e)
		}
	}
}

func (v *vehicle) gap(e *record.Event) {
	if v.underWay != nil {
		v.underWay.gap(e)
	}
	if e.Inside == nil {
		return
	}
	// The gap's list makes up for any enter or exit that the input lacks.
	inside := make(map[string]time.Time, len(e.Inside))
	for _, zone := range e.Inside {
		inside[zone] = v.inside[zone]
	}
	v.inside = inside
}

// rest notes a stop. That comes well after the vehicle came to rest, so the open visits are those of its place.
func (v *vehicle) rest(stop *record.Event) {
	v.stopped = stop.Time
	v.stopsIn = slices.Sorted(maps.Keys(v.inside))
}

func (p *TripPairer) stop(v *vehicle, e *record.Event) {
	isFirst := v.stopped.IsZero()
	v.rest(e)
	if v.underWay == nil {
		// The odometer shows whether there was a journey, but not how much of its reading belongs to the last one.
		if isFirst && e.OdometerM.Value >= leastJourneyM {
			p.ended(Trip{Gateway: e.Gateway, Ended: e.Time, To: v.stopsIn})
		}
		return
	}
	trip := v.underWay.endAt(e.Time, e.OdometerM)
	trip.To = v.stopsIn
	_, timed := trip.Duration()
	trip.Certain = trip.Certain && e.Cause != record.CauseGap && v.underWay.reaches(e) && timed
	v.underWay = nil
	p.ended(trip)
}

func (p *TripPairer) move(v *vehicle, e *record.Event) {
	from := v.stopsIn
	if v.underWay != nil || v.stopped.IsZero() {
		from = v.insideAt(e.Time) // The input lacks the stop.
	}
	if v.underWay != nil {
		// The move tells when that stop began, and the odometer has stood still since.
		earlier := v.underWay.endAt(e.Since, e.OdometerM)
		earlier.To = from
		earlier.Certain = false
		p.ended(earlier)
	}
	v.underWay = &openTrip{
		Trip:      Trip{Gateway: e.Gateway, Began: e.Time, From: from, Certain: e.Cause != record.CauseGap},
		sight:     sightFrom(e),
		odometerM: e.OdometerM,
	}
}

// insideAt lists the open visits that had begun by then.
func (v *vehicle) insideAt(then time.Time) (zones []string) {
	for zone, entered := range v.inside {
		if !entered.After(then) {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return zones
}

func (t *openTrip) endAt(ended time.Time, odometerM gnss.Optional) Trip {
	trip := t.Trip
	trip.Ended = ended
	// An odometer starts again at 0 if the gateway's state is lost.
	if t.odometerM.Valid && odometerM.Valid && odometerM.Value >= t.odometerM.Value {
		trip.DistanceM = gnss.Some(odometerM.Value - t.odometerM.Value)
	}
	return trip
}

// Flush hands on the trips that have not ended.
func (p *TripPairer) Flush() {
	for _, gateway := range slices.Sorted(maps.Keys(p.vehicles)) {
		if open := p.vehicles[gateway].underWay; open != nil {
			open.Certain = false
			p.ended(open.Trip)
		}
	}
	clear(p.vehicles)
}
