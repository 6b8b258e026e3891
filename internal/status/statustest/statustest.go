// Package statustest has what the tests of the health server and of the status page share.
// It is given the server and its diagnosis, so that the tests within package health can import it.
package statustest

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

// Patience is how long a test waits for what should come at once.
const Patience = time.Minute

// Healthy returns the figures of a daemon that has no trouble, and one consumer called main.
func Healthy() status.Health {
	return status.Health{
		Version:  "1.2.3",
		UptimeS:  3725,
		Signal:   status.Signal{State: status.SignalOK, Quality: "rtk_fixed", Satellites: new(10.0), HDOP: new(0.8), AccuracyM: new(0.024)},
		Receiver: status.Receiver{State: status.ReceiverOK, Device: "/dev/ttyACM0", Baud: 115200, Fixes: 812, FixRateHz: 10},
		Rate:     status.Rate{State: status.RateUntouched},
		Zones:    status.Zones{Count: 2, Layers: []status.Layer{{Name: "site", Zones: 2}}},
		Consumers: map[string]status.Consumer{"main": {
			Mode: status.Full, Policy: "drop_oldest", BudgetMS: 2000, Capacity: 23, AgeP99MS: 0.4,
			Ledger: status.Ledger{Offered: 812, Full: 790, Degraded: 20, Shed: 2},
			Sinks:  []status.Sink{{Name: "stdout", Type: "stdout", Delivered: 799}},
		}},
	}
}

// ChangeMain changes the consumer called main.
func ChangeMain(h *status.Health, change func(*status.Consumer)) {
	c := h.Consumers["main"]
	change(&c)
	h.Consumers["main"] = c
}

// Server is a server that listens already.
type Server interface {
	Run(ctx context.Context)
	URL() string
}

// Rig runs a real server in front of a snapshot that a test can change.
type Rig struct {
	Stop      func()       // ends the server, and waits for that
	Snapshots atomic.Int64 // how many have been taken

	server   Server
	diagnose func(*status.Health)
	health   atomic.Pointer[status.Health]
}

// NewRig returns a Rig that shows a healthy daemon, and has no server yet.
func NewRig(diagnose func(*status.Health)) *Rig {
	r := &Rig{diagnose: diagnose}
	r.Set(func(*status.Health) {})
	return r
}

// Set shows a healthy daemon with one change.
func (r *Rig) Set(change func(*status.Health)) {
	h := Healthy()
	change(&h)
	r.diagnose(&h)
	r.health.Store(&h)
}

// Snapshot is for the server to call.
func (r *Rig) Snapshot() status.Health {
	r.Snapshots.Add(1)
	return *r.health.Load()
}

// Serve runs the server until Stop is called or the test ends.
func (r *Rig) Serve(t testing.TB, server Server) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { server.Run(ctx) })
	r.server = server
	r.Stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.Stop)
}

// Get returns the server's status code and body for a path.
func (r *Rig) Get(t testing.TB, path string) (int, string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: Patience}
	response, err := client.Get(r.server.URL() + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}
