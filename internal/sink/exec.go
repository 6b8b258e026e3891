package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	stderrTailBytes  = 512
	maxVariableBytes = 4096 // the kernel refuses to start a command with a huge one

	// pipeGrace is how long a finished command's background children may hold its stdin and stderr.
	pipeGrace = 100 * time.Millisecond
)

// withheld begins the variables that a command must not inherit: gnssd's settings, which may be secrets,
// and what systemd says to gnssd alone.
var withheld = []string{"GNSSD_", "NOTIFY_SOCKET=", "WATCHDOG_", "LISTEN_FD", "LISTEN_PID=", "CREDENTIALS_DIRECTORY="}

// execSink runs a command for each record.
type execSink struct {
	settings    config.Sink
	environment []string

	// Each type has its own count, so that positions offered between an event's attempts do not restart it.
	failing map[record.Type]failure
}

type failure struct {
	of   mainFields
	runs int
}

// mainFields is what a command finds in its environment. It also tells one record from the next.
type mainFields struct {
	Type, ID, Consumer, Zone, Time, Cause, What, State string
	Seq, Lat, Lon                                      json.Number
}

func openExec(c config.Sink, env Environment) Sink {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return &execSink{
		settings:    c,
		environment: slices.Clip(append(inherited, "GNSSD_GATEWAY="+env.GatewayID)),
		failing:     map[record.Type]failure{},
	}
}

func (e *execSink) Batch() int { return 1 }

func (e *execSink) Ready(ctx context.Context) error {
	if _, err := exec.LookPath(e.settings.Command[0]); err != nil {
		return fmt.Errorf("cannot start the command: %w", err)
	}
	return ctx.Err()
}

func (e *execSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	line := lines[0]
	var fields mainFields
	if err := json.Unmarshal(line.JSON, &fields); err != nil {
		return 0, &RejectedError{Reason: "the record is damaged: " + err.Error()}
	}

	started, err := e.run(ctx, line, fields)
	switch {
	case err == nil:
		delete(e.failing, line.Type)
		return 1, nil
	case ctx.Err() != nil:
		return 0, ctx.Err()
	case !started:
		return 0, fmt.Errorf("cannot start the command: %w", err)
	}

	runs := 1
	if before := e.failing[line.Type]; before.of == fields {
		runs += before.runs
	}
	if runs < e.settings.Attempts {
		e.failing[line.Type] = failure{of: fields, runs: runs}
		return 0, err
	}
	delete(e.failing, line.Type)
	return 0, &RejectedError{Reason: fmt.Sprintf("attempt %d of %d: %v", runs, e.settings.Attempts, err)}
}

// run runs the command once. Its errors name the program but not its arguments, which may be secrets.
func (e *execSink) run(ctx context.Context, line record.Line, fields mainFields) (started bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, e.settings.Timeout)
	defer cancel()

	var stderr tailWriter
	program := e.settings.Command[0]
	cmd := exec.CommandContext(ctx, program, e.settings.Command[1:]...)
	cmd.Env = fields.appendVariables(e.environment)
	cmd.Stdin = bytes.NewReader(line.JSON)
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace

	if err := withholdDescriptors(); err != nil {
		return false, err
	}
	if err := cmd.Start(); err != nil {
		return false, err
	}
	err = cmd.Wait()
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return true, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("killed after its timeout of %v", e.settings.Timeout)
	}
	if said := strings.TrimSpace(oneLine(string(stderr))); said != "" {
		return true, fmt.Errorf("%s: %w: %s", program, err, said)
	}
	return true, fmt.Errorf("%s: %w", program, err)
}

func (f mainFields) appendVariables(environment []string) []string {
	for _, v := range [...]struct{ name, value string }{
		{"TYPE", f.Type}, {"ID", f.ID}, {"CONSUMER", f.Consumer}, {"ZONE", f.Zone}, {"TIME", f.Time},
		{"CAUSE", f.Cause}, {"WHAT", f.What}, {"STATE", f.State},
		{"SEQ", f.Seq.String()}, {"LAT", f.Lat.String()}, {"LON", f.Lon.String()},
	} {
		if v.value != "" {
			environment = append(environment, "GNSSD_"+v.name+"="+oneLine(v.value[:min(len(v.value), maxVariableBytes)]))
		}
	}
	return environment
}

// oneLine turns control characters, NUL and newline among them, into spaces, and drops what is not UTF-8.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

// withholdDescriptors marks every descriptor close-on-exec. Go does so for its own, but not for those
// that gnssd inherited or that the serial library opened.
func withholdDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func (e *execSink) Close() error { return nil }

// tailWriter keeps the last stderrTailBytes written to it.
type tailWriter []byte

func (t *tailWriter) Write(p []byte) (int, error) {
	*t = append(*t, p[max(0, len(p)-stderrTailBytes):]...)
	*t = slices.Delete(*t, 0, max(0, len(*t)-stderrTailBytes))
	return len(p), nil
}
