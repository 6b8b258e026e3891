package sim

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
)

const patience = 20 * time.Second

// start runs a receiver until the test ends or stop is called; stop returns what Run did.
func start(t *testing.T, o Options) (r *Receiver, stop func() error) {
	t.Helper()
	r, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { err = r.Run(ctx); close(done) }()
	stop = func() error { cancel(); <-done; return err }
	t.Cleanup(func() { _ = stop() })
	return r, stop
}

func plug(t *testing.T, path string) *os.File {
	t.Helper()
	port, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	if err := port.SetDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	return port
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitStep reads until two RMC sentences are the given time apart.
func awaitStep(t *testing.T, lines *bufio.Reader, step time.Duration) {
	t.Helper()
	for last := -day; ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			t.Fatalf("no epochs %v apart: %v", step, err)
		}
		if now, ok := timeOfDay(line); ok && bytes.HasPrefix(line, []byte("$GNRMC")) {
			if now-last == step {
				return
			}
			last = now
		}
	}
}

func TestObeysOverThePtyAndSurvivesItsListener(t *testing.T) {
	link := filepath.Join(t.TempDir(), "gnss0")
	rates := make(chan float64, 4)
	r, stop := start(t, Options{Family: "mtk", RateHz: 50, Link: link, OnRate: func(hz float64) { rates <- hz }})
	port := plug(t, link)
	awaitStep(t, bufio.NewReader(port), 20*time.Millisecond)
	if r.Heard() != 0 {
		t.Errorf("heard %d bytes of its own echo", r.Heard())
	}
	port.Close()
	await(t, "the port to read as closed", func() bool { return !r.Opened() })

	port = plug(t, link)
	if _, err := port.WriteString("$PMTK220,100*2F\r\n"); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(port)
	awaitStep(t, lines, 100*time.Millisecond)
	if hz := <-rates; hz != 10 || r.RateHz() != 10 {
		t.Errorf("announced %v Hz and runs at %v Hz, want 10", hz, r.RateHz())
	}
	r.with((*Device).Reset)
	awaitStep(t, lines, 20*time.Millisecond)

	if err := stop(); err != nil {
		t.Error(err)
	}
	if _, err := os.Lstat(link); err == nil {
		t.Error("the link outlived the receiver")
	}
}

func TestNeverWaitsForItsListener(t *testing.T) {
	r, _ := start(t, Options{RateHz: 1000, Sky: true})
	plug(t, r.Path())
	await(t, "overruns", func() bool { return r.Overruns() > 10 })
}

func TestLinkReplacesOnlyAStaleOne(t *testing.T) {
	dir := t.TempDir()
	stale, file := filepath.Join(dir, "stale"), filepath.Join(dir, "file")
	if err := os.Symlink("/dev/pts/99999", stale); err != nil {
		t.Fatal(err)
	}
	r, _ := start(t, Options{Link: stale})
	if target, _ := os.Readlink(stale); target != r.Path() {
		t.Errorf("the link leads to %q, want %q", target, r.Path())
	}
	if err := os.WriteFile(file, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(Options{Link: file}); err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v, want an error that names the file", err)
	}
	if data, _ := os.ReadFile(file); string(data) != "precious" {
		t.Errorf("the file now holds %q", data)
	}
}

func logOf(epochs int, period time.Duration) (log []byte) {
	for n := range epochs {
		log = AppendEpoch(log, noon.Add(time.Duration(n)*period), 13.4, 52.5, 0, 0, false)
	}
	return log
}

func TestAShortLogWaitsForItsListenerAndArrivesWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds on the real clock")
	}
	log := append(logOf(5, time.Second), "\xb5\x62\r\x00\x03\x11\x13"...)
	r, _ := start(t, Options{Log: bytes.NewReader(log), Speedup: 1000})
	time.Sleep(setupPause + 100*time.Millisecond) // long enough to have played it all to nobody
	got, _ := io.ReadAll(plug(t, r.Path()))       // ends with the hang-up
	if !bytes.Equal(got, log) {
		t.Errorf("got %q, want %q", got, log)
	}
}

func TestARepeatedLogObeysByLeavingEpochsOut(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds on the real clock")
	}
	r, _ := start(t, Options{Family: "mtk", Log: bytes.NewReader(logOf(20, 200*time.Millisecond)), Speedup: 20, Repeat: true})
	port := plug(t, r.Path())
	lines := bufio.NewReader(port)
	awaitStep(t, lines, -19*200*time.Millisecond)
	if r.RateHz() != 5 {
		t.Errorf("runs at %v Hz, want the log's 5", r.RateHz())
	}
	for _, c := range []struct {
		command string
		step    time.Duration
	}{{"$PMTK220,1000*1F\r\n", time.Second}, {"$PMTK220,200*2C\r\n", 200 * time.Millisecond}} {
		if _, err := port.WriteString(c.command); err != nil {
			t.Fatal(err)
		}
		awaitStep(t, lines, c.step)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]Options{
		"ubx8, ubx10":  {Family: "garmin"},
		"-1 Hz":        {RateHz: -1},
		"-2 times":     {Speedup: -2},
		"regular file": {Log: io.MultiReader(), Repeat: true},
		"is empty":     {Log: strings.NewReader("")},
		"no such file": {Link: filepath.Join(t.TempDir(), "no", "link")},
	} {
		if _, err := Open(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

var noon = time.Date(2027, 3, 4, 12, 0, 0, 0, time.UTC)
