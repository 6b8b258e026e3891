package sink

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
)

// parseURL reads a sink's URL, whose scheme must be plain or, for TLS, plain+"s". The TLS settings are nil for the first.
// No error quotes the URL.
func parseURL(c config.Sink, plain string) (*url.URL, *tls.Config, error) {
	u, err := url.Parse(c.URL.Reveal())
	if err != nil || u.Hostname() == "" || u.Scheme != plain && u.Scheme != plain+"s" {
		return nil, nil, fmt.Errorf("url must look like %s://host:port or %[1]ss://host:port", plain)
	}
	if u.Scheme == plain {
		return u, nil, nil
	}
	settings, err := tlsSettings(c)
	return u, settings, err
}

func tlsSettings(c config.Sink) (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return settings, nil
	}
	// Read for every connection, so that a renewed certificate needs no restart.
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file %s with key_file %s: %w", c.CertFile, c.KeyFile, err)
		}
		return &pair, nil
	}
	_, err := settings.GetClientCertificate(nil)
	return settings, err
}

// newDialer makes connections on which the kernel gives up when the sink does. It would otherwise go on resending
// for minutes after a close, and deliver stale positions when the link returns.
func newDialer(timeout time.Duration) *net.Dialer {
	return &net.Dialer{
		Timeout:   timeout,
		KeepAlive: -1, // probes every 15 s would keep a modem awake
		Control: func(_, _ string, socket syscall.RawConn) error {
			setTCPOption(socket, unix.TCP_USER_TIMEOUT, int(min(timeout, time.Hour).Milliseconds()))
			return nil
		},
	}
}

// setTCPOption tunes a socket, which also works untuned.
func setTCPOption(socket syscall.RawConn, option, value int) {
	_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, option, value) })
}

// withCure adds what to do about a certificate that was not accepted. Callers name the address, so it drops that.
func withCure(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return op.Err
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("%w; check this machine's clock", err)
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; set ca_file to the authority that signed it", err)
	}
	return err
}
