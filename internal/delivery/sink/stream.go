package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	pipeBuf     = 4096 // PIPE_BUF: a pipe takes this much whole or not at all
	streamBatch = 16   // about as many positions as fit in pipeBuf
)

// writeMode is how a stream writes without getting stuck in the kernel.
type writeMode int

const (
	writePlainly writeMode = iota // a file, or a descriptor that is ours alone and non-blocking
	writeFlagged                  // an inherited descriptor, told not to wait call by call
	writeAside                    // a descriptor that cannot be told so, on which a goroutine blocks in our place
)

// stream writes to stdout, a FIFO or a device: anything that is neither rotated nor truncated.
type stream struct {
	name      string
	fd        int
	inherited *os.File // keeps fd from the finalizer; nil if fd is ours to close
	mode      writeMode
	shared    *shared
	buffer    []byte
}

type written struct {
	n   int
	err error
}

func openStdout(_ config.Sink, env Environment) (Sink, error) {
	return inheritStream(env.Stdout, "stdout")
}

// inheritStream writes to a descriptor that other processes may hold too, so its flags are left alone.
func inheritStream(file *os.File, name string) (Sink, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("%s is not open: %w", name, err)
	}
	s := &stream{name: name, inherited: file, mode: writeFlagged}
	if info.Mode().IsRegular() {
		s.mode = writePlainly
	}
	raw, err := file.SyscallConn() // File.Fd may change the flags
	if err != nil {
		return nil, err
	}
	if err := raw.Control(func(fd uintptr) { s.fd = int(fd) }); err != nil {
		return nil, err
	}
	if wasClosedAtStart(s.fd, info) {
		return closedStream{name}, nil
	}
	narrowPipe(s.fd)
	s.shared = share(info)
	return s, nil
}

// openStream opens a FIFO or a device without waiting for its other end.
func openStream(path string) (Sink, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENXIO) && info.Mode().Type() == os.ModeNamedPipe {
		return nil, noReader(path)
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	narrowPipe(fd)
	return &stream{name: path, fd: fd, mode: writePlainly, shared: share(info)}, nil
}

func noReader(name string) error { return fmt.Errorf("nothing is reading %s", name) }

func (s *stream) Batch() int { return streamBatch }

func (s *stream) Ready(ctx context.Context) error {
	if err := s.shared.takeTurn(ctx); err != nil {
		return err
	}
	defer s.shared.endTurn()
	if err := s.finishLine(ctx); err != nil {
		return s.failed(err)
	}
	return s.failed(awaitRoom(ctx, s.fd))
}

func (s *stream) Write(ctx context.Context, lines []record.Line) (int, error) {
	if err := s.shared.takeTurn(ctx); err != nil {
		return 0, err
	}
	defer s.shared.endTurn()
	if err := s.finishLine(ctx); err != nil {
		return 0, s.failed(err)
	}

	lines = leading(lines, pipeBuf)
	s.buffer = appendLines(s.buffer[:0], lines)
	n, err := s.send(ctx, s.buffer)
	whole, torn := wholeLines(lines, n)
	switch {
	case s.shared.blocked != nil:
		s.shared.unsent = bytes.Clone(s.buffer[n:]) // Any of it may yet be written.
	case torn > 0:
		s.shared.unsent = bytes.Clone(lines[whole].JSON[torn:])
	}
	return whole, s.failed(err)
}

// finishLine completes what an interrupted Write began. That record was not reported taken, so it may come twice.
func (s *stream) finishLine(ctx context.Context) error {
	n, err := s.send(ctx, s.shared.unsent)
	s.shared.unsent = s.shared.unsent[n:]
	return err
}

// send writes all of p, waiting for room as often as it must.
func (s *stream) send(ctx context.Context, p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		var n int
		n, err = s.writeOnce(ctx, p[sent:])
		sent += max(n, 0)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			err = awaitRoom(ctx, s.fd)
		}
	}
	return sent, err
}

func (s *stream) writeOnce(ctx context.Context, p []byte) (int, error) {
	if s.shared.blocked == nil {
		switch s.mode {
		case writePlainly:
			return unix.Write(s.fd, p)
		case writeFlagged:
			n, err := writeNoWait(s.fd, p)
			if !errors.Is(err, errors.ErrUnsupported) {
				return n, err
			}
			s.mode = writeAside
		}
		s.shared.blocked = startWrite(s.fd, bytes.Clone(p))
	}
	select {
	case w := <-s.shared.blocked:
		s.shared.blocked = nil
		return w.n, w.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// startWrite makes a write that nothing can interrupt. There is at most one for each destination;
// if the reader never returns, it ends with the process.
func startWrite(fd int, p []byte) chan written {
	done := make(chan written, 1)
	go func() {
		n, err := unix.Write(fd, p)
		done <- written{n, err}
	}()
	return done
}

// failed words an error. It is called during the stream's turn.
func (s *stream) failed(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EPIPE):
		s.shared.unsent = nil // The next reader starts with a whole line.
		return noReader(s.name)
	}
	return fmt.Errorf("write %s: %w", s.name, err)
}

func (s *stream) Close() error {
	s.shared.leave()
	if s.inherited != nil {
		return nil
	}
	return unix.Close(s.fd)
}
