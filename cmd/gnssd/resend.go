package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/delivery"
)

func resendCommand() *cobra.Command {
	var sink string
	var discard bool
	cmd := &cobra.Command{
		Use:   "resend",
		Short: "Queue again the records that a sink would not take",
		Long: `Resend queues a sink's set-aside records again. They arrive out of order, marked "resent":true, and max_age applies.
If gnssd is not running, that happens when it next starts.`,
		Example: "  gnssd resend\n  gnssd resend --sink main/webhook\n  gnssd resend --sink exec --discard",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`, or CONSUMER/NAME; needed if several have records set aside")
	cmd.Flags().BoolVar(&discard, "discard", false, "delete the records instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dieOnSignal()
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		outcome, err := delivery.AskToResend(cfg, sink, discard)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), outcome)
		return nil
	}
	return cmd
}
