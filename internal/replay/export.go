package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/export"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

type replayFlags struct {
	*playbackFlags
	emit             []string
	consumer, format string
	html             string
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE|FOLDER|-...",
		Short: "Turn a recording into positions and events",
		Long: "Replay runs a recording through the daemon's reader, zones and tracker. It reads NMEA, UBX, GPX and gnssd's " +
			"own fix records, gzipped or not. A recorder's folder brings its own zones and settings. Nothing is shed, no " +
			"state is read or written and no configured sink is touched, so the same input always gives the same bytes.",
		Example: "  gnssd replay drive.nmea --zones site.geojson --emit event\n" +
			"  gnssd replay monday.gpx tuesday.nmea.gz --zones site.geojson --format csv > week.csv\n" +
			"  gnssd replay /var/log/gnssd/recordings --from 2027-03-14 --to 2027-03-14 --html report.html",
		Args: cobra.MinimumNArgs(1),
	}
	f := replayFlags{playbackFlags: addPlaybackFlags(cmd)}
	cmd.Flags().StringSliceVar(&f.emit, "emit", nil,
		"`types` of record to write: fix, event, or single types such as enter or stop (default fix,event; with --html, none)")
	cmd.Flags().StringVar(&f.format, "format", "json", "the `format` to write: "+strings.Join(export.Formats(), ", "))
	cmd.Flags().StringVar(&f.consumer, "consumer", "", "write what the configured consumer of this `name` would")
	cmd.Flags().StringVar(&f.html, "html", "", "draw the track, zones, events and visits in this `file`")
	cmd.RunE = f.replay
	return cmd
}

// replayOutput takes a replay's records to stdout and to the report.
type replayOutput struct {
	*playback
	consumer config.Consumer
	writer   *export.Writer
	raw      bool           // stdout gets the receiver's bytes
	report   *report        // nil without --html
	pairer   *visits.Pairer // for the report. It sees every event, as a visit may reach beyond the period.

	previous                 time.Time // of the fix before
	measuring                bool      // that fix was within the period
	fixesWritten             uint64    // of those in the period, as bytes
	measuredFromM, distanceM float64
}

func (f *replayFlags) replay(cmd *cobra.Command, paths []string) error {
	if f.format = strings.ToLower(f.format); !slices.Contains(export.Formats(), f.format) {
		return usagef("--format %q is not one of %s", f.format, strings.Join(export.Formats(), ", "))
	}
	p, err := f.open(cmd, paths)
	if err != nil {
		return err
	}
	out := replayOutput{playback: p, raw: f.format == export.Raw}
	if out.consumer, err = f.pickConsumer(cmd, p.config); err != nil {
		return err
	}
	tracked := out.consumer
	if f.html != "" {
		tracked.Types |= record.CrossingTypes | record.TypesOf(record.TypeStop, record.TypeMove) | p.config.Emitted().Events()
	}
	if err := p.loadZones(tracked.Types); err != nil {
		return err
	}
	if f.html != "" {
		if err := p.checkReportPath(f.html); err != nil {
			return err
		}
		if out.report, err = newReport(f.html, filepath.Base(p.name)); err != nil {
			return err
		}
		out.pairer = visits.NewPairer(out.visit)
	}
	// These fields say how a record was delivered, and a replay delivers none.
	omit := record.FieldsOf("age_ms", "maybe", "resent")
	if out.consumer.Gateway == "" {
		omit |= record.FieldsOf("gateway")
	}
	if out.consumer.Types.Events() == 0 {
		omit |= out.consumer.Omit
	}
	if out.writer, err = export.New(cmd.OutOrStdout(), f.format, export.Options{Types: out.consumer.Types, Omit: omit}); err != nil {
		return err
	}
	p.bar.hidden = p.bar.hidden || out.consumer.Types != 0 && isTerminal(cmd.OutOrStdout())
	return out.run(tracked)
}

