// Command gnssd turns a GNSS receiver's output into positions and geofence events.
//
// This package owns the command line: flags, help, signals and exit codes. Each command has a file, which checks its
// flags and then calls the package that does the work.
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
	"golang.org/x/term"

	"github.com/gnssd/gnssd/internal/replay"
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

// dieOnSignal lets a signal end the process at once. It suits a command that has nothing to clean up, and that may be
// waiting on its input.
func dieOnSignal() { signal.Reset(syscall.SIGINT, syscall.SIGTERM) }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gnssd",
		Short:         "Positions and geofence events from a GNSS receiver",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		runCommand(), checkCommand(), devicesCommand(),
		statusCommand(), whereCommand(), zoneCommand(), resendCommand(), skipCommand(),
		replayCommand(), visitsCommand(), tripsCommand(),
		demoCommand(), simulateCommand(), loadtestCommand(),
		manualCommand(), versionCommand(),
	)
	return root
}

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	exitWarn    = 3 // only from `gnssd status`
)

// execute runs the command line and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	// An error that comes before any command has started is cobra's own, about the command line.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if !started || isUsage(err) {
		root.PrintErrf("gnssd: %v\nTry '%s --help'.\n", err, cmd.CommandPath())
		return exitUsage
	}
	root.PrintErrf("gnssd: %v\n", err)
	return exitFailure
}

type usageError struct{ error }

// usagef reports a command line that makes no sense.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func isUsage(err error) bool {
	return errors.As(err, new(usageError)) || errors.As(err, new(replay.UsageError))
}

// exitCode is the error of a command that has already said why it failed.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "gnssd", version) },
	}
}
