// Package command runs a program that the user has configured, and waits for it. A program that is cut short is killed
// with its whole process group. It never goes through a shell, and inherits none of gnssd's open files.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// pipeGrace is how long a finished program's background children may hold its stdin and stderr.
const pipeGrace = 100 * time.Millisecond

// ErrTimeout is in the error of a program that was killed because its time was up.
var ErrTimeout = errors.New("killed after its timeout")

// StartError says that the program never ran.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// Command is one run of a program. What it writes to stdout is discarded.
type Command struct {
	Words   []string // the program and its arguments
	Timeout time.Duration
	Env     []string  // nil for gnssd's own environment
	Stdin   io.Reader // may be nil
	Stderr  io.Writer // may be nil
}

// Run returns nil if the program exits with status 0, even if it leaves children in the background. Otherwise it
// returns a StartError, an ErrTimeout or an *exec.ExitError. No error quotes the arguments, which may be secrets.
func (c Command) Run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()

	cmd := exec.CommandContext(ctx, c.Words[0], c.Words[1:]...)
	cmd.Env = c.Env
	cmd.Stdin = c.Stdin
	cmd.Stderr = c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace

	if err := withholdDescriptors(); err != nil {
		return StartError{err}
	}
	if err := cmd.Start(); err != nil {
		return StartError{err}
	}
	err := cmd.Wait()
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w of %v", ErrTimeout, c.Timeout)
	}
	return err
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
