package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got  %v\nwant one line with %s", err, want)
	}
}

func oneSink(keys string) string { return "consumers: [{sinks: [{" + keys + "}]}]" }

var mistakes = [][2]string{
	// Keys.
	{"consumers:\n  - name: a\n    latency_buget: 1s", `gnssd.yaml:3: consumers[0]: unknown key "latency_buget"; did you mean latency_budget?`},
	{"receivr:", `gnssd.yaml:1: unknown key "receivr"; did you mean receiver?`},
	{"receiver: {Device: x}", `did you mean device?`},
	{"receiver: {rate: 5}", `unknown key "rate"; did you mean rate_hz?`},
	{"receiver: {colour: null}", `unknown key "colour"; the keys here are device, baud,`},
	{"receiver:\ndevice: x", `gnssd.yaml:2: unknown key "device"; it belongs under receiver`},
	{"receiver.device: x", `it belongs under receiver, as device`},
	{"receiver: {zones: []}", `it belongs at the top level`},
	{"consumers: [{path: x}]", `it belongs in a sink`},
	{"receiver: {baud:9600}", `"baud" must be followed by a colon and a space`},
	{"ladder: {}\n\nladder: {}", `gnssd.yaml:3: ladder: is already set on line 1`},
	{oneSink("type: stdout, type: file"), `consumers[0].sinks[0].type: is already set`},

	// Keys that conflict, and units.
	{"receiver: {init: UBX 06 01, protocol: none}", `receiver.init: is written to the receiver`},
	{"receiver: {init: [$PMTK838,1]}", `put quotes round each`},
	{"receiver: {init: $PMTK838*00}", `should have the checksum 31`},
	{"receiver: {init: [UBX 06 0g]}", `two hexadecimal digits`},
	{"receiver: {init: [UBX b5 62 06 01]}", `gnssd adds b5 62`},
	{"geofence: {speed_limit: 30}", `geofence.speed_limit: "30" has no unit; add km/h`},
	{"consumers: [{simplify_m: 5, latency_budget: 1s}]", `latency_budget: with simplify_m a corner shows one epoch (1s) late`},
	{"consumers: [{simplify_m: 5, sample: 10s}]", `sample: would drop corners`},
	{"consumers: [{heartbeat: 1m}]", `heartbeat: only goes with simplify_m`},
	{"consumers: [{fields: [latitude]}]", `fields[0]: "latitude" is not one of`},
	{"zones: [{radius_m: 5}]", `zones[0]: needs the key path`},
	{"receiver: {protocol: none}\nntrip: {url: 'ntrip://caster/M'}", `ntrip.url: corrections are written to the receiver`},
	{"gpsd: {listen: ':7'}\nnmea: {listen: ':7'}", `nmea.listen: ":7" is also gpsd.listen`},

	// Shapes.
	{"- a", `gnssd.yaml:1: needs "key: value" lines`},
	{"receiver: /dev/ttyS0", `receiver: needs "key: value" lines`},
	{"consumers: {name: a}", `consumers: needs a list`},
	{"consumers:\n  -\n", `consumers[0]: is empty`},
	{"consumers: [" + strings.Repeat("{},", 65) + "]", `has 65 entries; the most is 64`},
	{consumersWithSinks(64, 64, 64, 64, 0), `consumers[4]: brings the sinks of all consumers to 257, and the most is 256`},
	{"receiver: {baud: [9600]}", `receiver.baud: needs a single value`},
	{"receiver:\n  device:\n", `gnssd.yaml:2: receiver.device: has no value`},
	{`receiver: {device: ""}`, `receiver.device: is empty`},
	{"zones:\n  -\n", `zones[0]: has no value`},
	{"zones: [null]", `zones[0]: is empty`},
	{"receiver: {device: “/dev/ttyS0”}", `curly quote`},

	// Values.
	{"consumers: [{latency_budget: 250}]", `consumers[0].latency_budget: "250" has no unit`},
	{"geofence: {dwell: 2 days}", `"2 days" is not a duration`},
	{"geofence: {max_gap: -1s}", `"-1s" is not from 10ms to 24h`},
	{"geofence: {margin_m: 10m}", `"10m" is not a number; write one such as 0.5, with no unit (or write auto)`},
	{"geofence: {margin_m: NaN}", `"NaN" is not from 0 to`},
	{"receiver: {rate_hz: 0}", `"0" is not from 0.01 to 1000`},
	{"receiver:\n  rate_hz: 0,5", `"0,5" is not a number`},
	{"consumers: [{workers: -1}]", `"-1" is not a whole number from 1 to 64`},
	{"consumers: [{workers: 1.5}]", `"1.5" is not a whole number`},
	{"consumers: [{workers: true}]", `"true" is not a whole number`},
	{"outbox: {max_bytes: 64M}", `"64M" is not a size`},
	{"outbox: {max_bytes: NaN MB}", `"NaN MB" is not a size`},
	{"outbox: {max_bytes: 64}", `"64" is not from 1KiB to 1TiB`},
	{"http: {listen: 2948}", `"2948" is not HOST:PORT, such as 127.0.0.1:2948 (or write off)`},
	{"http: {listen: 'localhost:70000'}", `is not HOST:PORT`},
	{"log_level: loud", `"loud" is not one of debug, info, warn or error`},
	{"consumers: [{policy: block}]", `use spool`},
	{"consumers: [{emit: [fix, events]}]", `emit[1]: "events" is not one of event, fix, enter,`},
	{"consumers: [{emit: []}]", `emit: is empty`},
	{"consumers: [{name: ..}]", `".." is not a name`},
	{"consumers: [{name: a/b}]", `"a/b" is not a name`},

	// Keys that conflict.
	{"ladder: {degrade_at: 0.5, recover_at: 0.6}", `ladder.recover_at: recover_at (0.6) must be below degrade_at (0.5)`},
	{"ladder: {degrade_at: 0.3}", `gnssd.yaml:1: ladder.degrade_at: recover_at (0.3) must be below`},
	{"gpsd: {listen: '127.0.0.1:2948'}", `is also http.listen`},
	{"consumers: [{name: twin}, {name: twin}]", `consumers[1]: the name "twin" is taken`},
	{"consumers: [{max_bytes: 1MB}]", `only bounds a spool`},
	{"consumers: [{latency_budget: 24h}]", `the most is 100000`},

	// Sinks.
	{oneSink("type: pigeon"), `"pigeon" is not one of stdout, file, exec, webhook or mqtt`},
	{oneSink("path: x"), `needs a type`},
	{oneSink("type: file"), `needs the key path`},
	{oneSink("type: file, path: x, topic: y"), `sinks[0].topic: is not a key of a sink of type file`},
	{oneSink("type: file, path: x}, {type: file, path: ./x, keep: 1"), `give both sinks the same max_bytes and keep`},
	{oneSink("type: stdout}, {type: stdout, name: stdout"), `the name "stdout" is taken`},
	{oneSink("type: exec, command: gate open"), `needs a list of the program and each argument`},
	{oneSink("type: exec, command: []"), `needs a list of the program`},
	{oneSink("type: webhook, url: example.com/in"), `must start with http://HOST or https://HOST`},
	{oneSink("type: webhook, url: 'http://a', ca_file: x"), `http:// is not encrypted; use https://`},
	{oneSink("type: webhook, url: 'https://a', cert_file: x"), `go together`},
	{oneSink("type: webhook, url: 'https://a', headers: [{name: A}]"), `needs both a name and a value`},
	{oneSink("type: mqtt, url: 'tcp://a:1883'"), `must start with mqtt://HOST or mqtts://HOST`},
	{oneSink("type: mqtt, url: 'mqtt://a:99999'"), `has a port that is not from 1 to 65535`},
	{oneSink("type: mqtt, url: 'mqtt://a', topic: 'a/#'"), `cannot be published to`},
	{oneSink("type: mqtt, url: 'mqtt://a', password: p"), `no password without a username`},
	{oneSink("type: mqtt, url: 'mqtt://a', client_id: c}, {type: mqtt, url: 'mqtt://a', client_id: c"), `already has the client_id "c"`},
	{"http:\n  token: ${TOKEN}", `variables are not expanded`},

	// Files.
	{"receiver:\n\tdevice: x", `gnssd.yaml:2: not valid YAML (found character that cannot start any token); indent with spaces`},
	{"zones: [a\nhttp: {}", `check the indentation`},
	{"# caf\xe9\nzones: []", `save the file as plain UTF-8 text`},
	{"receiver:\n\u00a0\u00a0device: x", `line 2 has a no-break space`},
	{"receiver:\n  device:\u00a0x\n  baud: 9600", `line 2 has a no-break space`},
	{"zones: []\n---\nhttp: {}", `gnssd.yaml:2: a second YAML document`},
	{strings.Repeat("#", maxFileBytes+1), `larger than 256KiB`},
	{strings.Repeat("[", maxFileBytes), `not valid YAML`},
}

