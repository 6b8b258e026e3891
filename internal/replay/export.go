package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/export"
)

// ExportOptions says what a replay writes.
type ExportOptions struct {
	Consumer   config.Consumer // stdout gets the records that this would
	Format     string          // one of export.Formats
	ReportPath string          // empty for no report
	Location   *time.Location  // of the report's times; nil is UTC
}

// Export plays the input, writes its records to stdout, and draws the report if one is asked for.
func (p *Playback) Export(ctx context.Context, o ExportOptions) error {
	played := o.Consumer
	asked := played.Types
	if o.ReportPath != "" {
		played.Types |= reportTypes
		asked |= p.options.Config.Emitted().Events()
	}
	if err := p.loadZones(ctx, asked); err != nil {
		return err
	}
	e := exporter{Playback: p, types: o.Consumer.Types, raw: o.Format == export.Raw}
	if o.ReportPath != "" {
		if err := p.checkReportPath(o.ReportPath); err != nil {
			return err
		}
		// A setting that only the report needs is no reason to refuse a layer.
		p.setups.types = played.Types
		p.index = p.setups.withRuleSettings(p.index)
		odometer := func() float64 { return p.pipeline.OdometerM() }
		e.report = newReport(o.ReportPath, filepath.Base(p.name), p.options.Period, cmp.Or(o.Location, time.UTC), odometer)
	}
	writer, err := export.New(p.options.Stdout, o.Format, export.Options{Types: e.types, Omit: omitted(o.Consumer)})
	if err != nil {
		return err
	}
	e.writer = writer
	if e.types != 0 && p.options.StdoutIsTerminal {
		p.bar.hidden = true // It would be drawn among the records.
	}
	return e.run(played)
}

// omitted returns the fields that none of a consumer's records has in a replay.
func omitted(c config.Consumer) record.FieldSet {
	// These fields say how a record was delivered, and a replay delivers none.
	omit := record.FieldsOf("age_ms", "maybe", "resent")
	if c.Gateway == "" {
		omit |= record.FieldsOf("gateway")
	}
	// A consumer's choice of fields applies to its fixes alone.
	if c.Types.Events() == 0 {
		omit |= c.Omit
	}
	return omit
}

// exporter takes a playback's records to stdout and to the report.
type exporter struct {
	*Playback
	types  record.Types // those that stdout gets
	raw    bool         // stdout gets the receiver's bytes instead
	writer *export.Writer
	report *report // nil unless one is asked for

	fixesAsBytes uint64 // how many of the fixes in the period have had their bytes written
}

func (e *exporter) run(played config.Consumer) error {
	followers := e.writer.Followers()
	if e.report != nil {
		followers = append(followers, e.report)
	}
	out := output{
		ReplayHandler: ingest.ReplayHandler{Judged: e.judged, Follower: followers, Fix: e.fix, Event: e.event},
		beforeRead:    e.writer.Flush,
		recap:         e.recap,
	}
	if e.raw {
		out.bytes = e.bytes
	}
	if err := e.play(played, out); err != nil {
		_ = e.writer.Flush() // The records up to the fault still hold.
		return err
	}
	if err := e.explain(); err != nil {
		return err
	}
	if e.raw && e.player.Fixes() > 0 && e.player.Decoder().Report().Fixes == 0 {
		return fmt.Errorf("%s holds none of a receiver's bytes; choose another --format", e.name)
	}
	if e.player.Fixes() > 0 && e.fixesInPeriod == 0 {
		e.note("no fix lies between --from and --to; the recording runs from %s to %s", stamp(e.first), stamp(e.last))
	}
	err := e.writer.Close()
	if e.report != nil {
		err = errors.Join(err, e.report.write(e.periodIndex, cmp.Or(e.player.Gateway(), e.options.Config.Gateway)))
	}
	return err
}

func (e *exporter) judged(f *gnss.Fix) {
	if e.report != nil {
		e.report.fix(f)
	}
}

// bytes writes whole reads or batches, so a period gets a little more at each end.
func (e *exporter) bytes(p []byte) {
	if e.options.Period.Has(e.last) || e.fixesInPeriod > e.fixesAsBytes {
		e.writer.Bytes(p)
	}
	e.fixesAsBytes = e.fixesInPeriod
}

func (e *exporter) recap(open []record.Event) {
	if e.report != nil {
		e.report.recap(open)
	}
}

func (e *exporter) fix(r *record.Fix) {
	if e.options.Period.Has(r.Fix.Time) {
		e.writer.Fix(r)
	}
}

func (e *exporter) event(event *record.Event, wanted bool) {
	if e.report != nil {
		e.report.event(event)
	}
	if wanted && e.types.Has(event.Type) && e.options.Period.Has(event.Time) {
		e.writer.Event(event)
	}
}
