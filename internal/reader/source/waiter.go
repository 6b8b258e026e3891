package source

import (
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// waiter reads a tty with as few thread wake-ups as it can, since those, not parsing, are what reading costs.
//
// Go's poller watches a descriptor for as long as it is open, and so would wake for every sentence. It is given an
// epoll instance instead, which holds the tty, armed for one event at a time, and a timer. The calls never block and
// are raw, because an ordinary system call or a Go timer also wakes the runtime's monitor thread.
type waiter struct {
	tty, timer, epoll int

	file   *os.File // owns epoll
	conn   syscall.RawConn
	ready  func(uintptr) bool // poll, bound once so that a read allocates nothing
	polls  int                // by the current read
	events [2]unix.EpollEvent
}

func newWaiter(tty int) (*waiter, error) {
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, unix.Close(timer))
	}
	err = errors.Join(
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, timer, &unix.EpollEvent{Events: unix.EPOLLIN}),
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, tty, &unix.EpollEvent{Events: unix.EPOLLONESHOT}),
		unix.SetNonblock(epoll, true), // This is how os.NewFile is told to poll it.
	)
	w := &waiter{tty: tty, timer: timer, epoll: epoll, file: os.NewFile(uintptr(epoll), "epoll")}
	w.ready = w.poll
	if err == nil {
		w.conn, err = w.file.SyscallConn()
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// watch makes the next byte, or one already there, end the wait.
func (w *waiter) watch() error {
	return unix.EpollCtl(w.epoll, unix.EPOLL_CTL_MOD, w.tty, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT})
}

func (w *waiter) poll(uintptr) bool {
	w.polls++
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(w.epoll),
		uintptr(unsafe.Pointer(&w.events)), uintptr(len(w.events)), 0, 0, 0)
	return n != 0 || errno != 0
}

func (w *waiter) read(p []byte, wait Wait) (int, error) {
	// Setting the timer also clears its last expiry. Zero would stop it.
	err := unix.TimerfdSettime(w.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(int64(wait.Timeout), 1))}, nil)
	if err == nil && !wait.Nap {
		err = w.watch()
	}
	if err == nil {
		w.polls = 0
		err = w.conn.Read(w.ready)
	}
	if err != nil {
		return 0, err
	}
	if w.polls == 1 {
		// There was no need to wait. With the monitor asleep, nothing else would make a flood share its processor.
		runtime.Gosched()
	}
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(w.tty), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return 0, nil
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return int(n), nil
}

func (w *waiter) interrupt() { _ = w.file.SetReadDeadline(time.Now()) }

func (w *waiter) close() {
	_ = w.file.Close()
	_ = unix.Close(w.timer)
}
