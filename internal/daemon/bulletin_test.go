package daemon

import (
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

func TestHealthIsSentAtStartOnAChangeAndEveryHour(t *testing.T) {
	var b bulletin
	now := time.Unix(0, 0) // Gateways boot in 1970.
	h := status.Health{Receiver: status.Receiver{State: status.ReceiverOK}}
	for _, step := range []struct {
		name   string
		after  time.Duration
		change func()
		due    bool
	}{
		{"the start", 0, func() {}, true},
		{"other figures", time.Second, func() { h.UptimeS++ }, false},
		{"a new layer", time.Second, func() { h.Zones.Layers = []status.Layer{{Name: "site", Digest: "1"}} }, true},
		{"an edit", time.Second, func() { h.Zones.Layers = []status.Layer{{Name: "site", Digest: "2"}} }, true},
		{"a warning", time.Second, func() { h.Zones.Error = "hunter2" }, true},
		{"a second one", time.Second, func() { h.Tracker.Backlog = 100 }, true},
		{"a figure in its words", time.Second, func() { h.Tracker.Backlog = 200 }, false},
		{"almost an hour", time.Hour - 2*time.Second, func() {}, false},
		{"an hour", time.Second, func() {}, true},
	} {
		now = now.Add(step.after)
		step.change()
		health.Diagnose(&h)
		news, due := b.look(now, h, "abc")
		if text := string(news.Line().JSON); due != step.due || strings.Contains(text, "hunter2") {
			t.Errorf("%s: due is %v for %s", step.name, due, text)
		}
	}
}
