package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// statusBacklog is room for every condition of dozens of consumers to change at once.
const statusBacklog = 128

// failedStates are those in which a part does not work at all, or loses events. They are logged as errors.
var failedStates = []string{"failed", "down", "overflowing", string(status.ReceiverSilent), string(status.ReceiverDisconnected)}

// onStatus may be called from any goroutine, with any lock held.
func (d *Daemon) onStatus(s record.Status) {
	select {
	case d.statuses <- s:
	default:
		d.statusesDropped.Add(1)
	}
}

// supervise is the daemon's one periodic wake-up. It returns when ctx ends.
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
			if s.Trouble {
				d.processors.useAll()
			}
			d.logStatus(s)
			d.flow.Announce(s)
		case <-ticker.C:
			now := time.Now()
			d.flow.Tick(now)
			for _, tick := range d.onTick {
				tick(now)
			}
			if systemd.listening() {
				// A restart cures a loop that has stopped turning. It cures neither a tunnel nor a hung sink.
				systemd.tell(summary(d.Health()), !d.reader.Stuck(now) && !d.flow.Stuck(now))
			}
		}
	}
}

func (d *Daemon) logRemaining() {
	for len(d.statuses) > 0 {
		d.logStatus(<-d.statuses)
	}
}

func (d *Daemon) logStatus(s record.Status) {
	level, message := zapcore.InfoLevel, fmt.Sprintf("%s %s", s.What, s.State)
	if string(s.What) == s.State {
		message = s.State + " fixes"
	}
	switch {
	case slices.Contains(failedStates, s.State):
		level = zapcore.ErrorLevel
	case s.Trouble:
		level = zapcore.WarnLevel
	}
	if s.Detail != "" {
		message += ": " + s.Detail
	}
	var fields []zap.Field
	if s.Consumer != "" {
		fields = append(fields, zap.String("consumer", s.Consumer))
	}
	if s.Sink != "" {
		fields = append(fields, zap.String("sink", s.Sink))
	}
	if s.RateHz > 0 {
		fields = append(fields, zap.Float64("rate_hz", s.RateHz))
	}
	if s.Fixes > 0 {
		fields = append(fields, zap.Uint64("fixes", s.Fixes))
	}
	d.Log.Log(level, oneLine(message), fields...)
}

// oneLine keeps a zone's name or a command's output from passing for a log line or a systemd variable.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// summary is the line that `systemctl status` shows.
func summary(h status.Health) string {
	if len(h.Reasons) > 0 {
		return oneLine(fmt.Sprintf("%s: %s", h.Status, strings.Join(h.Reasons, "; ")))
	}
	parts := []string{fmt.Sprintf("%s: fixes/s %.1f, zones %d", h.Status, h.Receiver.FixRateHz, h.Zones.Count)}
	for _, name := range slices.Sorted(maps.Keys(h.Consumers)) {
		parts = append(parts, fmt.Sprint(name, " ", h.Consumers[name].Mode))
	}
	return strings.Join(parts, ", ")
}
