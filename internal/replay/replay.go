// Package replay plays files through the daemon's own reader, judge, zones and rules, and writes what comes of them:
// records in one of the export formats, a report, or a table of visits or trips.
//
// Package input reads the files, package recorder owns the recordings that a daemon leaves, and packages export and
// visits shape the output. This package joins them, on the caller's goroutine.
//
// Nothing is shed, and the same input always gives the same bytes. A replay never touches the daemon's state or its
// sinks, and never writes over a file that it reads.
package replay

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// Options says what to replay, and where the outcome goes.
type Options struct {
	Paths      []string // at least one: files, folders or input.Stdin
	Config     *config.Config
	ConfigPath string       // empty unless the user named a file
	Date       time.Time    // the day on which input without dates begins; may be zero
	Period     input.Period // only what lies within this is written, though what came before counts

	Stdin            io.Reader
	Stdout, Stderr   io.Writer
	StdoutIsTerminal bool
	StderrIsTerminal bool
}

// UsageError is a fault in what was asked for, and not in the input.
type UsageError struct{ error }

func usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Playback is one pass over the input. Call one of Export, ListVisits and ListTrips, once.
type Playback struct {
	options    Options
	name       string // of the input, for messages
	files      []input.File
	setupFiles []string // those that the zones and settings are read from
	bar        *progress

	setups   setups
	index    *spatial.Index  // the zones in force
	geofence config.Geofence // the settings in force
	player   *input.Player
	pipeline *ingest.Replay
	skipping

	first, last   time.Time // of the fixes
	fixesInPeriod uint64
	periodIndex   *spatial.Index // the zones in force at the last of those
	eventRecords  uint64         // how many the input itself held
	dropped       uint64         // fixes that a recording lacks
	exchange      exchange
}

// Open finds the files of the input, and puts them in order.
func Open(o Options) (*Playback, error) {
	first := input.File{Path: o.Paths[0]}
	p := &Playback{
		options:    o,
		name:       first.Name(),
		setupFiles: []string{o.ConfigPath},
		bar:        newProgress(o.Stderr, o.StderrIsTerminal),
		geofence:   o.Config.Geofence,
	}
	if len(o.Paths) > 1 {
		p.name += " and the rest"
	}
	p.setups = setups{zonesGiven: len(o.Config.Layers) > 0, settingsGiven: o.ConfigPath != "", note: p.note}
	files, err := input.List(o.Paths, p.note)
	if err != nil {
		return nil, err
	}
	p.files = files
	return p, nil
}

// loadZones loads the zones, with the properties that these types of event need. Every file that is read is known
// after that, so it also checks that stdout is none of them.
func (p *Playback) loadZones(ctx context.Context, types record.Types) error {
	zones, err := layer.Load(ctx, layer.Options{Layers: p.options.Config.Layers, Emit: types})
	if err != nil {
		return err
	}
	p.index = zones.Index
	p.periodIndex = zones.Index
	p.setupFiles = append(p.setupFiles, zones.Files...)
	return p.checkStdout()
}

// note tells the user of something that does not end the replay.
func (p *Playback) note(format string, args ...any) {
	p.bar.clear()
	fmt.Fprintf(p.options.Stderr, "gnssd: "+format+"\n", args...)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
