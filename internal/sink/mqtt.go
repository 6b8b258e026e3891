package sink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	mqttBatch      = 100      // messages that await their acknowledgement at once
	mqttBatchBytes = 64 << 10 // bounds what can grow stale on a slow link
	maxTopicBytes  = 1024

	keepAlive    = time.Minute            // promised to the broker, which sends the will after half as long again
	pingAfter    = 50 * time.Second       // of silence
	sessionEvery = time.Second            // at most: two clients with one id throw each other out
	goodbyeTime  = 500 * time.Millisecond // for the offline state at Close
)

// mqttSink publishes each record on TOPIC/TYPE, and its own state, retained, on TOPIC/online.
type mqttSink struct {
	broker          broker
	topic           string
	online, offline message
	lost            chan struct{}

	session   *session // nil until connected
	connected time.Time
	messages  []message
}

func openMQTT(c config.Sink, env Environment) (Sink, error) {
	u, secure, err := parseURL(c, "mqtt")
	if err != nil {
		return nil, err
	}
	topic := cmp.Or(c.Topic, "gnssd/"+env.GatewayID)
	if err := checkTopic(topic); err != nil {
		return nil, err
	}
	m := &mqttSink{
		topic:   topic,
		online:  onlineState(topic, env, true),
		offline: onlineState(topic, env, false),
		lost:    make(chan struct{}, 1),
	}

	passwordInURL, _ := u.User.Password()
	username, password := cmp.Or(c.Username, u.User.Username()), cmp.Or(c.Password.Reveal(), passwordInURL)
	m.broker = broker{
		address:   net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort(secure))),
		tls:       secure,
		timeout:   c.Timeout,
		pingAfter: pingAfter,
		hello: packets.ConnectPacket{
			FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
			ProtocolName: "MQTT", ProtocolVersion: 4, // 3.1.1
			ClientIdentifier: cmp.Or(c.ClientID, clientID(env, c.Name)),
			CleanSession:     true, // the outbox is the only memory
			Keepalive:        uint16(keepAlive / time.Second),
			UsernameFlag:     username != "" || password != "", Username: username,
			PasswordFlag: password != "", Password: []byte(password),
			WillFlag: true, WillQos: 1, WillRetain: true, WillTopic: m.offline.topic, WillMessage: m.offline.payload,
		},
	}
	if secure != nil {
		secure.ServerName = u.Hostname()
	}
	return m, nil
}

func defaultPort(secure *tls.Config) string {
	if secure != nil {
		return "8883"
	}
	return "1883"
}

// checkTopic refuses what a broker would hang up on.
func checkTopic(topic string) error {
	unprintable := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) }
	switch {
	case len(topic) > maxTopicBytes:
		return fmt.Errorf("topic is longer than %d bytes", maxTopicBytes)
	case strings.ContainsAny(topic, "+#"):
		return fmt.Errorf("topic %q holds a wildcard; + and # are for subscribers", topic)
	case !utf8.ValidString(topic) || strings.ContainsFunc(topic, unprintable):
		return fmt.Errorf("topic %q must be printable text", topic)
	}
	return nil
}

// clientID is 23 letters and digits, the most that every broker must accept.
func clientID(env Environment, sinkName string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", env.GatewayID, env.Consumer, sinkName))
	return fmt.Sprintf("gnssd%x", sum[:9])
}

func onlineState(topic string, env Environment, online bool) message {
	payload, _ := json.Marshal(struct { // strings and a bool cannot fail
		Type    string `json:"type"`
		Gateway string `json:"gateway"`
		Online  bool   `json:"online"`
	}{"online", env.GatewayID, online})
	return message{topic: topic + "/online", payload: payload, retain: true}
}

func (m *mqttSink) Batch() int { return mqttBatch }

// Lost yields a value when the connection drops. Calling Ready then restores the online state though no record waits.
// It is always the same channel, and any goroutine may receive from it.
func (m *mqttSink) Lost() <-chan struct{} { return m.lost }

func (m *mqttSink) Ready(ctx context.Context) error {
	if err := ctx.Err(); err != nil || m.session != nil && m.session.alive() {
		return err
	}
	if m.session != nil {
		m.session.close()
		m.session = nil
	}
	select {
	case <-m.lost: // this call is the answer to it
	default:
	}
	select {
	case <-time.After(time.Until(m.connected.Add(sessionEvery))):
	case <-ctx.Done():
		return ctx.Err()
	}

	s, err := m.broker.connect(ctx, m.lost)
	if err != nil {
		return m.failed(ctx, err)
	}
	m.session, m.connected = s, time.Now()
	_, err = s.publish(ctx, []message{m.online})
	return m.failed(ctx, err)
}

func (m *mqttSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	if err := m.Ready(ctx); err != nil {
		return 0, err
	}
	m.messages = m.messages[:0]
	for _, line := range leading(lines[:min(len(lines), mqttBatch)], mqttBatchBytes) {
		m.messages = append(m.messages,
			message{topic: m.topic + "/" + string(line.Type), payload: bytes.TrimSuffix(line.JSON, []byte("\n"))})
	}
	defer clear(m.messages)
	taken, err := m.session.publish(ctx, m.messages)
	return taken, m.failed(ctx, err)
}

func (m *mqttSink) failed(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", m.broker.address, m.broker.explain(err)))
}

// Close leaves the state offline: by saying so or, failing that, by the will.
func (m *mqttSink) Close() error {
	if m.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTime)
	defer cancel()
	if _, err := m.session.publish(ctx, []message{m.offline}); err == nil {
		_ = packets.NewControlPacket(packets.Disconnect).Write(m.session.conn) // without it, the will says the same
	}
	m.session.close()
	m.session = nil
	return nil
}
