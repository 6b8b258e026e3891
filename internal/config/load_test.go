package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) (*Config, error) {
	t.Helper()
	return Load(write(t, filepath.Join(t.TempDir(), "gnssd.yaml"), text), Overrides{})
}

func mustLoad(t *testing.T, text string) *Config {
	t.Helper()
	c, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	c.Digest = "" // Tests compare the settings of different files.
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDefault(t *testing.T) {
	t.Setenv("GNSSD_LOG_LEVEL", "debug")
	equal(t, Default(), &Config{
		Receiver:     Receiver{Protocol: "auto", ExpectWithin: 3 * time.Second},
		ZonesRefresh: 5 * time.Minute,
		Geofence:     Geofence{MaxGap: 15 * time.Second, MinRateHz: 2, StopAfter: time.Minute, Signal: Signal{LostAfter: 30 * time.Second}},
		Ladder:       Ladder{0.7, 0.3, 30 * time.Second, time.Minute, GeometryAuto},
		Consumers: []Consumer{{
			Name: "main", LatencyBudget: 2 * time.Second, Policy: DropOldest, Workers: 2, Burst: 1, MinRateHz: 0.5,
			Capacity: 23, CapacityWhy: "10 Hz (assumed) x 2s x 1.15 = 23", MaxBytes: 256 << 20,
			Types: record.DefaultTypes, Heartbeat: 5 * time.Minute, Sinks: []Sink{{Type: Stdout, Name: "stdout", DefaultName: true}},
		}},
		Outbox:   Outbox{64 << 20, SyncBefore},
		Recorder: Recorder{MaxBytes: 256 << 20},
		HTTP:     HTTP{Listen: "127.0.0.1:2948"},
		LogLevel: "info",
	})
}

func TestFilesThatSayNothing(t *testing.T) {
	for _, text := range []string{
		"", "# a comment\n", "---\n", "{}", "receiver:\nzones:\nconsumers:\n", "consumers: [{}]", "consumers: [{sinks: []}]",
		`{"receiver": {"rate_hz": null, "baud": null}, "state_dir": ~}`,
	} {
		c := mustLoad(t, text)
		c.StateDir = ""
		equal(t, c, Default())
	}
}

func TestEveryKey(t *testing.T) {
	dir := t.TempDir()
	c, err := Load(write(t, filepath.Join(dir, "gnssd.yaml"), `
receiver: {device: "tcp://[::1]:5000", baud: 9600, protocol: UBX, rate_hz: 5, expect_within: 1.5s, start: [gnss-on, now]}
gateway: truck7
zones: [site.kml, {path: /srv/zones, name_from: ref, radius_m: 25}, "https://example.com/a//b.geojson?v=1"]
zones_refresh: 1h30m
geofence: {margin_m: 0, dwell: 5 m, max_gap: 20s, min_rate_hz: 1, speed_limit: 10 m/s, stop_after: 2m}
ladder: {degrade_at: 0.9, recover_at: .1, sustained: 1s, restore_after: 2s, geometry: exact}
outbox: {max_bytes: 64MB, sync: after}
nmea: {listen: "localhost:10110"}
chrony: {socket: /run/c.sock}
ntrip: {url: "ntrip://u:p@caster/M", send_position: yes}
recorder: {dir: raw, max_bytes: 1MiB}
http: {listen: ":80", token: 0123}
gpsd: {listen: "[::1]:2947"}
state_dir: ../state
log_level: warn
consumers:
  - name: no
    latency_budget: 250ms
    policy: spool
    capacity: 010
    workers: 4.0
    sample: 10s
    burst: "3"
    min_rate_hz: 2
    promise_within: 3s
    tick_within: 500us
    max_bytes: 1.5 GiB
    emit: [event, Stop]
    zones: site/g*
    max_age: 30s
    fields: [lat, zones]
    sinks:
      - {type: file, path: a.jsonl}
      - {type: file, path: /b.jsonl, max_bytes: 4096, keep: 0}
      - {type: exec, command: [bin/gate, ./open, 007, true, "", null]}
      - {type: exec, name: log, command: logger, attempts: 1, timeout: 1s}
      - {type: webhook, url: "HTTPS://example.com/In", hmac_key: k, ca_file: ca.pem, headers: [{name: X-A.b, value: 1e3}]}
      - {type: mqtt, url: "mqtts://broker", topic: Fleet/1/, client_id: c, username: u, password: " p ", cert_file: c, key_file: k}
`), Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	emitted := record.CrossingTypes | record.TypesOf(record.TypeStop)
	equal(t, c, &Config{
		Digest:       c.Digest,
		Receiver:     Receiver{"tcp://[::1]:5000", 9600, "ubx", 5, 1500 * time.Millisecond, []string{"gnss-on", "now"}, nil},
		Gateway:      "truck7",
		Layers:       []ZoneSource{{Path: dir + "/site.kml"}, {Path: "/srv/zones", NameFrom: "ref", RadiusM: 25}, {Path: "https://example.com/a//b.geojson?v=1"}},
		ZonesRefresh: 90 * time.Minute,
		Geofence:     Geofence{new(0.0), 5 * time.Minute, 20 * time.Second, 1, 10, 2 * time.Minute, Signal{LostAfter: 30 * time.Second}},
		Ladder:       Ladder{0.9, 0.1, time.Second, 2 * time.Second, GeometryExact},
		Outbox:       Outbox{64_000_000, SyncAfter},
		HTTP:         HTTP{":80", "0123"},
		GPSD:         Server{"[::1]:2947"},
		NMEA:         Server{"localhost:10110"},
		Chrony:       Chrony{"/run/c.sock"},
		NTRIP:        NTRIP{"ntrip://u:p@caster/M", true},
		Recorder:     Recorder{dir + "/raw", 1 << 20},
		StateDir:     filepath.Dir(dir) + "/state",
		LogLevel:     "warn",
		Consumers: []Consumer{{
			Name: "no", LatencyBudget: 250 * time.Millisecond, Policy: Spool, Capacity: 10, CapacityWhy: "set by the capacity key",
			Workers: 4, Sample: 10 * time.Second, Burst: 3, MinRateHz: 2, PromiseWithin: 3 * time.Second,
			TickWithin: 500 * time.Microsecond, MaxBytes: 3 << 29,
			Gateway: "truck7", MinRateSet: true, Types: emitted, Named: emitted, Zones: []string{"site/g*"}, MaxAge: 30 * time.Second,
			Heartbeat: 5 * time.Minute, Omit: ^record.FieldsOf("type", "lat", "zones", "maybe", "resent"),
			Sinks: []Sink{
				{Type: File, Name: "file", DefaultName: true, Path: dir + "/a.jsonl", MaxBytes: 64 << 20, Keep: 4},
				{Type: File, Name: "file-2", DefaultName: true, Path: "/b.jsonl", MaxBytes: 4096},
				{
					Type: Exec, Name: "exec", DefaultName: true, Attempts: 3, Timeout: 10 * time.Second,
					Command: []string{dir + "/bin/gate", "./open", "007", "true", "", "null"},
				},
				{Type: Exec, Name: "log", Command: []string{"logger"}, Attempts: 1, Timeout: time.Second},
				{
					Type: Webhook, Format: format.NDJSON, Name: "webhook", DefaultName: true, URL: "https://example.com/In", Timeout: 10 * time.Second, Batch: 100,
					HMACKey: "k", CAFile: dir + "/ca.pem", Headers: []Header{{"X-A.b", "1e3"}},
				},
				{
					Type: MQTT, Format: format.JSON, Presence: PresenceRetained, KeepAlive: time.Minute, Name: "mqtt", DefaultName: true, URL: "mqtts://broker", Timeout: 5 * time.Second, Topic: "Fleet/1",
					ClientID: "c", Username: "u", Password: " p ", CertFile: dir + "/c", KeyFile: dir + "/k",
				},
			},
		}},
	})
}

func TestConsumersMayShareAFile(t *testing.T) {
	c := mustLoad(t, "consumers: [{name: a, sinks: &both [{type: file, path: x}]}, {name: b, sinks: *both}]")
	equal(t, c.Consumers[0].Sinks, c.Consumers[1].Sinks)
}

func TestCapacityAndFloorFollowTheBudget(t *testing.T) {
	for _, want := range []struct {
		rate, budget string
		capacity     int
		floor        float64
	}{
		{"20", "150ms", 3, 1 / 0.15},
		{"20", "4s", 92, 0.25},
		{"null", "3s", 35, 1.0 / 3}, // 34.5
		{"1", "10ms", 1, 100},       // the floor may be above the rate
		{"1", "1m", 69, 0.2},
	} {
		c := mustLoad(t, "receiver: {rate_hz: "+want.rate+"}\nconsumers: [{latency_budget: "+want.budget+"}]").Consumers[0]
		equal(t, c.Capacity, want.capacity)
		equal(t, c.MinRateHz, want.floor)
	}
}

func TestFlagsWinOverVariablesOverTheFile(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "gnssd.yaml"), "receiver: {device: a, baud: 4800, protocol: mtk}\nzones: [a]")
	work := t.TempDir()
	t.Chdir(work)
	t.Setenv("GNSSD_RECEIVER_DEVICE", "pci-0000:00:14.0-usb-0:1:1.0")
	t.Setenv("GNSSD_RECEIVER_BAUD", "auto")
	t.Setenv("GNSSD_RECEIVER_PROTOCOL", "")
	t.Setenv("GNSSD_RECEIVER_RATE_HZ", "20")
	t.Setenv("GNSSD_HTTP_LISTEN", "off")
	for _, foreign := range []string{"GNSSD_ZONE", "GNSSD_CONSUMER", "GNSSD_HTTP_PORT", "GNSSD_RECEIVER", "GNSSD_GEOFENCE"} {
		t.Setenv(foreign, "x")
	}

	c, err := Load(path, Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.Receiver, Receiver{work + "/pci-0000:00:14.0-usb-0:1:1.0", 0, "mtk", 20, 3 * time.Second, nil, nil})
	equal(t, c.Consumers[0].Capacity, 46)
	equal(t, c.HTTP.Listen, "")

	t.Setenv("HOME", "/home/pat")
	if c, err = Load(path, Overrides{Device: "gpsd://host:2947", Zones: []string{"b,c.kml", "~/d"}}); err != nil {
		t.Fatal(err)
	}
	equal(t, c.Receiver.Device, "gpsd://host:2947")
	equal(t, c.Layers, []ZoneSource{{Path: work + "/b,c.kml"}, {Path: "/home/pat/d"}})
}

