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

func dial(ctx context.Context, a *Address) (Source, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", a.hostPort)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %s; check the address, and that the server is running",
			a.hostPort, cause(err))
	}
	s := newStream(conn, a.lost)
	if a.Kind == GPSD {
		if err := watch(s, a.path); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// watch asks a gpsd for sentences. It makes them up for a receiver that speaks binary.
func watch(s Source, device string) error {
	request, err := json.Marshal(struct {
		Enable bool   `json:"enable"`
		NMEA   bool   `json:"nmea"`
		Device string `json:"device,omitempty"`
	}{true, true, device})
	if err != nil {
		return err
	}
	return s.Write(fmt.Appendf(nil, "?WATCH=%s;\n", request))
}

func listen(ctx context.Context, a *Address) (Source, error) {
	var config net.ListenConfig
	conn, err := config.ListenPacket(ctx, "udp", a.hostPort)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on UDP %s: %s; name a free port on one of this host's own addresses, or on 0.0.0.0",
			a.hostPort, cause(err))
	}
	return newStream(conn.(*net.UDPConn), a.lost), nil
}

func (a *Address) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %s", a.hostPort, cause(err))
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
