package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/health"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/layer"
	"github.com/gnssd/gnssd/internal/reader"
)

type replayFlags struct {
	*configFlags
	emit           []string
	date, consumer string
	html           string
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay FILE|-",
		Short: "Turn a recording into positions and events",
		Long: "Replay runs a recording through the daemon's reader, zones and tracker. Nothing is shed, no state is " +
			"read or written and no configured sink is touched, so the same input always gives the same bytes.",
		Example: "  gnssd replay drive.nmea --zones site.geojson --emit event\n" +
			"  zcat drive.nmea.gz | gnssd replay - --zones site.geojson --html report.html",
		Args: cobra.ExactArgs(1),
	}
	f := replayFlags{configFlags: addConfigFlags(cmd)}
	f.addZones(cmd)
	cmd.Flags().StringSliceVar(&f.emit, "emit", nil, "`kinds` of record to write: fix, event or both (default both; with --html, none)")
	cmd.Flags().StringVar(&f.date, "date", "1970-01-01", "the `day` on which a recording without dates begins")
	cmd.Flags().StringVar(&f.consumer, "consumer", "", "write what the configured consumer of this `name` would, with its sample and emit")
	cmd.Flags().StringVar(&f.html, "html", "", "draw the track, zones and events in this `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.replay(cmd, args[0]) }
	return cmd
}

func (f *replayFlags) replay(cmd *cobra.Command, path string) error {
	dieOnSignal()
	date, err := time.Parse(time.DateOnly, f.date)
	if err != nil {
		return usagef("--date %q is not a day such as 2027-03-14", f.date)
	}
	cfg, err := f.load()
	if err != nil {
		return err
	}
	consumer, err := f.pickConsumer(cfg)
	if err != nil {
		return err
	}
	input, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		input, name = file, path
	}
	zones, err := layer.Load(cmd.Context(), layer.Options{Sources: cfg.Zones})
	if err != nil {
		return err
	}

	// go-nmea leaves garbage for each sentence. Collecting half as often saves a twentieth of the time.
	debug.SetGCPercent(200)

	var drawing *health.Recording
	if f.html != "" {
		if err := checkWritable(f.html, input); err != nil {
			return err
		}
		drawing = health.NewRecording(filepath.Base(name))
	}
	player := player{replay: ingest.NewReplay(zones.Index, cfg.Geofence, consumer), drawing: drawing}
	counts, err := player.play(date, input, cmd.OutOrStdout(), newProgress(cmd, input, consumer.Emit))
	if err != nil {
		return err
	}
	if err := explain(cmd.ErrOrStderr(), name, counts); err != nil || drawing == nil {
		return err
	}
	page, err := os.Create(f.html)
	if err != nil {
		return err
	}
	return errors.Join(drawing.WriteHTML(page, zones.Index), page.Close())
}

// checkWritable fails before a long replay rather than after it, and leaves an existing report as it is.
func checkWritable(path string, input io.Reader) error {
	page, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer page.Close()
	if recording, ok := input.(*os.File); ok {
		from, _ := recording.Stat()
		if to, _ := page.Stat(); os.SameFile(from, to) {
			return usagef("--html %s is the recording itself; name another file", path)
		}
	}
	return nil
}

func (f *replayFlags) pickConsumer(cfg *config.Config) (config.Consumer, error) {
	consumer := config.Default().Consumers[0]
	if f.consumer != "" {
		i := slices.IndexFunc(cfg.Consumers, func(c config.Consumer) bool { return c.Name == f.consumer })
		if i < 0 {
			return consumer, usagef("--consumer %q: the configuration has no consumer of that name", f.consumer)
		}
		consumer = cfg.Consumers[i]
	}
	if f.emit != nil || f.html != "" {
		consumer.Emit = config.Emit{}
	}
	for _, kind := range f.emit {
		switch kind {
		case "fix":
			consumer.Emit.Fix = true
		case "event":
			consumer.Emit.Event = true
		default:
			return consumer, usagef("--emit %q: a replay writes fix, event or fix,event", kind)
		}
	}
	return consumer, nil
}

// player feeds a recording to a replay a chunk at a time, so memory stays flat and a pipe is answered as it fills.
type player struct {
	replay  *ingest.Replay
	drawing *health.Recording
	records []byte
}

func (p *player) onFix(f *gnss.Fix) {
	records, events := p.replay.Offer(p.records, f)
	p.records = records
	if p.drawing != nil {
		p.drawing.Fix(f)
		for i := range events {
			p.drawing.Event(&events[i])
		}
	}
}

func (p *player) play(date time.Time, input io.Reader, output io.Writer, bar *progress) (figures.Receiver, error) {
	defer bar.clear()
	decoder := reader.NewDecoder(date, reader.Handler{Fix: p.onFix})
	chunk := make([]byte, 128<<10)
	for {
		n, readErr := input.Read(chunk)
		if _, err := decoder.Write(chunk[:n]); err != nil {
			return figures.Receiver{}, err
		}
		if readErr != nil {
			decoder.Flush()
		}
		if _, err := output.Write(p.records); err != nil {
			return figures.Receiver{}, err
		}
		p.records = p.records[:0]
		bar.advance(n)
		if errors.Is(readErr, io.EOF) {
			return decoder.Report(), nil
		} else if readErr != nil {
			return figures.Receiver{}, readErr
		}
	}
}

// explain says why a recording gave less than was hoped for.
func explain(w io.Writer, name string, counts figures.Receiver) error {
	switch {
	case counts.Sentences == 0 && counts.BinaryFrames > 0:
		return fmt.Errorf("%s holds only binary messages; record the receiver with NMEA output turned on", name)
	case counts.Sentences == 0 && counts.NoiseBytes+counts.BadSentences+counts.Oversized > 0:
		return fmt.Errorf("%s holds no NMEA sentence; unpack it if it is compressed, and check the baud it was recorded at", name)
	case counts.Fixes == 0:
		fmt.Fprintf(w, "gnssd: %s holds no fix\n", name)
	case counts.BadSentences+counts.Oversized > 0:
		fmt.Fprintf(w, "gnssd: %s: damaged sentences skipped: %d of %d\n", name,
			counts.BadSentences+counts.Oversized, counts.Sentences+counts.BadSentences+counts.Oversized)
	}
	return nil
}
