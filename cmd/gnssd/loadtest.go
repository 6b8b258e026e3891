package main

import (
	"cmp"
	"encoding/json"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/sim/loadtest"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

func loadtestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "loadtest",
		Short: "Try a configuration at a peak rate",
		Long: "Loadtest offers fixes to the configured consumers and zones, and reports ages, losses, memory and a " +
			"suggested capacity. Stand-ins take the place of the sinks unless --real-sinks is given. " +
			"It exits with 1 if a consumer misses --max-p99 or --max-shed.",
		Example: "  gnssd loadtest --config gnssd.yaml --rate 50 --burst 20 --service 5ms",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	flags.addZones(cmd)
	// A real stdout sink writes to stderr, to leave stdout to the result.
	o := loadtest.Options{Stdout: os.Stderr}
	var asJSON bool
	cmd.Flags().Float64Var(&o.RateHz, "rate", 0, "`fixes` a second (default receiver.rate_hz, else 10)")
	cmd.Flags().IntVar(&o.Burst, "burst", 1, "`fixes` that arrive together")
	cmd.Flags().DurationVar(&o.Duration, "for", 10*time.Second, "how `long` to keep it up")
	cmd.Flags().DurationVar(&o.Service, "service", 0, "the `time` that a stand-in sink spends on each record")
	cmd.Flags().BoolVar(&o.RealSinks, "real-sinks", false, "send made-up positions and events to the configured sinks")
	cmd.Flags().DurationVar(&o.MaxP99, "max-p99", 0, "the p99 `age` that passes (default each consumer's budget)")
	cmd.Flags().Float64Var(&o.MaxLost, "max-shed", 0.01, "the `share` of positions, 0 to 1, that may be shed or conflated")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkLoad(o); err != nil {
			return err
		}
		flags.overrides.SecretsOptional = !o.RealSinks
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		zones, err := layer.Load(cmd.Context(), layer.Options{Layers: cfg.Layers, Emit: cfg.Emitted()})
		if err != nil {
			return err
		}
		o.Config = cfg
		o.Index = zones.Index
		o.RateHz = cmp.Or(o.RateHz, cfg.Receiver.RateHz, 10)
		result, err := loadtest.Run(cmd.Context(), o)
		if err != nil {
			return err
		}
		if asJSON {
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(result)
		} else {
			result.Print(cmd.OutOrStdout())
		}
		if err == nil && !result.Passed {
			return exitCode(exitFailure)
		}
		return err
	}
	return cmd
}

func checkLoad(o loadtest.Options) error {
	const most = 10_000_000
	within := func(x, low, high float64) bool { return x >= low && x <= high } // NaN is within no range.
	switch {
	case o.RateHz != 0 && !within(o.RateHz, 0.01, most):
		return usagef("--rate %v is not between 0.01 and %d", o.RateHz, most)
	case !within(float64(o.Burst), 1, most):
		return usagef("--burst %d is not between 1 and %d", o.Burst, most)
	case !within(o.MaxLost, 0, 1):
		return usagef("--max-shed %v is not a share between 0 and 1", o.MaxLost)
	case o.Duration <= 0 || o.Service < 0 || o.MaxP99 < 0:
		return usagef("--for must be positive, and --service and --max-p99 cannot be negative")
	case o.RealSinks && o.Service > 0:
		return usagef("--service times a stand-in sink, so it cannot go with --real-sinks")
	}
	return nil
}
