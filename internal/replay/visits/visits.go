// Package visits pairs enters with exits and moves with stops, for the tables of visits and trips that an office bills
// from. It never calls either certain unless both its ends, and all between them, were seen. Its memory grows only with
// what is open and, by a bit each, with the events seen.
package visits

import (
	"cmp"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// Fields are all that this package reads of an event, so a table can do without parsing the others.
var Fields = record.FieldsOf(
	"type", "id", "gateway", "zone", "time", "date_assumed", "cause", "since", "inside", "interrupted", "odometer_m", "resent",
)

// Visit is one stay in a zone.
type Visit struct {
	Gateway string // empty unless the events name one
	Zone    string
	Entered time.Time // zero if no event says when
	Left    time.Time // zero while the visit is open, or if its exit is missing
	Certain bool      // both ends were seen, and no gap lies between them
}

// Duration returns how long the visit lasted, if that is known.
func (v Visit) Duration() (d time.Duration, known bool) { return lasted(v.Entered, v.Left) }

// Began is when the visit was entered or, failing that, left.
func (v Visit) Began() time.Time {
	if v.Entered.IsZero() {
		return v.Left
	}
	return v.Entered
}

// Compare orders visits by when they began.
func Compare(a, b Visit) int {
	if order := a.Began().Compare(b.Began()); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Gateway, b.Gateway), cmp.Compare(a.Zone, b.Zone))
}

// Pairer turns events, each given once, into visits. It holds only the visits that are open.
//
// An exit's since says which enter it belongs to. So an event that is missing or out of order makes its own visit
// uncertain, and never joins two visits into one.
type Pairer struct {
	ended func(Visit)
	open  map[string]map[string]openVisit // by gateway and zone
}

type openVisit struct {
	Visit
	sight
	// In these cases the exit may know better when the visit began.
	dateAssumed bool
	standing    bool // the enter only told a new sink where things stood
}

// NewPairer returns a Pairer that calls ended with each visit as it ends.
func NewPairer(ended func(Visit)) *Pairer {
	return &Pairer{ended: ended, open: map[string]map[string]openVisit{}}
}

// Add takes the next event, of any type.
func (p *Pairer) Add(e *record.Event) {
	switch e.Type {
	case record.TypeEnter:
		p.enter(e)
	case record.TypeExit:
		p.exit(e)
	case record.TypeGap:
		p.gap(e)
	}
}

// Recap forgets the open visits, and takes up those that these events began.
func (p *Pairer) Recap(open []record.Event) {
	clear(p.open)
	for i := range open {
		p.Add(&open[i])
	}
}

func (p *Pairer) enter(e *record.Event) {
	v := Visit{Gateway: e.Gateway, Zone: e.Zone, Entered: e.Time}
	if e.Resent {
		p.ended(v) // Its exit may have come long ago.
		return
	}
	if p.open[e.Gateway] == nil {
		p.open[e.Gateway] = map[string]openVisit{}
	}
	if earlier, open := p.open[e.Gateway][e.Zone]; open {
		p.abandon(earlier.Visit)
	}
	v.Certain = e.Cause == record.CauseCrossed
	p.open[e.Gateway][e.Zone] = openVisit{Visit: v, sight: sightFrom(e), dateAssumed: e.DateAssumed, standing: e.Cause == record.CauseStart}
}

func (p *Pairer) exit(e *record.Event) {
	ended := Visit{Gateway: e.Gateway, Zone: e.Zone, Entered: e.Since, Left: e.Time}
	v, open := p.open[e.Gateway][e.Zone]
	if open && v.matches(e) {
		if e.Since.IsZero() {
			ended.Entered = v.Entered
		}
		_, timed := ended.Duration()
		ended.Certain = v.Certain && e.Cause == record.CauseCrossed && v.reaches(e) && timed
		delete(p.open[e.Gateway], e.Zone)
	}
	p.ended(ended)
}

// matches reports whether an exit ends this visit. A resent exit is out of order, so only its since can show that.
func (v *openVisit) matches(exit *record.Event) bool {
	if exit.Since.Equal(v.Entered) {
		return true
	}
	beganEarlier := v.standing && exit.Since.Before(v.Entered)
	return !exit.Resent && (exit.Since.IsZero() || v.dateAssumed || beganEarlier)
}

func (p *Pairer) gap(e *record.Event) {
	for zone, v := range p.open[e.Gateway] {
		v.gap(e)
		p.open[e.Gateway][zone] = v
	}
}

func (p *Pairer) abandon(v Visit) {
	v.Certain = false
	p.ended(v)
}

// Flush hands on the visits that are still open.
func (p *Pairer) Flush() {
	var open []Visit
	for _, zones := range p.open {
		for _, v := range zones {
			open = append(open, v.Visit)
		}
	}
	clear(p.open)
	slices.SortFunc(open, Compare)
	for _, v := range open {
		p.abandon(v)
	}
}
