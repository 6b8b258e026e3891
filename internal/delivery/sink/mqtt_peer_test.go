package sink

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	mqtt5 "github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

// peer plays a broker, for what mosquitto cannot be made to do.
type peer struct {
	t    *testing.T
	conn net.Conn
}

func (p peer) read() packets.ControlPacket {
	packet, err := packets.ReadPacket(p.conn)
	check(p.t, err)
	return packet
}

func (p peer) send(raw ...byte) {
	_, err := p.conn.Write(raw)
	check(p.t, err)
}

func (p peer) ack(id uint16) { p.send(packets.Puback<<4, 2, byte(id>>8), byte(id)) }

// admit accepts the connection, with the given properties of MQTT 5 if any.
func (p peer) admit(properties ...byte) {
	if len(properties) > 0 {
		properties = append([]byte{byte(len(properties))}, properties...)
	}
	p.send(append([]byte{packets.Connack << 4, byte(2 + len(properties)), 0, packets.Accepted}, properties...)...)
	p.ack(p.read().Details().MessageID)
}

// meetPeer starts an attempt, and returns once the sink has sent CONNECT. The attempt's outcome follows on the channel.
func meetPeer(t *testing.T, tune func(*config.Sink), lines ...record.Line) (closeOnce, peer, <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	settings := mqttSettings("mqtt://" + listener.Addr().String())
	settings.Version = config.MQTT311
	tune(&settings)
	s, outcome := open(t, settings), make(chan string, 1)
	go func() {
		taken, err := attempt(t.Context(), s, lines...)
		if isRefusal(err) {
			err = fmt.Errorf("%w (refused)", err)
		}
		outcome <- strings.ReplaceAll(fmt.Sprint(taken, " ", err), listener.Addr().String()+": ", "")
	}()
	conn, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(sinktest.Patience)))
	p := peer{t, conn}
	p.read()
	return s, p, outcome
}

func wantOutcome(t *testing.T, outcome <-chan string, want string) {
	t.Helper()
	if got := <-outcome; !strings.HasPrefix(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func untuned(*config.Sink) {}

func impatient(c *config.Sink) { c.Timeout = time.Second }

func TestOnlyLeadingAcknowledgementsCount(t *testing.T) {
	t.Parallel()
	_, p, outcome := meetPeer(t, untuned, eventLines(5)...)
	p.admit()
	var ids []uint16
	for range 5 {
		ids = append(ids, p.read().Details().MessageID)
	}
	for _, id := range []uint16{ids[1], ids[0], ids[0], ids[3], ids[4], 999} {
		p.ack(id)
	}
	check(t, p.conn.Close())
	wantOutcome(t, outcome, "2 the broker hung up")
}

func TestSlowLinkIsNotSilent(t *testing.T) {
	slow(t)
	t.Parallel()
	_, p, outcome := meetPeer(t, impatient, eventLines(15)...)
	p.admit()
	for range 15 {
		time.Sleep(100 * time.Millisecond)
		p.ack(p.read().Details().MessageID)
	}
	wantOutcome(t, outcome, "15 <nil>")
}

func TestBrokerThatStopsReadingIsNoticed(t *testing.T) {
	slow(t)
	t.Parallel()
	_, p, outcome := meetPeer(t, impatient, record.Line{Type: record.TypeFix, JSON: make([]byte, 16<<20)})
	p.admit()
	wantOutcome(t, outcome, "0 no answer within 1s")
}

func TestUnansweredPingEndsAnIdleSession(t *testing.T) {
	slow(t)
	t.Parallel()
	s, p, outcome := meetPeer(t, impatient, fixLine(1))
	p.admit(mqtt5.PropServerKeepAlive, 0, 1)
	p.ack(p.read().Details().MessageID)
	wantOutcome(t, outcome, "1 <nil>")
	for _, answered := range []bool{true, false} {
		if packet, is := p.read().(*packets.PingreqPacket); !is {
			t.Fatalf("got %v", packet)
		} else if answered {
			p.send(packets.Pingresp<<4, 0)
		}
	}
	awaitLost(t, s)
}

func TestOtherServerIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n\r\n": "0 the answer is not MQTT",
		"\x20\x02\x00\x03":                 "0 server unavailable (0x88)",
		"\x20\xff\xff\xff\x7f":             "0 the answer is not MQTT",
	} {
		_, p, outcome := meetPeer(t, untuned, fixLine(1))
		p.send([]byte(answer)...)
		wantOutcome(t, outcome, want)
	}
}

func TestNoMoreAreInFlightThanTheBrokerAllows(t *testing.T) {
	t.Parallel()
	_, p, outcome := meetPeer(t, untuned, eventLines(5)...)
	p.admit(mqtt5.PropReceiveMaximum, 0, 2)
	first, second := p.read().Details().MessageID, p.read().Details().MessageID
	check(t, p.conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := p.conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a third was sent: %v", err)
	}
	check(t, p.conn.SetReadDeadline(time.Now().Add(sinktest.Patience)))
	p.ack(first)
	p.ack(second)
	for range 3 {
		p.ack(p.read().Details().MessageID)
	}
	wantOutcome(t, outcome, "5 <nil>")
}

func TestBrokersOwnTroubleDoesNotBlameTheRecord(t *testing.T) {
	t.Parallel()
	for answer, blamed := range map[string]bool{
		"\x40\x03\x00\x02\x97": false, // quota exceeded
		"\x40\x03\x00\x02\x99": true,  // payload format invalid
		"\xe0\x01\x8b":         false, // shutting down
		"\xe0\x01\x8e":         false, // session taken over
		"\xe0\x01\x95":         true,  // packet too large
	} {
		_, p, outcome := meetPeer(t, untuned, fixLine(1))
		p.admit()
		p.read()
		p.send([]byte(answer)...)
		if got := <-outcome; !strings.HasPrefix(got, "0 ") || strings.HasSuffix(got, "(refused)") != blamed {
			t.Errorf("%q gave %s", answer, got)
		}
	}
}

// Older releases of RabbitMQ hang up on MQTT 5, and some small brokers never look at the version.
func TestOtherWaysOfLackingVersion5(t *testing.T) {
	t.Parallel()
	for _, answerTo5 := range []string{"", "\x20\x02\x00\x00", "\x20\x02\x00\x04", "\x20\x02\x00\x84", "\x20\x03\x00\x84\x00"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		var serving sync.WaitGroup
		serving.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				if packet, err := packets.ReadPacket(conn); err == nil && packet.(*packets.ConnectPacket).ProtocolVersion == 4 {
					_, _ = conn.Write([]byte{packets.Connack << 4, 2, 0, packets.Accepted})
					_, _ = io.Copy(io.Discard, conn)
				} else {
					_, _ = io.WriteString(conn, answerTo5)
				}
				_ = conn.Close()
			}
		})
		settings := mqttSettings("mqtt://" + listener.Addr().String())
		settings.Presence = config.PresenceOff
		s := open(t, settings)
		check(t, s.Ready(t.Context()))
		wantVersion(t, s, config.MQTT311)
		check(t, errors.Join(s.Close(), listener.Close()))
		serving.Wait()
	}
}