func TestStateDirFallsBack(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_STATE_HOME", "STATE_DIRECTORY"} {
		t.Setenv(name, "")
	}
	for _, step := range [][3]string{
		{"HOME", "", "/var/lib/gnssd"},
		{"HOME", "/home/pat", "/home/pat/.local/state/gnssd"},
		{"XDG_STATE_HOME", "/xdg", "/xdg/gnssd"},
		{"STATE_DIRECTORY", "/var/lib/a:/var/lib/b", "/var/lib/a"},
		{"GNSSD_STATE_DIR", "/chosen", "/chosen"},
	} {
		t.Setenv(step[0], step[1])
		equal(t, mustLoad(t, "").StateDir, step[2])
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "receiver:\n  device: /dev/ttyS0\nconsumers:\n  - name: a\n    workers: 3\n  - name: b\n    workers: 3\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"trailing blanks":  strings.ReplaceAll(clean, "\n", " \t\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           string(wide),
		"no last line end": strings.TrimSpace(clean),
		"document marks":   "---\n" + clean + "---\n",
		"merged":           "receiver: {device: /dev/ttyS0}\nconsumers: [&a {name: a, workers: 3}, {<<: *a, name: b}]",
		"merged in a loop": "receiver: {device: /dev/ttyS0}\nconsumers: [&a {<<: *a, name: a, workers: &n 3}, {name: b, workers: *n}]",
		"JSON with tabs": "{\n\t\"receiver\":{\"device\":\"/dev/ttyS0\"},\n" +
			"\t\"consumers\":[{\"name\":\"a\",\"workers\":3},{\"name\":\"b\",\"workers\":3}]\n}",
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustLoad(t, text), mustLoad(t, clean)) })
	}
}
