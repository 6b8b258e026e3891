package sink

import (
	"context"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// narrowPipe makes a pipe hold a single write, so that it has room only once its reader has emptied it. At the usual
// 64 kB, some 250 positions would grow stale in it. Anything but a pipe is left as it is, and so is a pipe that
// another writer has filled further.
func narrowPipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBuf) }

// The two calls made for every record cannot block, so they are made raw: an ordinary system call
// may wake the Go runtime's monitor thread.

// writeNoWait writes what fits at once, without changing the descriptor's mode, which other processes share.
// It fails with EOPNOTSUPP or ENOSYS for a terminal, and for pipes and sockets on older kernels.
func writeNoWait(fd int, p []byte) (int, error) {
	const atCurrentOffset = ^uintptr(0)
	vector := unix.Iovec{Base: &p[0]}
	vector.SetLen(len(p))
	n, _, errno := unix.RawSyscall6(unix.SYS_PWRITEV2, uintptr(fd), uintptr(unsafe.Pointer(&vector)), 1,
		atCurrentOffset, atCurrentOffset, unix.RWF_NOWAIT)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// pollNow returns what poll(2) has to say of writing to fd; nothing means that there is no room.
func pollNow(fd int) int16 {
	watch := unix.PollFd{Fd: int32(fd), Events: unix.POLLOUT}
	var noWait unix.Timespec
	// A failure leaves Revents empty, and shows when awaitRoom goes on to wait.
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&watch)), 1, uintptr(unsafe.Pointer(&noWait)), 0, 0, 0)
	return watch.Revents
}

// awaitRoom waits until fd takes a write. It fails with EPIPE when the other end has gone.
func awaitRoom(ctx context.Context, fd int) error {
	events := pollNow(fd)
	if events == 0 {
		var err error
		events, err = pollUntil(ctx, fd)
		if err != nil {
			return err
		}
	}
	if events != unix.POLLOUT {
		return unix.EPIPE
	}
	return nil
}

// pollUntil waits until poll(2) has something to say of writing to fd, or until the context ends.
// Go's own poller would need the descriptor to be non-blocking.
func pollUntil(ctx context.Context, fd int) (int16, error) {
	var canceled [2]int
	if err := unix.Pipe2(canceled[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer unix.Close(canceled[0])
	signal := func() { _ = unix.Close(canceled[1]) }
	stop := context.AfterFunc(ctx, signal)
	defer func() {
		if stop() {
			signal()
		}
	}()

	watch := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}, {Fd: int32(canceled[0]), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(watch, -1); !errors.Is(err, unix.EINTR) {
			return watch[0].Revents, errors.Join(err, ctx.Err())
		}
	}
}
