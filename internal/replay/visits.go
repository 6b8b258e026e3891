package replay

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

// eventsBeforeFix is how many events a file of records may begin with, and still count as one of fixes.
const eventsBeforeFix = 1000

// ListVisits plays the input, and writes a table of the visits that began within the period, with times in location.
func (p *Playback) ListVisits(ctx context.Context, location *time.Location) error {
	if err := p.loadZones(ctx, record.CrossingTypes); err != nil {
		return err
	}
	table := visits.NewTable(p.options.Stdout, location)
	pairer := visits.NewPairer(func(v visits.Visit) {
		if p.options.Period.Has(v.Began()) {
			table.Add(v)
		}
	})
	lister := visitLister{Playback: p, pairer: pairer, seen: visits.Seen{}}
	if err := lister.run(); err != nil {
		return err
	}
	pairer.Flush()
	return table.Close()
}

// visitLister pairs either the events that the input holds as records, or those that its fixes make, but never both.
// Given zones, it makes the events anew from fix records, unless there is no fix to make them from.
type visitLister struct {
	*Playback
	pairer *visits.Pairer
	seen   visits.Seen
	held   []record.Event // read before it was known whether fixes would come
}

func (l *visitLister) run() error {
	err := l.play(config.Consumer{Types: record.CrossingTypes}, output{
		ReplayHandler:    ingest.ReplayHandler{Event: func(e *record.Event, _ bool) { l.pairer.Add(e) }},
		eventRecord:      l.takeRecord,
		beforeRead:       l.checkZones,
		ignoreFixRecords: !l.setups.zonesGiven,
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
func (l *visitLister) takeRecord(e *record.Event) {
	if l.player.FixRecords() > 0 && !l.player.IgnoreFixRecords {
		return // The events are being made anew.
	}
	l.held = append(l.held, *e)
	if l.player.IgnoreFixRecords || len(l.held) > eventsBeforeFix {
		l.useRecords()
	}
}

// useRecords settles on the input's own events, and pairs those that are held.
func (l *visitLister) useRecords() {
	l.player.IgnoreFixRecords = true
	for i := range l.held {
		e := &l.held[i]
		isNew := l.seen.Add(e)
		if isNew {
			l.pairer.Add(e)
		}
	}
	l.held = l.held[:0]
}

func (l *visitLister) checkZones() error {
	if l.player.Fixes() > 0 && !l.setups.zonesGiven && !l.setups.recorded {
		return usagef("a track has no visits without zones; give --zones")
	}
	return nil
}
