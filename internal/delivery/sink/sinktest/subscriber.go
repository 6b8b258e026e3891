package sinktest

import (
	"crypto/rand"
	"slices"
	"sync"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// Message is what a Subscriber received.
type Message struct {
	Topic, Payload string
	QoS            byte
	Retained       bool
}

// Subscriber collects messages in the order they arrive. It misses none when the broker restarts.
type Subscriber struct {
	mu       sync.Mutex
	messages []Message
}

// Subscribe returns once the broker has the subscriptions, with QoS 1.
func (b *Broker) Subscribe(filters ...string) *Subscriber {
	b.t.Helper()
	s := &Subscriber{}
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://" + b.open).
		SetClientID(rand.Text()).SetCleanSession(false).SetMaxReconnectInterval(100 * time.Millisecond).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.messages = append(s.messages, Message{m.Topic(), string(m.Payload()), m.Qos(), m.Retained()})
		}))
	b.t.Cleanup(func() { client.Disconnect(100) })
	b.await(client.Connect())
	for _, filter := range filters {
		b.await(client.Subscribe(filter, 1, nil))
	}
	return s
}

func (b *Broker) await(token mqtt.Token) {
	b.t.Helper()
	if !token.WaitTimeout(Patience) || token.Error() != nil {
		b.t.Fatalf("cannot subscribe: %v", token.Error())
	}
}

// Messages returns all that has arrived so far.
func (s *Subscriber) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.messages)
}
