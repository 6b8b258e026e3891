package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// writerPoll is how often a FIFO without a writer is looked at: the kernel has no event for one's coming.
const writerPoll = 50 * time.Millisecond

// openDevice opens a serial port, another character device or a FIFO.
func openDevice(path string, baud int) (Source, error) {
	if isFIFO(path) {
		return openFIFO(path)
	}
	// Looking first keeps us from opening what is not a device, which may itself have effects.
	node, err := nodeAt(path)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); errors.Is(err, unix.ENOTTY) || errors.Is(err, unix.EINVAL) {
		return newPlainDevice(os.NewFile(uintptr(fd), path))
	}
	return newSerial(path, node, fd, baud)
}

// newPlainDevice reads a device such as /dev/gnss0, which has no termios, flush or lock.
func newPlainDevice(file *os.File) (Source, error) {
	if err := file.SetReadDeadline(time.Time{}); err != nil { // It cannot be waited on, like /dev/null.
		_ = file.Close()
		return nil, unix.ENOTTY
	}
	return newStream(file, func(err error) error {
		if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Op == "write" {
			return err
		}
		return explain(file.Name(), unix.ENOENT)
	}), nil
}

func isFIFO(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

// fifo is a FIFO, which outlives its writers. It is open only for reading, since a command would come back as input.
type fifo struct {
	*stream
	file *os.File
}

func openFIFO(path string) (Source, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return fifo{newStream(file, func(err error) error { return err }), file}, nil
}

func (f fifo) Read(p []byte, w Wait) (int, error) {
	n, err := f.stream.Read(p, w)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	opened, _ := f.file.Stat()
	if named, _ := os.Stat(f.file.Name()); !os.SameFile(opened, named) {
		return 0, fmt.Errorf("the FIFO %s was removed: make it again with mkfifo", f.file.Name())
	}
	time.Sleep(min(w.Timeout, writerPoll))
	return 0, nil
}

func (f fifo) Write([]byte) error {
	return fmt.Errorf("%s is a FIFO, which cannot carry anything to the receiver", f.file.Name())
}

func (f fifo) Inject(p []byte) error { return f.Write(p) }
