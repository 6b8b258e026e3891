// Package source opens the places that a receiver's bytes come from: a serial port or other device, a FIFO, TCP, UDP or a gpsd.
//
// Its errors name the cause and the cure, and stay the same from one attempt to the next. No child process inherits
// its descriptors. It does not look at the bytes.
package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Wait says how a Read waits for bytes.
type Wait struct {
	// Timeout is how long to wait at most.
	Timeout time.Duration
	// Nap lets a serial port leave what arrives with the kernel until Timeout, which saves a wake-up for each
	// sentence. A Write ends the nap with the next byte.
	Nap bool
}

// Source is an open source. Read and Close are for one goroutine; the others are for any.
type Source interface {
	// Read returns 0 and no error when the wait ends without bytes. After an error the source is lost.
	Read(p []byte, w Wait) (int, error)
	// Write sends a command, whose answer is then read without delay. It fails if the line has taken none of p within
	// writeTimeout. Once begun, a message is finished before any other.
	Write(p []byte) error
	// Inject is Write for a message that has no answer. It leaves room on the line for commands.
	Inject(p []byte) error
	// Interrupt makes the Read under way, and every later one, fail.
	Interrupt()
	Close()
}

// Kind is a type of source.
type Kind string

// The kinds of source. All but Port are URL schemes.
const (
	Port Kind = "serial"
	TCP  Kind = "tcp"
	UDP  Kind = "udp"
	GPSD Kind = "gpsd"
)

// Address says where a receiver is.
type Address struct {
	Kind     Kind
	hostPort string
	path     string // of the port: ours, or the one that a gpsd is asked for

	// busy is the latest refusal of a busy port. Finding who holds it takes a search of /proc, too slow for every attempt.
	busy   error
	busyAt time.Time
}

// Parse reads the path of a port, tcp://host:port, udp://host:port or gpsd://host[:port][/dev/port].
func Parse(device string) (*Address, error) {
	if device == "" {
		return nil, errors.New("no receiver is named: give --device or receiver.device; `gnssd devices` lists the ports")
	}
	if !strings.Contains(device, "/") && strings.Contains(device, ":") {
		return nil, fmt.Errorf("receiver %q needs tcp://, udp:// or gpsd:// before it", device)
	}
	if !strings.Contains(device, "://") {
		return &Address{Kind: Port, path: device}, nil
	}
	u, err := url.Parse(device)
	if err != nil {
		return nil, fmt.Errorf("receiver %q is not an address such as tcp://host:port", device)
	}
	a := &Address{Kind: Kind(u.Scheme), path: strings.TrimSuffix(u.Path, "/")}
	port := u.Port()
	if a.Kind != TCP && a.Kind != UDP && a.Kind != GPSD {
		return nil, fmt.Errorf("receiver %q: use a serial port, tcp://, udp:// or gpsd://", device)
	}
	if a.Kind == GPSD && port == "" {
		port = "2947"
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || (a.path != "" && a.Kind != GPSD) {
		return nil, fmt.Errorf("receiver %q must be %s://host:port, with a port from 1 to 65535", device, a.Kind)
	}
	a.hostPort = net.JoinHostPort(u.Hostname(), port)
	return a, nil
}

// Writable reports whether the source can carry anything to the receiver.
func (a *Address) Writable() bool { return a.Kind == TCP || (a.Kind == Port && !isFIFO(a.path)) }

// Open opens the source. baud is for a serial port, for which it returns a *Serial.
func (a *Address) Open(ctx context.Context, baud int) (Source, error) {
	switch a.Kind {
	case Port:
		return a.openPort(baud)
	case UDP:
		return listen(ctx, a)
	default:
		return dial(ctx, a)
	}
}

func (a *Address) openPort(baud int) (Source, error) {
	port, err := openDevice(a.path, baud)
	if errors.Is(err, syscall.EBUSY) {
		if a.busy == nil || time.Since(a.busyAt) > time.Minute {
			a.busy = explain(a.path, err)
			a.busyAt = time.Now()
		}
		return nil, a.busy
	}
	a.busy = nil
	if err != nil {
		return nil, explain(a.path, err)
	}
	return port, nil
}
