// Package nmea gives the receiver's position as NMEA sentences: to TCP clients such as OpenCPN and Signal K, and to
// whoever needs a sentence made from a fix. Nothing that a client sends reaches the receiver.
package nmea

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/serve/broadcast"
)

// There is no greeting and no request, so every client gets the one stream.
const streamAll broadcast.Streams = 1

// Server serves sentences over TCP. Its methods may be called from any goroutine, and only Run waits.
type Server struct{ *broadcast.Server }

// Listen opens the port.
func Listen(address string) (*Server, error) {
	s, err := broadcast.Listen(address, broadcast.Protocol{Serve: serve})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("nmea.listen: %s is in use, perhaps by Signal K or kplex; choose another port", address)
	}
	if err != nil {
		return nil, fmt.Errorf("nmea.listen: %w", err)
	}
	return &Server{s}, nil
}

// serve drops what the client sends: chart plotters write their own sentences back.
func serve(c *broadcast.Client) {
	c.Subscribe(streamAll)
	dropped := make([]byte, 1024)
	for {
		if _, err := c.Read(dropped); err != nil {
			return
		}
		time.Sleep(broadcast.RequestPause)
	}
}

// Frame passes on a sentence of the receiver's, and no binary message.
func (s *Server) Frame(f gnss.Frame) {
	if f.Protocol == gnss.NMEA {
		s.Offer(streamAll, func(dst []byte) []byte { return append(append(dst, f.Bytes...), "\r\n"...) })
	}
}

// Made sends the sentences that stand for a binary receiver's epoch. It calls encode only if there is a client.
func (s *Server) Made(encode func(dst []byte) []byte) { s.Offer(streamAll, encode) }
