package receiver

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

func TestOverARealPtyAndTheRealReader(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds on the real clock")
	}
	for _, name := range []string{"ubx10", "casic"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var tasks sync.WaitGroup
			defer tasks.Wait()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()

			device, err := sim.Open(sim.Options{Family: name, Sky: true})
			if err != nil {
				t.Fatal(err)
			}
			found := device.Settings()
			tasks.Go(func() { _ = device.Run(ctx) })
			var c *Controller
			port, err := reader.New(reader.Options{Device: device.Path(), Baud: 115200, ExpectWithin: time.Minute}, reader.Handler{
				Epoch: func(at time.Duration) { c.Epoch(at) },
				Frame: func(f gnss.Frame) { c.Frame(f) },
				State: func(state status.ReceiverState, _ string) { c.Link(state) },
			})
			if err != nil {
				t.Fatal(err)
			}
			c, err = New(Options{Protocol: protocolAuto, RestoreAfter: restoreAfter, Port: port, Memory: &memory{}})
			if err != nil {
				t.Fatal(err)
			}
			tasks.Go(func() { port.Run(ctx) })
			controlling, stop := context.WithCancel(ctx)
			defer stop()
			tasks.Go(func() { c.Run(controlling) })

			eventually := func(holds func() bool) {
				t.Helper()
				for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("stuck at %+v and %+v", device.Settings(), c.Report())
					}
				}
			}
			eventually(func() bool {
				c.Steer(time.Now(), []Demand{{Slow: true, FitsHz: 5}})
				return c.Report().State == status.RateLowered && device.RateHz() == 5
			})
			stop()
			eventually(func() bool { return device.Settings() == found })
		})
	}
}
