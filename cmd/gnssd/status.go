package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

const (
	statusInterval = time.Second

	exitWarn = 3
)

func statusCommand() *cobra.Command {
	var address string
	var watch, asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how a running gnssd is doing",
		Long: `Show how a running gnssd is doing: its receiver, zones, consumers and sinks.

Exit status: 0 if it is ok, 3 if it warns, 1 if it fails or does not answer, 2 on bad usage.
With --watch, 0 once interrupted.`,
		Example: "  gnssd status\n  gnssd status --config /etc/gnssd/gnssd.yaml --watch\n  gnssd status --address 192.0.2.7:2948 --json",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVarP(&address, "address", "a", "", "`host:port` or URL of the daemon, in place of the configured http.listen")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it again every second, until interrupted")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the snapshot as /healthz gives it, one a line")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, err := findDaemon(address, flags)
		if err != nil {
			return err
		}
		viewer := statusViewer{daemon, asJSON}
		if watch {
			return viewer.watch(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		}
		return viewer.once(cmd.Context(), cmd.OutOrStdout())
	}
	return cmd
}

type statusViewer struct {
	daemon daemonClient
	asJSON bool
}

func (v statusViewer) once(ctx context.Context, out io.Writer) error {
	text, overall, err := v.ask(ctx)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, text); err != nil {
		return err
	}
	switch overall {
	case status.OK:
		return nil
	case status.Warn:
		return exitError(exitWarn)
	default:
		return exitError(1)
	}
}

// watch outlives restarts of the daemon. On a terminal each answer replaces the last.
func (v statusViewer) watch(ctx context.Context, out, errOut io.Writer) error {
	var before, after string
	if !v.asJSON && isTerminal(out) {
		before = "\x1b[H\x1b[J"
	} else if !v.asJSON {
		after = "\n"
	}
	ticker := time.NewTicker(statusInterval)
	defer ticker.Stop()
	for {
		text, _, silence := v.ask(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if _, err := io.WriteString(out, before+text+after); err != nil {
			return err
		}
		if silence != nil {
			fmt.Fprintf(errOut, "gnssd: %v\n", silence)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// ask fetches a snapshot, and returns it as it is to be printed.
func (v statusViewer) ask(ctx context.Context) (string, status.Status, error) {
	code, body, err := v.daemon.get(ctx, "healthz")
	if err != nil {
		return "", "", err
	}
	var h status.Health
	if json.Unmarshal(body, &h) != nil || h.Status == "" || h.Receiver.State == "" {
		return "", "", fmt.Errorf("what answers at %s is not gnssd's health endpoint (HTTP %d); check http.listen or --address", v.daemon.base.Host, code)
	}
	if v.asJSON {
		return string(body), h.Status, nil
	}
	return health.Text(&h), h.Status, nil
}
