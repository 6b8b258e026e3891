package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

const noteEvent = "sh, -c, 'echo $GNSSD_TYPE $GNSSD_ZONE >>$RAN'"

// runRecipe runs a recipe with its outside world replaced, and returns a function that drives until something holds.
func runRecipe(t *testing.T, recipe string, replacements ...string) (d *rig.Daemon, driveUntil func(string, func() bool)) {
	text, err := os.ReadFile("../../configs/recipes/" + recipe + ".yaml")
	rig.Check(t, err)
	return runConfiguration(t, text, replacements...)
}

// runBackEnd is runRecipe for the configuration under a heading of docs/backends.md.
func runBackEnd(t *testing.T, heading string, replacements ...string) (d *rig.Daemon, driveUntil func(string, func() bool)) {
	page, err := os.ReadFile("../../docs/backends.md")
	rig.Check(t, err)
	found := regexp.MustCompile("(?s)## " + heading + "\n```yaml\n(.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatal("no configuration under ", heading)
	}
	return runConfiguration(t, found[1], replacements...)
}

func runConfiguration(t *testing.T, text []byte, replacements ...string) (d *rig.Daemon, driveUntil func(string, func() bool)) {
	t.Parallel()
	line := rig.NewLine(t)
	d = rig.NewDaemon(t, line.Path, strings.NewReplacer(append(replacements, "/var/log/gnssd/", "")...).Replace(string(text)))
	rig.Check(t, os.Mkdir(d.Path("zones"), 0o700))
	rig.WriteLayer(t, d.Path("site.geojson"), rig.With(rig.Box("gate-1", 200, -20, 220, 20), `"approach_m":50`))
	rig.WriteLayer(t, d.Path("zones/anchor.geojson"), rig.Box("swing", -50, -50, 50, 50))
	d.Env = append(d.Env, "RAN="+d.Path("ran"))
	d.Start()
	drive, sent := rig.NewDrive(10, rig.At(0, 0), rig.At(400, 0), rig.At(400, 300)), 0
	return d, func(what string, holds func() bool) {
		t.Helper()
		rig.Until(t, what, func() bool {
			line.Send(drive.Epochs(sent, sent+1, time.Second))
			sent++
			return holds()
		})
	}
}

func fileHas(path, text string) func() bool {
	return func() bool {
		data, _ := os.ReadFile(path)
		return bytes.Contains(data, []byte(text))
	}
}

func TestGateRecipe(t *testing.T) {
	d, driveUntil := runRecipe(t, "gate", "/usr/local/bin/open-gate", noteEvent)
	driveUntil("the gate to open", fileHas(d.Path("ran"), "approach site/gate-1\n"))
	driveUntil("the log", fileHas(d.Path("events.jsonl"), `"type":"exit"`))
}

func TestBoatRecipe(t *testing.T) {
	d, driveUntil := runRecipe(t, "boat", "/usr/local/bin/sound-alarm", noteEvent,
		":10110", ":0", ":2947", ":0", "/run/chrony", "chrony")
	driveUntil("the alarm", fileHas(d.Path("ran"), "exit anchor/swing\n"))
	driveUntil("the logbook", fileHas(d.Path("logbook.jsonl"), `"type":"fix"`))
	d.Stop()
	if got := gnssd(t, nil, "visits", d.Path("recordings")); !strings.Contains(got.stdout, "anchor/swing,") {
		t.Errorf("%+v", got)
	}
}

func TestFleetRecipe(t *testing.T) {
	received := filepath.Join(t.TempDir(), "received")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") != "application/json" {
			return // Node-RED would not unpack it
		}
		if body, err := gzip.NewReader(r.Body); err == nil && r.Header.Get("X-Gnssd-Gateway") == "truck7" {
			text, _ := io.ReadAll(body)
			before, _ := os.ReadFile(received)
			_ = os.WriteFile(received, append(before, text...), 0o600) // the test waits for it
		}
	}))
	t.Cleanup(server.Close)
	_, driveUntil := runRecipe(t, "fleet", "https://fleet.example.com", server.URL)
	driveUntil("an event", fileHas(received, `"type":"exit"`))
	driveUntil("a short fix", fileHas(received, `{"type":"fix","time":`))
}

