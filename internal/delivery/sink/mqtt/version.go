package sink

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
	supportLacking         // it has turned 5 down, and never spoken it
	supportSpoken          // for good: under 3.1.1 a denied message may pass for delivered
)

var errVersionRefused error = reason(mqtt5.ConnackUnsupportedProtocolVersion)

// connect begins a session in the version that is set, if one is.
func (m *mqttSink) connect(ctx context.Context) (*session, error) {
	m.rereadSecrets()
	switch m.settings.Version {
	case config.MQTT5:
		return m.greetIn5(ctx)
	case config.MQTT311:
		return m.greetIn311(ctx)
	}
	return m.negotiate(ctx)
}

// negotiate begins a session in the best version that the broker speaks. It always asks for 5 first,
// so that a fall back which a broken link caused lasts for one session only.
func (m *mqttSink) negotiate(ctx context.Context) (*session, error) {
	s, err := m.greetIn5(ctx)
	// Some brokers turn 5 down by hanging up, which is also what a broken link does. It is taken for the broker
	// if that happens again just after it has admitted 3.1.1.
	if errors.Is(err, errHelloIgnored) && m.support5 == supportUnknown {
		trial, trialErr := m.greetIn311(ctx)
		if trialErr != nil {
			return nil, trialErr
		}
		trial.leave()
		s, err = m.greetIn5(ctx)
	}

	turnedDown := errors.Is(err, errVersionRefused) || errors.Is(err, errHelloIgnored) && m.support5 != supportSpoken
	if !turnedDown {
		return s, err
	}
	if m.support5 == supportUnknown {
		m.support5 = supportLacking
	}
	return m.greetIn311(ctx)
}

func (m *mqttSink) greetIn5(ctx context.Context) (*session, error) {
	h := m.hello(config.MQTT5)
	s, err := m.greet(ctx, h)
	code, answered := errors.AsType[reason](err)
	if err == nil || answered && code != mqtt5.ConnackUnsupportedProtocolVersion {
		m.support5 = supportSpoken
	}
	if code == mqtt5.ConnackRetainNotSupported {
		h.will.retain = false
		return m.greet(ctx, h)
	}
	return s, err
}

func (m *mqttSink) greetIn311(ctx context.Context) (*session, error) {
	return m.greet(ctx, m.hello(config.MQTT311))
}