func TestMistakesAreNamed(t *testing.T) {
	for _, mistake := range mistakes {
		_, err := load(t, mistake[0])
		refused(t, err, mistake[1])
		refused(t, err, "gnssd.yaml")
	}
}

func TestUnreadableFiles(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		dir + "/none.yaml": "none.yaml: no such file or directory",
		dir:                "is a directory",
		"/dev/zero":        "larger than",
	} {
		_, err := Load(path, Overrides{})
		refused(t, err, want)
	}
}

func TestMistakesInVariablesAreNamed(t *testing.T) {
	for _, mistake := range [][3]string{
		{"GNSSD_LADDER_SUSTAINED", "30", `GNSSD_LADDER_SUSTAINED: "30" has no unit`},
		{"GNSSD_RECEIVR_DEVICE", "x", `GNSSD_RECEIVR_DEVICE: unknown variable; did you mean GNSSD_RECEIVER_DEVICE?`},
		{"GNSSD_CONSUMERS", "x", `GNSSD_CONSUMERS: needs a list`},
	} {
		t.Run(mistake[0], func(t *testing.T) {
			t.Setenv(mistake[0], mistake[1])
			_, err := Load("", Overrides{})
			refused(t, err, mistake[2])
		})
	}
}

// FuzzLoad wants either one line that names the file, or a configuration that the daemon can rely on.
func FuzzLoad(f *testing.F) {
	for _, mistake := range mistakes {
		if len(mistake[0]) < 1000 {
			f.Add(mistake[0])
		}
	}
	f.Add("consumers: [&a {name: a, sample: 1s, sinks: [{type: exec, command: [a]}]}, {<<: [*a], name: b}]")
	path := filepath.Join(f.TempDir(), "gnssd.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Load(write(t, path, text), Overrides{})
		if err != nil {
			refused(t, err, path)
			return
		}
		if len(c.Consumers) == 0 || !filepath.IsAbs(c.StateDir) || c.Ladder.RecoverAt >= c.Ladder.DegradeAt {
			t.Errorf("incomplete: %+v", c)
		}
		for _, k := range c.Consumers {
			if k.Capacity < 1 || k.Workers < 1 || k.LatencyBudget <= 0 || len(k.Sinks) == 0 || !filepath.IsLocal(k.Name) {
				t.Errorf("incomplete: %+v", k)
			}
		}
	})
}

// consumersWithSinks has a consumer for each count. One that lists no sinks has stdout.
func consumersWithSinks(counts ...int) string {
	yaml := "consumers:\n"
	for i, count := range counts {
		yaml += fmt.Sprintf("  - name: c%d\n", i)
		if count > 0 {
			yaml += "    sinks: [" + strings.Repeat("{type: stdout},", count) + "]\n"
		}
	}
	return yaml
}

func TestTheMostSinksAreAllowed(t *testing.T) {
	equal(t, mustLoad(t, consumersWithSinks(64, 64, 64, 63, 0)).countSinks(), 256)
}
