package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

// parkedReceiver stands in the middle of the yard.
func parkedReceiver(t *testing.T) *sim.Receiver {
	r, err := sim.Open(sim.Options{RateHz: 20, Track: sim.Loop(0, rig.At(0, 0))})
	rig.Check(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = r.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait() })
	return r
}

func toFile(name string) string {
	return fmt.Sprintf("{name: %s, sinks: [{type: file, path: %[1]s.jsonl}]}", name)
}

func awaitStory(t *testing.T, path string, want ...string) {
	t.Helper()
	rig.Until(t, fmt.Sprint(want), func() bool { return len(rig.Story(rig.Read(t, path))) >= len(want) })
	if got := rig.Story(rig.Read(t, path)); !slices.Equal(got, want) {
		t.Fatalf("events %q, want %q", got, want)
	}
}

func TestZoneStateOutlastsRestartsAndReloads(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "zones: [site.geojson]\nconsumers: ["+toFile("old")+"]")
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	d.Start()
	awaitStory(t, d.Path("old.jsonl"), "enter site/yard")

	d.Kill()
	d.Configure("zones: [site.geojson]\nconsumers: [" + toFile("old") + ", " + toFile("new") + "]")
	d.Start()
	awaitStory(t, d.Path("new.jsonl"), "enter site/yard")
	if second := gnssd(t, nil, "run", "--config", d.Path("gnssd.yaml"), "--device", d.Path("other")); second.code != 1 || !strings.Contains(second.stderr, d.Path("state")) {
		t.Errorf("a second gnssd on the same folder: %+v", second)
	}

	rig.Until(t, "the restart's gap", func() bool { return d.Health().Tracker.Gaps == 1 })
	rig.WriteLayer(t, d.Path("site.geojson"), rig.Box("lot", -9, -9, 9, 9))
	d.Signal(syscall.SIGHUP)
	for _, name := range []string{"old.jsonl", "new.jsonl"} {
		awaitStory(t, d.Path(name), "enter site/yard", "exit site/yard", "enter site/lot")
	}
	d.Stop()
}

func TestEventsOutlastAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	broker, line := sinktest.StartBroker(t), rig.NewLine(t)
	subscriber := broker.Subscribe("gw/enter", "gw/exit")
	d := rig.NewDaemon(t, line.Path, fmt.Sprintf("zones: [site.geojson]\nconsumers: [{name: a, sinks: [{type: mqtt, url: %q, topic: gw}]}]", broker.URL()))
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	broker.Stop()
	d.Start()
	drive, sent := throughTheYard(), 0
	rig.Until(t, "the exit", func() bool {
		if line.Opened() && d.Health().Receiver.State != status.ReceiverDisconnected {
			line.Pour(drive.Epochs(sent, sent+1, 100*time.Millisecond))
			sent++
		}
		return d.Health().Tracker.Exits == 1
	})
	d.Kill()
	d.Start()
	broker.Start()
	rig.Until(t, "both events", func() bool { return len(subscriber.Messages()) >= 2 })
	if got := subscriber.Messages(); got[0].Topic != "gw/enter" || got[1].Topic != "gw/exit" {
		t.Errorf("%+v", got)
	}
	d.Stop()
}

func TestOverloadLowersTheRateUntilTheStop(t *testing.T) {
	t.Parallel()
	receiver := parkedReceiver(t)
	found := receiver.Settings()
	d := rig.NewDaemon(t, receiver.Path(),
		"ladder: {sustained: 1s}\nconsumers: [{name: a, latency_budget: 1s, emit: [fix], sinks: [{type: exec, command: [sleep, '0.2']}]}]").Start()
	rig.Until(t, "a lower rate", func() bool { return d.Health().Rate.State == status.RateLowered })
	if hz := receiver.RateHz(); hz > 5 || hz < 1 {
		t.Errorf("lowered to %v Hz", hz)
	}
	d.Stop()
	if receiver.Settings() != found {
		t.Errorf("left at %+v, found at %+v", receiver.Settings(), found)
	}
}

func TestStalledOutputHoldsUpNeitherTheWatchdogNorTheStop(t *testing.T) {
	t.Parallel()
	line := rig.NewLine(t)
	d := rig.NewDaemon(t, line.Path, "consumers: [{name: a, latency_budget: 200ms}]")
	systemd, err := net.ListenPacket("unixgram", "@gnssd-test-"+d.Address)
	rig.Check(t, err)
	defer systemd.Close()
	unread, stdout, err := os.Pipe()
	rig.Check(t, err)
	defer unread.Close()
	defer stdout.Close()
	d.Stdout, d.Env = stdout, append(d.Env, "NOTIFY_SOCKET="+systemd.LocalAddr().String(), "WATCHDOG_USEC=300000")
	d.Start()
	rig.Until(t, "the port to be opened", line.Opened)
	drive, sent := throughTheYard(), 0
	rig.Until(t, "the pipe to fill", func() bool {
		line.Pour(drive.Epochs(sent, sent+10, time.Second))
		sent += 10
		return d.Health().Consumers["a"].Pressure > 2
	})

	heard, datagram := "", make([]byte, 4096)
	rig.Check(t, systemd.SetReadDeadline(time.Now().Add(rig.Patience)))
	for after := ""; strings.Count(after, "WATCHDOG=1") < 3; _, after, _ = strings.Cut(heard, "degraded") {
		n, _, err := systemd.ReadFrom(datagram)
		rig.Check(t, err)
		heard += string(datagram[:n])
	}
	if !strings.HasPrefix(heard, "READY=1") {
		t.Errorf("systemd heard %q", heard)
	}
	d.Stop()
}

func TestAClosedStdoutIsASinkThatIsDown(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	closed, stdout, err := os.Pipe()
	rig.Check(t, err)
	defer stdout.Close()
	closed.Close()
	d.Stdout = stdout
	d.Start()
	rig.Until(t, "the sink to be down", func() bool { return d.Health().Consumers["main"].Sinks[0].Down })
	d.Stop()
}

func TestSpoolAndSampleShareOneLedger(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(),
		"zones: [site.geojson]\nconsumers: [{name: a, policy: spool, sample: 200ms, sinks: [{type: file, path: out}]}]")
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	d.Start()
	rig.Until(t, "spooled fixes", func() bool { return d.Health().Consumers["a"].Full >= 3 })
	fixes := rig.Only(rig.Read(t, d.Path("out")), record.TypeFix)
	if c := d.Health().Consumers["a"]; c.Decimated == 0 || c.Shed > 0 || c.Spool == nil ||
		fixes[2].Time.Sub(fixes[1].Time) < 200*time.Millisecond || !slices.Equal(fixes[2].Zones, []string{"site/yard"}) {
		t.Errorf("%+v wrote %+v", c, fixes)
	}
	d.Stop()
}
