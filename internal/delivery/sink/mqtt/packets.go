package mqtt

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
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

// mostInFlight is how many messages may await their acknowledgement at once, unless the broker states fewer.
const mostInFlight = 100

// noProperties is an empty list of MQTT 5's properties.
const noProperties = "\x00"

var errNotMQTT = errors.New("the answer is not MQTT; check the url's scheme and port")

// These are the same in both versions.
var (
	pingPacket       = []byte{mqtt5.PINGREQ << 4, 0}
	disconnectPacket = []byte{mqtt5.DISCONNECT << 4, 0}
)

// Message is what is published, always with QoS 1.
type Message struct {
	Topic   string
	Payload []byte
	Retain  bool
}

// hello is what a CONNECT packet says. Sessions are always clean: the caller keeps what is not yet delivered.
type hello struct {
	version                      config.MQTTVersion
	clientID, username, password string
	keepAlive                    time.Duration
	will                         Message // There is none if it has no payload.
	spoke5                       bool    // The broker has spoken MQTT 5 before. This is not sent.
}

func (h hello) encode(out *bytes.Buffer) error {
	seconds := uint16((h.keepAlive + time.Second - 1) / time.Second)
	hasPassword := h.password != ""
	hasUser := h.username != "" || hasPassword
	hasWill := h.will.Payload != nil
	var willQoS byte
	if hasWill {
		willQoS = 1
	}
	if h.version == config.MQTT311 {
		return (&mqtt3.ConnectPacket{
			FixedHeader: mqtt3.FixedHeader{MessageType: mqtt3.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4,
			ClientIdentifier: h.clientID, CleanSession: true, Keepalive: seconds,
			UsernameFlag: hasUser, Username: h.username, PasswordFlag: hasPassword, Password: []byte(h.password),
			WillFlag: hasWill, WillQos: willQoS, WillRetain: h.will.Retain, WillTopic: h.will.Topic, WillMessage: h.will.Payload,
		}).Write(out)
	}
	_, err := (&mqtt5.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5,
		ClientID: h.clientID, CleanStart: true, KeepAlive: seconds,
		UsernameFlag: hasUser, Username: h.username, PasswordFlag: hasPassword, Password: []byte(h.password),
		WillFlag: hasWill, WillQOS: willQoS, WillRetain: h.will.Retain, WillTopic: h.will.Topic, WillMessage: h.will.Payload,
	}).WriteTo(out)
	return err
}

// appendPacket appends a PUBLISH with QoS 1. paho's encoders allocate a dozen times for each, which slows a backlog.
func (m Message) appendPacket(dst []byte, version config.MQTTVersion, id uint16) []byte {
	const qos1, retained = 0b010, 0b001
	first := mqtt5.PUBLISH<<4 | qos1
	if m.Retain {
		first |= retained
	}
	var properties string
	if version == config.MQTT5 {
		properties = noProperties
	}
	dst = append(dst, first)
	dst = binary.AppendUvarint(dst, uint64(m.remainingLength(properties)))
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(m.Topic)))
	dst = append(dst, m.Topic...)
	dst = binary.BigEndian.AppendUint16(dst, id)
	dst = append(dst, properties...)
	return append(dst, m.Payload...)
}

func (m Message) remainingLength(properties string) int {
	const topicLengthAndID = 2 + 2
	return topicLengthAndID + len(m.Topic) + len(properties) + len(m.Payload)
}

// Size is that of the message's packet in MQTT 5, the version in which a broker can state a limit.
func (m Message) Size() int64 {
	rest := m.remainingLength(noProperties)
	var length [binary.MaxVarintLen64]byte
	return int64(1 + binary.PutUvarint(length[:], uint64(rest)) + rest)
}

// answer is a packet from the broker.
type answer struct {
	kind   byte
	id     uint16 // of the message that a PUBACK is for
	reason Reason
	stated *mqtt5.Properties // in a CONNACK of MQTT 5
	in311  bool              // it is a CONNACK of 3.1.1
}

// answerKinds are the packets that a broker sends to a client that only publishes.
var answerKinds = []byte{mqtt5.CONNACK, mqtt5.PUBACK, mqtt5.PINGRESP, mqtt5.DISCONNECT}

