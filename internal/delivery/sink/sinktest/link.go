package sinktest

import (
	"context"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

// Link relays TCP. While it is cut, it swallows what is sent and tells neither end, as a mobile network does.
type Link struct {
	Addr string // host:port

	cut      atomic.Bool
	refusals atomic.Int64 // connections still to hang up on
	wire     atomic.Int64
}

// The cost of TCP over IPv4 on a mobile network, which loopback does not show.
const (
	headerBytes            = 52
	segmentBytes           = 1400
	segmentsToOpenAndClose = 7
)

// WireBytes is what has been relayed, both ways, with the headers that TCP and IP would add. Each answer is taken
// to be acknowledged by a segment of its own.
func (l *Link) WireBytes() int64 { return l.wire.Load() }

// StartLink relays from Addr to target.
func StartLink(t testing.TB, target string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	l := &Link{Addr: listener.Addr().String()}
	var relays sync.WaitGroup
	t.Cleanup(relays.Wait)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if l.refusals.Add(-1) >= 0 {
				_ = near.Close()
				continue
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() {
				_ = near.Close()
				_ = far.Close()
			})
			l.wire.Add(segmentsToOpenAndClose * headerBytes)
			relays.Go(func() { l.relay(near, far, 0) })
			relays.Go(func() { l.relay(far, near, 1) })
		}
	})
	return l
}

// Cut silences the link.
func (l *Link) Cut() { l.cut.Store(true) }

// Refuse hangs up on new connections.
func (l *Link) Refuse() { l.refusals.Store(math.MaxInt64) }

// RefuseNext hangs up on the next n connections.
func (l *Link) RefuseNext(n int) { l.refusals.Store(int64(n)) }

// Mend lets data pass again.
func (l *Link) Mend() {
	l.cut.Store(false)
	l.refusals.Store(0)
}

func (l *Link) relay(from, to net.Conn, acknowledgements int) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		switch {
		case err != nil && l.cut.Load():
			return
		case err != nil:
			_ = to.Close()
			return
		case !l.cut.Load():
			segments := (n+segmentBytes-1)/segmentBytes + acknowledgements
			l.wire.Add(int64(n + segments*headerBytes))
			_, _ = to.Write(buffer[:n]) // the relay the other way sees the same failure
		}
	}
}
