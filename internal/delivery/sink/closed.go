package sink

import (
	"context"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/record"
)

// wasClosedAtStart recognizes what Go's runtime, or a program that starts daemons, puts in place of a closed stdout:
// the null device, open for reading too. A user's >/dev/null opens it for writing only.
func wasClosedAtStart(fd int, info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	if err != nil || !os.SameFile(info, null) {
		return false
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_ACCMODE == unix.O_RDWR
}

// closedStream is down for good, so its events wait for a start that has somewhere to put them.
type closedStream struct{ name string }

func (c closedStream) Ready(context.Context) error {
	return fmt.Errorf("%s was closed when gnssd started; redirect it, or give the consumer another sink", c.name)
}

func (c closedStream) Write(ctx context.Context, _ []record.Line) (int, error) {
	return 0, c.Ready(ctx)
}

func (closedStream) Batch() int { return streamBatch }

func (closedStream) Close() error { return nil }