func consumerOf(t *testing.T, d *rig.Daemon) config.Consumer {
	c, err := config.Load(d.Path("gnssd.yaml"), config.Overrides{})
	rig.Check(t, err)
	return c.Consumers[0]
}

// firstFix drives until a subscriber has a message that holds the given key.
func firstFix(subscriber *sinktest.Subscriber, driveUntil func(string, func() bool), key string) []byte {
	hasKey := func(m sinktest.Message) bool { return strings.Contains(m.Payload, `"`+key+`":`) }
	driveUntil("a fix", func() bool { return slices.ContainsFunc(subscriber.Messages(), hasKey) })
	messages := subscriber.Messages()
	return []byte(messages[slices.IndexFunc(messages, hasKey)].Payload)
}

func TestThingsBoardRecipeKeepsToTheCloudsLimits(t *testing.T) {
	broker := sinktest.StartBroker(t)
	subscriber := broker.Subscribe("v1/devices/me/telemetry")
	d, driveUntil := runBackEnd(t, "ThingsBoard", "mqtts://thingsboard.example.com", broker.URL())
	var fix struct{ Values map[string]json.RawMessage }
	rig.Check(t, json.Unmarshal(firstFix(subscriber, driveUntil, "course_deg"), &fix))
	// The hour's limit is the tightest of the three.
	keysAnHour := float64(len(fix.Values)) * consumerOf(t, d).Sinks[0].MaxRate * 3600
	if keysAnHour == 0 || keysAnHour > 14_000 {
		t.Errorf("a backlog would go at %.0f keys an hour (0 is no limit), with %s", keysAnHour, fix.Values)
	}
}

func TestAzureRecipeFitsAFreeHubAndCanBeRouted(t *testing.T) {
	broker := sinktest.StartBroker(t)
	subscriber := broker.Subscribe("devices/truck7/messages/events/$.ct=application%2Fjson&$.ce=utf-8")
	d, driveUntil := runBackEnd(t, "Azure IoT Hub", "mqtts://HUB.azure-devices.net", broker.URL(), "{file: /run/gnssd-token/sas}", "token")
	fix := firstFix(subscriber, driveUntil, "lat")
	sample := consumerOf(t, d).Sample
	if len(fix) > 512 || 8000*sample < 24*time.Hour {
		t.Errorf("a fix of %d bytes goes each %v", len(fix), sample)
	}
}

func TestRTKRecipe(t *testing.T) {
	broker, caster := sinktest.StartBroker(t), rig.StartCaster(t, 50*time.Millisecond)
	subscriber := broker.Subscribe("machine/fix", "gnssd/dozer3/overspeed")
	d, driveUntil := runRecipe(t, "rtk", "{credential: ntrip-url}", caster.URL(),
		"mqtt://localhost:1883", broker.URL(), "mqtts://broker.example.com", broker.URL())
	for _, want := range []string{`"quality":"gps"`, `"state":"over"`} {
		driveUntil(want, func() bool {
			return slices.ContainsFunc(subscriber.Messages(), func(m sinktest.Message) bool { return strings.Contains(m.Payload, want) })
		})
	}
	driveUntil("corrections", func() bool { return d.Health().Corrections.Messages > 0 })
}

func TestTheTutorialsFilesPassCheck(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	rig.Check(t, err)
	dir := t.TempDir()
	for _, file := range regexp.MustCompile("(?s)as `([a-z.]+)`.*?```[a-z]+\n(.*?)```").FindAllSubmatch(page, -1) {
		rig.Check(t, os.WriteFile(filepath.Join(dir, string(file[1])), file[2], 0o600))
	}
	if got := gnssd(t, nil, "check", "--config", filepath.Join(dir, "gnssd.yaml")); got.code != 0 || !strings.Contains(got.stdout, "2 zones") {
		t.Errorf("%+v", got)
	}
}
