package sink

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink/sinktest"
)

const (
	isOnline  = `{"type":"online","gateway":"gw1","online":true}` + "\n"
	isOffline = `{"type":"online","gateway":"gw1","online":false}` + "\n"
)

func awaitPayloads(t *testing.T, s *sinktest.Subscriber, want string) {
	t.Helper()
	(&destination{received: func() string { return payloads(s) }}).await(t, want)
}

func awaitLost(t *testing.T, s closeOnce) {
	t.Helper()
	returns(t, func() { <-s.Sink.(*mqttSink).Lost() })
}

func TestTopicsAndRetainedState(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	all, settings := broker.Subscribe("#"), mqttSettings(broker.URL())
	settings.Topic = ""
	s := open(t, settings)
	deliver(t, s, fixLine(1), eventLine(1, "a/+/#"))
	awaitPayloads(t, broker.Subscribe("#"), isOnline)
	check(t, s.Close())
	awaitPayloads(t, broker.Subscribe("#"), isOffline)

	awaitPayloads(t, all, isOnline+text(fixLine(1), eventLine(1, "a/+/#"))+isOffline)
	for i, kind := range []string{"online", "fix", "enter", "online"} {
		if m := all.Messages()[i]; m.Topic != "gnssd/gw1/"+kind || m.QoS != 1 {
			t.Errorf("message %d is %+v", i, m)
		}
	}
}

func TestIdleSinkAsksToBeReconnected(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	state, s := broker.Subscribe("gw/online"), open(t, mqttSettings(broker.URL()))
	check(t, s.Ready(t.Context()))
	s.Sink.(*mqttSink).session.hangUp() // to the broker, as if gnssd had been killed
	awaitLost(t, s)
	awaitPayloads(t, state, isOnline+isOffline)
	check(t, s.Ready(t.Context()))
	awaitPayloads(t, state, isOnline+isOffline+isOnline)

	broker.Stop()
	awaitLost(t, s)
	broker.Start()
	check(t, s.Ready(t.Context()))
	awaitPayloads(t, broker.Subscribe("gw/online"), isOnline)
}

func TestSilentLinkIsNoticedAndNothingIsResent(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	link, fixes := sinktest.StartLink(t, broker.Addr), broker.Subscribe("gw/fix")
	settings := mqttSettings("mqtt://" + link.Addr)
	settings.Timeout = time.Second
	s := open(t, settings)
	deliver(t, s, fixLine(1))

	link.Cut()
	taken, err := s.Write(t.Context(), []record.Line{fixLine(2)})
	if wantError(t, err, "no answer within 1s"); taken != 0 {
		t.Fatal("an unacknowledged record was taken")
	}
	wantError(t, s.Ready(t.Context()), "no answer within 1s")
	link.Mend()
	deliver(t, s, fixLine(3))
	awaitPayloads(t, fixes, text(fixLine(1), fixLine(3)))
}

func TestBacklogOutlastsMessageIDs(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	events, s := broker.Subscribe("gw/enter"), open(t, mqttSettings(broker.URL()))
	check(t, s.Ready(t.Context()))
	session := s.Sink.(*mqttSink).session
	session.mu.Lock()
	session.firstID = 65000
	session.mu.Unlock()
	deliver(t, s, eventLines(2000)...)
	awaitPayloads(t, events, text(eventLines(2000)...))
}

func TestUserAndPassword(t *testing.T) {
	t.Parallel()
	users := filepath.Join(t.TempDir(), "users")
	if out, err := exec.Command("mosquitto_passwd", "-c", "-b", users, "me", secret+"@").CombinedOutput(); err != nil {
		t.Fatalf("this test needs mosquitto_passwd: %v %s", err, out)
	}
	broker := sinktest.StartBroker(t, "allow_anonymous false", "password_file "+users)
	deliver(t, open(t, mqttSettings("mqtt://me:"+secret+"%40@"+broker.Addr)), fixLine(1))

	settings := mqttSettings(broker.URL())
	settings.Username, settings.Password = "me", secret
	wantError(t, open(t, settings).Ready(t.Context()), "check username and password")
	settings.Password += "@"
	deliver(t, open(t, settings), fixLine(1))
}

func TestClientID(t *testing.T) {
	ids := []string{
		clientID(Environment{GatewayID: "gw1", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw2", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Consumer: "other"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Consumer: "main"}, "mqtt-2"),
		clientID(Environment{GatewayID: "gw1", Consumer: "mainm"}, "qtt"),
	}
	if ids[0] != "gnssdc9cc5090b5fea0430c" {
		t.Errorf("the id is now %s, which would break the access rules of brokers", ids[0])
	}
	if slices.Sort(ids); len(slices.Compact(ids)) != 5 {
		t.Errorf("ids repeat: %q", ids)
	}
}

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

func (p peer) admit() {
	p.send(packets.Connack<<4, 2, 0, packets.Accepted)
	p.ack(p.read().Details().MessageID)
}

// meetPeer starts an attempt, and returns once the sink has sent CONNECT. The attempt's outcome follows on the channel.
func meetPeer(t *testing.T, tune func(*broker), lines ...record.Line) (closeOnce, peer, <-chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	s, outcome := open(t, mqttSettings("mqtt://"+listener.Addr().String())), make(chan string, 1)
	tune(&s.Sink.(*mqttSink).broker)
	go func() {
		taken, err := attempt(t.Context(), s, lines...)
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

func untuned(*broker) {}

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
	t.Parallel()
	_, p, outcome := meetPeer(t, func(b *broker) { b.timeout = time.Second }, eventLines(15)...)
	p.admit()
	for range 15 {
		time.Sleep(100 * time.Millisecond)
		p.ack(p.read().Details().MessageID)
	}
	wantOutcome(t, outcome, "15 <nil>")
}

func TestBrokerThatStopsReadingIsNoticed(t *testing.T) {
	t.Parallel()
	_, p, outcome := meetPeer(t, func(b *broker) { b.timeout = time.Second }, record.Line{Type: record.TypeFix, JSON: make([]byte, 16<<20)})
	p.admit()
	wantOutcome(t, outcome, "0 no answer within 1s")
}

func TestUnansweredPingEndsAnIdleSession(t *testing.T) {
	t.Parallel()
	s, p, outcome := meetPeer(t, func(b *broker) { b.timeout, b.pingAfter = time.Second, 500*time.Millisecond }, fixLine(1))
	p.admit()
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
		"\x20\x02\x00\x03":                 "0 the broker answered 3 (Connection Refused: Server Unavailable)",
		"\x20\xff\xff\xff\x7f":             "0 incoming packet exceeds",
	} {
		_, p, outcome := meetPeer(t, untuned, fixLine(1))
		p.send([]byte(answer)...)
		wantOutcome(t, outcome, want)
	}
}
