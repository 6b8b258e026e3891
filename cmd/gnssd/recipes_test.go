package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

// What the sample commands write to their relay.
const (
	relayOn  = "\xa0\x01\x01\xa2"
	relayOff = "\xa0\x01\x00\xa1"
)

// vehicle runs a recipe, with its sample command. The test is its receiver and its relay.
type vehicle struct {
	*rig.Daemon
	t           *testing.T
	line, relay *rig.Line
	switched    string // all that the relay has been sent

	now     time.Time // by the receiver's clock
	period  time.Duration
	x, y    float64
	quality string // as in GGA
}

// newVehicle loads a recipe with its outside world replaced, and site.geojson holding the features.
func newVehicle(t *testing.T, recipe string, features []string, replacements ...string) *vehicle {
	t.Parallel()
	recipes, err := filepath.Abs("../../configs/recipes")
	rig.Check(t, err)
	text, err := os.ReadFile(filepath.Join(recipes, recipe+".yaml"))
	rig.Check(t, err)
	v := &vehicle{t: t, line: rig.NewLine(t), relay: rig.NewLine(t), now: time.Now(), period: time.Second, quality: "1"}
	replacements = append(replacements, "/var/log/gnssd/", "", "/run/chrony", "chrony", ":10111", ":0", ":2947", ":0",
		"/usr/local/bin", recipes, "/dev/serial/by-id/usb-1a86_USB_Serial-if00-port0", v.relay.Path)
	v.Daemon = rig.NewDaemon(t, v.line.Path, strings.NewReplacer(replacements...).Replace(string(text)))
	rig.Check(t, os.Mkdir(v.Path("zones"), 0o700))
	rig.WriteLayer(t, v.Path("site.geojson"), features...)
	v.Start()
	v.AwaitPort()
	return v
}

var ggaQuality = regexp.MustCompile(`\$(..GGA(?:,[^,]*){5}),1,(.*)\*..`)

// epoch sends the next fix at once.
func (v *vehicle) epoch(speedMPS, courseDeg float64) {
	v.now = v.now.Add(v.period)
	at := rig.At(v.x, v.y)
	text := sim.AppendEpoch(nil, v.now, at.Lon(), at.Lat(), speedMPS, courseDeg, false)
	v.line.Pour(ggaQuality.ReplaceAllFunc(text, func(gga []byte) []byte {
		body := string(ggaQuality.ReplaceAll(gga, []byte("$1,"+v.quality+",$2")))
		return []byte("$" + body + "*" + nmea.Checksum(body))
	}))
}

func (v *vehicle) driveTo(x, y, speedMPS float64) {
	course := math.Mod(math.Atan2(x-v.x, y-v.y)*180/math.Pi+360, 360)
	for left := math.Round(math.Hypot(x-v.x, y-v.y) / speedMPS / v.period.Seconds()); left > 0; left-- {
		v.x += (x - v.x) / left
		v.y += (y - v.y) / left
		v.epoch(speedMPS, course)
	}
}

func (v *vehicle) stand(duration time.Duration) {
	for range duration / v.period {
		v.epoch(0, 0)
	}
}

// standUntil keeps to the host's pace.
func (v *vehicle) standUntil(what string, holds func() bool) {
	v.t.Helper()
	ticker := time.NewTicker(v.period)
	defer ticker.Stop()
	rig.Until(v.t, what, func() bool {
		<-ticker.C
		v.epoch(0, 0)
		return holds()
	})
}

// relayHas says whether what the relay was sent so far ends in the given bytes.
func (v *vehicle) relayHas(ending string) func() bool {
	return func() bool {
		v.switched += string(v.relay.Receive())
		return strings.HasSuffix(v.switched, ending)
	}
}

func fileHas(path, pattern string) func() bool {
	wanted := regexp.MustCompile(pattern)
	return func() bool {
		data, _ := os.ReadFile(path)
		return wanted.Match(data)
	}
}

// gateLine is a line across a drive that runs north.
func gateLine(t *testing.T, name string, fromX, toX, y float64) string {
	ends, err := json.Marshal([][2]float64{rig.At(fromX, y), rig.At(toX, y)})
	rig.Check(t, err)
	return `{"type":"Feature","properties":{"name":"` + name + `","cross":"left"},"geometry":{"type":"LineString","coordinates":` + string(ends) + `}}`
}

