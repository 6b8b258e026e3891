package reader

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	// startTimeout allows for ModemManager, which takes some seconds to answer a modem that has just appeared.
	startTimeout = 30 * time.Second
	// startAgainAfter is the silence after which the source is opened again, so that its start command runs again.
	startAgainAfter = 30 * time.Second
	// startOutput is how much of a failed command's output is shown.
	startOutput = 200
)

// start runs the command that turns the receiver on. A modem refuses to be started twice, so a failure is only noted,
// to be shown if nothing comes.
func (r *Reader) start(ctx context.Context) {
	if len(r.options.Start) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var output head
	command := exec.CommandContext(ctx, r.options.Start[0], r.options.Start[1:]...)
	command.Stderr, command.SysProcAttr = &output, &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 200 * time.Millisecond // it may leave a program running in the background

	r.allow(startTimeout)
	switch err := command.Run(); {
	case ctx.Err() != nil:
		r.startFailure = fmt.Sprintf("; receiver.start did not end within %v", startTimeout)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		said := strings.Join(strings.Fields(strings.ToValidUTF8(string(output), "")), " ")
		r.startFailure = strings.TrimSuffix(fmt.Sprintf("; receiver.start failed (%v): %s", err, said), ": ")
	default:
		r.startFailure = ""
	}
}

// head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), startOutput-len(*h))]...)
	return len(p), nil
}
