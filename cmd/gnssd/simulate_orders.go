package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/sim"
)

// ordersPoll is how long the simulator waits for an order before it looks whether it should end.
const ordersPoll = 100 * time.Millisecond

// takeOrders passes the orders on stdin to the receiver, until they or ctx end. A mistake in a script is an error,
// since the trial would otherwise prove nothing; at a terminal it can be typed again.
func takeOrders(ctx context.Context, cmd *cobra.Command, stdin *os.File, receiver *sim.Receiver) error {
	// A job in the background is otherwise stopped as soon as it reads its terminal.
	signal.Ignore(unix.SIGTTIN)
	typed := isTerminal(stdin)
	if typed {
		cmd.PrintErrf("to try an alarm, type an order:\n%s\n", sim.Orders)
	}
	lines := bufio.NewScanner(patientReader{ctx, stdin})
	for lines.Scan() {
		line, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "#")
		for text := range strings.SplitSeq(line, ";") {
			text = strings.TrimSpace(text)
			if text == "" {
				continue
			}
			order, err := sim.ParseOrder(text)
			if err != nil && !typed {
				return fmt.Errorf("standard input: %w", err)
			}
			if err != nil {
				cmd.PrintErrln(err)
				break
			}
			receiver.ChangeFaults(order.Apply)
			cmd.PrintErrln(time.Now().Format(time.TimeOnly), text)
			select {
			case <-time.After(order.Wait):
			case <-ctx.Done():
				return nil
			}
		}
	}
	// Input that cannot be read, as under nohup, holds no orders.
	return nil
}

// patientReader reads a file that has no deadlines, such as stdin, until ctx ends.
type patientReader struct {
	ctx  context.Context
	file *os.File
}

func (r patientReader) Read(p []byte) (int, error) {
	waited := []unix.PollFd{{Fd: int32(r.file.Fd()), Events: unix.POLLIN}}
	for r.ctx.Err() == nil {
		if ready, _ := unix.Poll(waited, int(ordersPoll.Milliseconds())); ready <= 0 {
			continue
		}
		n, err := r.file.Read(p)
		if !errors.Is(err, unix.EIO) {
			return n, err
		}
		time.Sleep(ordersPoll) // The terminal is another job's until this one is brought to the foreground.
	}
	return 0, r.ctx.Err()
}
