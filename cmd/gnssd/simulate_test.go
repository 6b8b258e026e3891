package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func runSimulate(ctx context.Context, stdout io.Writer, args ...string) (code int, stderr string) {
	var errOut bytes.Buffer
	root := &cobra.Command{Use: "gnssd", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(simulateCommand())
	root.SetArgs(append([]string{"simulate"}, args...))
	root.SetOut(stdout)
	root.SetErr(&errOut)
	return execute(ctx, root), errOut.String()
}

// openSimulated starts the command and opens the port that it prints. wait returns its stderr once it has ended well.
func openSimulated(ctx context.Context, t *testing.T, args ...string) (port *os.File, wait func() string) {
	t.Helper()
	printed, stdout := io.Pipe()
	var code int
	var stderr string
	go func() {
		code, stderr = runSimulate(ctx, stdout, args...)
		stdout.Close()
	}()
	wait = func() string {
		if rest, _ := io.ReadAll(printed); code != 0 || len(rest) > 0 {
			t.Errorf("exit %d, having also printed %q: %s", code, rest, stderr)
		}
		return stderr
	}
	path, _ := bufio.NewReader(printed).ReadString('\n')
	port, err := os.OpenFile(strings.TrimSpace(path), os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	if err := port.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	return port, wait
}

func simulateInput(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSimulateDrivesARouteAndObeys(t *testing.T) {
	route := simulateInput(t, "route.geojson", `{"type":"LineString","coordinates":[[-70.5,-33.25],[-70.5,-33]]}`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	port, wait := openSimulated(ctx, t, "--family", "mtk", "--rate", "20", "--route", route, "--speed", "0")
	if _, err := port.WriteString("$PMTK220,100*2F\r\n"); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(port)
	for _, want := range []string{"$PMTK001,220,3", "3315.0000000,S,07030.0000000,W"} {
		for !strings.Contains(lines.Text(), want) {
			if !lines.Scan() {
				t.Fatalf("no %s: %v", want, lines.Err())
			}
		}
	}
	cancel()
	if stderr := wait(); !strings.Contains(stderr, "the rate is now 10 Hz") {
		t.Errorf("stderr: %s", stderr)
	}
}

func TestSimulatePlaysALogAndEnds(t *testing.T) {
	const log = "$GPGGA,120000,,,,,0,00,,,M,,M,,*65\n$GPGGA,120030,,,,,0,00,,,M,,M,,*66\n"
	port, wait := openSimulated(t.Context(), t, "--log", simulateInput(t, "drive.nmea", log), "--speedup", "1000")
	if got, _ := io.ReadAll(port); string(got) != log {
		t.Errorf("played %q", got)
	}
	wait()
}

func TestSimulateRefusals(t *testing.T) {
	empty := simulateInput(t, "empty.txt", "")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--family", "garmin"}, 2, "ubx8, ubx10"},
		{[]string{"--rate", "0"}, 2, "above 0"},
		{[]string{"--rate", "NaN"}, 2, "0.02 to 1000"},
		{[]string{"--speed", "-3"}, 2, "--speed is -3"},
		{[]string{"--loop"}, 2, "--loop needs --log"},
		{[]string{"--log", empty, "--speed", "3"}, 2, "--speedup"},
		{[]string{"--log", empty}, 1, "empty.txt: the log is empty"},
		{[]string{"--log", filepath.Dir(empty)}, 1, "is a directory"},
		{[]string{"--log", "missing.nmea"}, 1, "missing.nmea"},
		{[]string{"--route", empty}, 1, "empty.txt: it is not GeoJSON"},
		{[]string{"--link", empty}, 1, "empty.txt exists"},
	} {
		var stdout bytes.Buffer
		code, stderr := runSimulate(t.Context(), &stdout, c.args...)
		if code != c.code || !strings.Contains(stderr, c.want) || stdout.Len() > 0 {
			t.Errorf("%v: exit %d with %q and %q, want exit %d with %q", c.args, code, stdout.String(), stderr, c.code, c.want)
		}
	}
}
