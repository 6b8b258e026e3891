package health

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/status"
)

const patience = time.Minute

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

func healthy() status.Health {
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

func changeMain(h *status.Health, change func(*status.Consumer)) {
	c := h.Consumers["main"]
	change(&c)
	h.Consumers["main"] = c
}

// rig is a real server on a port of its own, in front of a snapshot that a test can change.
type rig struct {
	*Server
	stop      func()
	health    atomic.Pointer[status.Health]
	snapshots atomic.Int64
}

func newRig(t testing.TB, token config.Secret) *rig {
	t.Helper()
	r := &rig{}
	r.set(func(*status.Health) {})
	snapshot := func() status.Health {
		r.snapshots.Add(1)
		return *r.health.Load()
	}
	position := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "52.5, 13.4") }
	guarded := map[string]http.HandlerFunc{"GET /{$}": position, "GET /state": position}
	r.start(t, Options{Listen: "127.0.0.1:0", Token: token, Snapshot: snapshot, Guarded: guarded})
	return r
}

func (r *rig) start(t testing.TB, o Options) {
	t.Helper()
	var err error
	if r.Server, err = Listen(o); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
}

// set shows a healthy daemon with one change.
func (r *rig) set(change func(*status.Health)) {
	h := healthy()
	change(&h)
	Diagnose(&h)
	r.health.Store(&h)
}

func (r *rig) get(t testing.TB, path string) (int, string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	response, err := client.Get(r.URL() + path)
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
