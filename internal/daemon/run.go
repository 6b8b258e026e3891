package daemon

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/record"
)

// statusBacklog is room for every condition of dozens of consumers to change at once.
const statusBacklog = 128

// Run works until ctx ends, and then stops within 5 s whatever the sinks do. An error says what could not be stored.
//
// The 5 s are shared out as follows. Each limit is a constant of the package that keeps it. Two sides stop at once,
// since restoring the rate needs the reader for the replies, and draining the sinks needs neither.
//
//	the flow's side                              the receiver's side
//	0.5 s  ingest works off its backlog          2.0 s  the controller restores a lowered rate
//	1.5 s  delivery drains into the sinks        0.6 s  the reader closes the port
//	1.0 s  delivery closes the sinks             1.0 s  the services end; the recorder may wait for its disk
//
// After the slower side, the store has 1 s to close, and the caller's Log.Close has 0.2 s. That makes 4.8 s.
func (d *Daemon) Run(ctx context.Context) error {
	stopFlow := start(d.flow.Run)
	stopController := start(d.controller.Run)
	stopServices := start(d.services()...)
	stopReader := start(d.reader.Run)
	d.Log.Info("started", zap.String("version", d.Version), zap.String("device", d.Config.Receiver.Device),
		zap.Int("zones", d.Health().Zones.Count), zap.String("page", d.URL()))

	d.supervise(ctx)

	d.stopping.Store(true)
	d.processors.useAll()
	var sides sync.WaitGroup
	sides.Go(stopFlow)
	sides.Go(func() {
		stopController()
		stopReader()
		stopServices()
	})
	sides.Wait()
	err := d.store.Close()
	for len(d.statuses) > 0 {
		d.logStatus(<-d.statuses)
	}
	d.Log.Info("stopped")
	return err
}

// start runs each part on a goroutine of its own, and returns the function that ends them all and waits for them.
func start(parts ...service) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, run := range parts {
		running.Go(func() { run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// supervise hands out the statuses and the ticks until ctx ends. It is the daemon's one periodic wake-up.
func (d *Daemon) supervise(ctx context.Context) {
	systemd := newNotifier()
	defer systemd.close()
	systemd.send("READY=1")
	ticker := time.NewTicker(systemd.tickEvery(d.flow.TickEvery()))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			systemd.send("STOPPING=1")
			return
		case s := <-d.statuses:
			d.onStatus(s)
		case <-ticker.C:
			now := time.Now()
			d.onTick(now)
			if systemd.listening() {
				// A restart cures a loop that has stopped turning. It cures neither a tunnel nor a hung sink.
				alive := !d.reader.Stuck(now) && !d.flow.Stuck(now)
				systemd.tell(summary(d.Health()), alive)
			}
		}
	}
}

// queueStatus never waits, so a part may call it from any goroutine, with any lock held.
func (d *Daemon) queueStatus(s record.Status) {
	select {
	case d.statuses <- s:
	default:
		d.statusesDropped.Add(1)
	}
}
