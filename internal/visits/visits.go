// Package visits pairs enters with exits, for the table that an office bills from.
// It never calls a visit certain unless both its ends, and all between them, were seen.
package visits

import (
	"cmp"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// Visit is one stay in a zone.
type Visit struct {
	Gateway string // empty unless the events name one
	Zone    string
	Entered time.Time // zero if no event says when
	Left    time.Time // zero while the visit is open, or if its exit is missing
	Certain bool      // both ends were seen, and no gap lies between them
}

// Duration returns how long the visit lasted, if both its ends are known.
func (v Visit) Duration() (d time.Duration, known bool) {
	if v.Entered.IsZero() || v.Left.IsZero() || v.Left.Before(v.Entered) {
		return 0, false
	}
	return v.Left.Sub(v.Entered), true
}

// Compare orders visits by when they began.
func Compare(a, b Visit) int {
	return cmp.Or(cmp.Or(a.Entered, a.Left).Compare(cmp.Or(b.Entered, b.Left)),
		cmp.Compare(a.Gateway, b.Gateway), cmp.Compare(a.Zone, b.Zone))
}

// Pairer turns events, in the order in which they were made and each given once, into visits.
// It holds only the visits that are open.
type Pairer struct {
	ended func(Visit)
	open  map[place]Visit
}

type place struct{ gateway, zone string }

// NewPairer returns a Pairer that calls ended with each visit as it ends.
func NewPairer(ended func(Visit)) *Pairer { return &Pairer{ended: ended, open: map[place]Visit{}} }

// Add takes the next event, of any type.
func (p *Pairer) Add(e *record.Event) {
	at := place{"", e.Zone}
	v, open := p.open[at]
	switch e.Type {
	case record.TypeEnter:
		if open {
			v.Certain = false
			p.ended(v)
		}
		p.open[at] = Visit{Zone: e.Zone, Entered: e.Time, Certain: e.Cause == record.CauseCrossed}
	case record.TypeExit:
		if !open {
			v = Visit{Zone: e.Zone, Entered: e.Since}
		}
		v.Left, v.Certain = e.Time, v.Certain && e.Cause == record.CauseCrossed
		delete(p.open, at)
		p.ended(v)
	case record.TypeGap:
		for at, v := range p.open {
			v.Certain = false
			p.open[at] = v
		}
	}
}

// Flush hands on the visits that are still open.
func (p *Pairer) Flush() {
	var open []Visit
	for _, v := range p.open {
		v.Certain = false
		open = append(open, v)
	}
	clear(p.open)
	slices.SortFunc(open, Compare)
	for _, v := range open {
		p.ended(v)
	}
}
