package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

var eventID = regexp.MustCompile(`"id":"[^"]*",`)

// withoutIDs returns each event once, without its id.
func withoutIDs(records string) string {
	var events strings.Builder
	seen := map[string]bool{}
	for line := range strings.Lines(records) {
		if id := eventID.FindString(line); !seen[id] {
			seen[id] = true
			events.WriteString(strings.Replace(line, id, "", 1))
		}
	}
	return events.String()
}

func TestARecordersFolderGivesTheDaemonsEvents(t *testing.T) {
	t.Parallel()
	const yaml = "zones: [site.geojson]\nrecorder: {dir: tape}\nconsumers: [{name: main, emit: [event], sinks: [{type: file, path: live.jsonl}]}]\n"
	line, drive := rig.NewLine(t), rig.NewDrive(10, rig.At(-105, 0), rig.At(5000, 0))
	d := rig.NewDaemon(t, line.Path, yaml+"geofence: {dwell: 4s}")
	rig.WriteLayer(t, d.Path("site.geojson"), yard, rig.Box("road", 200, -50, 1200, 50))
	live := func() string {
		text, _ := os.ReadFile(d.Path("live.jsonl"))
		return withoutIDs(string(text))
	}
	var sent uint64
	var stream []byte
	begin := func() {
		d.Start()
		rig.Until(t, "the port to be opened and flushed", func() bool { return d.Health().Receiver.Baud > 0 })
		sent = 0
	}
	send := func(from, to int) {
		text := drive.Epochs(from, to, time.Second)
		line.Pour(text)
		stream = append(stream, text...)
		sent += uint64(to - from)
		rig.Until(t, "the fixes", func() bool { h := d.Health(); return h.Receiver.Fixes == sent && h.Tracker.Backlog == 0 })
	}

	begin()
	send(0, 12)
	d.Stop()

	begin() // in the yard
	send(14, 40)
	rig.WriteLayer(t, d.Path("site.geojson"), rig.Box("lane", 250, -50, 1200, 50))
	d.Signal(syscall.SIGHUP)
	rig.Until(t, "the new zones", func() bool { return d.Health().Zones.Count == 1 })
	send(40, 50)
	send(70, 80)
	d.Stop()

	if raw := gnssd(t, nil, "replay", d.Path("tape"), "--format", "raw"); raw.stdout != string(stream) {
		t.Errorf("%d bytes were sent, and %d came back: %s", len(stream), len(raw.stdout), raw.stderr)
	}

	d.Configure(yaml + "geofence: {max_gap: 5s}")
	begin()
	send(82, 90)
	rig.Until(t, "the restart's gap", func() bool { return strings.Count(live(), `"restart"`) == 2 && d.Health().Recorder.Bytes > 0 })
	d.Kill()

	begin()
	send(95, 100)
	send(110, 140)
	d.Stop()

	for _, want := range []string{`"dwell"`, `"zones"`, `"no_fix"`, `"type":"exit","consumer":"main","zone":"site/lane"`} {
		if !strings.Contains(live(), want) {
			t.Fatalf("the daemon gave no %s in\n%s", want, live())
		}
	}
	if got := gnssd(t, nil, "replay", d.Path("tape"), "--emit", "event"); withoutIDs(got.stdout) != live() || got.stderr != "" {
		t.Errorf("the daemon gave\n%s\nand the replay\n%s%s", live(), withoutIDs(got.stdout), got.stderr)
	}
	if tape, events := gnssd(t, nil, "visits", d.Path("tape")), gnssd(t, nil, "visits", d.Path("live.jsonl")); tape != events || strings.Count(tape.stdout, "site/") != 3 {
		t.Errorf("visits: %+v from the folder, %+v from the events", tape, events)
	}
	today := gnssd(t, nil, "replay", d.Path("tape"), "--config", d.Path("gnssd.yaml"), "--emit", "event")
	if strings.Count(today.stderr, "the zones differ") != 1 || strings.Count(today.stderr, "(dwell: 4s, max_gap: 15s)") != 1 || strings.Contains(today.stdout, "yard") {
		t.Errorf("with today's configuration: %+v", today)
	}

	segments, _ := filepath.Glob(d.Path("tape/*.rec"))
	last, err := os.ReadFile(segments[len(segments)-1])
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(segments[len(segments)-1], last[:len(last)-20], 0o600))
	if torn := gnssd(t, nil, "replay", d.Path("tape"), "--emit", "event"); torn.code != 0 || !strings.Contains(torn.stderr, "unfinished") || !strings.HasPrefix(live(), withoutIDs(torn.stdout)) {
		t.Errorf("after a power cut: %+v", torn)
	}
}
