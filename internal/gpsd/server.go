// Package gpsd serves gpsd's JSON protocol, so that programs written for gpsd keep working while gnssd owns the port.
//
// Reports go from the caller straight into each client's socket, without waiting and without waking a goroutine.
// A client gets whole lines, and one that stops reading misses reports rather than piling them up. A fix that is
// lost is never served again. Nothing that a client sends reaches the receiver.
package gpsd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	maxClients   = 256
	requestPause = 2 * time.Millisecond // after each request, so that a flood of them takes little CPU
	acceptPause  = time.Second          // after running out of descriptors
)

// Server serves one receiver. Its methods may be called from any goroutine, and only Run waits.
type Server struct {
	listener *net.TCPListener
	routines sync.WaitGroup
	wantsSky atomic.Bool

	mu      sync.Mutex // never held across anything that waits
	device  device
	clients []*client
	peers   peerQueues
	line    []byte // scratch
	refused uint64
	skipped uint64
}

// Listen opens the port. Clients are told that the receiver is called device.
func Listen(addr, device string) (*Server, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // its queues are not those that peerQueues reads
	listener, err := config.Listen(context.Background(), "tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("gpsd.listen: %s is in use; stop gpsd with `systemctl mask --now gpsd.socket gpsd`, "+
			"or choose another port", addr)
	}
	if err != nil {
		return nil, fmt.Errorf("gpsd.listen: %w", err)
	}
	return &Server{listener: listener.(*net.TCPListener), device: newDevice(device), peers: openPeerQueues()}, nil
}

// Run serves clients until ctx ends, and then disconnects them.
func (s *Server) Run(ctx context.Context) {
	s.routines.Go(func() {
		<-ctx.Done()
		s.listener.Close()
	})
	for ctx.Err() == nil {
		conn, err := s.listener.AcceptTCP()
		if err == nil {
			s.admit(conn)
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(acceptPause):
		}
	}

	s.mu.Lock()
	for _, c := range s.clients {
		c.hangUp()
	}
	s.mu.Unlock()
	s.routines.Wait()
	s.peers.close()
}

func (s *Server) admit(conn *net.TCPConn) {
	c, err := newClient(s, conn)
	if err != nil {
		conn.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.clients) >= maxClients {
		s.refused++
		c.write(appendError(nil, fmt.Sprintf("too many clients; the limit is %d", maxClients)))
		conn.Close()
		return
	}
	s.clients = append(s.clients, c)
	c.send([]byte(versionLine))
	s.routines.Go(func() { s.serve(c) })
}

func (s *Server) serve(c *client) {
	defer c.conn.Close()
	requests := bufio.NewScanner(c.conn)
	requests.Buffer(make([]byte, 256), maxRequestBytes)
	requests.Split(splitRequests)
	for requests.Scan() {
		s.answer(c, requests.Bytes())
		time.Sleep(requestPause)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(requests.Err(), bufio.ErrTooLong) {
		c.send(appendError(nil, fmt.Sprintf("request too long; the limit is %d bytes", maxRequestBytes)))
	}
	s.clients = slices.DeleteFunc(s.clients, func(other *client) bool { return other == c })
	s.reviewSky()
}

func (s *Server) answer(c *client, request []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line = c.session.answer(s.line[:0], request, &s.device, time.Now())
	s.reviewSky()
	c.send(s.line)
}

func (s *Server) reviewSky() {
	s.wantsSky.Store(slices.ContainsFunc(s.clients, func(c *client) bool { return c.session.usesSky() }))
}

// WantsSky says whether any client watches JSON reports or polls.
func (s *Server) WantsSky() bool { return s.wantsSky.Load() }

// Fix sends a TPV report.
func (s *Server) Fix(f *gnss.Fix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link(figures.ReceiverOK)
	s.device.fix, s.device.hasFix = *f, true
	s.offer(wantsJSON, s.device.appendTPV)
}

// Sky sends a SKY report.
func (s *Server) Sky(sky *gnss.Sky) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.device.setSky(sky, time.Now())
	s.offer(wantsJSON, s.device.appendSKY)
}

// Frame passes on a message of the receiver's to the clients that asked for those.
func (s *Server) Frame(f gnss.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f.Protocol == gnss.NMEA {
		s.offer(wantsNMEA, func(dst []byte) []byte { return append(append(dst, f.Bytes...), lineEnd...) })
	} else {
		s.offer(wantsHex, func(dst []byte) []byte { return fmt.Appendf(dst, "%x"+lineEnd, f.Bytes) })
		s.offer(wantsBinary, func(dst []byte) []byte { return append(dst, f.Bytes...) })
	}
	if s.device.state == figures.ReceiverNoFix && s.device.remind(time.Now()) {
		s.offer(wantsJSON, s.device.appendTPV)
	}
}

// Link tells clients when the fix or the receiver is lost, and when the receiver is back.
func (s *Server) Link(state figures.ReceiverState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link(state)
}

func (s *Server) link(state figures.ReceiverState) {
	if state == s.device.state {
		return
	}
	s.line = s.device.change(s.line[:0], state, time.Now())
	for _, c := range s.clients {
		if len(s.line) > 0 && wantsJSON(&c.session) {
			c.send(s.line) // even to one that is behind: the last thing that it reads must not be a position
		}
	}
}

// offer gives a report to each client that wants it and is keeping up. It encodes the report once, if at all.
func (s *Server) offer(wants func(*session) bool, encode func(dst []byte) []byte) {
	s.line = s.line[:0]
	for _, c := range s.clients {
		if !wants(&c.session) {
			continue
		}
		if len(s.line) == 0 {
			s.line = encode(s.line)
		}
		if !c.offer(s.line) {
			s.skipped++
		}
	}
	if len(s.line) == 0 {
		return
	}
	now := time.Now()
	for _, c := range s.clients { // only now, so that it delays nobody's report
		if c.pace.due(now) {
			c.pace.look(now, c.unread())
		}
	}
}

// Report counts the clients, and what they missed.
func (s *Server) Report() figures.GPSD {
	s.mu.Lock()
	defer s.mu.Unlock()
	return figures.GPSD{Clients: len(s.clients), Refused: s.refused, Skipped: s.skipped}
}
