package command

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func shell(t *testing.T, script string) Command {
	if testing.Short() {
		t.Skip("starts a shell")
	}
	return Command{Words: []string{"sh", "-c", script}, Timeout: time.Minute}
}

func TestAFailureHasItsStatusAndItsWords(t *testing.T) {
	var stderr strings.Builder
	c := shell(t, `read word; echo "$word $WHO" >&2; exit 3`)
	c.Env = []string{"WHO=world"}
	c.Stdin = strings.NewReader("hello\n")
	c.Stderr = &stderr
	err := c.Run(t.Context())
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited || exit.ExitCode() != 3 || stderr.String() != "hello world\n" {
		t.Errorf("got %v and %q", err, stderr.String())
	}
}

func TestAChildInTheBackgroundIsNoFailure(t *testing.T) {
	c := shell(t, "sleep 1 &")
	c.Stderr = &strings.Builder{}
	if err := c.Run(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTimeout(t *testing.T) {
	c := shell(t, "sleep 60")
	c.Timeout = 300 * time.Millisecond
	if err := c.Run(t.Context()); !errors.Is(err, ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestAMissingProgramNeverStarts(t *testing.T) {
	err := Command{Words: []string{t.TempDir() + "/missing"}, Timeout: time.Minute}.Run(t.Context())
	if _, ok := errors.AsType[StartError](err); !ok {
		t.Errorf("got %v", err)
	}
}
