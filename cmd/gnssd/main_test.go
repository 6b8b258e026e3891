package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestMain(m *testing.M) {
	// A program built with -race idles for a second as it ends, and these tests run gnssd very often.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=20 "+os.Getenv("GORACE")) // it fails only for a bad name
	os.Exit(rig.Main(m, "-race", "-pgo=off", "-ldflags=-w"))
}

type outcome struct {
	stdout, stderr string
	code           int
}

// gnssd runs the built binary to its end.
func gnssd(t *testing.T, stdin []byte, args ...string) outcome {
	t.Helper()
	rig.NeedsProgram(t)
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), rig.Binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestBadInputGetsOneMessage(t *testing.T) {
	config := func(yaml string) string {
		return tempFile(t, "gnssd.yaml", "state_dir: state\nhttp: {listen: off}\n"+yaml)
	}
	recording := tempFile(t, "drive.nmea", "")
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"fly"}, 2, `unknown command "fly"`},
		{[]string{"run", "--devise", "x"}, 2, "--devise"},
		{[]string{"replay"}, 2, "gnssd replay --help"},
		{[]string{"replay", "-", "--emit", "status"}, 2, `--emit "status"`},
		{[]string{"replay", "-", "--date", "14/03/2027"}, 2, "2027-03-14"},
		{[]string{"replay", "-", "--consumer", "nobody"}, 2, `"nobody"`},
		{[]string{"replay", recording, "--html", recording}, 2, "the recording itself"},
		{[]string{"loadtest", "--rate", "NaN"}, 2, "--rate"},
		{[]string{"replay", "nowhere.nmea"}, 1, "nowhere.nmea"},
		{[]string{"replay", tempFile(t, "notes.txt", "no sentences here\n")}, 1, "notes.txt holds no NMEA"},
		{[]string{"check", "--config", "nowhere.yaml"}, 1, "nowhere.yaml"},
		{[]string{"check", "--zones", "nowhere.geojson"}, 1, "nowhere.geojson"},
		{[]string{"check", "--config", config("ladder: {sustaned: 3s}")}, 1, "sustained"},
		{[]string{"check", "--config", config("receiver: {protocol: casic, rate_hz: 7}")}, 1, "rate_hz"},
		{[]string{"check", "--config", config(`consumers: [{name: a, sinks: [{type: mqtt, url: "mqtts://localhost", ca_file: gnssd.yaml}]}]`)}, 1, "ca_file"},
		{[]string{"run", "--config", config("")}, 1, "--device"},
		{[]string{"run", "--config", config(""), "--device", "localhost:5000"}, 1, "needs tcp://"},
		{[]string{"run", "--config", config(""), "--baud", "fast"}, 1, "--baud"},
		{[]string{"run", "--config", config("zones: [nowhere.kml]"), "--device", t.TempDir() + "/gnss0"}, 1, "nowhere.kml"},
	} {
		got := gnssd(t, nil, c.args...)
		if got.code != c.code || !strings.Contains(got.stderr, c.says) || got.stdout != "" || strings.Count(got.stderr, "gnssd: ") != 1 {
			t.Errorf("gnssd %q: %+v; want exit %d and %q", c.args, got, c.code, c.says)
		}
	}
}

func TestCheckShowsTheArithmetic(t *testing.T) {
	layer := rig.WriteLayer(t, t.TempDir()+"/site.geojson", rig.Box("yard", 0, 0, 9, 9),
		`{"type":"Feature","properties":{},"geometry":{"type":"Point","coordinates":[8,47]}}`)
	config := tempFile(t, "gnssd.yaml", "receiver: {rate_hz: 20}\nconsumers: [{name: interlock, latency_budget: 150ms}, {name: report, latency_budget: 4s}]")
	got := gnssd(t, nil, "check", "--config", config, "--zones", layer)
	for _, want := range []string{"layer site: 1 zone, 1 feature skipped", "capacity 3: ", "capacity 92: ", "1.15"} {
		if got.code != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("no %q in %+v", want, got)
		}
	}
}

func TestCheckSpellsOutEachConsumer(t *testing.T) {
	config := tempFile(t, "gnssd.yaml", "consumers: [{name: a, sample: 50m}, {name: b, emit: [enter], max_age: 90s}, {name: c, simplify_m: 5}]")
	got := gnssd(t, nil, "check", "--config", config)
	for _, want := range []string{"one fix every 50 minutes", "events: enter; none that has waited over 90 seconds", "within 5 metres"} {
		if got.code != 0 || !strings.Contains(got.stdout, want) {
			t.Errorf("no %q in %+v", want, got)
		}
	}
}

func TestCheckRefusesWhatRunWould(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "nmea")
	rig.Check(t, syscall.Mkfifo(fifo, 0o600))
	const ntrip = "ntrip: {url: 'ntrip://127.0.0.1:1/M'}\n"
	for yaml, says := range map[string]string{
		ntrip + "receiver: {device: " + fifo + "}":                                              "corrections cannot be written",
		ntrip + "receiver: {device: 'gpsd://127.0.0.1:1'}":                                      "corrections cannot be written",
		"receiver: {device: " + fifo + "}\nchrony: {socket: /" + strings.Repeat("x", 120) + "}": "choose a shorter one",
	} {
		config := tempFile(t, "gnssd.yaml", "state_dir: state\nhttp: {listen: off}\n"+yaml)
		for _, command := range []string{"check", "run"} {
			if got := gnssd(t, nil, command, "--config", config); got.code != 1 || !strings.Contains(got.stderr, says) {
				t.Errorf("%s with %q: %+v", command, yaml, got)
			}
		}
	}
}

func TestABareCheckTakesTheInstalledFile(t *testing.T) {
	defer func(path string) { installedConfig = path }(installedConfig)
	for path, says := range map[string]string{
		tempFile(t, "gnssd.yaml", "ladder: {sustaned: 3s}"): "sustained", t.TempDir() + "/gnssd.yaml": "nothing to check",
	} {
		installedConfig = path
		var stderr strings.Builder
		root := rootCommand()
		root.SetArgs([]string{"check"})
		root.SetErr(&stderr)
		if code := execute(t.Context(), root); code != 1 || !strings.Contains(stderr.String(), says) {
			t.Errorf("exit %d, %q; want %q", code, &stderr, says)
		}
	}
}

func TestVersionFlag(t *testing.T) {
	if got := gnssd(t, nil, "--version"); got != (outcome{stdout: "gnssd version dev\n"}) {
		t.Errorf("%+v", got)
	}
}
