// Package broadcast sends lines to TCP clients. It is what the servers for gpsd's and for NMEA clients have in common.
//
// Reports go from the caller straight into each client's socket, without waiting and without waking a goroutine.
// A client gets whole lines, and one that stops reading misses reports rather than piling them up. The package does
// not know what a line means.
package broadcast

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

const (
	// MaxClients is how many may be connected to one server.
	MaxClients = 256
	// RequestPause is how long to wait after each thing that a client sends, so that a flood takes little CPU.
	RequestPause = 2 * time.Millisecond

	acceptPause = time.Second // after running out of descriptors
)

// Streams is a set of kinds of report, one bit each. The protocol says what they are.
type Streams uint32

// Protocol is what differs from one server to another.
type Protocol struct {
	Serve   func(*Client) // reads from a client until that fails, on a goroutine of its own
	TooMany []byte        // what a client past the limit is told
}

// Server is one port. Its methods may be called from any goroutine, and only Run waits.
type Server struct {
	protocol  Protocol
	listeners []*net.TCPListener
	routines  sync.WaitGroup
	wanted    atomic.Uint32 // the Streams of all clients

	mu      sync.Mutex // never held across anything that waits
	clients []*Client
	peers   peerQueues
	line    []byte // scratch
	refused uint64
	skipped uint64
}

// Listen opens the port. The host localhost stands for both loopback addresses, as a client may try either.
func Listen(address string, p Protocol) (*Server, error) {
	host, port, _ := net.SplitHostPort(address) // If this fails, listen says why.
	if host == "localhost" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	first, err := listen(address)
	if err != nil {
		return nil, err
	}
	s := &Server{protocol: p, listeners: []*net.TCPListener{first}}
	if host == "localhost" {
		// Any other error means that this host has no IPv6.
		second, err := listen(net.JoinHostPort("::1", strconv.Itoa(s.Addr().Port)))
		if errors.Is(err, syscall.EADDRINUSE) {
			first.Close()
			return nil, err
		}
		if err == nil {
			s.listeners = append(s.listeners, second)
		}
	}
	s.peers = openPeerQueues()
	return s, nil
}

func listen(address string) (*net.TCPListener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // Its queues are not those that peerQueues reads.
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

// Addr is where the server listens.
func (s *Server) Addr() *net.TCPAddr { return s.listeners[0].Addr().(*net.TCPAddr) }

// Run serves clients until ctx ends, and then disconnects them.
func (s *Server) Run(ctx context.Context) {
	var accepting sync.WaitGroup
	for _, listener := range s.listeners {
		accepting.Go(func() { s.accept(ctx, listener) })
	}
	<-ctx.Done()
	for _, listener := range s.listeners {
		listener.Close()
	}
	accepting.Wait()

	s.mu.Lock()
	for _, c := range s.clients {
		c.hangUp()
	}
	s.mu.Unlock()
	s.routines.Wait()
	s.peers.close()
}

func (s *Server) accept(ctx context.Context, listener *net.TCPListener) {
	for ctx.Err() == nil {
		conn, err := listener.AcceptTCP()
		if err == nil {
			s.admit(conn)
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(acceptPause):
		}
	}
}

func (s *Server) admit(conn *net.TCPConn) {
	c, err := newClient(s, conn)
	if err != nil {
		conn.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.clients) >= MaxClients {
		s.refused++
		c.write(s.protocol.TooMany)
		conn.Close()
		return
	}
	s.clients = append(s.clients, c)
	s.routines.Go(func() { s.serve(c) })
}

func (s *Server) serve(c *Client) {
	defer c.conn.Close()
	s.protocol.Serve(c)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients = slices.DeleteFunc(s.clients, func(other *Client) bool { return other == c })
	s.reviewWanted()
}

func (s *Server) reviewWanted() {
	var all Streams
	for _, c := range s.clients {
		all |= c.streams
	}
	s.wanted.Store(uint32(all))
}

// Wants says whether any client takes one of the streams.
func (s *Server) Wants(streams Streams) bool { return Streams(s.wanted.Load())&streams != 0 }

// Offer gives a report to each client that takes its stream and is keeping up. It encodes the report once, if at all.
func (s *Server) Offer(stream Streams, encode func(dst []byte) []byte) {
	if !s.Wants(stream) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line = encode(s.line[:0])
	if len(s.line) == 0 {
		return
	}
	for _, c := range s.clients {
		if c.streams&stream == 0 {
			continue
		}
		sent := c.offer(s.line)
		if !sent {
			s.skipped++
		}
	}
	// The queues are looked at only now, so that this delays nobody's report.
	now := time.Now()
	for _, c := range s.clients {
		if c.lag.due(now) {
			c.lag.look(now, c.unread())
		}
	}
}

// Send gives lines to each client that takes the stream, even one that is behind.
func (s *Server) Send(stream Streams, lines []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clients {
		if c.streams&stream != 0 {
			c.send(lines)
		}
	}
}

// Report counts the clients, and what they missed.
func (s *Server) Report() status.Clients {
	s.mu.Lock()
	defer s.mu.Unlock()
	return status.Clients{Clients: len(s.clients), Refused: s.refused, Skipped: s.skipped}
}
