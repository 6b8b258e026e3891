package mqtt

import (
	"bufio"
	"bytes"
	"testing"
	"time"

	mqtt5 "github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
)

func TestPublishIsEncodedAsPahoDoes(t *testing.T) {
	for _, around := range []int{12, 1 << 7, 1 << 14, 1 << 21} {
		if testing.Short() && around > 1<<14 {
			break
		}
		for n := around - 12; n < around; n++ {
			m := Message{Topic: "a/é", Payload: bytes.Repeat([]byte("x"), n), Retain: n%2 == 0}
			var in5, in311 bytes.Buffer
			_, err := (&mqtt5.Publish{QoS: 1, Retain: m.Retain, Topic: m.Topic, PacketID: 258, Payload: m.Payload}).WriteTo(&in5)
			check(t, err)
			check(t, (&packets.PublishPacket{
				FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: 1, Retain: m.Retain},
				TopicName:   m.Topic, MessageID: 258, Payload: m.Payload,
			}).Write(&in311))
			if !bytes.Equal(m.appendPacket(nil, config.MQTT5, 258), in5.Bytes()) ||
				!bytes.Equal(m.appendPacket(nil, config.MQTT311, 258), in311.Bytes()) {
				t.Fatalf("a payload of %d bytes is encoded differently", n)
			}
			if m.Size() != int64(in5.Len()) {
				t.Fatalf("a packet of %d bytes was taken for %d", in5.Len(), m.Size())
			}
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{"\x20\x02\x00\x01", "\x20\x09\x00\x00\x06\x22\x00\x0a\x21\x00\x14", "\x40\x03\x00\x01\x87", "\xe0\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		a, err := readAnswer(bufio.NewReader(bytes.NewReader(sent)))
		if l := a.limits(time.Minute); err == nil && (l.InFlight < 1 || l.PacketBytes < 1 || l.keepAlive < time.Second) {
			t.Fatalf("limits that allow nothing: %+v", l)
		}
	})
}
