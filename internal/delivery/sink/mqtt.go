package sink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/mqtt"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
	"github.com/gnssd/gnssd/internal/system/web"
)

const (
	mqttBatch      = 400
	mqttBatchBytes = 64 << 10 // bounds what can grow stale on a slow link
	maxTopicBytes  = 1024

	// sessionEvery is the least time between two sessions, since two clients with one id throw each other out.
	sessionEvery = time.Second
)

// mqttSink publishes each record as a message, and says whether gnssd is there.
type mqttSink struct {
	remote
	client  *mqtt.Client
	encoder *format.Encoder
	topic   string
	rate    rateLimit
	version atomic.Value // the config.MQTTVersion of the last session

	session   *mqtt.Session // nil until connected
	connected time.Time
	accepted  map[string]bool // topics that the broker has taken a message on, in this session and since its last refusal

	messages []mqtt.Message
	payloads []byte
}

func openMQTT(c config.Sink, env Environment) (Sink, error) {
	m := &mqttSink{
		encoder:  format.NewEncoder(cmp.Or(c.Format, format.JSON), env.gateway()),
		rate:     rateLimit{perSecond: c.MaxRate},
		accepted: map[string]bool{},
	}
	if err := m.open(c, "mqtt", "ws"); err != nil {
		return nil, err
	}
	m.topic = cmp.Or(c.Topic, m.encoder.Topic(m.encoder.Gateway))
	if err := checkTopic(m.topic); err != nil {
		return nil, err
	}
	m.client = mqtt.NewClient(mqtt.Options{
		Version:   c.Version,
		ClientID:  cmp.Or(c.ClientID, clientID(env, c.Name)),
		KeepAlive: cmp.Or(c.KeepAlive, time.Minute),
		Timeout:   c.Timeout,
		TLS:       m.tls,
		Dial:      func(ctx context.Context, address string) (mqtt.Socket, error) { return m.dial(ctx, address) },
	})
	return m, nil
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

// clientID is 23 letters and digits, the most that every broker must accept. It follows from both the random id and
// the gateway's name, so gateways that share a name, or a disk image with its state, do not throw each other out.
func clientID(env Environment, sinkName string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", env.GatewayID, env.Consumer, sinkName, env.Gateway))
	return fmt.Sprintf("gnssd%x", sum[:9])
}

func (m *mqttSink) topicFor(t record.Type) string {
	if m.settings.ExactTopic {
		return m.topic
	}
	return m.topic + m.encoder.Subtopic(t)
}

// retains is true only of the types that say how things stand. A late subscriber would take a retained event for news.
func (m *mqttSink) retains(t record.Type) bool {
	return m.settings.Retain && (t == record.TypeFix || t == record.TypeHealth) && m.session.Limits().Retain
}

// presence returns a message with no payload if there is nothing to say.
func (m *mqttSink) presence(online bool) mqtt.Message {
	if m.settings.Presence == config.PresenceOff {
		return mqtt.Message{}
	}
	return mqtt.Message{
		Topic:   m.topicFor(format.TypeOnline),
		Payload: m.encoder.Presence(m.encoder.Gateway, online),
		Retain:  m.settings.Presence == config.PresenceRetained && (m.session == nil || m.session.Limits().Retain),
	}
}

// announce publishes the presence. That a broker denies it is no reason to hold records back.
func (m *mqttSink) announce(ctx context.Context, online bool) error {
	presence := m.presence(online)
	if presence.Payload == nil {
		return nil
	}
	m.rate.spend(1, time.Now())
	_, err := m.session.Publish(ctx, []mqtt.Message{presence})
	if _, denied := errors.AsType[mqtt.Refusal](err); denied {
		return nil
	}
	if hangUpBlame(err) != NoBlame {
		return fmt.Errorf("the broker hung up on the message to %s; allow it there, or set presence: off", presence.Topic)
	}
	return err
}

func (m *mqttSink) Batch() int { return min(mqttBatch, m.rate.burst()) }

// Lost yields a value when the connection drops. Calling Ready then restores the presence though no record waits.
// It is always the same channel, and any goroutine may receive from it.
func (m *mqttSink) Lost() <-chan struct{} { return m.client.Lost() }

func (m *mqttSink) link() Link {
	link := m.remote.link()
	version, _ := m.version.Load().(config.MQTTVersion)
	link.MQTTVersion = string(version)
	return link
}

func (m *mqttSink) Ready(ctx context.Context) error {
	if err := sleepUntil(ctx, m.rate.next); err != nil {
		return err
	}
	if m.session != nil && m.session.Alive() {
		return nil
	}
	m.session = nil
	if err := sleepUntil(ctx, m.connected.Add(sessionEvery)); err != nil {
		return err
	}
	if err := m.connect(ctx); err != nil {
		return m.outage(ctx, err)
	}
	return sleepUntil(ctx, m.rate.next) // The presence counts against the rate.
}

// connect begins a session, and says that gnssd is online.
func (m *mqttSink) connect(ctx context.Context) error {
	m.rereadSecrets()
	session, err := m.client.Connect(ctx, mqtt.Login{
		URL: m.url, Username: m.settings.Username, Password: m.settings.Password, Will: m.presence(false),
	})
	if err != nil {
		return err
	}
	m.session = session
	m.connected = time.Now()
	m.version.Store(session.Version())
	clear(m.accepted)
	return m.announce(ctx, true)
}

func (m *mqttSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	if err := m.Ready(ctx); err != nil {
		return 0, err
	}
	messages := m.nextBatch(lines)
	if len(messages) == 0 {
		return 0, &RejectedError{Reason: fmt.Sprintf("%s takes messages of up to %d bytes, and the record is larger",
			mqtt.Address(m.url), m.session.Limits().PacketBytes)}
	}
	m.rate.spend(len(messages), time.Now())
	taken, err := m.session.Publish(ctx, messages)
	if err == nil {
		m.accepted[messages[taken-1].Topic] = true
		return taken, nil
	}
	clear(m.accepted)
	return taken, m.writeError(ctx, err, messages[taken:])
}

// nextBatch encodes the lines that may be sent together. It ends before a message that is too large, and after one
// on a topic that the broker may deny, since those behind it would then be accepted out of turn.
func (m *mqttSink) nextBatch(lines []record.Line) []mqtt.Message {
	m.messages = m.messages[:0]
	m.payloads = m.payloads[:0]
	for i := range leading(lines[:min(len(lines), m.Batch())], mqttBatchBytes) {
		start := len(m.payloads)
		m.payloads = m.encoder.AppendRecord(m.payloads, &lines[i])
		next := mqtt.Message{Topic: m.topicFor(lines[i].Type), Payload: m.payloads[start:], Retain: m.retains(lines[i].Type)}
		if next.Size() > m.session.Limits().PacketBytes {
			break
		}
		m.messages = append(m.messages, next)
		if m.session.Version() == config.MQTT5 && !m.accepted[next.Topic] {
			break
		}
	}
	return m.messages
}

// writeError says what a failure shows about the messages that were not taken.
func (m *mqttSink) writeError(ctx context.Context, err error, rest []mqtt.Message) error {
	if refused, ok := errors.AsType[mqtt.Refusal](err); ok {
		return &WriteError{
			Reason: fmt.Sprintf("%s refused the message to %s: %v", mqtt.Address(m.url), rest[0].Topic, refused.Reason),
			Blame:  blameOf(refused.Reason), Among: 1, AlsoTaken: refused.AlsoTaken,
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return &WriteError{
		Reason: m.outage(ctx, err).Error(),
		Blame:  hangUpBlame(err), Among: min(len(rest), m.session.Limits().InFlight), Unanswered: true,
	}
}

// hangUpBlame says how far the end of a session points at the messages that were in flight.
func hangUpBlame(err error) Blame {
	if code, stated := errors.AsType[mqtt.Reason](err); stated {
		return blameOf(code)
	}
	if web.IsHangUp(err) {
		return MayBlame
	}
	return NoBlame
}

func blameOf(code mqtt.Reason) Blame {
	switch {
	case code.Blames():
		return Blames
	case code.MayBlame():
		return MayBlame
	}
	return NoBlame
}

// outage words a failure to begin or to keep a session.
func (m *mqttSink) outage(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), m.withStaleSecret(fmt.Errorf("%s: %w", mqtt.Address(m.url), m.client.Explain(err))))
}

// Close leaves the presence offline: by saying so or, failing that, by the will.
func (m *mqttSink) Close() error {
	if m.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), mqtt.GoodbyeTime)
	defer cancel()
	if err := m.announce(ctx, false); err == nil {
		m.session.Leave()
	} else {
		m.session.Close()
	}
	m.session = nil
	return nil
}
