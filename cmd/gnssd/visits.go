package main

import (
	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/replay"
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
		dieOnSignal()
		options, location, err := f.options(cmd, paths)
		if err != nil {
			return err
		}
		playback, err := replay.Open(options)
		if err != nil {
			return err
		}
		return playback.ListVisits(cmd.Context(), location)
	}
	return cmd
}
