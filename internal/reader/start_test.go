package reader

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

func TestTheManualsCommandsStartAModem(t *testing.T) {
	rig.NeedsProgram(t)
	t.Parallel()
	manual := must(os.ReadFile("../../docs/sources.md"))
	examples := regexp.MustCompile(`start: \[sh, -c, '(.*)'\]`).FindAllSubmatch(manual, -1)
	wants := [][]string{{`AT+QGPSCFG="outport","usbnmea"`, "AT+QGPS=1"}, {"AT+CGPS=1,1"}}
	if len(examples) != len(wants) {
		t.Fatalf("the manual has %d examples", len(examples))
	}
	for i, want := range wants {
		commands, output := filepath.Join(t.TempDir(), "at"), filepath.Join(t.TempDir(), "nmea")
		script := strings.ReplaceAll(string(examples[i][1]), "/dev/ttyUSB3", commands)
		modem, receiver := bufio.NewReader(plug(t, commands)), plug(t, output)
		held := must(os.OpenFile(commands, os.O_RDWR|unix.O_NOCTTY, 0)) // or the modem's end would read a hang-up
		r := start(t, Options{Device: output, Baud: 115200, Start: []string{"sh", "-c", script}})
		for _, command := range want {
			if got := must(modem.ReadString('\r')); got != command+"\r" {
				t.Errorf("the modem heard %q, want %q", got, command)
			}
		}
		r.awaitOpen()
		must(receiver.Write(epochs(0, 2)))
		r.awaitFixes(2)
		_ = held.Close()
	}
}

func TestAFailedStartIsShownAndDoesNotKeepThePortShut(t *testing.T) {
	rig.NeedsProgram(t)
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	r := start(t, Options{Device: link, Baud: 9600, Start: []string{"sh", "-c", "echo already on >&2; exit 3"}})
	r.awaitDetail("receiver.start failed (exit status 3): already on")
	receiver := plug(t, link)
	r.awaitOpen()
	must(receiver.Write(epochs(0, 2)))
	if s := r.awaitFixes(2); s.Detail != "" {
		t.Errorf("%+v", s)
	}
}

func TestAHungStartHoldsUpNeitherTheWatchdogNorAStop(t *testing.T) {
	rig.NeedsProgram(t)
	t.Parallel()
	r := must(New(Options{Device: filepath.Join(t.TempDir(), "gnss0"), Start: []string{"sh", "-c", "sleep 60; true"}}, Handler{}))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	began := time.Now()
	if r.Run(ctx); time.Since(began) > 10*time.Second || r.Stuck(began.Add(startTimeout)) {
		t.Errorf("Run took %v", time.Since(began))
	}
}

func TestAFIFOOutlivesItsWriters(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	r := start(t, Options{Device: path})
	for round := range 3 {
		if round == 2 && (os.Remove(path) != nil || unix.Mkfifo(path, 0o600) != nil) {
			t.Fatal("cannot make the FIFO again")
		}
		if err := os.WriteFile(path, epochs(5*round, 5*round+5), 0); err != nil {
			t.Fatal(err)
		}
		r.awaitFixes(uint64(5*round + 5))
	}
	if r.Writable() || r.Write([]byte("x")) == nil || r.Inject([]byte("x")) == nil {
		t.Error("a FIFO is writable")
	}
}

func TestABinaryReceiverProvesItsBaudAndTakesCommands(t *testing.T) {
	t.Parallel()
	device := must(sim.Open(sim.Options{Binary: true, Sky: true}))
	done := make(chan error)
	go func() { done <- device.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	r := start(t, Options{Device: device.Path()})
	if s := r.awaitFixes(3); s.Baud == 0 || s.Sentences > 0 || r.Write([]byte("x")) != nil {
		t.Errorf("%+v", s)
	}
}
