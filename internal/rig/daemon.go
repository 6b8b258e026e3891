package rig

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gnssd/gnssd/internal/status"
)

// Daemon is `gnssd run` with a folder of its own, which outlasts restarts. Relative paths in its YAML start there.
type Daemon struct {
	*Process
	Dir, Address string
	Stdout       *os.File // nil discards it
	Env          []string
	Prefix       []string // a command to run it under
	tb           testing.TB
}

var client = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// NewDaemon writes a configuration of the device, a state folder and a health endpoint, followed by yaml.
func NewDaemon(tb testing.TB, device, yaml string) *Daemon {
	tb.Helper()
	NeedsProgram(tb)
	d := &Daemon{Dir: tb.TempDir(), Address: FreeAddress(tb), tb: tb}
	d.Env = []string{"GNSSD_RECEIVER_DEVICE=" + device, "GNSSD_RECEIVER_BAUD=115200"}
	d.Configure(yaml)
	return d
}

// Configure replaces the YAML for the next start.
func (d *Daemon) Configure(yaml string) {
	yaml = fmt.Sprintf("state_dir: state\nhttp: {listen: %q}\n%s\n", d.Address, yaml)
	Check(d.tb, os.WriteFile(d.Path("gnssd.yaml"), []byte(yaml), 0o600))
}

// Path is that of a file in its folder.
func (d *Daemon) Path(name string) string { return filepath.Join(d.Dir, name) }

// Log is what it has written to stderr, over all its starts.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.Path("stderr"))
	return string(text)
}

// Launch starts it, and does not wait.
func (d *Daemon) Launch() *Daemon {
	d.tb.Helper()
	log, err := os.OpenFile(d.Path("stderr"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Check(d.tb, err)
	defer log.Close()
	words := slices.Concat(d.Prefix, []string{Binary, "run", "--config", d.Path("gnssd.yaml")})
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), d.Env...)
	cmd.Stderr = log
	if d.Stdout != nil {
		cmd.Stdout = d.Stdout
	}
	d.Process = Spawn(d.tb, cmd)
	return d
}

// Start starts it, and waits until it answers.
func (d *Daemon) Start() *Daemon {
	d.tb.Helper()
	d.Launch()
	Until(d.tb, "/healthz to answer", func() bool {
		if d.Ended() {
			d.tb.Fatalf("gnssd ended: %s", d.Log())
		}
		_, err := d.Get("/healthz")
		return err == nil
	})
	return d
}

// AwaitPort waits until it has set up the port, which discards what was sent before.
func (d *Daemon) AwaitPort() {
	d.tb.Helper()
	Until(d.tb, "the port to be set up", func() bool { return d.Health().Receiver.State != status.ReceiverDisconnected })
}

// Stop ends it, and fails the test unless that was clean.
func (d *Daemon) Stop() {
	d.tb.Helper()
	if code := d.Terminate(); code != 0 {
		d.tb.Fatalf("SIGTERM gave exit status %d: %s", code, d.Log())
	}
}

// Get returns the body at a path of its HTTP server.
func (d *Daemon) Get(path string) ([]byte, error) {
	reply, err := client.Get("http://" + d.Address + path)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

// Health returns a snapshot, and fails the test unless every ledger in it balances.
func (d *Daemon) Health() status.Health {
	d.tb.Helper()
	body, err := d.Get("/healthz")
	if err != nil {
		d.tb.Fatalf("%v: %s", err, d.Log())
	}
	var h status.Health
	Check(d.tb, json.Unmarshal(body, &h))
	for name, c := range h.Consumers {
		if c.Offered != c.Full+c.Degraded+c.Shed+c.Decimated+c.Pending || c.Depth > c.Capacity {
			d.tb.Fatalf("the ledger of %s is off: %+v", name, c)
		}
	}
	return h
}
