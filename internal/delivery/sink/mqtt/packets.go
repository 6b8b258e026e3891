package sink

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	mqtt5 "github.com/eclipse/paho.golang/packets"
	mqtt3 "github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
)

// This file holds all that differs between MQTT 5 and 3.1.1. paho's two libraries serve for connecting. Their clients
// are not used: those pass each message through a chain of goroutines, write each on its own, and wake while idle.

// maxIncomingBytes bounds a packet from the broker, which has only acknowledgements to send.
const maxIncomingBytes = 16 << 10

// noProperties is an empty list of MQTT 5's properties.
const noProperties = "\x00"

var errNotMQTT = errors.New("the answer is not MQTT; check the url's scheme and port")

// These are the same in both versions.
var (
	pingPacket       = []byte{mqtt5.PINGREQ << 4, 0}
	disconnectPacket = []byte{mqtt5.DISCONNECT << 4, 0}
)

type message struct {
	topic   string
	payload []byte
	retain  bool
}

// hello is what a CONNECT packet says. Sessions are always clean: the outbox is the only memory.
type hello struct {
	version                      config.MQTTVersion
	clientID, username, password string
	keepAlive                    time.Duration
	will                         message // none without a payload
	spoke5                       bool    // the broker has before; this is not sent
}

func (h hello) encode(out *bytes.Buffer) error {
	seconds := uint16((h.keepAlive + time.Second - 1) / time.Second)
	hasUser, hasPassword, hasWill := h.username+h.password != "", h.password != "", h.will.payload != nil
	var willQoS byte
	if hasWill {
		willQoS = 1
	}
	if h.version == config.MQTT311 {
		return (&mqtt3.ConnectPacket{
			FixedHeader: mqtt3.FixedHeader{MessageType: mqtt3.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4,
			ClientIdentifier: h.clientID, CleanSession: true, Keepalive: seconds,
			UsernameFlag: hasUser, Username: h.username, PasswordFlag: hasPassword, Password: []byte(h.password),
			WillFlag: hasWill, WillQos: willQoS, WillRetain: h.will.retain, WillTopic: h.will.topic, WillMessage: h.will.payload,
		}).Write(out)
	}
	_, err := (&mqtt5.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5,
		ClientID: h.clientID, CleanStart: true, KeepAlive: seconds,
		UsernameFlag: hasUser, Username: h.username, PasswordFlag: hasPassword, Password: []byte(h.password),
		WillFlag: hasWill, WillQOS: willQoS, WillRetain: h.will.retain, WillTopic: h.will.topic, WillMessage: h.will.payload,
	}).WriteTo(out)
	return err
}

// appendPacket appends a PUBLISH with QoS 1. paho's encoders allocate a dozen times for each, which slows a backlog.
func (m message) appendPacket(dst []byte, version config.MQTTVersion, id uint16) []byte {
	const qos1, retained = 0b010, 0b001
	first, properties := mqtt5.PUBLISH<<4|qos1, ""
	if m.retain {
		first |= retained
	}
	if version == config.MQTT5 {
		properties = noProperties
	}
	dst = append(dst, first)
	dst = binary.AppendUvarint(dst, uint64(m.remainingLength(properties)))
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(m.topic)))
	dst = append(dst, m.topic...)
	dst = binary.BigEndian.AppendUint16(dst, id)
	dst = append(dst, properties...)
	return append(dst, m.payload...)
}

func (m message) remainingLength(properties string) int {
	const topicLengthAndID = 2 + 2
	return topicLengthAndID + len(m.topic) + len(properties) + len(m.payload)
}

// size is that of the message's packet in MQTT 5, the version in which a broker can state a limit.
func (m message) size() int64 {
	rest := m.remainingLength(noProperties)
	var length [binary.MaxVarintLen64]byte
	return int64(1 + binary.PutUvarint(length[:], uint64(rest)) + rest)
}

// answer is a packet from the broker.
type answer struct {
	kind   byte
	id     uint16 // of the message that a PUBACK is for
	reason reason
	stated *mqtt5.Properties // in a CONNACK of MQTT 5
	in311  bool              // it is a CONNACK of 3.1.1
}