func (f *replayFlags) pickConsumer(cmd *cobra.Command, cfg *config.Config) (config.Consumer, error) {
	consumer := config.Default().Consumers[0]
	consumer.Gateway = cfg.Gateway
	if f.consumer != "" {
		i := slices.IndexFunc(cfg.Consumers, func(c config.Consumer) bool { return c.Name == f.consumer })
		if i < 0 {
			return consumer, usagef("--consumer %q: the configuration has no consumer of that name", f.consumer)
		}
		consumer = cfg.Consumers[i]
	}
	consumer.Types &^= record.TypesOf(record.TypeStatus)
	if f.emit != nil || f.html != "" && !cmd.Flags().Changed("format") {
		consumer.Types = 0
	}
	for _, word := range f.emit {
		types, err := record.ParseTypes(word)
		if err != nil || types.Has(record.TypeStatus) {
			return consumer, usagef("--emit %q: a replay writes fix, event, %v", word, record.TypesOf(record.AllTypes...).Events())
		}
		consumer.Types |= types
	}
	if f.format == export.Raw {
		consumer.Types = 0
	} else if consumer.Types == 0 && f.format != "json" {
		return consumer, usagef("--format %s has nothing to write; give --emit fix,event", f.format)
	}
	return consumer, nil
}

func (o *replayOutput) run(tracked config.Consumer) error {
	out := playbackOutput{ReplayHandler: ingest.ReplayHandler{Judged: o.judged, Fix: o.fix, Event: o.event}, flush: o.writer.Flush}
	if o.raw {
		out.bytes = o.bytes
	}
	err := o.play(tracked, out)
	if err != nil {
		_ = o.writer.Flush() // the records up to the fault still hold
		return err
	}
	if err := o.explain(); err != nil {
		return err
	}
	if o.raw && o.player.Fixes() > 0 && o.player.Decoder().Report().Fixes == 0 {
		return fmt.Errorf("%s holds none of a receiver's bytes; choose another --format", o.name)
	}
	if o.player.Fixes() > 0 && o.fixesInPeriod == 0 {
		o.note("no fix lies between --from and --to; the recording runs from %s to %s", stamp(o.first), stamp(o.last))
	}
	err = o.writer.Close()
	if o.report != nil {
		o.measure(false, o.replay.State().OdometerM)
		o.pairer.Flush()
		err = errors.Join(err, o.report.write(o.periodIndex, o.distanceM))
	}
	return err
}

func (o *replayOutput) judged(f *gnss.Fix, odometerM float64) {
	o.writer.Judged(f)
	o.previous = f.Time
	if o.report == nil {
		return
	}
	if o.measure(o.period.Has(f.Time), odometerM); o.measuring {
		o.report.Fix(f)
	}
}

// measure counts what the odometer gains while it is on.
func (o *replayOutput) measure(on bool, odometerM float64) {
	if on == o.measuring {
		return
	}
	if o.measuring {
		o.distanceM += odometerM - o.measuredFromM
	}
	o.measuring, o.measuredFromM = on, odometerM
}

// bytes writes whole reads or batches, so a period gets a little more at each end.
func (o *replayOutput) bytes(p []byte) {
	if o.period.Has(o.previous) || o.fixesInPeriod > o.fixesWritten {
		o.writer.Bytes(p)
	}
	o.fixesWritten = o.fixesInPeriod
}

func (o *replayOutput) fix(r *record.Fix) {
	if o.period.Has(r.Fix.Time) {
		o.writer.Fix(r)
	}
}

func (o *replayOutput) visit(v visits.Visit) {
	if o.period.Overlaps(input.Period{From: v.Began(), To: v.Left}) {
		o.report.Visit(v)
	}
}

func (o *replayOutput) event(e *record.Event, wanted bool) {
	if o.report != nil {
		o.pairer.Add(e)
	}
	if !o.period.Has(e.Time) {
		return
	}
	if o.report != nil {
		o.report.Event(e)
	}
	if wanted && o.consumer.Types.Has(e.Type) { // the report asks for more types
		o.writer.Event(e)
	}
}
