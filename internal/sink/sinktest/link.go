package sinktest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Link relays TCP. While it is cut, it swallows what is sent and tells neither end, as a mobile network does.
type Link struct {
	Addr string // host:port

	cut atomic.Bool
}

// StartLink relays from Addr to target.
func StartLink(t testing.TB, target string) *Link {
	t.Helper()
	listener := listen(t)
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
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() { _, _ = near.Close(), far.Close() })
			relays.Go(func() { l.relay(near, far) })
			relays.Go(func() { l.relay(far, near) })
		}
	})
	return l
}

// Cut silences the link.
func (l *Link) Cut() { l.cut.Store(true) }

// Mend lets data pass again.
func (l *Link) Mend() { l.cut.Store(false) }

func (l *Link) relay(from, to net.Conn) {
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
			_, _ = to.Write(buffer[:n]) // the relay the other way sees the same failure
		}
	}
}