// readAnswer reads either version, since MQTT 5 only adds to the end of these packets.
func readAnswer(in *bufio.Reader) (a answer, err error) {
	first, err := in.ReadByte()
	if err != nil {
		return a, err
	}
	a.kind = first >> 4
	flags := first & 0x0f
	if flags != 0 || !slices.Contains(answerKinds, a.kind) {
		return a, errNotMQTT
	}
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return a, err
	}
	if length > maxIncomingBytes {
		return a, errNotMQTT
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return a, err
	}

	switch {
	case a.kind == mqtt5.PUBACK && length >= 2:
		a.id = binary.BigEndian.Uint16(body)
		a.reason = reasonAt(body, 2)
	case a.kind == mqtt5.CONNACK && length == 2:
		a.reason = reasonAt(body, 1)
		if int(a.reason) < len(from311) {
			a.reason = from311[a.reason]
			a.in311 = true
		}
	case a.kind == mqtt5.CONNACK && length > 2:
		a.reason = reasonAt(body, 1)
		a.stated = new(mqtt5.Properties)
		if err := a.stated.Unpack(bytes.NewBuffer(body[2:]), mqtt5.CONNACK); err != nil {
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
func reasonAt(body []byte, i int) Reason {
	if i >= len(body) {
		return mqtt5.PubackSuccess
	}
	return Reason(body[i])
}

// Limits is what a broker allows.
type Limits struct {
	InFlight    int // messages that await their acknowledgement at once
	PacketBytes int64
	Retain      bool

	keepAlive time.Duration
	qos1      bool
}

// limits reads a CONNACK. What it does not state is as MQTT says, or as gnssd asked.
func (a answer) limits(keepAlive time.Duration) Limits {
	p := cmp.Or(a.stated, &mqtt5.Properties{})
	l := Limits{
		InFlight: mostInFlight, PacketBytes: math.MaxInt64, keepAlive: keepAlive,
		Retain: p.RetainAvailable == nil || *p.RetainAvailable != 0,
		qos1:   p.MaximumQOS == nil || *p.MaximumQOS != 0,
	}
	if p.ReceiveMaximum != nil && *p.ReceiveMaximum > 0 {
		l.InFlight = min(l.InFlight, int(*p.ReceiveMaximum))
	}
	if p.MaximumPacketSize != nil && *p.MaximumPacketSize > 0 {
		l.PacketBytes = int64(*p.MaximumPacketSize)
	}
	if p.ServerKeepAlive != nil && *p.ServerKeepAlive > 0 {
		l.keepAlive = time.Duration(*p.ServerKeepAlive) * time.Second
	}
	return l
}

// Reason is a reason code of MQTT 5. Each has one meaning, whichever packet it comes in.
type Reason byte

// from311 translates the return codes of a CONNACK in 3.1.1.
var from311 = []Reason{
	mqtt5.ConnackSuccess, mqtt5.ConnackUnsupportedProtocolVersion, mqtt5.ConnackInvalidClientID, mqtt5.ConnackServerUnavailable,
	mqtt5.ConnackBadUsernameOrPassword, mqtt5.ConnackNotAuthorized,
}

func (r Reason) failed() bool { return r >= mqtt5.PubackUnspecifiedError }

// Blames reports whether the reason says that what was published is wrong.
func (r Reason) Blames() bool {
	switch r {
	case mqtt5.DisconnectNotAuthorized, mqtt5.DisconnectTopicNameInvalid, mqtt5.DisconnectPacketTooLarge,
		mqtt5.DisconnectPayloadFormatInvalid:
		return true
	}
	return false
}

// MayBlame reports whether the reason could be about either what was published or the broker's own state.
func (r Reason) MayBlame() bool {
	switch r {
	case mqtt5.DisconnectUnspecifiedError, mqtt5.DisconnectMalformedPacket, mqtt5.DisconnectProtocolError,
		mqtt5.DisconnectImplementationSpecificError: // ThingsBoard gives the last of these for its rate limit.
		return true
	}
	return false
}

// Error gives the code's name. It repeats none of the broker's own words, which may hold a secret.
func (r Reason) Error() string {
	text := (&mqtt5.Connack{ReasonCode: byte(r)}).Reason()
	if text == "" {
		text = (&mqtt5.Disconnect{ReasonCode: byte(r)}).Reason()
	}
	name, _, _ := strings.Cut(text, " - ")
	return strings.TrimSpace(fmt.Sprintf("%s (0x%02x)", strings.ToLower(name), byte(r)))
}
