package main

import (
	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

func visitsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "visits FILE|FOLDER|-...",
		Short: "List the visits to each zone, as CSV",
		Long: "Visits reads event records, a recorder's folder, or any other recording with --zones. It writes a row for " +
			"each visit that began between --from and --to. A visit is certain if both its ends were seen, with no gap between.",
		Example: "  gnssd visits events.jsonl* --timezone Europe/Berlin --from 2027-03-01 --to 2027-03-31 > march.csv\n" +
			"  gnssd visits drive.gpx --zones site.geojson",
		Args: cobra.MinimumNArgs(1),
	}
	f := addPlaybackFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		p, err := f.open(cmd, paths)
		if err != nil {
			return err
		}
		if err := p.loadZones(record.CrossingTypes); err != nil {
			return err
		}
		return listVisits(p)
	}
	return cmd
}

// eventsBeforeFix is how many events a file of records may begin with, and still count as one of fixes.
const eventsBeforeFix = 1000

// visitLister pairs the events that records hold, or those that a replay makes.
// Given zones, it makes the events of records anew, unless there is no fix to make them from.
type visitLister struct {
	*playback
	pairer  *visits.Pairer
	repeats visits.Seen
	early   []record.Event // read before it was known whether fixes would come
}

func listVisits(p *playback) error {
	table := visits.NewTable(p.cmd.OutOrStdout(), p.location)
	l := visitLister{playback: p, repeats: visits.Seen{}, pairer: visits.NewPairer(func(v visits.Visit) {
		if p.period.Has(v.Began()) {
			table.Add(v)
		}
	})}
	err := p.play(config.Consumer{Types: record.CrossingTypes}, playbackOutput{
		ReplayHandler: ingest.ReplayHandler{Event: func(e *record.Event, _ bool) { l.pairer.Add(e) }},
		storedEvent:   l.takeStored, flush: l.checkZones, ignoreFixRecords: !p.recorded.ownZones,
	})
	if err == nil {
		err = l.finish()
	}
	if err != nil {
		return err
	}
	l.pairer.Flush()
	return table.Close()
}

func (l *visitLister) takeStored(e *record.Event) {
	if l.player.FixRecords() > 0 && !l.player.IgnoreFixRecords {
		return
	}
	if l.early = append(l.early, *e); l.player.IgnoreFixRecords || len(l.early) > eventsBeforeFix {
		l.pairEarly()
	}
}

func (l *visitLister) pairEarly() {
	l.player.IgnoreFixRecords = true
	for i := range l.early {
		if e := &l.early[i]; l.repeats.Add(e) {
			l.pairer.Add(e)
		}
	}
	l.early = l.early[:0]
}

func (l *visitLister) checkZones() error {
	if l.player.Fixes() > 0 && !l.recorded.ownZones && !l.recorded.met {
		return usagef("a track has no visits without zones; give --zones")
	}
	return nil
}

func (l *visitLister) finish() error {
	if l.player.FixRecords() == 0 {
		l.pairEarly()
	}
	switch err := l.checkZones(); {
	case err != nil:
		return err
	case l.player.Fixes() > 0:
	case l.storedEvents > 0:
		return nil
	case l.player.FixRecords() > 0:
		l.note("%s holds no event; give --zones to make them from its fixes", l.name)
		return nil
	}
	return l.explain()
}
