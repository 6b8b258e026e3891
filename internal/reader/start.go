package reader

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/system/command"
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
	r.allowPause(startTimeout)
	var output head
	err := command.Command{Words: r.options.Start, Timeout: startTimeout, Stderr: &output}.Run(ctx)
	switch {
	case errors.Is(err, command.ErrTimeout):
		r.startFailure = fmt.Sprintf("; receiver.start did not end within %v", startTimeout)
	case err != nil:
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
