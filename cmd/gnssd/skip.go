package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/delivery"
)

func skipCommand() *cobra.Command {
	var sink string
	cmd := &cobra.Command{
		Use:   "skip",
		Short: "Set aside the record that a sink is stuck on",
		Long: `Skip has the running gnssd set aside the record that a sink keeps failing on, so that the rest can follow.
A gap stands for it, and 'gnssd resend' sends it again.`,
		Example: "  gnssd skip --sink webhook\n  gnssd skip --sink main/mqtt",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`, or CONSUMER/NAME")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if sink == "" {
			return usagef("name the sink with --sink; 'gnssd status' lists them")
		}
		dieOnSignal()
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		outcome, err := delivery.AskToSkip(cfg, sink)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), outcome)
		return nil
	}
	return cmd
}
