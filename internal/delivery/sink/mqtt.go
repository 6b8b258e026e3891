package sink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	mqttBatch      = 400
	mostInFlight   = 100      // messages that await their acknowledgement at once, where the broker states no fewer
	mqttBatchBytes = 64 << 10 // bounds what can grow stale on a slow link
	maxTopicBytes  = 1024

	sessionEvery = time.Second            // at most: two clients with one id throw each other out
	goodbyeTime  = 400 * time.Millisecond // for each of the two packets at Close
)

// mqttSink publishes each record as a message, and says whether gnssd is there.
type mqttSink struct {
	remote
	encoder  encoder
	tls      *tls.Config
	topic    string
	clientID string
	pace     pace
	lost     chan struct{}
	version  atomic.Value // config.MQTTVersion

	session   *session // nil until connected
	connected time.Time
	support5  support
	accepted  map[string]bool // topics that the broker has taken a message on, in this session and since its last refusal

	messages []message
	payloads []byte
}

func openMQTT(c config.Sink, env Environment) (_ Sink, err error) {
	m := &mqttSink{
		encoder:  newEncoder(cmp.Or(c.Format, config.JSON), env),
		clientID: cmp.Or(c.ClientID, clientID(env, c.Name)),
		pace:     pace{perSecond: c.MaxRate},
		lost:     make(chan struct{}, 1),
		accepted: map[string]bool{},
	}
	if err := m.open(c, "mqtt", "ws"); err != nil {
		return nil, err
	}
	if m.tls, err = tlsSettings(c); err != nil {
		return nil, err
	}
	m.topic = cmp.Or(c.Topic, m.encoder.topic(m.encoder.gateway))
	if err := checkTopic(m.topic); err != nil {
		return nil, err
	}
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
	return m.topic + m.encoder.subtopic(t)
}

// presence returns a message with no payload if there is nothing to say.
func (m *mqttSink) presence(online bool) message {
	if m.settings.Presence == config.PresenceOff {
		return message{}
	}
	return message{
		topic:   m.topicFor(typeOnline),
		payload: m.encoder.presence(m.encoder.gateway, online),
		retain:  m.settings.Presence == config.PresenceRetained && (m.session == nil || m.session.limits.retain),
	}
}

// announce publishes the presence. That a broker denies it is no reason to hold records back.
func (m *mqttSink) announce(ctx context.Context, online bool) error {
	presence := m.presence(online)
	if presence.payload == nil {
		return nil
	}
	m.pace.spend(1, time.Now())
	_, err := m.session.publish(ctx, []message{presence})
	if _, denied := errors.AsType[refusal](err); denied {
		return nil
	} else if hangUpBlame(err) != NoBlame {
		return fmt.Errorf("the broker hung up on the message to %s; allow it there, or set presence: off", presence.topic)
	}
	return err
}

func (m *mqttSink) Batch() int { return min(mqttBatch, m.pace.burst()) }

// Lost yields a value when the connection drops. Calling Ready then restores the presence though no record waits.
// It is always the same channel, and any goroutine may receive from it.
func (m *mqttSink) Lost() <-chan struct{} { return m.lost }

func (m *mqttSink) link() Link {
	link := m.remote.link()
	version, _ := m.version.Load().(config.MQTTVersion)
	link.MQTTVersion = string(version)
	return link
}

func (m *mqttSink) Ready(ctx context.Context) error {
	if err := sleepUntil(ctx, m.pace.next); err != nil || m.session != nil && m.session.alive() {
		return err
	}
	m.session = nil
	if err := sleepUntil(ctx, m.connected.Add(sessionEvery)); err != nil {
		return err
	}
	s, err := m.connect(ctx)
	if err != nil {
		return m.failed(ctx, err)
	}
	select {
	case <-m.lost: // this call is the answer to it
	default:
	}
	if !s.alive() {
		offer(m.lost)
	}
	m.session, m.connected = s, time.Now()
	m.version.Store(s.version)
	clear(m.accepted)
	if err := m.announce(ctx, true); err != nil {
		return m.failed(ctx, err)
	}
	return sleepUntil(ctx, m.pace.next)
}

func (m *mqttSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	if err := m.Ready(ctx); err != nil {
		return 0, err
	}
	messages := m.nextBatch(lines)
	if len(messages) == 0 {
		return 0, &RejectedError{Reason: fmt.Sprintf("%s takes messages of up to %d bytes, and the record is larger",
			m.address(), m.session.limits.packetBytes)}
	}
	m.pace.spend(len(messages), time.Now())
	taken, err := m.session.publish(ctx, messages)
	if err == nil {
		m.accepted[messages[taken-1].topic] = true
		return taken, nil
	}
	return taken, m.judge(ctx, err, messages[taken:])
}

// nextBatch encodes the lines that may be sent together. It ends before a message that is too large, and after one
// on a topic that the broker may deny, since those behind it would then be accepted out of turn.
func (m *mqttSink) nextBatch(lines []record.Line) []message {
	m.messages, m.payloads = m.messages[:0], m.payloads[:0]
	for i := range leading(lines[:min(len(lines), m.Batch())], mqttBatchBytes) {
		start := len(m.payloads)
		m.payloads = m.encoder.appendRecord(m.payloads, &lines[i])
		next := message{topic: m.topicFor(lines[i].Type), payload: m.payloads[start:]}
		if next.size() > m.session.limits.packetBytes {
			break
		}
		m.messages = append(m.messages, next)
		if m.session.version == config.MQTT5 && !m.accepted[next.topic] {
			break
		}
	}
	return m.messages
}

// judge says what a failure shows about the messages that were not taken.
func (m *mqttSink) judge(ctx context.Context, err error, rest []message) error {
	clear(m.accepted)
	if refused, ok := errors.AsType[refusal](err); ok {
		return &WriteError{
			Reason: fmt.Sprintf("%s refused the message to %s: %v", m.address(), rest[0].topic, refused.reason),
			Blame:  refused.blame(), Among: 1, AlsoTaken: refused.alsoTaken,
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return &WriteError{
		Reason: m.failed(ctx, err).Error(),
		Blame:  hangUpBlame(err), Among: min(len(rest), m.session.limits.inFlight), Unanswered: true,
	}
}

// hangUpBlame says how far the end of a session points at the messages that were in flight.
func hangUpBlame(err error) Blame {
	if code, stated := errors.AsType[reason](err); stated {
		return code.blame()
	}
	if isHangUp(err) {
		return MayBlame
	}
	return NoBlame
}

func (m *mqttSink) failed(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), m.withStaleSecret(fmt.Errorf("%s: %w", m.address(), m.explain(err))))
}

// Close leaves the presence offline: by saying so or, failing that, by the will.
func (m *mqttSink) Close() error {
	if m.session == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTime)
	defer cancel()
	if m.announce(ctx, false) == nil {
		m.session.leave()
	} else {
		m.session.close()
	}
	m.session = nil
	return nil
}
