// Package sinktest gives tests real destinations on loopback: two brokers, a subscriber, and a link that can go silent.
// All that it starts ends with the test. A short run skips tests that start a broker. Only tests may import it.
package sinktest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 20 * time.Second

// Until waits for a condition, and fails the test if it does not come to hold.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// Broker is a mosquitto or a nats-server. Subscriptions and the messages queued for them last through Stop and Start.
type Broker struct {
	Addr string // host:port

	t       testing.TB
	dir     string
	program string
	open    string // a listener that admits anybody, for Subscribe
	process *exec.Cmd
}

// StartBroker starts a mosquitto. Settings are lines of mosquitto.conf for the listener at Addr,
// which by default admits anybody.
func StartBroker(t testing.TB, settings ...string) *Broker {
	t.Helper()
	b := &Broker{Addr: rig.FreeAddress(t), t: t, dir: t.TempDir(), program: "mosquitto", open: rig.FreeAddress(t)}
	conf := []string{
		"per_listener_settings true",
		"user root", // or, started by root, it could not read the test's files; ignored otherwise
		"persistence true",
		"persistence_location " + b.dir + "/",
		"max_queued_messages 1000000", // with 0, for no limit, 2.0.11 hangs up after each refusal
	}
	for _, address := range []string{b.open, b.Addr} {
		host, port, _ := strings.Cut(address, ":")
		conf = append(conf, "listener "+port+" "+host, "allow_anonymous true")
	}
	return b.startWith(append(conf, settings...))
}

// StartNATS starts a nats-server, which speaks MQTT 3.1.1 and no later version.
func StartNATS(t testing.TB) *Broker {
	t.Helper()
	address := rig.FreeAddress(t)
	b := &Broker{Addr: address, t: t, dir: t.TempDir(), program: "nats-server", open: address}
	return b.startWith([]string{
		"server_name: test",
		`listen: "127.0.0.1:-1"`,
		fmt.Sprintf("jetstream {store_dir: %q}", b.dir),
		fmt.Sprintf("mqtt {listen: %q}", b.Addr),
	})
}

func (b *Broker) startWith(conf []string) *Broker {
	b.t.Helper()
	if testing.Short() {
		b.t.Skip("starts " + b.program)
	}
	if err := os.WriteFile(filepath.Join(b.dir, "broker.conf"), []byte(strings.Join(conf, "\n")+"\n"), 0o600); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(b.Stop)
	b.Start()
	return b
}

// URL is the broker's address as a sink takes it.
func (b *Broker) URL() string { return "mqtt://" + b.Addr }

// Start starts the broker again after Stop, at the same address.
func (b *Broker) Start() {
	b.t.Helper()
	program, err := exec.LookPath(b.program)
	if err != nil {
		program = "/usr/sbin/" + b.program // not on the PATH of Debian's ordinary users
	}
	process := exec.Command(program, "-c", filepath.Join(b.dir, "broker.conf"))
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a test that times out runs no cleanup
	if err := process.Start(); err != nil {
		b.t.Fatalf("this test needs %s (apt-get install %[1]s): %v", b.program, err)
	}
	b.process = process
	for _, address := range []string{b.Addr, b.open} {
		Until(b.t, b.program+" to listen", func() bool {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return false
			}
			_ = conn.Close()
			return true
		})
	}
}

// Stop ends the broker cleanly, if it runs.
func (b *Broker) Stop() {
	if b.process == nil {
		return
	}
	_ = b.process.Process.Signal(syscall.SIGTERM)
	_ = b.process.Wait()
	b.process = nil
}
