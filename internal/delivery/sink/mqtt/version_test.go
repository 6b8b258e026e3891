package mqtt

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// connacks are the ways in which a broker answers CONNECT, by the names that the stories use.
var connacks = map[string]string{
	"admit5":       "\x20\x03\x00\x00\x00",
	"admit3":       "\x20\x02\x00\x00",
	"hangup":       "",
	"refuse":       "\x20\x02\x00\x01",
	"unavailable5": "\x20\x03\x00\x88\x00",
	"unavailable3": "\x20\x02\x00\x03",
}

// Each line of a story is one reconnection. It has, for each connection, the version asked for and the answer.
func TestChoiceOfVersion(t *testing.T) {
	t.Parallel()
	for name, story := range map[string][]string{
		"a link that breaks keeps 5": {
			"5:admit5", "5:hangup", "5:hangup", "5:admit5",
		},
		"a refusal in 5 shows that it is spoken": {
			"5:unavailable5", "5:hangup", "5:admit5",
		},
		"other trouble, though told in 3.1.1, does not turn 5 down": {
			"5:admit5", "5:unavailable3", "5:admit5",
		},
		"a broker that spoke 5 may turn it down, but not by hanging up": {
			"5:admit5", "5:refuse 3:admit3", "5:hangup", "5:admit3 3:admit3",
		},
		"one break at the start is no reason to fall back": {
			"5:hangup 3:admit3 5:admit5", "5:hangup",
		},
		"a dead link shows nothing": {
			"5:hangup 3:hangup", "5:hangup 3:admit3 5:admit5",
		},
		"a broker that hangs up on 5 is tried out once": {
			"5:hangup 3:admit3 5:hangup 3:admit3", "5:hangup 3:admit3", "5:hangup 3:admit3",
		},
		"a fall back ends when 5 is spoken": {
			"5:hangup 3:admit3 5:hangup 3:admit3", "5:admit5", "5:hangup",
		},
	} {
		t.Run(name, func(t *testing.T) {
			broker := startScriptedBroker(t)
			client := testClient()
			for _, want := range story {
				broker.follow(want)
				s, err := client.Connect(t.Context(), loginAt(broker.address))
				if err == nil {
					s.Close()
				}
				admitted := strings.HasSuffix(want, "5:admit5") || strings.HasSuffix(want, "3:admit3")
				if got := broker.seen(); got != want || admitted != (err == nil) {
					t.Fatalf("got %q with %v, want %q", got, err, want)
				}
			}
		})
	}
}

// scriptedBroker gives each connection the next answer in a line of a story.
type scriptedBroker struct {
	address string

	mu           sync.Mutex
	script, done []string
}

func startScriptedBroker(t *testing.T) *scriptedBroker {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	b := &scriptedBroker{address: listener.Addr().String()}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			b.serve(conn)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return b
}

func (b *scriptedBroker) serve(conn net.Conn) {
	defer conn.Close()
	var start [9]byte // of a short CONNECT, up to its protocol level
	if _, err := io.ReadFull(conn, start[:]); err != nil {
		return
	}
	connack := b.answer(map[byte]string{4: "3", 5: "5"}[start[8]])
	if connack != "" {
		_, _ = io.WriteString(conn, connack)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (b *scriptedBroker) answer(version string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	name := "unexpected"
	if len(b.done) < len(b.script) {
		_, name, _ = strings.Cut(b.script[len(b.done)], ":")
	}
	b.done = append(b.done, version+":"+name)
	return connacks[name]
}

func (b *scriptedBroker) follow(line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.script = strings.Fields(line)
	b.done = nil
}

func (b *scriptedBroker) seen() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.done, " ")
}
