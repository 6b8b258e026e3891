package source

import (
	"errors"
	"io"
	"os"
	"time"
)

// closeTimeout keeps a driver that waits for unsent bytes from holding up a stop.
const closeTimeout = 600 * time.Millisecond

// conn is what sockets and pollable files have in common.
type conn interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// stream is a source with no line to set up: a socket, or a device that is not a tty. Datagrams are joined into one
// stream, since serial bridges split sentences anywhere.
type stream struct {
	conn    conn
	output  output
	explain func(error) error
}

func newStream(c conn, explain func(error) error) *stream {
	s := &stream{conn: c, explain: explain}
	s.output.send = s.send
	return s
}

func (s *stream) Read(p []byte, w Wait) (int, error) {
	if err := s.conn.SetReadDeadline(time.Now().Add(w.Timeout)); err != nil {
		return 0, s.explain(err)
	}
	n, err := s.conn.Read(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, s.explain(err)
	}
	return n, nil
}

func (s *stream) Write(p []byte) error {
	if err := s.output.write(p, time.Now().Add(writeTimeout)); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *stream) Inject(p []byte) error { return s.Write(p) }

func (s *stream) send(p []byte, deadline time.Time) (int, error) {
	if err := s.conn.SetWriteDeadline(deadline); err != nil {
		return 0, err
	}
	return s.conn.Write(p)
}

func (s *stream) Interrupt() { s.Close() }

func (s *stream) Close() { closeSoon(func() { _ = s.conn.Close() }) }

// closeSoon waits for a close, but not for one that is stuck in a driver. That is left to finish by itself, or to end
// with the process.
func closeSoon(closeIt func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		closeIt()
	}()
	select {
	case <-done:
	case <-time.After(closeTimeout):
	}
}
