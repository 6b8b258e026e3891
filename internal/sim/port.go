package sim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// port is the receiver's end of a pty. It keeps the other end closed, so that it can tell whether anyone has it open.
type port struct {
	master *os.File
	path   string
	link   string
}

func openPort(link string) (*port, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pseudo-terminal: %w", err)
	}
	defer slave.Close()
	p := &port{master: master, path: slave.Name(), link: link}
	// The line is raw, or the receiver would hear its own echo.
	_, rawErr := term.MakeRaw(int(slave.Fd()))
	// pty.Open leaves the master blocking, and reads from it would then have no deadline.
	blockErr := unix.SetNonblock(int(master.Fd()), true)
	linkErr := p.makeLink()
	if err := errors.Join(rawErr, blockErr, linkErr); err != nil {
		master.Close()
		return nil, err
	}
	return p, nil
}

// makeLink replaces a link that a killed simulator left behind, and nothing else.
func (p *port) makeLink() error {
	if p.link == "" {
		return nil
	}
	if old, err := os.Readlink(p.link); err == nil && filepath.Dir(old) == filepath.Dir(p.path) {
		_ = os.Remove(p.link) // Symlink says so if it is still there
	}
	err := os.Symlink(p.path, p.link)
	switch {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists and is not a link to a pseudo-terminal: remove it or choose another name", p.link)
	case err != nil:
		return fmt.Errorf("cannot make the link %s: %w", p.link, errors.Unwrap(err))
	}
	return nil
}

// close may be called twice, and interrupts a read.
func (p *port) close() {
	if target, err := os.Readlink(p.link); err == nil && target == p.path {
		_ = os.Remove(p.link) // the next simulator replaces a stale link
	}
	p.master.Close()
}

// control runs f on the descriptor, unless the port has been closed.
func (p *port) control(f func(fd int)) {
	if conn, err := p.master.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { f(int(fd)) }) // fails only once closed
	}
}

// opened reports whether a program has the other end open.
func (p *port) opened() (open bool) {
	p.control(func(fd int) {
		hungUp, err := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, 0)
		open = err != nil || hungUp == 0
	})
	return open
}

// send never waits, like a UART. It reports whether a listener lost bytes for lack of room.
func (p *port) send(data []byte) (overrun bool) {
	if len(data) > 0 && p.opened() {
		p.control(func(fd int) {
			n, _ := unix.Write(fd, data) // n is negative on any error
			overrun = n < len(data)
		})
	}
	return overrun
}