// The road runs east, and the gate is 35 m up a drive that leaves it at 400 m.
func TestGateRecipeOpensForTheDriveAndNotTheRoad(t *testing.T) {
	v := newVehicle(t, "gate", []string{gateLine(t, "gate-in", 388, 412, 12), gateLine(t, "gate-out", 412, 388, 60)})
	v.driveTo(800, 0, 22)
	v.stand(5 * time.Second)
	v.driveTo(400, 0, 8)
	v.driveTo(400, 30, 3)
	rig.Until(t, "the gate to open from outside", v.relayHas(relayOn+relayOff))
	v.driveTo(400, 100, 3)
	v.stand(time.Minute)
	v.driveTo(400, 40, 3)
	rig.Until(t, "the gate to open from inside", v.relayHas(relayOn+relayOff+relayOn+relayOff))
	v.driveTo(400, 0, 3)
	v.driveTo(0, 0, 8)
	v.Stop()
	var crossed []string
	for _, r := range rig.Only(rig.Read(t, v.Path("events.jsonl")), record.TypeCross) {
		crossed = append(crossed, r.Zone)
	}
	if !slices.Equal(crossed, []string{"site/gate-in", "site/gate-out"}) {
		t.Errorf("crossed %v", crossed)
	}
}

func (v *vehicle) zone(arguments ...string) outcome {
	return gnssd(v.t, nil, append([]string{"zone", "--config", v.Path("gnssd.yaml")}, arguments...)...)
}

// anchor drops the anchor, and waits until it is watched.
func (v *vehicle) anchor(radius string) {
	v.t.Helper()
	v.standUntil("the anchor to drop", func() bool { return v.zone("here", "anchor", "--radius", radius, "--watch", "20s").code == 0 })
	v.standUntil("the circle", fileHas(v.Path("logbook.jsonl"), `"type":"enter"`))
}

func TestBoatRecipeRingsWhileItDrags(t *testing.T) {
	v := newVehicle(t, "boat", nil)
	v.period = 200 * time.Millisecond
	v.anchor("10")
	v.driveTo(120, 0, 1)
	v.standUntil("the siren, again and again", v.relayHas(relayOn+relayOn+relayOn))
	if got := v.zone("rm", "anchor"); got.code != 0 {
		t.Fatalf("%+v", got)
	}
	v.standUntil("silence", v.relayHas(relayOff))
	rig.Until(t, "the logbook", fileHas(v.Path("logbook.jsonl"), `"type":"fix"`))
	v.Stop()
	if got := gnssd(t, nil, "visits", v.Path("recordings")); !strings.Contains(got.stdout, "anchor/anchor,") {
		t.Errorf("%+v", got)
	}
}

func TestBoatRecipeDropsNoAnchorByDeadReckoning(t *testing.T) {
	v := newVehicle(t, "boat", nil)
	v.period = 200 * time.Millisecond
	v.anchor("40")
	v.quality = "6"
	v.standUntil("dead reckoning", func() bool {
		state, _ := v.Get("/state")
		return bytes.Count(state, []byte(`"quality":"estimated"`)) == 2 // The signal's, and the believed fix's.
	})
	if got := v.zone("here", "anchor", "--radius", "40"); got.code != 1 || !strings.Contains(got.stderr, "no fresh fix") {
		t.Errorf("%+v", got)
	}
}

func TestBoatRecipeRingsWhenTheReceiverIsUnplugged(t *testing.T) {
	v := newVehicle(t, "boat", nil, "lost_after: 30s", "lost_after: 2s")
	v.period = 200 * time.Millisecond
	v.anchor("40")
	v.line.Unplug()
	rig.Until(t, "the siren", v.relayHas(relayOn))
	rig.Until(t, "the cause", fileHas(v.Path("logbook.jsonl"), `"type":"alarm".*"cause":"signal"`))
}

