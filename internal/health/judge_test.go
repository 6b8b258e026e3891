package health

import (
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/report"
)

func TestJudge(t *testing.T) {
	consumer := func(change func(*report.Consumer)) func(*report.Health) {
		return func(h *report.Health) { changeMain(h, change) }
	}
	for name, test := range map[string]struct {
		change  func(*report.Health)
		status  report.Status
		reasons []string // how each begins
	}{
		"old shedding is no trouble": {func(*report.Health) {}, report.OK, nil},
		"nor is a change of rate":    {func(h *report.Health) { h.Rate.State = report.RateChanging }, report.OK, nil},
		"disconnected": {func(h *report.Health) {
			h.Receiver.State, h.Receiver.Detail = report.ReceiverDisconnected, "join the dialout group"
		}, report.Fail, []string{"the receiver is disconnected: join the dialout group"}},
		"no state at all": {func(h *report.Health) { h.Receiver.State = "" }, report.Fail, []string{"the receiver is disconnected: check"}},
		"silent":          {func(h *report.Health) { h.Receiver.State = report.ReceiverSilent }, report.Fail, []string{"the receiver is silent: check"}},
		"no fix":          {func(h *report.Health) { h.Receiver.State = report.ReceiverNoFix }, report.Warn, []string{"the receiver has no fix: check"}},
		"store warning":   {func(h *report.Health) { h.Store.Warnings = []string{"set aside"} }, report.Warn, []string{"set aside"}},
		"layer":           {func(h *report.Health) { h.Zones.Error = "site.kml: cut short" }, report.Warn, []string{"a layer failed to load"}},
		"unsupported":     {func(h *report.Health) { h.Rate.State = report.RateUnsupported }, report.Warn, []string{"the receiver's rate cannot be set"}},
		"lowered": {func(h *report.Health) {
			h.Rate = report.Rate{State: report.RateLowered, NormalHz: 10, TargetHz: 2.5}
		}, report.Warn, []string{"the receiver is slowed from 10 Hz to 2.5 Hz"}},
		"a burst on the trail is no trouble": {func(h *report.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 400, 200 }, report.OK, nil},
		"nor are the first fixes":            {func(h *report.Health) { h.Tracker.Backlog, h.Receiver.FixRateHz = 2, 0 }, report.OK, nil},
		"tracker behind": {func(h *report.Health) {
			h.Tracker.Backlog, h.Receiver.FixRateHz = 60, 10
		}, report.Warn, []string{"events are late, with a backlog of 60 fixes"}},
		"slow sink": {consumer(func(c *report.Consumer) {
			c.Mode, c.Bottleneck = report.Degraded, report.BottleneckSink
		}), report.Warn, []string{"consumer main is degraded: its sink is too slow"}},
		"starved": {consumer(func(c *report.Consumer) {
			c.Mode, c.Bottleneck, c.Shedding = report.Overloaded, report.BottleneckCPU, true
		}), report.Warn, []string{"consumer main is overloaded and shedding fixes: gnssd gets too little CPU"}},
		"full spool": {consumer(func(c *report.Consumer) {
			c.Shedding, c.Spool = true, &report.Spool{}
		}), report.Warn, []string{"consumer main is shedding fixes: its spool"}},
		"a dead sink is not called slow": {consumer(func(c *report.Consumer) {
			c.Mode, c.Bottleneck = report.Degraded, report.BottleneckSink
			c.Sinks = []report.Sink{{Name: "mqtt", Down: true, Backlog: 7, Error: "refused"}}
		}), report.Warn, []string{"consumer main is degraded: none of its sinks", "sink mqtt of consumer main is down, with a backlog of 7: refused"}},
		"failures first": {func(h *report.Health) {
			h.Receiver.State, h.Store.Error = report.ReceiverNoFix, "disk full"
		}, report.Fail, []string{"state cannot be stored: disk full", "the receiver has no fix"}},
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

func TestText(t *testing.T) {
	h := healthy()
	h.Zones.Error = "zone \x1b[2J\tx"
	h.Rate = report.Rate{State: report.RateNormal, TargetHz: 10, Changes: 2}
	h.Consumers["archive"] = report.Consumer{
		Mode: report.Full, Spool: &report.Spool{Backlog: 900, BacklogAgeS: 90, Bytes: 25, MaxBytes: 100},
		Sinks: []report.Sink{{Name: "mqtt", Down: true, Error: "refused", Backlog: 3, BacklogAgeS: 61.5}},
	}
	Judge(&h)
	const want = `WARN: gnssd 1.2.3, up 1h2m5s
  - sink mqtt of consumer archive is down, with a backlog of 3: refused
  - a layer failed to load, so the previous zones stay in force: zone  [2J x

Receiver  ok, 10.0 Hz, /dev/ttyACM0 at 115200 baud
Read      fixes 812, bad sentences 0, reconnects 0
Rate      normal, target 10 Hz, changes 2
Zones     2, layers 1, reloads 0
Events    enter 0, exit 0, dwell 0, gap 0

CONSUMER  MODE  PRESSURE  QUEUE  AGE P99  FULL  DEGRADED  SHED  DECIMATED
archive   full  0%        0/0    0.0 ms   0     0         0     0
main      full  0%        0/23   0.4 ms   790   20        2     0

SINK             STATE     DELIVERED  LOST  SET ASIDE  BACKLOG
archive/mqtt     down      0          0     0          3, oldest 1m1s
archive (spool)  25% full  -          -     -          900, oldest 1m30s
main/stdout      up        799        0     0          0
`
	if got := Text(&h); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
