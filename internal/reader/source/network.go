package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"
)

const dialTimeout = 2 * time.Second

// network is a TCP connection or a UDP socket. Datagrams are joined into one stream, since serial bridges split
// sentences anywhere.
type network struct {
	conn    net.Conn
	address *Address
	output  output
}

func newNetwork(conn net.Conn, a *Address) *network {
	n := &network{conn: conn, address: a}
	n.output.send = n.send
	return n
}

func dial(ctx context.Context, a *Address) (Source, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", a.hostPort)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %s; check the address, and that the server is running",
			a.hostPort, cause(err))
	}
	n := newNetwork(conn, a)
	if a.Kind == GPSD {
		if err := n.watch(); err != nil {
			n.Close()
			return nil, err
		}
	}
	return n, nil
}

// watch asks a gpsd for sentences. It makes them up for a receiver that speaks binary.
func (n *network) watch() error {
	request, err := json.Marshal(struct {
		Enable bool   `json:"enable"`
		NMEA   bool   `json:"nmea"`
		Device string `json:"device,omitempty"`
	}{true, true, n.address.path})
	if err != nil {
		return err
	}
	return n.Write(fmt.Appendf(nil, "?WATCH=%s;\n", request))
}

func listen(ctx context.Context, a *Address) (Source, error) {
	var config net.ListenConfig
	conn, err := config.ListenPacket(ctx, "udp", a.hostPort)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on UDP %s: %s; name a free port on one of this host's own addresses, or on 0.0.0.0",
			a.hostPort, cause(err))
	}
	return newNetwork(conn.(*net.UDPConn), a), nil
}

func (n *network) Read(p []byte, w Wait) (int, error) {
	if err := n.conn.SetReadDeadline(time.Now().Add(w.Timeout)); err != nil {
		return 0, n.lost(err)
	}
	count, err := n.conn.Read(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, n.lost(err)
	}
	return count, nil
}

func (n *network) Write(p []byte) error {
	if err := n.output.write(p, time.Now().Add(writeTimeout)); err != nil {
		return n.lost(err)
	}
	return nil
}

func (n *network) Inject(p []byte) error { return n.Write(p) }

func (n *network) send(p []byte, deadline time.Time) (int, error) {
	if err := n.conn.SetWriteDeadline(deadline); err != nil {
		return 0, err
	}
	return n.conn.Write(p)
}

func (n *network) Interrupt() { n.Close() }

func (n *network) Close() { _ = n.conn.Close() }

func (n *network) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %s", n.address.hostPort, cause(err))
}

// cause leaves out the local port and the name server, which differ between attempts.
func cause(err error) string {
	var errno syscall.Errno
	var dns *net.DNSError
	switch {
	case errors.As(err, &dns):
		return "the host name does not resolve"
	case errors.As(err, &errno):
		return errno.Error()
	case os.IsTimeout(err):
		return "no answer"
	}
	return "it was closed"
}
