package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
)

// remote is what the sinks that use the network have in common: settings whose secrets may change, and a dialer.
type remote struct {
	settings config.Sink
	url      *url.URL
	stale    error // why the secrets could not be read again, if so

	sent, received atomic.Uint64
}

// open checks the URL, whose scheme must be one of plain or, for TLS, that with an "s". No error quotes it.
func (r *remote) open(c config.Sink, plain ...string) (err error) {
	r.settings = c
	r.url, err = url.Parse(c.URL.Reveal())
	known := func(scheme string) bool { return r.url.Scheme == scheme || r.url.Scheme == scheme+"s" }
	if err != nil || r.url.Hostname() == "" || !slices.ContainsFunc(plain, known) {
		return fmt.Errorf("url must look like %s://host:port or %[1]ss://host:port", plain[0])
	}
	return nil
}

// rereadSecrets takes up a renewed token. While a file cannot be read, what it last held stays in use.
func (r *remote) rereadSecrets() {
	before := r.settings.URL
	r.settings, r.stale = r.settings.Reread()
	if r.settings.URL != before {
		r.url, _ = url.Parse(r.settings.URL.Reveal()) // Reread has parsed it
	}
}

// withStaleSecret adds to an outage what may well be its cause.
func (r *remote) withStaleSecret(err error) error {
	if err == nil || r.stale == nil {
		return err
	}
	return fmt.Errorf("%w; an old secret is in use, since %w", err, r.stale)
}

func (r *remote) link() Link { return Link{BytesSent: r.sent.Load(), BytesReceived: r.received.Load()} }

// dial makes a connection on which the kernel gives up when the sink does. It would otherwise go on resending
// for minutes after a close, and deliver stale positions when the link returns.
func (r *remote) dial(ctx context.Context, address string, timeout time.Duration) (*socket, error) {
	dialer := net.Dialer{Timeout: timeout, KeepAlive: -1} // probes every 15 s would keep a modem awake
	conn, err := dialer.DialContext(ctx, "tcp", address)  // Go sets TCP_NODELAY
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, op.Err // callers name the address
	} else if err != nil {
		return nil, err
	}
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s := &socket{Conn: conn, raw: raw, sent: &r.sent, received: &r.received}
	s.setOption(unix.TCP_USER_TIMEOUT, int(timeout.Milliseconds()))
	return s, nil
}

// socket is a TCP connection that counts its bytes.
type socket struct {
	net.Conn
	raw            syscall.RawConn
	sent, received *atomic.Uint64
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.received.Add(uint64(n))
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.Conn.Write(p)
	s.sent.Add(uint64(n))
	return n, err
}

// setOption tunes the socket, which also works untuned.
func (s *socket) setOption(option, value int) {
	_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, option, value) })
}

// isHangUp reports whether the other end closed the connection.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, unix.ECONNRESET) || errors.Is(err, unix.EPIPE)
}
