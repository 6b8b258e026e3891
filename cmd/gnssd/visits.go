package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/replay"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

func visitsCommand() *cobra.Command {
	return tableCommand((*replay.Playback).ListVisits, &cobra.Command{
		Use:   "visits FILE|FOLDER|-...",
		Short: "List the visits to each zone, as CSV",
		Long: "Visits reads event records, a recorder's folder, or any other recording with --zones. It writes a row for " +
			"each visit that began between --from and --to. A visit is certain if both its ends were seen, with no gap between.",
		Example: "  gnssd visits events.jsonl* --spreadsheet excel --timezone Europe/Berlin --from 2027-03-01 --to 2027-03-31 > march.csv\n" +
			"  gnssd visits drive.gpx --zones site.geojson",
	})
}

func tripsCommand() *cobra.Command {
	return tableCommand((*replay.Playback).ListTrips, &cobra.Command{
		Use:   "trips FILE|FOLDER|-...",
		Short: "List the trips from stop to stop, as CSV",
		Long: "Trips reads a recorder's folder, any other recording, or event records that include stop and move. It writes " +
			"a row for each trip that began between --from and --to, with its distance and the zones at each end. A trip is " +
			"certain if both its ends were seen, with no gap between.",
		Example: "  gnssd trips recordings --spreadsheet excel --timezone Europe/Berlin --from 2027-03-01 --to 2027-03-31 > march.csv\n" +
			"  gnssd trips drive.gpx --zones site.geojson",
	})
}

// tableCommand gives cmd the flags of a table, and has it write the one that list makes.
func tableCommand(list func(*replay.Playback, context.Context, visits.Times) error, cmd *cobra.Command) *cobra.Command {
	f := addPlaybackFlags(cmd)
	spreadsheet := cmd.Flags().String("spreadsheet", "", "write times that this `program` reads as dates: excel or libreoffice")
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		dieOnSignal()
		layout, known := visits.SpreadsheetLayouts[strings.ToLower(*spreadsheet)]
		if *spreadsheet != "" && !known {
			return usagef("--spreadsheet %q is neither excel nor libreoffice", *spreadsheet)
		}
		options, location, err := f.options(cmd, paths)
		if err != nil {
			return err
		}
		playback, err := replay.Open(options)
		if err != nil {
			return err
		}
		return list(playback, cmd.Context(), visits.Times{Location: location, Layout: layout})
	}
	return cmd
}
