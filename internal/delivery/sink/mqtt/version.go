package mqtt

import (
	"context"
	"errors"

	mqtt5 "github.com/eclipse/paho.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
)

// support is what a broker has shown of MQTT 5 in this run.
type support int

const (
	supportUnknown support = iota
	supportLacking         // It has turned 5 down, and never spoken it.
	supportSpoken          // This is never forgotten, since under 3.1.1 a denied message may pass for delivered.
)

var errVersionRefused error = Reason(mqtt5.ConnackUnsupportedProtocolVersion)

// greetInBest begins a session in the version that is set, or else in the best one.
func (c *Client) greetInBest(ctx context.Context, login Login) (*Session, error) {
	switch c.options.Version {
	case config.MQTT5:
		return c.greetIn5(ctx, login)
	case config.MQTT311:
		return c.greetIn311(ctx, login)
	}
	return c.negotiate(ctx, login)
}

// negotiate begins a session in the best version that the broker speaks. It always asks for 5 first,
// so that a fall back which a broken link caused lasts for one session only.
func (c *Client) negotiate(ctx context.Context, login Login) (*Session, error) {
	s, err := c.greetIn5(ctx, login)
	// Some brokers turn 5 down by hanging up, which is also what a broken link does. It is taken for the broker
	// if that happens again just after it has admitted 3.1.1.
	if errors.Is(err, errHelloIgnored) && c.support5 == supportUnknown {
		trial, trialErr := c.greetIn311(ctx, login)
		if trialErr != nil {
			return nil, trialErr
		}
		trial.Leave()
		s, err = c.greetIn5(ctx, login)
	}

	turnedDown := errors.Is(err, errVersionRefused) || errors.Is(err, errHelloIgnored) && c.support5 != supportSpoken
	if !turnedDown {
		return s, err
	}
	if c.support5 == supportUnknown {
		c.support5 = supportLacking
	}
	return c.greetIn311(ctx, login)
}

func (c *Client) greetIn5(ctx context.Context, login Login) (*Session, error) {
	h := c.hello(login, config.MQTT5)
	s, err := c.greet(ctx, login.URL, h)
	code, answered := errors.AsType[Reason](err)
	if err == nil || answered && code != mqtt5.ConnackUnsupportedProtocolVersion {
		c.support5 = supportSpoken
	}
	if code == mqtt5.ConnackRetainNotSupported {
		h.will.Retain = false
		return c.greet(ctx, login.URL, h)
	}
	return s, err
}

func (c *Client) greetIn311(ctx context.Context, login Login) (*Session, error) {
	return c.greet(ctx, login.URL, c.hello(login, config.MQTT311))
}
