package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a program that ends with the test.
type Process struct {
	*exec.Cmd
	tb    testing.TB
	ended chan struct{}
}

// Spawn starts cmd.
func Spawn(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	NeedsProgram(tb)
	Check(tb, cmd.Start())
	p := &Process{Cmd: cmd, tb: tb, ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // the outcome is in ProcessState
	}()
	tb.Cleanup(p.Kill)
	return p
}

// Ended says whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Signal sends a signal, if the process still runs.
func (p *Process) Signal(s syscall.Signal) { _ = p.Process.Signal(s) }

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Terminate sends SIGTERM, and returns the exit code.
func (p *Process) Terminate() int {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	Until(p.tb, "the process to end on SIGTERM", p.Ended)
	return p.ProcessState.ExitCode()
}

func (p *Process) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", p.Process.Pid, name) }

// CPU is the time that its threads have run so far.
func (p *Process) CPU() time.Duration {
	tasks, _ := filepath.Glob(p.proc("task/*/schedstat"))
	var total time.Duration
	for _, task := range tasks {
		var ran time.Duration
		text, _ := os.ReadFile(task)
		if _, err := fmt.Sscan(string(text), &ran); err == nil {
			total += ran
		}
	}
	return total
}

// Figure is the number after a name in one of its files in /proc, such as "status" and "VmHWM".
func (p *Process) Figure(file, name string) float64 {
	p.tb.Helper()
	text, err := os.ReadFile(p.proc(file))
	Check(p.tb, err)
	_, after, _ := strings.Cut("\n"+string(text), "\n"+name+":")
	var figure float64
	_, err = fmt.Sscan(after, &figure)
	Check(p.tb, err)
	return figure
}

// PeakMB is the most memory that it has had resident.
func (p *Process) PeakMB() float64 { return p.Figure("status", "VmHWM") / 1024 }

// Descriptors counts its open files.
func (p *Process) Descriptors() int {
	open, _ := os.ReadDir(p.proc("fd"))
	return len(open)
}
