package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/paulmach/orb"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gnssd/gnssd/internal/sim"
)

// fastestVehicle is where civil receivers stop giving fixes, in metres a second.
const fastestVehicle = 515

type simulateFlags struct {
	sim.Options
	route, log string
	speedMPS   float64
}

func simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Be a receiver on a pseudo-terminal",
		Long: "Simulate drives a route or plays a log on a pseudo-terminal, whose path it prints, and obeys the rate " +
			"commands of the chosen family. A log waits for the port to be opened, keeps the pace of its own epoch " +
			"times, and ends the command when it has been played.\n\n" +
			"On a route it takes these orders on standard input, one to a line or parted by semicolons:\n\n" + sim.Orders,
		Example: "  gnssd simulate --link /tmp/gnss0 &\n  gnssd run --device /tmp/gnss0\n\n" +
			"  gnssd simulate --family mtk --rate 5 --route round.geojson --speed 8\n" +
			"  echo 'wait 20s; lose; wait 1m; mend' | gnssd simulate --link /tmp/gnss0\n" +
			"  gnssd simulate --log drive.nmea --speedup 10 --loop",
		Args: cobra.NoArgs,
	}
	var f simulateFlags
	flags := cmd.Flags()
	flags.StringVar(&f.Link, "link", "", "also make the port available at this `path`")
	flags.StringVar(&f.Family, "family", sim.Families[0], "`name` of the commands to obey: "+strings.Join(sim.Families, ", "))
	flags.Float64Var(&f.RateHz, "rate", 0, "epochs a second at power-on, in `Hz` (default 10, or 1 for sirf)")
	flags.StringVar(&f.route, "route", "", "GeoJSON `file` with a line to drive (default: a lap in Berlin)")
	flags.Float64Var(&f.speedMPS, "speed", sim.DefaultSpeedMPS, "`metres` a second along the route")
	flags.BoolVar(&f.Sky, "sky", true, "send the satellites, VTG and GLL as well as the position")
	flags.BoolVar(&f.Binary, "binary", false, "send UBX in place of NMEA, as gpsd leaves a u-blox receiver")
	flags.StringVar(&f.log, "log", "", "play this NMEA or UBX `file` in place of a route")
	flags.Float64Var(&f.Speedup, "speedup", 1, "play the log this many `times` as fast")
	flags.BoolVar(&f.Repeat, "loop", false, "start the log again at its end")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.check(flags.Changed); err != nil {
			return usagef("%w", err)
		}
		if f.log == "" {
			corners, err := readRoute(f.route)
			if err != nil {
				return err
			}
			f.Track = sim.Loop(f.speedMPS, corners...)
			return simulate(cmd, f.Options)
		}
		log, err := os.Open(f.log)
		if err != nil {
			return fmt.Errorf("--log: %w", err)
		}
		defer log.Close()
		f.Log = log
		err = simulate(cmd, f.Options)
		if errors.Is(err, sim.ErrEmptyLog) {
			return fmt.Errorf("--log %s: %w", f.log, err)
		}
		return err
	}
	return cmd
}

func (f *simulateFlags) check(given func(name string) bool) error {
	forRoutes := []string{"route", "speed", "rate", "sky", "binary"}
	forLogs := []string{"speedup", "loop"}
	if i := slices.IndexFunc(forRoutes, given); i >= 0 && f.log != "" {
		return fmt.Errorf("--%s does not apply to --log, which keeps its own track and pace (see --speedup)", forRoutes[i])
	}
	if i := slices.IndexFunc(forLogs, given); i >= 0 && f.log == "" {
		return fmt.Errorf("--%s needs --log", forLogs[i])
	}
	possible := f.speedMPS >= 0 && f.speedMPS <= fastestVehicle // NaN is not.
	if !possible {
		return fmt.Errorf("--speed is %g: give 0 to %d metres a second", f.speedMPS, fastestVehicle)
	}
	if f.Speedup == 0 || f.RateHz == 0 && given("rate") {
		return errors.New("--rate and --speedup must be above 0")
	}
	return f.Check()
}

func readRoute(path string) ([]orb.Point, error) {
	if path == "" {
		return sim.DefaultRoute(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--route: %w", err)
	}
	defer file.Close()
	corners, err := sim.ReadRoute(file)
	if err != nil {
		return nil, fmt.Errorf("--route %s: %w", path, err)
	}
	return corners, nil
}

func simulate(cmd *cobra.Command, o sim.Options) error {
	o.OnRate = func(hz float64) { cmd.PrintErrf("the rate is now %.4g Hz\n", hz) }
	receiver, err := sim.Open(o)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.OutOrStdout(), receiver.Path())
	cmd.PrintErrf("read it with: gnssd run --device %s\n", cmp.Or(o.Link, receiver.Path()))
	group, ctx := errgroup.WithContext(cmd.Context())
	group.Go(func() error { return receiver.Run(ctx) })
	if stdin, isFile := cmd.InOrStdin().(*os.File); isFile && o.Log == nil {
		group.Go(func() error { return takeOrders(ctx, cmd, stdin, receiver) })
	}
	err = group.Wait()
	if lost := receiver.Overruns(); lost > 0 {
		cmd.PrintErrf("%d epochs were lost because the port was not read in time\n", lost)
	}
	return err
}
