package health

import (
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

func TestDiagnose(t *testing.T) {
	consumer := func(change func(*status.Consumer)) func(*status.Health) {
		return func(h *status.Health) { statustest.ChangeMain(h, change) }
	}
	for name, test := range map[string]struct {
		change  func(*status.Health)
		status  status.Status
		reasons []string // how each begins
	}{
		"old shedding is no trouble": {func(*status.Health) {}, status.OK, nil},
		"nor is a change of rate":    {func(h *status.Health) { h.Rate.State = status.RateChanging }, status.OK, nil},
		"disconnected": {func(h *status.Health) {
			h.Receiver.State, h.Receiver.Detail = status.ReceiverDisconnected, "join the dialout group"
		}, status.Fail, []string{"the receiver is disconnected: join the dialout group"}},
		"no state at all": {func(h *status.Health) { h.Receiver.State = "" }, status.Fail, []string{"the receiver is disconnected: check"}},
		"silent":          {func(h *status.Health) { h.Receiver.State = status.ReceiverSilent }, status.Fail, []string{"the receiver is silent: check"}},
		"no fix":          {func(h *status.Health) { h.Receiver.State = status.ReceiverNoFix }, status.Warn, []string{"the receiver has no fix: check"}},
		"a suspect signal": {func(h *status.Health) {
			h.Signal.State, h.Signal.Cause = status.SignalSuspect, status.CauseClock
		}, status.Warn, []string{"the signal is suspect: the receiver's clock has stepped"}},
		"store warning": {func(h *status.Health) { h.Store.Warnings = []string{"set aside"} }, status.Warn, []string{"set aside"}},
		"layer":         {func(h *status.Health) { h.Zones.Error = "site.kml: cut short" }, status.Warn, []string{"a layer failed to load"}},
		"unsupported":   {func(h *status.Health) { h.Rate.State = status.RateUnsupported }, status.Warn, []string{"the receiver's rate cannot be set"}},
		"lowered": {func(h *status.Health) {
			h.Rate = status.Rate{State: status.RateLowered, NormalHz: 10, TargetHz: 2.5}
		}, status.Warn, []string{"the receiver is slowed from 10 Hz to 2.5 Hz"}},
		"a burst on the trail is no trouble": {func(h *status.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 400, 200 }, status.OK, nil},
		"nor are the first fixes":            {func(h *status.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 2, 0 }, status.OK, nil},
		"tracker behind": {func(h *status.Health) {
			h.Tracker.Backlog, h.Receiver.FixRateHz = 60, 10
		}, status.Warn, []string{"events are late, with a backlog of 60 fixes"}},
		"slow sink": {consumer(func(c *status.Consumer) {
			c.Mode, c.Bottleneck = status.Degraded, status.BottleneckSink
		}), status.Warn, []string{"consumer main is degraded: its sink is too slow"}},
		"starved": {consumer(func(c *status.Consumer) {
			c.Mode, c.Bottleneck, c.Shedding = status.Overloaded, status.BottleneckCPU, true
		}), status.Warn, []string{"consumer main is overloaded and shedding fixes: gnssd gets too little CPU"}},
		"full spool": {consumer(func(c *status.Consumer) {
			c.Shedding, c.Spool = true, &status.Spool{}
		}), status.Warn, []string{"consumer main is shedding fixes: its spool"}},
		"a dead sink is not called slow": {consumer(func(c *status.Consumer) {
			c.Mode, c.Bottleneck = status.Degraded, status.BottleneckSink
			c.Sinks = []status.Sink{{Name: "mqtt", Down: true, Backlog: 7, Error: "refused"}}
		}), status.Warn, []string{"consumer main is degraded: none of its sinks", "sink mqtt of consumer main is down, with 7 events waiting: refused"}},
		"failures first": {func(h *status.Health) {
			h.Receiver.State, h.Store.Error = status.ReceiverNoFix, "disk full"
		}, status.Fail, []string{"state cannot be stored: disk full", "the receiver has no fix"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := statustest.Healthy()
			h.Reasons = []string{"left from before"}
			test.change(&h)
			Diagnose(&h)
			if h.Status != test.status || h.Reasons == nil || !slices.EqualFunc(h.Reasons, test.reasons, strings.HasPrefix) {
				t.Errorf("got %s %q, want %s %q", h.Status, h.Reasons, test.status, test.reasons)
			}
		})
	}
}
