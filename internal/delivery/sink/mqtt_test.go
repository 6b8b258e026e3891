package sink

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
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

func TestALateSubscriberGetsTheLastFixAndHealth(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	s := open(t, configured(t, t.TempDir(), "{type: mqtt, url: '"+broker.URL()+"', retain: true, presence: off}"))
	health := record.Health{Status: "ok"}.Line()
	deliver(t, s, fixLine(1), fixLine(2), eventLine(1, "yard"), health)
	awaitPayloads(t, broker.Subscribe("gnssd/gw1/fix"), text(fixLine(2)))
	awaitPayloads(t, broker.Subscribe("gnssd/gw1/health"), text(health))
	enters := broker.Subscribe("gnssd/gw1/enter")
	deliver(t, s, eventLine(2, "yard"))
	awaitPayloads(t, enters, text(eventLine(2, "yard")))
}

func TestIdleSinkAsksToBeReconnected(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t)
	state, s := broker.Subscribe("gw/online"), open(t, mqttSettings(broker.URL()))
	check(t, s.Ready(t.Context()))
	s.Sink.(*mqttSink).session.Close() // to the broker, as if gnssd had been killed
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

func TestUserAndPassword(t *testing.T) {
	t.Parallel()
	needsPrograms(t)
	users := filepath.Join(t.TempDir(), "users")
	if out, err := exec.Command("mosquitto_passwd", "-c", "-b", users, "me", secret+"@").CombinedOutput(); err != nil {
		t.Fatalf("this test needs mosquitto_passwd: %v %s", err, out)
	}
	broker := sinktest.StartBroker(t, "allow_anonymous false", "password_file "+users)
	deliver(t, open(t, mqttSettings("mqtt://me:"+secret+"%40@"+broker.Addr)), fixLine(1))

	settings := mqttSettings(broker.URL())
	settings.Username, settings.Password = "me", secret
	wantError(t, open(t, settings).Ready(t.Context()), "check username and password")

	dir := t.TempDir()
	write(t, dir+"/token", "expired")
	s := open(t, configured(t, dir, "{type: mqtt, url: '"+broker.URL()+"', username: me, password: {file: token}}"))
	wantError(t, s.Ready(t.Context()), "check username and password")
	write(t, dir+"/token", secret+"@\n")
	deliver(t, s, fixLine(1))
}

func TestClientID(t *testing.T) {
	ids := []string{
		clientID(Environment{GatewayID: "gw1", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Gateway: "truck7", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Gateway: "truck8", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw2", Gateway: "truck7", Consumer: "main"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Consumer: "other"}, "mqtt"),
		clientID(Environment{GatewayID: "gw1", Consumer: "main"}, "mqtt-2"),
		clientID(Environment{GatewayID: "gw1", Consumer: "mainm"}, "qtt"),
	}
	if ids[0] != "gnssdc9cc5090b5fea0430c" {
		t.Errorf("the id is now %s, which would break the access rules of brokers", ids[0])
	}
	if slices.Sort(ids); len(slices.Compact(ids)) != 7 {
		t.Errorf("ids repeat: %q", ids)
	}
}

func wantVersion(t *testing.T, s closeOnce, want config.MQTTVersion) {
	t.Helper()
	if link := LinkOf(s.Sink); link.MQTTVersion != string(want) || link.BytesSent == 0 || link.BytesReceived == 0 {
		t.Errorf("got %+v, want version %s", link, want)
	}
}

func TestBrokerThatHasOnly311(t *testing.T) {
	t.Parallel()
	settings := mqttSettings(sinktest.StartNATS(t).URL())
	s := open(t, settings)
	deliver(t, s, fixLine(1))
	wantVersion(t, s, config.MQTT311)

	settings.Version = config.MQTT5
	wantError(t, open(t, settings).Ready(t.Context()), "set version: auto")
}

func TestBrokenLinkIsNoReasonToFallBack(t *testing.T) {
	t.Parallel()
	link := sinktest.StartLink(t, sinktest.StartBroker(t).Addr)
	for broken := range 4 {
		link.RefuseNext(broken)
		s := open(t, mqttSettings("mqtt://"+link.Addr))
		sinktest.Until(t, "a connection", func() bool { return s.Ready(t.Context()) == nil })
		wantVersion(t, s, config.MQTT5)
		check(t, s.Close())
	}
}

func TestDeniedMessageIsRefusedAndNotOvertaken(t *testing.T) {
	t.Parallel()
	rules := filepath.Join(t.TempDir(), "rules")
	write(t, rules, "topic write gw/fix\n")
	broker := sinktest.StartBroker(t, "acl_file "+rules)
	all, s := broker.Subscribe("#"), open(t, mqttSettings(broker.URL()))
	deliver(t, s, fixLine(1))
	taken, err := attempt(t.Context(), s, fixLine(2), eventLine(1, "yard"), fixLine(3))
	if wantError(t, err, "gw/enter: not authorized"); taken != 1 || !isRefusal(err) {
		t.Fatalf("took %d, with %#v", taken, err)
	}
	deliver(t, s, fixLine(4))
	awaitPayloads(t, all, text(fixLine(1), fixLine(2), fixLine(4)))
}

func TestRecordOverTheBrokersLimitIsSingledOut(t *testing.T) {
	for version, blamed := range map[config.MQTTVersion]func(error) bool{config.MQTT5: isRejection, config.MQTT311: isRefusal} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			broker := sinktest.StartBroker(t, "max_packet_size 4000")
			settings := mqttSettings(broker.URL())
			settings.Version = version
			events, s, lines := broker.Subscribe("gw/enter"), open(t, settings), eventLines(9)
			lines[4] = eventLine(4, strings.Repeat("z", 9000))
			good := slices.Delete(slices.Clone(lines), 4, 5)
			limit := len(lines)
			for tries := 0; len(lines) > 0; tries++ {
				taken, err := attempt(t.Context(), s, lines[:min(limit, len(lines))]...)
				if err != nil {
					limit = 1
				}
				if lines = lines[taken:]; blamed(err) && len(lines) == 5 {
					lines = lines[1:]
				} else if isRefusal(err) || isRejection(err) || tries > 20 {
					t.Fatalf("%d left after %d tries, with %#v", len(lines), tries, err)
				}
			}
			sinktest.Until(t, "the last event", func() bool { return strings.HasSuffix(payloads(events), text(good[7])) })
			var got strings.Builder
			for line := range strings.Lines(payloads(events)) {
				if !strings.Contains(got.String(), line) { // a hang-up may lose acknowledgements
					got.WriteString(line)
				}
			}
			if got.String() != text(good...) {
				t.Errorf("got %s", &got)
			}
		})
	}
}

