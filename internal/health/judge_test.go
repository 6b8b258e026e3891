package health

import (
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/figures"
)

func TestJudge(t *testing.T) {
	consumer := func(change func(*figures.Consumer)) func(*figures.Health) {
		return func(h *figures.Health) { changeMain(h, change) }
	}
	for name, test := range map[string]struct {
		change  func(*figures.Health)
		status  figures.Status
		reasons []string // how each begins
	}{
		"old shedding is no trouble": {func(*figures.Health) {}, figures.OK, nil},
		"nor is a change of rate":    {func(h *figures.Health) { h.Rate.State = figures.RateChanging }, figures.OK, nil},
		"disconnected": {func(h *figures.Health) {
			h.Receiver.State, h.Receiver.Detail = figures.ReceiverDisconnected, "join the dialout group"
		}, figures.Fail, []string{"the receiver is disconnected: join the dialout group"}},
		"no state at all": {func(h *figures.Health) { h.Receiver.State = "" }, figures.Fail, []string{"the receiver is disconnected: check"}},
		"silent":          {func(h *figures.Health) { h.Receiver.State = figures.ReceiverSilent }, figures.Fail, []string{"the receiver is silent: check"}},
		"no fix":          {func(h *figures.Health) { h.Receiver.State = figures.ReceiverNoFix }, figures.Warn, []string{"the receiver has no fix: check"}},
		"store warning":   {func(h *figures.Health) { h.Store.Warnings = []string{"set aside"} }, figures.Warn, []string{"set aside"}},
		"layer":           {func(h *figures.Health) { h.Zones.Error = "site.kml: cut short" }, figures.Warn, []string{"a layer failed to load"}},
		"unsupported":     {func(h *figures.Health) { h.Rate.State = figures.RateUnsupported }, figures.Warn, []string{"the receiver's rate cannot be set"}},
		"lowered": {func(h *figures.Health) {
			h.Rate = figures.Rate{State: figures.RateLowered, NormalHz: 10, TargetHz: 2.5}
		}, figures.Warn, []string{"the receiver is slowed from 10 Hz to 2.5 Hz"}},
		"a burst on the trail is no trouble": {func(h *figures.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 400, 200 }, figures.OK, nil},
		"nor are the first fixes":            {func(h *figures.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 2, 0 }, figures.OK, nil},
		"tracker behind": {func(h *figures.Health) {
			h.Tracker.Backlog, h.Receiver.FixRateHz = 60, 10
		}, figures.Warn, []string{"events are late, with a backlog of 60 fixes"}},
		"slow sink": {consumer(func(c *figures.Consumer) {
			c.Mode, c.Bottleneck = figures.Degraded, figures.BottleneckSink
		}), figures.Warn, []string{"consumer main is degraded: its sink is too slow"}},
		"starved": {consumer(func(c *figures.Consumer) {
			c.Mode, c.Bottleneck, c.Shedding = figures.Overloaded, figures.BottleneckCPU, true
		}), figures.Warn, []string{"consumer main is overloaded and shedding fixes: gnssd gets too little CPU"}},
		"full spool": {consumer(func(c *figures.Consumer) {
			c.Shedding, c.Spool = true, &figures.Spool{}
		}), figures.Warn, []string{"consumer main is shedding fixes: its spool"}},
		"a dead sink is not called slow": {consumer(func(c *figures.Consumer) {
			c.Mode, c.Bottleneck = figures.Degraded, figures.BottleneckSink
			c.Sinks = []figures.Sink{{Name: "mqtt", Down: true, Backlog: 7, Error: "refused"}}
		}), figures.Warn, []string{"consumer main is degraded: none of its sinks", "sink mqtt of consumer main is down, with a backlog of 7: refused"}},
		"failures first": {func(h *figures.Health) {
			h.Receiver.State, h.Store.Error = figures.ReceiverNoFix, "disk full"
		}, figures.Fail, []string{"state cannot be stored: disk full", "the receiver has no fix"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := healthy()
			h.Reasons = []string{"left from before"}
			test.change(&h)
			Judge(&h)
			if h.Status != test.status || h.Reasons == nil || !slices.EqualFunc(h.Reasons, test.reasons, strings.HasPrefix) {
				t.Errorf("got %s %q, want %s %q", h.Status, h.Reasons, test.status, test.reasons)
			}
		})
	}
}
