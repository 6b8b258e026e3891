package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

// runBackEnd is runConfiguration for the one under a heading of docs/backends.md.
func runBackEnd(t *testing.T, heading string, replacements ...string) (d *rig.Daemon, driveUntil func(string, func() bool)) {
	page, err := os.ReadFile("../../docs/backends.md")
	rig.Check(t, err)
	found := regexp.MustCompile("(?s)## " + heading + "\n```yaml\n(.*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatal("no configuration under ", heading)
	}
	return runConfiguration(t, found[1], replacements...)
}

// runConfiguration runs one with its outside world replaced, and returns a function that drives until something holds.
func runConfiguration(t *testing.T, text []byte, replacements ...string) (d *rig.Daemon, driveUntil func(string, func() bool)) {
	t.Parallel()
	line := rig.NewLine(t)
	d = rig.NewDaemon(t, line.Path, strings.NewReplacer(replacements...).Replace(string(text)))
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