func TestBoatRecipeKeepsASpoofedTimeFromChrony(t *testing.T) {
	v := newVehicle(t, "boat", nil)
	v.period = 200 * time.Millisecond
	chrony, err := net.ListenPacket("unixgram", v.Path("chrony.gnssd.sock"))
	rig.Check(t, err)
	defer chrony.Close()
	sampled := func() (some bool) {
		rig.Check(t, chrony.SetReadDeadline(time.Now().Add(20*time.Millisecond)))
		for {
			if _, _, err := chrony.ReadFrom(make([]byte, 64)); err != nil {
				return some
			}
			some = true
		}
	}
	v.standUntil("a sample", sampled)
	paced := time.Now().Add(11 * time.Second) // The host's clock is a witness only after 10 s.
	v.standUntil("the clocks to have kept pace", func() bool { return !sampled() && time.Now().After(paced) })

	v.now = v.now.Add(56 * time.Minute)
	over := time.Now().Add(4 * time.Second)
	v.standUntil("chrony's turn to pass", func() bool {
		if sampled() {
			t.Fatal("chrony was given the false time")
		}
		return time.Now().After(over)
	})
	rig.Until(t, "the logbook", fileHas(v.Path("logbook.jsonl"), `"type":"signal".*"cause":"clock"`))
}

// newTruck runs the fleet's recipe, and returns the file in which the server keeps a record a line.
func newTruck(t *testing.T, replacements ...string) (v *vehicle, received string) {
	received = filepath.Join(t.TempDir(), "received")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") != "application/json" {
			return // Node-RED would not unpack it
		}
		if body, err := gzip.NewReader(r.Body); err == nil && r.Header.Get("X-Gnssd-Gateway") == "truck7" {
			text, _ := io.ReadAll(body)
			before, _ := os.ReadFile(received)
			text = bytes.ReplaceAll(text, []byte(`{"type"`), []byte("\n"+`{"type"`))
			_ = os.WriteFile(received, append(before, text...), 0o600) // the test waits for it
		}
	}))
	t.Cleanup(server.Close)
	return newVehicle(t, "fleet", nil, append(replacements, "https://fleet.example.com", server.URL)...), received
}

func TestFleetRecipeSendsTheParkingPlaceBeforeThePowerGoes(t *testing.T) {
	v, received := newTruck(t)
	v.driveTo(300, 0, 10)
	v.driveTo(300, 200, 10)
	v.stand(24 * time.Second)
	rig.Until(t, "the parking place", fileHas(received, `{"type":"fix","time":.*"speed_mps":0[,}]`))
}

func TestFleetRecipeReportsACutAntenna(t *testing.T) {
	v, received := newTruck(t, "lost_after: 30s", "lost_after: 3s")
	say := func(body string) { v.line.Pour([]byte("$" + body + "*" + nmea.Checksum(body) + "\r\n")) }
	say("GPTXT,01,01,02,ANTSTATUS=OK")
	v.driveTo(300, 0, 10)
	say("GPTXT,01,01,02,ANTSTATUS=OPEN")
	for range 5 {
		v.now = v.now.Add(v.period)
		say("GPRMC," + v.now.UTC().Format("150405.00,V,,,,,,,020106,,,N"))
	}
	rig.Until(t, "the loss, with its place", fileHas(received, `"type":"signal".*"lat":.*"cause":"antenna"`))
}

func TestRTKRecipeTellsOfAFallToFloat(t *testing.T) {
	broker, caster := sinktest.StartBroker(t), rig.StartCaster(t, 50*time.Millisecond)
	controller := broker.Subscribe("machine/fix", "machine/signal")
	site := broker.Subscribe("gnssd/dozer3/overspeed", "gnssd/dozer3/signal")
	v := newVehicle(t, "rtk", []string{rig.Box("pit", 200, -20, 220, 20)}, "{credential: ntrip-url}", caster.URL(),
		"mqtt://localhost:1883", broker.URL(), "mqtts://broker.example.com", broker.URL())
	v.period = 100 * time.Millisecond
	hears := func(subscriber *sinktest.Subscriber, want string) {
		v.standUntil(want, func() bool {
			return slices.ContainsFunc(subscriber.Messages(), func(m sinktest.Message) bool { return strings.Contains(m.Payload, want) })
		})
	}
	v.quality = "4"
	hears(controller, `"quality":"rtk_fixed"`)
	v.driveTo(50, 0, 10)
	hears(site, `"state":"over"`)
	v.standUntil("corrections", func() bool { return v.Health().Corrections.Messages > 0 })

	v.quality = "5"
	v.stand(4 * time.Second)
	hears(controller, `"state":"degraded"`)
	hears(site, `"state":"degraded"`)
	v.quality = "1"
	hears(controller, `"quality":"gps"`)
	if health := v.Health(); health.Status == "ok" || health.Signal.Quality != "gps" {
		t.Errorf("health is %s, with %+v", health.Status, health.Signal)
	}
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
