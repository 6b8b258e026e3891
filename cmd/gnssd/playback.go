package main

import (
	"time"
	_ "time/tzdata" // Many gateways have no zoneinfo.

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/replay"
	"github.com/gnssd/gnssd/internal/replay/input"
)

// playbackFlags are those that `replay`, `visits` and `trips` share.
type playbackFlags struct {
	*configFlags
	date, from, to, timezone string
}

func addPlaybackFlags(cmd *cobra.Command) *playbackFlags {
	f := &playbackFlags{configFlags: addConfigFlags(cmd)}
	f.addZones(cmd)
	cmd.Flags().StringVar(&f.date, "date", "", "the `day` on which a recording without dates begins (default 1970-01-01)")
	cmd.Flags().StringVar(&f.from, "from", "", "leave out what is before this day or `time`, such as 2027-03-14T10:15")
	cmd.Flags().StringVar(&f.to, "to", "", "leave out what is after this day or `time`")
	cmd.Flags().StringVar(&f.timezone, "timezone", "UTC", "the `zone` of --from, --to and the times of a table or report, such as Europe/Berlin or Local")
	return f
}

// options checks the flags and loads the configuration. It also returns the location of --timezone.
func (f *playbackFlags) options(cmd *cobra.Command, paths []string) (replay.Options, *time.Location, error) {
	o := replay.Options{
		Paths:            paths,
		ConfigPath:       f.path,
		Stdin:            cmd.InOrStdin(),
		Stdout:           cmd.OutOrStdout(),
		Stderr:           cmd.ErrOrStderr(),
		StdoutIsTerminal: isTerminal(cmd.OutOrStdout()),
		StderrIsTerminal: isTerminal(cmd.ErrOrStderr()),
	}
	var err error
	if f.date != "" {
		o.Date, err = time.Parse(time.DateOnly, f.date)
		if err != nil {
			return o, nil, usagef("--date %q is not a day such as 2027-03-14", f.date)
		}
	}
	location, err := time.LoadLocation(f.timezone)
	if err != nil {
		return o, nil, usagef("--timezone %q is not a name such as Europe/Berlin, America/Chicago, UTC or Local", f.timezone)
	}
	o.Period, err = f.period(location)
	if err != nil {
		return o, nil, err
	}
	o.Config, err = f.load()
	return o, location, err
}

func (f *playbackFlags) period(location *time.Location) (period input.Period, err error) {
	if f.from != "" {
		period.From, _, err = input.ParseTime(f.from, location)
		if err != nil {
			return period, usagef("--from %q %v", f.from, err)
		}
	}
	if f.to != "" {
		_, period.To, err = input.ParseTime(f.to, location)
		if err != nil {
			return period, usagef("--to %q %v", f.to, err)
		}
		if period.To.Before(period.From) {
			return period, usagef("--to %s is before --from %s", f.to, f.from)
		}
	}
	return period, nil
}
