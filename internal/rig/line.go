package rig

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Line is the receiver's end of a pty, for a test that chooses each byte and its moment.
type Line struct {
	Path string // stays the same when it is plugged in again
	tb   testing.TB

	mu     sync.Mutex
	master *os.File
	fd     int
}

// NewLine returns a line that is plugged in.
func NewLine(tb testing.TB) *Line {
	l := &Line{Path: filepath.Join(tb.TempDir(), "gnss0"), tb: tb}
	l.Plug()
	tb.Cleanup(l.Unplug)
	return l
}

// Plug makes the device appear.
func (l *Line) Plug() {
	l.mu.Lock()
	defer l.mu.Unlock()
	master, slave, err := pty.Open()
	Check(l.tb, err)
	defer slave.Close()
	_, err = term.MakeRaw(int(slave.Fd()))
	Check(l.tb, err)
	l.master = master
	l.fd = int(master.Fd())
	Check(l.tb, unix.SetNonblock(l.fd, true))
	Check(l.tb, os.Symlink(slave.Name(), l.Path))
}

// Unplug makes the device vanish.
func (l *Line) Unplug() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.master != nil {
		os.Remove(l.Path)
		l.master.Close()
		l.master = nil
	}
}

// Opened says whether some program has the device open.
func (l *Line) Opened() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	hangUp := []unix.PollFd{{Fd: int32(l.fd)}}
	n, err := unix.Poll(hangUp, 0)
	for errors.Is(err, unix.EINTR) { // Go's scheduler sends signals of its own.
		n, err = unix.Poll(hangUp, 0)
	}
	return l.master != nil && err == nil && n == 0
}

// Baud returns what the device is set to.
func (l *Line) Baud() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	settings, err := unix.IoctlGetTermios(l.fd, unix.TCGETS2)
	Check(l.tb, err)
	return int(settings.Ospeed)
}

// Send writes what there is room for and, like a UART, loses the rest. It returns how much it wrote.
func (l *Line) Send(p []byte) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.master == nil {
		return 0
	}
	n, _ := unix.Write(l.fd, p)
	return max(n, 0)
}

// Discard reads what has been written to the receiver, and returns how much that was.
func (l *Line) Discard() int { return len(l.Receive()) }

// Receive reads what has been written to the device, without waiting.
func (l *Line) Receive() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.master == nil {
		return nil
	}
	var heard [4096]byte
	n, _ := unix.Read(l.fd, heard[:])
	return heard[:max(n, 0)]
}

// Pour writes all of p, as fast as the device is read.
func (l *Line) Pour(p []byte) {
	l.tb.Helper()
	for {
		sent := l.Send(p)
		p = p[sent:]
		if len(p) == 0 {
			return
		}
		room := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLOUT}}
		n, err := unix.Poll(room, int(Patience.Milliseconds()))
		if err == nil && (n == 0 || room[0].Revents&unix.POLLHUP != 0) {
			l.tb.Fatal("the device is not being read")
		}
	}
}
