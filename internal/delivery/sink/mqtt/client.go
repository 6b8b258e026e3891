// Package mqtt is a client that only publishes, in MQTT 5 or 3.1.1, over TCP, TLS or a WebSocket.
// A message counts as taken only once the broker has acknowledged it, and no error holds a secret or the broker's words.
// It never queues, resends or reconnects by itself, and knows nothing of records.
package mqtt

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/system/wake"
)

// Socket is a TCP connection.
type Socket interface {
	net.Conn

	// AcknowledgeNow has the kernel acknowledge what has arrived, without its usual delay.
	AcknowledgeNow()
}

// Options are the same for all of a client's sessions.
type Options struct {
	Version   config.MQTTVersion // empty for the best that the broker speaks
	ClientID  string
	KeepAlive time.Duration
	Timeout   time.Duration // how long the broker may owe an answer
	TLS       *tls.Config   // for mqtts:// and wss://
	Dial      func(ctx context.Context, address string) (Socket, error)
}

// Login is what may change from one session to the next.
type Login struct {
	URL      *url.URL      // mqtt://, mqtts://, ws:// or wss://
	Username string        // empty for the URL's
	Password config.Secret // empty for the URL's
	Will     Message       // There is none if it has no payload.
}

// Client begins sessions with one broker, and remembers which versions that speaks.
// One goroutine at a time may call Connect.
type Client struct {
	options  Options
	support5 support
	lost     wake.Signal
}

// NewClient connects to nothing.
func NewClient(options Options) *Client { return &Client{options: options, lost: wake.New()} }

// Connect begins a session. The one before it must have ended.
func (c *Client) Connect(ctx context.Context, login Login) (*Session, error) {
	s, err := c.greetInBest(ctx, login)
	if err != nil {
		return nil, err
	}
	c.lost.Clear() // The loss of an earlier session is made good.
	if !s.Alive() {
		c.lost.Send()
	}
	return s, nil
}

// Lost yields a value when a session has ended. It is always the same channel, and any goroutine may receive from it.
func (c *Client) Lost() <-chan struct{} { return c.lost }
