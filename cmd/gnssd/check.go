package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/daemon/check"
)

func checkCommand() *cobra.Command {
	var options check.Options
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate a configuration and its zones",
		Long: "Check loads the configuration and every layer without opening the receiver or writing to a sink, and prints " +
			"each layer's zones and what each consumer will get. It warns of a misspelt property, and of a type in emit that " +
			"nothing can give. Without --config or --zones it checks " + installedConfig + ".",
		Example: "  gnssd check --config /etc/gnssd/gnssd.yaml\n  gnssd check --zones site.kmz",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	flags.addZones(cmd)
	cmd.Flags().BoolVarP(&options.Verbose, "verbose", "v", false, "show the figures of every consumer's queue")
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
		options.Path = flags.path
		return check.Run(cmd.Context(), cfg, options, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	return cmd
}
