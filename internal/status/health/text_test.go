package health

import (
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

func TestTextShowsEveryPart(t *testing.T) {
	h := statustest.Healthy()
	h.Status, h.Reasons = status.Warn, []string{"a layer failed: zone \x1b[2J\tx"}
	h.Rate = status.Rate{State: status.RateNormal, TargetHz: 10, Changes: 2}
	h.Zones.Skipped = 4
	h.Corrections = &status.Corrections{State: status.CorrectionsOK, BytesPerS: 612, AgeS: new(0.8)}
	h.Recorder = &status.Recorder{DiskBytes: 3 << 20, MaxBytes: 256 << 20}
	h.Consumers["archive"] = status.Consumer{
		Mode: status.Full, Spool: &status.Spool{Backlog: 900, BacklogAgeS: 90, Bytes: 25, MaxBytes: 100},
		Sinks: []status.Sink{{Name: "mqtt", Down: true, Backlog: 3, BacklogAgeS: 61.5, SpoolBacklog: 900, SpoolBacklogAgeS: 90, SetAsideKept: 2}},
	}
	const want = `WARN: gnssd 1.2.3, up 1h2m5s
  - a layer failed: zone  [2J x

Signal       ok, rtk_fixed, 10 satellites, HDOP 0.8, within 0.02 m
Receiver     ok, 10.0 Hz, /dev/ttyACM0 at 115200 baud
Read         fixes 812, bad sentences 0, reconnects 0
Rate         normal, target 10 Hz, changes 2
Zones        2, layers 1, skipped features 4, reloads 0
Events       enter 0, exit 0, dwell 0, gap 0, approach 0, overspeed 0, stop 0, move 0, cross 0, signal 0, alarm 0
Corrections  ok, 612 B/s, 0.8 s old, dropped 0
Recorder     3.0 of 256 MiB, dropped 0 B

SINK             STATE     RECORDS
archive/mqtt     down      delivered 0, set aside 2, backlog 903, oldest 1m30s
archive (spool)  25% full  backlog 900, oldest 1m30s
main/stdout      up        delivered 799

CONSUMER  MODE  PRESSURE  QUEUE  AGE P99  FULL  DEGRADED  SHED  DECIMATED
main      full  0%        0/23   0.4 ms   790   20        2     0
`
	if got := Text(&h); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTextHasNoQueuesWhileAllKeepUp(t *testing.T) {
	h := statustest.Healthy()
	statustest.ChangeMain(&h, func(c *status.Consumer) { c.Ledger = status.Ledger{Offered: 9, Full: 9} })
	if got := Text(&h); strings.Contains(got, "QUEUE") || !strings.Contains(got, "main/stdout") {
		t.Errorf("got\n%s", got)
	}
}
