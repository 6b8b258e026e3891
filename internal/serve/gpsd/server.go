// Package gpsd serves gpsd's JSON protocol, so that programs written for gpsd keep working while gnssd owns the port.
//
// It never waits for a client. A fix that is lost is never served again. Nothing that a client sends reaches the
// receiver.
package gpsd

import (
	"bufio"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/serve/broadcast"
	"github.com/gnssd/gnssd/internal/status"
)

// Server serves one receiver. Its methods may be called from any goroutine, and only Run waits.
type Server struct {
	*broadcast.Server

	mu     sync.Mutex // held while sending too, so that no answer is overtaken by a later report
	device device
	line   []byte // scratch
}

// Listen opens the port. Clients are told that the receiver is called device, and what baud returns.
func Listen(address, device string, baud func() int) (_ *Server, err error) {
	s := &Server{device: newDevice(device, baud)}
	tooMany := appendError(nil, fmt.Sprintf("too many clients; the limit is %d", broadcast.MaxClients))
	s.Server, err = broadcast.Listen(address, broadcast.Protocol{Serve: s.serve, TooMany: tooMany})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("gpsd.listen: %s is in use; stop gpsd with `systemctl mask --now gpsd.socket gpsd`, "+
			"or choose another port", address)
	}
	if err != nil {
		return nil, fmt.Errorf("gpsd.listen: %w", err)
	}
	return s, nil
}

func (s *Server) serve(c *broadcast.Client) {
	c.Send([]byte(versionLine))
	var asked session
	requests := bufio.NewScanner(c)
	requests.Buffer(make([]byte, 256), maxRequestBytes)
	requests.Split(splitRequests)
	for requests.Scan() {
		s.answer(c, &asked, requests.Bytes())
		time.Sleep(broadcast.RequestPause)
	}
	if errors.Is(requests.Err(), bufio.ErrTooLong) {
		c.Send(appendError(nil, fmt.Sprintf("request too long; the limit is %d bytes", maxRequestBytes)))
	}
}

func (s *Server) answer(c *broadcast.Client, asked *session, request []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line = asked.answer(s.line[:0], request, &s.device, time.Now())
	c.Subscribe(asked.streams())
	c.Send(s.line)
}

// WantsSky says whether any client watches JSON reports or polls.
func (s *Server) WantsSky() bool { return s.Wants(streamJSON | streamPolls) }

// Fix sends a TPV report, and an ATT if the fix has a heading.
func (s *Server) Fix(f *gnss.Fix) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.device.setFix(f)
	s.link(status.ReceiverOK)
	s.Offer(streamJSON, s.device.appendTPV)
	if f.HeadingDeg.Valid {
		s.Offer(streamJSON, s.device.appendATT)
	}
}

// NoFix takes each epoch that gave no fix. Clients learn of the loss now, and do not go on with the last position until
// the silence limit has passed.
func (s *Server) NoFix() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.device.hasFix {
		s.link(status.ReceiverNoFix)
	}
}

// Sky sends a SKY report.
func (s *Server) Sky(sky *gnss.Sky) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.device.setSky(sky, time.Now())
	s.Offer(streamJSON, s.device.appendSKY)
}

// Frame passes on a message of the receiver's to the clients that asked for those.
func (s *Server) Frame(f gnss.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.device.hasFix {
		s.device.protocol = f.Protocol
	}
	if f.Protocol == gnss.NMEA {
		s.Offer(streamSentences, func(dst []byte) []byte { return append(append(dst, f.Bytes...), lineEnd...) })
	} else {
		s.Offer(streamHex, func(dst []byte) []byte { return fmt.Appendf(dst, "%x"+lineEnd, f.Bytes) })
		s.Offer(streamBinary, func(dst []byte) []byte { return append(dst, f.Bytes...) })
	}
	if now := time.Now(); s.device.reminderDue(now) {
		s.device.reminded = now
		s.Offer(streamJSON, s.device.appendTPV)
	}
}

// Made sends the sentences that stand for a binary receiver's epoch. It calls encode only if a client takes them.
func (s *Server) Made(encode func(dst []byte) []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Offer(streamMade, encode)
}

// Link tells clients when the fix or the receiver is lost, and when the receiver is back.
func (s *Server) Link(state status.ReceiverState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link(state)
}

func (s *Server) link(state status.ReceiverState) {
	if state != s.device.state {
		s.line = s.device.change(s.line[:0], state, time.Now())
		// Even a client that is behind gets this, so that the last thing that it reads is not a position.
		s.Send(streamJSON, s.line)
	}
}
