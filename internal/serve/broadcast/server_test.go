package broadcast

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	patience = 30 * time.Second
	greeting = "hello\n"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func startServer(t *testing.T, address string) *Server {
	t.Helper()
	s, err := Listen(address, Protocol{Serve: func(c *Client) {
		c.Subscribe(1)
		c.Send([]byte(greeting))
		_, _ = io.Copy(io.Discard, c)
	}})
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return s
}

// dial returns a function that reads a line and requires it to be want.
func dial(t *testing.T, address string) (expect func(want string)) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetReadDeadline(time.Now().Add(patience)))
	lines := bufio.NewReader(conn)
	return func(want string) {
		t.Helper()
		if got, err := lines.ReadString('\n'); got != want {
			t.Fatalf("got %.40q and %v, want %.40q", got, err, want)
		}
	}
}

func TestLocalhostIsBothLoopbackAddresses(t *testing.T) {
	other, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		dial(t, startServer(t, "localhost:0").Addr().String())(greeting) // a host with no IPv6 still has the one
		return
	}
	port := strconv.Itoa(other.Addr().(*net.TCPAddr).Port)
	if _, err := Listen("localhost:"+port, Protocol{}); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("with ::1 taken, got %v", err)
	}
	other.Close()
	port = strconv.Itoa(startServer(t, "localhost:0").Addr().Port)
	dial(t, "127.0.0.1:"+port)(greeting)
	dial(t, "[::1]:"+port)(greeting)
}

func TestUnreadSeesTheClientsOwnQueue(t *testing.T) {
	s := startServer(t, "127.0.0.1:0")
	expect := dial(t, s.Addr().String())
	queued := func(want int) func() bool {
		return func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			return len(s.clients) == 1 && s.peers.unread(s.clients[0].conn) == want
		}
	}
	until(t, "the greeting to lie unread (this needs the kernel's tcp_diag)", queued(len(greeting)))
	expect(greeting)
	until(t, "an empty queue", queued(0))
}

func TestLag(t *testing.T) {
	start := time.Now()
	p := lag{looked: start, sent: 200}
	if p.due(start.Add(lookEvery/2)) || !p.due(start.Add(lookEvery)) {
		t.Error("a look is due once a second")
	}
	if p.look(start.Add(lookEvery), 200); p.behind {
		t.Error("what was only just sent may be unread")
	}
	p.sent = 200
	if p.look(start.Add(2*lookEvery), 201); !p.behind {
		t.Error("what was sent before the previous look may not")
	}
}

func TestFullSocketTearsNoLine(t *testing.T) {
	s := startServer(t, "127.0.0.1:0")
	expect := dial(t, s.Addr().String())
	expect(greeting)
	long := strings.Repeat("x", maxUnsentBytes-1000) // more than the socket takes at once
	for n := range 20 {
		line := fmt.Sprintf("%d,%s\n", n, long)
		until(t, "room", func() bool {
			before := s.Report().Skipped
			s.Offer(1, func(dst []byte) []byte { return append(dst, line...) })
			return s.Report().Skipped == before
		})
		s.Send(1, []byte(greeting))
		expect(line)
		expect(greeting)
	}
}
