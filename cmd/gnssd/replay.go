package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay"
	"github.com/gnssd/gnssd/internal/replay/export"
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
	cmd.Flags().StringVar(&f.html, "html", "", "draw the track, zones, events, visits and trips in this `file`")
	cmd.RunE = f.run
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	dieOnSignal()
	f.format = strings.ToLower(f.format)
	if !slices.Contains(export.Formats(), f.format) {
		return usagef("--format %q is not one of %s", f.format, strings.Join(export.Formats(), ", "))
	}
	options, location, err := f.options(cmd, paths)
	if err != nil {
		return err
	}
	playback, err := replay.Open(options)
	if err != nil {
		return err
	}
	consumer, err := f.pickConsumer(options.Config)
	if err != nil {
		return err
	}
	consumer.Types, err = f.pickTypes(consumer.Types, cmd.Flags().Changed("format"))
	if err != nil {
		return err
	}
	return playback.Export(cmd.Context(), replay.ExportOptions{Consumer: consumer, Format: f.format, ReportPath: f.html, Location: location})
}

// pickConsumer returns the consumer that --consumer names, or else the default one.
func (f *replayFlags) pickConsumer(cfg *config.Config) (config.Consumer, error) {
	if f.consumer == "" {
		consumer := config.Default().Consumers[0]
		consumer.Gateway = cfg.Gateway
		return consumer, nil
	}
	i := slices.IndexFunc(cfg.Consumers, func(c config.Consumer) bool { return c.Name == f.consumer })
	if i < 0 {
		return config.Consumer{}, usagef("--consumer %q: the configuration has no consumer of that name", f.consumer)
	}
	return cfg.Consumers[i], nil
}

// pickTypes returns the types of record that stdout gets. They are the consumer's unless a flag says otherwise.
func (f *replayFlags) pickTypes(configured record.Types, formatGiven bool) (record.Types, error) {
	types := configured &^ record.DaemonTypes
	onlyReport := f.html != "" && !formatGiven
	if f.emit != nil || onlyReport {
		types = 0
	}
	for _, word := range f.emit {
		named, err := record.ParseTypes(word)
		if err != nil || named&record.DaemonTypes != 0 {
			return 0, usagef("--emit %q: a replay writes fix, event, %v", word, record.TypesOf(record.AllTypes...).Events())
		}
		types |= named
	}
	if f.format == export.Raw {
		return 0, nil
	}
	if types == 0 && f.format != "json" {
		return 0, usagef("--format %s has nothing to write; give --emit fix,event", f.format)
	}
	return types, nil
}
