package main

import (
	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

func statusCommand() *cobra.Command {
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how a running gnssd is doing",
		Long: `Show how a running gnssd is doing: its signal, receiver, zones and sinks, and any queue that fell behind.

Exit status: 0 if it is ok, 3 if it warns, 1 if it fails or does not answer, 2 on bad usage.
With --watch, 0 once interrupted.`,
		Example: "  gnssd status\n  gnssd status --config /etc/gnssd/gnssd.yaml --watch\n  gnssd status --address 192.0.2.7:2948 --json",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	address := addAddressFlag(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it again every second, until interrupted")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the snapshot as /healthz gives it, one a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, err := findDaemon(*address, flags)
		if err != nil {
			return err
		}
		viewer := health.Viewer{
			Daemon:           daemon,
			AsJSON:           asJSON,
			Stdout:           cmd.OutOrStdout(),
			Stderr:           cmd.ErrOrStderr(),
			StdoutIsTerminal: isTerminal(cmd.OutOrStdout()),
		}
		if watch {
			return viewer.Watch(cmd.Context())
		}
		overall, err := viewer.Once(cmd.Context())
		switch {
		case err != nil:
			return err
		case overall == status.OK:
			return nil
		case overall == status.Warn:
			return exitCode(exitWarn)
		default:
			return exitCode(exitFailure)
		}
	}
	return cmd
}
