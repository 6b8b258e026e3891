package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/daemon"
	"github.com/gnssd/gnssd/internal/delivery/store"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate a configuration and its zones",
		Long: "Check loads the configuration and every layer without opening the receiver or writing to a sink, and prints " +
			"each layer's zones and what each consumer will get. Without --config or --zones it checks " + installedConfig + ".",
		Example: "  gnssd check --config /etc/gnssd/gnssd.yaml\n  gnssd check --zones site.kmz",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	flags.addZones(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dieOnSignal()
		if len(flags.overrides.Zones) == 0 {
			flags.useInstalled()
		}
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		if flags.path == "" && len(cfg.Layers) == 0 && cfg.Receiver.Device == "" {
			return fmt.Errorf("nothing to check: there is no %s; name a file with --config, or a layer with --zones", installedConfig)
		}
		if err := daemon.Check(cfg); err != nil {
			return err
		}
		var layers strings.Builder
		if err := checkZones(cmd.Context(), &layers, cfg); err != nil {
			fmt.Fprint(cmd.OutOrStdout(), &layers) // those that did load
			return err
		}
		out := cmd.OutOrStdout()
		if flags.path != "" {
			fmt.Fprintln(out, "configuration:", flags.path)
		}
		fmt.Fprint(out, &layers)
		printChecked(out, cfg)
		if flags.path != "" || cfg.Receiver.Device != "" { // a layer alone needs no state
			printMedium(cmd.ErrOrStderr(), cfg.StateDir)
		}
		fmt.Fprintln(out, "ok")
		return nil
	}
	return cmd
}

func printChecked(w io.Writer, cfg *config.Config) {
	if cfg.Receiver.Device == "" {
		fmt.Fprintln(w, "receiver: none set; 'gnssd run' will need --device")
	} else {
		fmt.Fprintln(w, "receiver:", cfg.Receiver.Device)
	}
	for _, c := range cfg.Consumers {
		var sinks []string
		for _, s := range c.Sinks {
			sinks = append(sinks, s.Name)
		}
		fmt.Fprintf(w, "consumer %s: %s, budget %v, to %s\n", c.Name, c.Policy, c.LatencyBudget, strings.Join(sinks, ", "))
		for _, line := range describe(&c) {
			fmt.Fprintln(w, " ", line)
		}
		fmt.Fprintf(w, "  capacity %d: %s\n", c.Capacity, c.CapacityWhy)
		fmt.Fprintf(w, "  its overload never slows the receiver below %.3g Hz\n", c.MinRateHz)
	}
	if len(cfg.UnreadSecrets) > 0 {
		fmt.Fprintf(w, "out of reach here, so webhooks and brokers were not checked: %s\n", strings.Join(cfg.UnreadSecrets, "; "))
	}
}

func printMedium(w io.Writer, stateDir string) {
	switch medium := store.MediumOf(stateDir); medium {
	case store.Memory:
		fmt.Fprintln(w, "warning:", medium.Caution(stateDir))
	case store.Overlay:
		fmt.Fprintln(w, "note:", medium.Caution(stateDir))
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
