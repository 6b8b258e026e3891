package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/sim/demo"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the daemon at work, with no hardware and no configuration",
		Long: "Demo runs the daemon against a simulated receiver on a pty. A vehicle drives through built-in zones, " +
			"the sink turns slow, the ladder degrades, the receiver is slowed, and within a minute all of it recovers. " +
			"A terminal gets the story in plain lines; a pipe or a file gets the records.",
		Args: cobra.NoArgs,
	}
	o := demo.Options{Script: demo.Story, Version: version, Stdout: os.Stdout}
	var duration time.Duration
	cmd.Flags().StringVar(&o.Listen, "listen", "127.0.0.1:0", "`address` of the status page; port 0 is any free one")
	cmd.Flags().BoolVar(&o.JSON, "json", false, "write the records even to a terminal; --json=false tells the story even to a pipe")
	cmd.Flags().DurationVar(&duration, "for", 0, "stop after this `long` (default: at Ctrl-C)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("json") {
			o.JSON = !isTerminal(os.Stdout)
		}
		ctx := cmd.Context()
		if duration > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, duration)
			defer cancel()
		}
		o.Stderr = cmd.ErrOrStderr()
		return demo.Run(ctx, o)
	}
	return cmd
}
