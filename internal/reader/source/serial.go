package source

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

// drainPoll is how often the count of unsent bytes is looked at.
const drainPoll = 5 * time.Millisecond

// Serial is an open serial port.
//
// go.bug.st/serial sets up the line, but the bytes go through a descriptor of our own: the library's blocks a thread
// in each read, has no deadline on a write, and would be inherited by the commands of an exec sink.
type Serial struct {
	path   string
	node   node
	waiter *waiter

	fd      int
	output  output
	baud    atomic.Int64
	closed  atomic.Bool
	writers sync.RWMutex // keeps fd open while a write uses it
}

func newSerial(path string, node node, fd, baud int) (Source, error) {
	s := &Serial{path: path, node: node, fd: fd}
	s.output.send = s.send
	err := s.claim()
	if err == nil {
		err = s.SetBaud(baud)
	}
	if err == nil {
		s.waiter, err = newWaiter(fd)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return s, nil
}

// claim fails if another program has asked for the port to itself, which the kernel does not enforce against root.
func (s *Serial) claim() error {
	if err := unix.Flock(s.fd, unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return unix.EBUSY
	}
	if flag, err := unix.IoctlGetUint32(s.fd, unix.TIOCGEXCL); err == nil && flag != 0 {
		return unix.EBUSY
	}
	return nil
}

// SetBaud makes the line raw, 8N1 at baud, and discards what it has received so far.
func (s *Serial) SetBaud(baud int) error {
	// The library's descriptor lacks close-on-exec, so no command may start while it is open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	_ = unix.IoctlSetInt(s.fd, unix.TIOCNXCL, 0) // Our own claim would keep the library out.
	port, err := serial.Open(s.path, &serial.Mode{BaudRate: baud})
	if err != nil {
		return fmt.Errorf("it cannot be set to %d baud: %w", baud, err)
	}
	if err := errors.Join(port.ResetInputBuffer(), port.Close()); err != nil {
		return err
	}
	s.baud.Store(int64(baud))
	if s.node.isPty() {
		return nil // There the flag would outlive a crash, and lock out the next gnssd.
	}
	return unix.IoctlSetInt(s.fd, unix.TIOCEXCL, 0)
}

// Read implements Source.
func (s *Serial) Read(p []byte, w Wait) (int, error) {
	n, err := s.waiter.read(p, w)
	if err != nil {
		// Drivers report an unplug as a hang-up, EIO, ENODEV or ENXIO.
		return 0, explain(s.path, unix.ENOENT)
	}
	return n, nil
}

// Write implements Source.
func (s *Serial) Write(p []byte) error {
	deadline := time.Now().Add(writeTimeout)
	return s.whileOpen(func() error {
		if err := s.waiter.watch(); err != nil {
			return err
		}
		return s.output.write(p, deadline)
	})
}

// Inject implements Source. The kernel would queue four seconds of bytes at 9600 baud, and a command behind them.
func (s *Serial) Inject(p []byte) error {
	deadline := time.Now().Add(writeTimeout)
	return s.whileOpen(func() error {
		quarterSecond := int(s.baud.Load()) / 10 / 4
		drained := s.drain(quarterSecond, deadline)
		if !drained {
			return os.ErrDeadlineExceeded
		}
		return s.output.write(p, deadline)
	})
}

func (s *Serial) whileOpen(write func() error) error {
	s.writers.RLock()
	defer s.writers.RUnlock()
	err := os.ErrClosed
	if !s.closed.Load() {
		err = write()
	}
	if err != nil {
		return fmt.Errorf("write to %s: %w", s.path, err)
	}
	return nil
}

func (s *Serial) send(p []byte, deadline time.Time) (sent int, err error) {
	for {
		n, err := unix.Write(s.fd, p[sent:])
		if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return sent, err
		}
		sent += max(n, 0)
		if sent == len(p) {
			return sent, nil
		}
		left := time.Until(deadline)
		if left <= 0 {
			return sent, os.ErrDeadlineExceeded
		}
		// An error of the poll can be ignored, because the next write would meet it too.
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, int(left.Milliseconds())+1)
	}
}

// drain waits until the kernel holds at most so many unsent bytes, and reports whether that came by the deadline.
func (s *Serial) drain(most int, deadline time.Time) bool {
	for {
		if unsent, err := unix.IoctlGetUint32(s.fd, unix.TIOCOUTQ); err != nil || int(unsent) <= most {
			return true
		}
		if !time.Now().Before(deadline) {
			return false
		}
		time.Sleep(drainPoll)
	}
}

// Interrupt implements Source.
func (s *Serial) Interrupt() { s.waiter.interrupt() }

// Close implements Source. The kernel's close waits up to 30 s for unsent bytes, so those that do not leave soon are
// discarded. Some drivers cannot discard them.
func (s *Serial) Close() {
	s.closed.Store(true)
	closeSoon(func() {
		s.writers.Lock()
		defer s.writers.Unlock()
		s.waiter.close()
		drained := s.drain(0, time.Now().Add(closeTimeout/2))
		if !drained {
			_ = unix.IoctlSetInt(s.fd, unix.TCFLSH, unix.TCOFLUSH)
		}
		_ = unix.IoctlSetInt(s.fd, unix.TIOCNXCL, 0)
		_ = unix.Close(s.fd)
	})
}

// Moved reports whether the path has come to name another device, as a link in /dev/serial/by-id can.
func (s *Serial) Moved() bool {
	now, err := nodeAt(s.path)
	return err == nil && now.device != s.node.device
}

// HasBaud is false for USB CDC, which runs at the speed of USB whatever it is set to.
func (s *Serial) HasBaud() bool {
	const ttyACM = 166
	return unix.Major(s.node.device) != ttyACM
}

// OtherReaders names the other programs that have the port open, as far as /proc shows them to this user.
func (s *Serial) OtherReaders() string { return holders("/proc", s.node, false) }

// Overruns returns the kernel's count of bytes that the UART or the tty had no room for, if the driver keeps one.
func (s *Serial) Overruns() (uint32, bool) {
	var count struct { // serial_icounter_struct
		_          [7]uint32
		overrun    uint32
		_          [2]uint32
		bufOverrun uint32
		_          [9]uint32
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.fd), unix.TIOCGICOUNT, uintptr(unsafe.Pointer(&count)))
	return count.overrun + count.bufOverrun, errno == 0
}
