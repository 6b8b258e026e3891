package replay

import (
	"context"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

// eventsBeforeFix is how many events a file of records may begin with, and still count as one of fixes.
const eventsBeforeFix = 1000

// ListVisits plays the input, and writes a table of the visits that began within the period.
func (p *Playback) ListVisits(ctx context.Context, times visits.Times) error {
	table := visits.NewTable[visits.Visit](p.options.Stdout, times)
	pairer := visits.NewPairer(func(v visits.Visit) {
		if p.options.Period.Has(v.Began()) {
			table.Add(v)
		}
	})
	l := lister{Playback: p, types: record.CrossingTypes, pair: pairer.Add, recap: pairer.Recap, needsZones: true}
	if err := l.run(ctx); err != nil {
		return err
	}
	pairer.Flush()
	return table.Close()
}

// ListTrips plays the input, and writes a table of the trips that began within the period.
func (p *Playback) ListTrips(ctx context.Context, times visits.Times) error {
	table := visits.NewTable[visits.Trip](p.options.Stdout, times)
	anyMove := false
	pairer := visits.NewTripPairer(func(t visits.Trip) {
		anyMove = anyMove || !t.Began.IsZero()
		if p.options.Period.Has(t.FirstKnown()) {
			table.Add(t)
		}
	})
	l := lister{Playback: p, types: visits.TripTypes, pair: pairer.Add, recap: pairer.Recap}
	if err := l.run(ctx); err != nil {
		return err
	}
	pairer.Flush()
	if !anyMove && p.player.Fixes() == 0 && p.eventRecords > 0 {
		p.note("%s holds no move; if the receiver did move, its consumer must emit stop and move. Given --zones, any fixes in it are used", p.name)
	}
	return table.Close()
}

// lister pairs either the events that the input holds as records, or those that its fixes make, but never both.
// Given zones, it makes the events anew from fix records, unless there is no fix to make them from.
type lister struct {
	*Playback
	types      record.Types // the events to make
	pair       func(*record.Event)
	recap      func([]record.Event)
	needsZones bool

	seen visits.Seen
	held []record.Event // read before it was known whether fixes would come
}

func (l *lister) run(ctx context.Context) error {
	if err := l.loadZones(ctx, l.types); err != nil {
		return err
	}
	l.seen = visits.Seen{}
	err := l.play(config.Consumer{Types: l.types}, output{
		ReplayHandler:    ingest.ReplayHandler{Event: func(e *record.Event, _ bool) { l.pair(e) }},
		eventRecord:      l.takeRecord,
		beforeRead:       l.checkZones,
		recap:            l.recap,
		ignoreFixRecords: !l.setups.zonesGiven,
		skipFields:       ^visits.Fields,
	})
	if err != nil {
		return err
	}
	if l.player.FixRecords() == 0 {
		l.useRecords()
	}
	if err := l.checkZones(); err != nil {
		return err
	}
	noFixes := l.player.Fixes() == 0
	switch {
	case noFixes && l.eventRecords > 0:
		return nil
	case noFixes && l.player.FixRecords() > 0:
		l.note("%s holds no event; give --zones to make them from its fixes", l.name)
		return nil
	default:
		return l.explain()
	}
}

// takeRecord takes an event that the input holds.
func (l *lister) takeRecord(e *record.Event) {
	if l.player.IgnoreFixRecords {
		l.pairOnce(e)
		return
	}
	if l.player.FixRecords() > 0 {
		return // The events are being made anew.
	}
	l.held = append(l.held, *e)
	if len(l.held) > eventsBeforeFix {
		l.useRecords()
	}
}

// useRecords settles on the input's own events, and pairs those that are held.
func (l *lister) useRecords() {
	l.player.IgnoreFixRecords = true
	for i := range l.held {
		l.pairOnce(&l.held[i])
	}
	l.held = nil
}

// pairOnce pairs an event, unless it is a repeat.
func (l *lister) pairOnce(e *record.Event) {
	isNew := l.seen.Add(e)
	if isNew {
		l.pair(e)
	}
}

func (l *lister) checkZones() error {
	if l.needsZones && l.player.Fixes() > 0 && !l.setups.zonesGiven && !l.setups.recorded {
		return usagef("a track has no visits without zones; give --zones")
	}
	return nil
}
