package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/system/command"
)

const (
	stderrTailBytes  = 512
	maxVariableBytes = 4096 // the kernel refuses to start a command with a huge one
	exitTryLater     = 75   // EX_TEMPFAIL of sysexits.h: an outage, which uses up no attempt
)

// withheld lists the prefixes of the variables that a command must not inherit: gnssd's settings, which may be secrets,
// and what systemd says to gnssd alone.
var withheld = []string{"GNSSD_", "NOTIFY_SOCKET=", "WATCHDOG_", "LISTEN_FD", "LISTEN_PID=", "CREDENTIALS_DIRECTORY="}

// execSink runs a command for each record.
type execSink struct {
	settings    config.Sink
	gateway     string
	environment []string

	// Each type has its own count, so that positions offered between an event's attempts do not restart it.
	failing map[record.Type]failedRuns
}

// failedRuns counts how often the command has failed on one record.
type failedRuns struct {
	of   string // the record, as recordKey gives it
	runs int
}

// recordKey tells one record from the next. A fix's bytes do not, since they hold its age.
func recordKey(line *record.Line) string {
	if line.Fix != nil {
		return fmt.Sprint(line.Fix.Fix.Seq, line.Fix.Fix.Time.UnixNano())
	}
	return string(line.JSON)
}

func openExec(c config.Sink, env Environment) (Sink, error) {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return &execSink{
		settings:    c,
		gateway:     env.gateway(),
		environment: append(inherited, "GNSSD_GATEWAY="+env.gateway()),
		failing:     map[record.Type]failedRuns{},
	}, nil
}

func findCommand(c config.Sink) error {
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return fmt.Errorf("cannot start the command: %w; give the path of a program that may be run", err)
	}
	return nil
}

func (e *execSink) Batch() int { return 1 }

func (e *execSink) Ready(ctx context.Context) error {
	return cmp.Or(findCommand(e.settings), ctx.Err())
}

func (e *execSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	line := &lines[0]
	err := e.run(ctx, line)
	notStarted, neverRan := errors.AsType[command.StartError](err)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		delete(e.failing, line.Type)
		return 1, nil
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case neverRan:
		return 0, fmt.Errorf("cannot start the command: %w", notStarted)
	case exited && exit.ExitCode() == exitTryLater:
		return 0, err
	}

	now := failedRuns{of: recordKey(line), runs: 1}
	if before := e.failing[line.Type]; before.of == now.of {
		now.runs += before.runs
	}
	if now.runs < e.settings.Attempts {
		e.failing[line.Type] = now
		return 0, err
	}
	delete(e.failing, line.Type)
	return 0, &RejectedError{Reason: fmt.Sprintf("attempt %d of %d: %v", now.runs, e.settings.Attempts, err)}
}

// run runs the command once. Its errors name the program but not its arguments, which may be secrets.
func (e *execSink) run(ctx context.Context, line *record.Line) error {
	var stderr tailWriter
	err := command.Command{
		Words:   e.settings.Command,
		Timeout: e.settings.Timeout,
		Env:     e.variables(line),
		Stdin:   bytes.NewReader(line.JSON),
		Stderr:  &stderr,
	}.Run(ctx)
	if err == nil {
		return nil
	}
	program := e.settings.Command[0]
	if said := strings.TrimSpace(record.OneLine(string(stderr))); said != "" {
		return fmt.Errorf("%s: %w: %s", program, err, said)
	}
	return fmt.Errorf("%s: %w", program, err)
}

// variables returns the command's environment, with the record as a sentence and field by field.
// Text that is too long is cut, and JSON is left out.
func (e *execSink) variables(line *record.Line) []string {
	environment := slices.Concat(e.environment, []string{variable("GNSSD_TEXT", line.Sentence(e.gateway))})
	for field := range line.Fields(0) {
		value, isString := field.AppendText(nil, line)
		if isString || len(value) <= maxVariableBytes {
			environment = append(environment, variable(variableFor(field), string(value)))
		}
	}
	return environment
}

func variable(name, value string) string {
	return name + "=" + record.OneLine(value[:min(len(value), maxVariableBytes)])
}

func variableFor(field *record.Field) string {
	if field.Name == "zones" {
		return "GNSSD_IN_ZONES" // GNSSD_ZONES would replace the layers of a gnssd that the command runs
	}
	return "GNSSD_" + strings.ToUpper(field.Name)
}

func (e *execSink) Close() error { return nil }

// tailWriter keeps the last stderrTailBytes written to it.
type tailWriter []byte

func (t *tailWriter) Write(p []byte) (int, error) {
	*t = append(*t, p[max(0, len(p)-stderrTailBytes):]...)
	*t = slices.Delete(*t, 0, max(0, len(*t)-stderrTailBytes))
	return len(p), nil
}
