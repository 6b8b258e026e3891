// Command gnssd turns a GNSS receiver's output into positions and geofence events.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// version is set by the Makefile.
var version = "dev"

func main() {
	// Only libraries use Go's own logger. net/http quotes to it what a server sent, which may echo a token or a position.
	log.SetOutput(io.Discard)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// After the first signal a second one has its usual effect, and cuts the stop short.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, rootCommand()))
}

// dieOnSignal is for a command that has nothing to put right, and may be waiting on its input.
func dieOnSignal() { signal.Reset(syscall.SIGINT, syscall.SIGTERM) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gnssd",
		Short:         "Positions and geofence events from a GNSS receiver",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		runCommand(), replayCommand(), visitsCommand(), checkCommand(), statusCommand(), whereCommand(), resendCommand(), skipCommand(),
		devicesCommand(),
		demoCommand(), simulateCommand(), loadtestCommand(), manualCommand(), versionCommand(),
	)
	return root
}

// execute runs the command line and returns the exit code: 0 on success, 1 on failure, 2 on bad usage.
func execute(ctx context.Context, root *cobra.Command) int {
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	var code exitCode
	var usage usageError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case !started || errors.As(err, &usage):
		root.PrintErrf("gnssd: %v\nTry '%s --help'.\n", err, cmd.CommandPath())
		return 2
	default:
		root.PrintErrf("gnssd: %v\n", err)
		return 1
	}
}

type usageError struct{ error }

// usagef reports a command line that makes no sense.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// exitError ends a command that has already said why.
func exitError(code int) error { return exitCode(code) }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "gnssd", version) },
	}
}
