package sink

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/system/web"
)

// remote is what the sinks that use the network have in common: settings whose secrets may change, and a dialer.
type remote struct {
	settings config.Sink
	url      *url.URL
	tls      *tls.Config
	stale    error // why the secrets could not be read again, if so

	sent, received atomic.Uint64
}

// open checks the URL and reads the certificates. The scheme must be one of plain or, for TLS, one of those with an "s".
// No error quotes the URL.
func (r *remote) open(c config.Sink, plain ...string) (err error) {
	r.settings = c
	r.url, err = url.Parse(c.URL.Reveal())
	known := func(scheme string) bool { return r.url.Scheme == scheme || r.url.Scheme == scheme+"s" }
	if err != nil || r.url.Hostname() == "" || !slices.ContainsFunc(plain, known) {
		return fmt.Errorf("url must look like %s://host:port or %[1]ss://host:port", plain[0])
	}
	r.tls, err = web.Certificates{CAFile: c.CAFile, CertFile: c.CertFile, KeyFile: c.KeyFile}.TLS()
	if err != nil {
		return err
	}
	r.tls.NextProtos = c.ALPN
	return nil
}

// rereadSecrets takes up a renewed token. While a file cannot be read, what it last held stays in use.
func (r *remote) rereadSecrets() {
	before := r.settings.URL
	r.settings, r.stale = r.settings.Reread()
	if r.settings.URL != before {
		r.url, _ = url.Parse(r.settings.URL.Reveal()) // Reread has checked it.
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
func (r *remote) dial(ctx context.Context, address string) (*socket, error) {
	timeout := r.settings.Timeout
	dialer := net.Dialer{Timeout: timeout, KeepAlive: -1} // Probes every 15 s would keep a modem awake.
	conn, err := dialer.DialContext(ctx, "tcp", address)  // Go sets TCP_NODELAY.
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, op.Err // The callers name the address.
	}
	if err != nil {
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

// AcknowledgeNow has the kernel acknowledge what has arrived, without its usual delay.
func (s *socket) AcknowledgeNow() { s.setOption(unix.TCP_QUICKACK, 1) }