// readAnswer reads either version: what a broker sends in 3.1.1 is what it sends in 5, less the end.
func readAnswer(in *bufio.Reader) (a answer, err error) {
	first, err := in.ReadByte()
	if err != nil {
		return a, err
	}
	a.kind = first >> 4
	if first&0x0f != 0 || a.kind != mqtt5.CONNACK && a.kind != mqtt5.PUBACK && a.kind != mqtt5.PINGRESP && a.kind != mqtt5.DISCONNECT {
		return a, errNotMQTT
	}
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return a, err
	} else if length > maxIncomingBytes {
		return a, errNotMQTT
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return a, err
	}

	switch {
	case a.kind == mqtt5.PUBACK && length >= 2:
		a.id, a.reason = binary.BigEndian.Uint16(body), reasonAt(body, 2)
	case a.kind == mqtt5.CONNACK && length == 2:
		if a.reason = reasonAt(body, 1); int(a.reason) < len(from311) {
			a.reason, a.in311 = from311[a.reason], true
		}
	case a.kind == mqtt5.CONNACK && length > 2:
		a.reason = reasonAt(body, 1)
		a.stated = new(mqtt5.Properties)
		if a.stated.Unpack(bytes.NewBuffer(body[2:]), mqtt5.CONNACK) != nil {
			return a, errNotMQTT
		}
	case a.kind == mqtt5.DISCONNECT:
		a.reason = reasonAt(body, 0)
	case a.kind != mqtt5.PINGRESP:
		return a, errNotMQTT
	}
	return a, nil
}

// reasonAt returns success if the code is left out.
func reasonAt(body []byte, i int) reason {
	if i >= len(body) {
		return mqtt5.PubackSuccess
	}
	return reason(body[i])
}

// limits is what a broker allows.
type limits struct {
	inFlight    int
	packetBytes int64
	keepAlive   time.Duration
	retain      bool
	qos1        bool
}

// limits reads a CONNACK. What it does not state is as MQTT says, or as gnssd asked.
func (a answer) limits(keepAlive time.Duration) limits {
	p := cmp.Or(a.stated, &mqtt5.Properties{})
	l := limits{
		inFlight: mostInFlight, packetBytes: math.MaxInt64, keepAlive: keepAlive,
		retain: p.RetainAvailable == nil || *p.RetainAvailable != 0,
		qos1:   p.MaximumQOS == nil || *p.MaximumQOS != 0,
	}
	if p.ReceiveMaximum != nil && *p.ReceiveMaximum > 0 {
		l.inFlight = min(l.inFlight, int(*p.ReceiveMaximum))
	}
	if p.MaximumPacketSize != nil && *p.MaximumPacketSize > 0 {
		l.packetBytes = int64(*p.MaximumPacketSize)
	}
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		l.keepAlive = time.Duration(*p.ServerKeepAlive) * time.Second
	}
	return l
}

// reason is a reason code of MQTT 5. Each has one meaning, whichever packet it comes in.
type reason byte

// from311 translates the return codes of a CONNACK in 3.1.1.
var from311 = []reason{
	mqtt5.ConnackSuccess, mqtt5.ConnackUnsupportedProtocolVersion, mqtt5.ConnackInvalidClientID, mqtt5.ConnackServerUnavailable,
	mqtt5.ConnackBadUsernameOrPassword, mqtt5.ConnackNotAuthorized,
}

func (r reason) failed() bool { return r >= mqtt5.PubackUnspecifiedError }

// blame says how far the reason is about what was published, and not about the broker's own state.
func (r reason) blame() Blame {
	switch r {
	case mqtt5.DisconnectNotAuthorized, mqtt5.DisconnectTopicNameInvalid, mqtt5.DisconnectPacketTooLarge,
		mqtt5.DisconnectPayloadFormatInvalid:
		return Blames
	case mqtt5.DisconnectUnspecifiedError, mqtt5.DisconnectMalformedPacket, mqtt5.DisconnectProtocolError,
		mqtt5.DisconnectImplementationSpecificError: // ThingsBoard gives the last of these for its rate limit.
		return MayBlame
	}
	return NoBlame
}

// Error gives the code's name. It repeats none of the broker's own words, which may hold a secret.
func (r reason) Error() string {
	text := (&mqtt5.Connack{ReasonCode: byte(r)}).Reason()
	if text == "" {
		text = (&mqtt5.Disconnect{ReasonCode: byte(r)}).Reason()
	}
	name, _, _ := strings.Cut(text, " - ")
	return strings.TrimSpace(fmt.Sprintf("%s (0x%02x)", strings.ToLower(name), byte(r)))
}
