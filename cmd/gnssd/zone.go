package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/paulmach/orb"
	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
	"github.com/gnssd/gnssd/internal/status/page"
)

func zoneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "zone",
		Short: "Put a circle round the present position, or remove one",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("say 'gnssd zone here' or 'gnssd zone rm'") },
	}
	cmd.AddCommand(zoneHereCommand(), zoneRemoveCommand())
	return cmd
}

// circleFlags are those of `zone here`.
type circleFlags struct {
	radiusM float64
	watch   time.Duration
}

func zoneHereCommand() *cobra.Command {
	var circle circleFlags
	cmd := &cobra.Command{
		Use:   "here NAME --radius METRES",
		Short: "Put a circle round the present position",
		Long: `Here asks the running gnssd where it is, saves a circle round that place as NAME.geojson in the first folder of
zones, and prints the path. The zone is called NAME/NAME, and replaces an earlier circle of that name.

On a boat, run it over the anchor. The radius is the chain or rope that is out, plus the distance from the bow to the antenna.`,
		Example: "  sudo gnssd zone here anchor --radius 40 --watch 1m",
		Args:    cobra.ExactArgs(1),
	}
	flags := addConfigFlags(cmd)
	address := addAddressFlag(cmd)
	cmd.Flags().Float64Var(&circle.radiusM, "radius", 0, "the circle's radius, in `metres`")
	cmd.Flags().DurationVar(&circle.watch, "watch", 0, "raise an alarm this often, such as 1m, while outside or without a position")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := circle.check(); err != nil {
			return err
		}
		cfg, file, err := findCircle(cmd, flags, args[0])
		if err != nil {
			return err
		}
		daemon, err := findDaemon(*address, flags)
		if err != nil {
			return err
		}
		state, _, err := page.AskState(cmd.Context(), daemon)
		if err != nil {
			return err
		}
		if !state.Fresh() {
			return errors.New("there is no fresh fix, so nothing was saved; 'gnssd status' says why")
		}
		if err := file.Save(cmd.Context(), orb.Point{state.Fix.Lon, state.Fix.Lat}, circle.radiusM, circle.watch); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), file.Path)
		cmd.PrintErrf("%s is %g m round %.6f, %.6f. On a boat, run this over the anchor: the circle is round the antenna.\n",
			file.Zone(), circle.radiusM, state.Fix.Lat, state.Fix.Lon)
		for _, warning := range circle.warnings(cfg, file, state) {
			cmd.PrintErrln("warning:", warning)
		}
		return nil
	}
	return cmd
}

func (c circleFlags) check() error {
	if c.radiusM <= 0 || math.IsNaN(c.radiusM) || math.IsInf(c.radiusM, 0) {
		return usagef("give the circle's --radius in metres, such as 40")
	}
	if c.watch != 0 && c.watch < format.MinWatch {
		return usagef("--watch must be %v or more", format.MinWatch)
	}
	return nil
}

// warnings says why the circle that was saved may not ring as its user expects.
func (c circleFlags) warnings(cfg *config.Config, file *layer.CircleFile, state page.State) (warnings []string) {
	isHeard := slices.ContainsFunc(cfg.Consumers, func(consumer config.Consumer) bool {
		return consumer.Wants(&record.Event{Type: record.TypeAlarm, Zone: file.Zone()})
	})
	if c.watch > 0 && !isHeard {
		warnings = append(warnings, "no consumer emits alarm for this zone, so nothing will ring; add one, and restart gnssd")
	}
	if rest := state.RestRadiusM; rest != nil && c.radiusM < *rest {
		warnings = append(warnings, fmt.Sprintf("the radius is under rest_radius_m, now %g m: a slow drift of less than that "+
			"can pass for noise, so leaving the circle may show late", *rest))
	}
	if c.watch == 0 && file.WasWatched {
		warnings = append(warnings, "the circle before was watched, and this one is not; run this again with --watch to keep the alarm")
	}
	return warnings
}

func zoneRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rm NAME",
		Short:   "Remove a circle, which ends its watch",
		Long:    "Rm deletes NAME.geojson from the first folder of zones, if it holds one circle. That ends its watch.",
		Example: "  sudo gnssd zone rm anchor",
		Args:    cobra.ExactArgs(1),
	}
	flags := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, file, err := findCircle(cmd, flags, args[0])
		if err != nil {
			return err
		}
		return file.Remove()
	}
	return cmd
}

func findCircle(cmd *cobra.Command, flags *configFlags, name string) (*config.Config, *layer.CircleFile, error) {
	name = strings.TrimSuffix(name, ".geojson")
	if !layer.IsCircleName(name) {
		return nil, nil, usagef("%q cannot name a circle; give a word such as anchor, with no slash, and no . # or ~ first", name)
	}
	flags.useInstalled()
	cfg, err := flags.load()
	if err != nil {
		return nil, nil, err
	}
	file, err := layer.FindCircle(cmd.Context(), cfg.Layers, name)
	return cfg, file, err
}
