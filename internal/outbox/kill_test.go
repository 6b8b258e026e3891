package outbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/store"
)

// In this test the tracker's state is a count of the events and a digest of them all, and each event holds the
// state after it. The digest takes in the process id, so an event that is made a second time is a different one.

const victimFolder = "OUTBOX_TEST_VICTIM"

// printingSink prints each record after its name, at a pace that lets a backlog come and go.
type printingSink struct {
	name  string
	pause time.Duration
}

func (printingSink) Ready(context.Context) error { return nil }
func (printingSink) Batch() int                  { return 8 }
func (printingSink) Close() error                { return nil }

func (p printingSink) Write(_ context.Context, lines []record.Line) (int, error) {
	time.Sleep(rand.N(p.pause))
	for _, line := range lines {
		fmt.Printf("%s %s", p.name, line.JSON)
	}
	return len(lines), nil
}

// victim posts and commits until it is killed or, if its stdin is closed, delivers what is left.
func victim(t *testing.T, dir string) {
	s, err := store.Open(dir)
	must(t, err)
	o, err := Open(s, Options{
		Consumers: []config.Consumer{consumerOf("main", onlyEvents, "fast", "slow")},
		MaxBytes:  64 << 20,
		OpenSink: func(_ string, c config.Sink) (sink.Sink, error) {
			return printingSink{c.Name, map[string]time.Duration{"fast": 1, "slow": 10 * time.Millisecond}[c.Name]}, nil
		},
		OnStatus: func(status record.Status) { fmt.Printf("status %s", status.Line().JSON) },
	})
	must(t, err)
	count, digest := 0, "none"
	if state := o.TrackerState(); state != nil {
		_, err := fmt.Sscan(string(state), &count, &digest)
		must(t, err)
	}
	fmt.Println("recovered", count, digest)
	go o.Run(t.Context())

	if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
		for o.Sinks("main")[0].Backlog+o.Sinks("main")[1].Backlog > 0 {
			time.Sleep(time.Millisecond)
		}
		return
	}
	go func() {
		for ; ; time.Sleep(rand.N(10 * time.Millisecond)) {
			_ = s.Sync(time.Minute) // a failure is printed as a status
		}
	}()
	for ; ; time.Sleep(rand.N(time.Millisecond)) {
		var events []Addressed
		for range 1 + rand.N(3) {
			count, digest = count+1, fmt.Sprintf("%.6x", sha256.Sum256(fmt.Append(nil, digest, os.Getpid())))
			events = append(events, Addressed{"main", record.Line{Type: record.TypeEnter, JSON: fmt.Appendln(nil, count, digest)}})
		}
		o.Post(fmt.Append(nil, count, " ", digest), events)
	}
}

// witness checks what a series of victims printed.
type witness struct {
	digests   map[int]string // of every event and state that was seen
	reached   map[string]int // by each sink
	recovered int
}

func (w *witness) read(t *testing.T, output string) {
	for line := range strings.Lines(output) {
		var who, digest string
		var count int
		if _, err := fmt.Sscan(line, &who, &count, &digest); err != nil {
			if line == "PASS\n" || strings.HasPrefix(line, "coverage:") {
				continue
			}
			t.Fatalf("unexpected output: %s", output)
		}
		if first, seen := w.digests[count]; seen && first != digest {
			t.Fatalf("%s has event %d as %s, but it was %s: one was invented", who, count, digest, first)
		}
		w.digests[count] = digest
		switch {
		case who == "recovered" && count < max(w.recovered, w.reached["fast"], w.reached["slow"]):
			t.Fatalf("recovered the state after event %d, though %v were delivered and %d recovered", count, w.reached, w.recovered)
		case who == "recovered":
			w.recovered = count
		case count > w.reached[who]+1:
			t.Fatalf("%s got event %d after %d: one was lost", who, count, w.reached[who])
		default:
			w.reached[who] = max(w.reached[who], count)
		}
	}
}

// runVictim kills the victim at a random moment, or lets it finish, and returns what it printed.
func runVictim(t *testing.T, dir string, random *rand.Rand, kill bool) string {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKill9$")
	child.Env = append(os.Environ(), victimFolder+"="+dir, "GORACE=atexit_sleep_ms=0")
	if kill {
		child.Stdin = strings.NewReader("post")
	}
	pipe, err := child.StdoutPipe()
	must(t, err)
	child.Stderr = child.Stdout
	must(t, child.Start())
	var output bytes.Buffer
	if kill {
		if random.IntN(10) > 0 { // else the blow may fall during the recovery
			_, err = io.CopyN(&output, pipe, 1)
			must(t, err)
		}
		defer time.AfterFunc(time.Duration(random.Int64N(int64(16*time.Millisecond))), func() { _ = child.Process.Kill() }).Stop()
	}
	_, err = io.Copy(&output, pipe)
	must(t, err)
	if err := child.Wait(); (err != nil) != kill {
		t.Fatalf("%v\n%s", err, &output)
	}
	return output.String()
}

func TestKill9(t *testing.T) {
	if dir := os.Getenv(victimFolder); dir != "" {
		victim(t, dir)
		return
	}
	t.Parallel()
	for seed := range uint64(4) { // four gateways, since a gateway's first moments are worth hitting more than once
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 9))
		w := witness{digests: map[int]string{}, reached: map[string]int{}}
		for range 50 {
			w.read(t, runVictim(t, dir, random, true))
		}
		w.read(t, runVictim(t, dir, random, false))
		if w.recovered == 0 || w.reached["fast"] != w.recovered || w.reached["slow"] != w.recovered {
			t.Errorf("the state holds %d events, and the sinks got %v", w.recovered, w.reached)
		}
		t.Logf("%d events", w.recovered)
	}
}