func TestBrokerThatRetainsNothing(t *testing.T) {
	t.Parallel()
	broker := sinktest.StartBroker(t, "retain_available false")
	settings := mqttSettings(broker.URL())
	settings.Retain = true
	all, s := broker.Subscribe("#"), open(t, settings)
	deliver(t, s, fixLine(1))
	check(t, s.Close())
	awaitPayloads(t, all, isOnline+text(fixLine(1))+isOffline)
}

func TestBrokerThatCannotAcknowledgeIsDown(t *testing.T) {
	t.Parallel()
	settings := mqttSettings(sinktest.StartBroker(t, "max_qos 0").URL())
	settings.Presence = config.PresenceOff
	wantError(t, open(t, settings).Ready(t.Context()), "allow QoS 1")
}

func TestTopicsAndPresenceByFormat(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"topic: a/, presence: plain":         "a/online a/fix a/enter a/online",
		"topic: a/, topic_per_type: false":   "a/ a/ a/ a/",
		"presence: off":                      "gnssd/gw1/fix gnssd/gw1/enter",
		"format: thingsboard":                "v1/devices/me/telemetry v1/devices/me/telemetry",
		"format: owntracks":                  "owntracks/gnssd/gw1 owntracks/gnssd/gw1/event owntracks/gnssd/gw1",
		"format: owntracks, presence: 'off'": "owntracks/gnssd/gw1 owntracks/gnssd/gw1/event",
	} {
		broker := sinktest.StartBroker(t)
		all, s := broker.Subscribe("#"), open(t, configured(t, t.TempDir(), "{type: mqtt, url: '"+broker.URL()+"', "+keys+"}"))
		deliver(t, s, fixLine(1), eventLine(1, "yard"))
		s.Sink.(*mqttSink).session.Close() // to the broker, as if gnssd had been killed
		(&destination{received: func() string {
			var topics []string
			for _, m := range all.Messages() {
				topics = append(topics, m.Topic)
			}
			return strings.Join(topics, " ")
		}}).await(t, want)
	}
}

func TestNoSecondHoldsMoreThanTheRate(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, rate := range []int{1, 7, 20, 100, 1234} {
		p, sent := rateLimit{perSecond: float64(rate), next: noon}, []time.Time(nil)
		for len(sent) < 10*rate {
			n := max(1+random.IntN(p.burst()), random.IntN(2)*p.burst())
			sent = append(sent, slices.Repeat([]time.Time{p.next}, n)...)
			p.spend(n, p.next)
		}
		for i := rate; i < len(sent); i++ {
			if sent[i].Sub(sent[i-rate]) < time.Second {
				t.Fatalf("more than %d within a second", rate)
			}
		}
		if took := p.next.Sub(noon); took > 11500*time.Millisecond {
			t.Errorf("ten seconds' worth at %d took %v", rate, took)
		}
	}
}
