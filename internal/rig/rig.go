// Package rig runs the built gnssd from outside, for the end-to-end tests, the benchmarks and the soak.
// All that it starts ends with the test, and all that it reaches is on loopback. Only tests may import it.
package rig

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

// Patience is how long a test waits for something that should happen at once.
const Patience = 30 * time.Second

// Binary is the gnssd under test. Main sets it, unless the tests run with -short.
var Binary string

// NeedsProgram skips the test under -short. Call it first in a test that runs Binary or any other program.
// NewDaemon and Spawn call it themselves.
func NeedsProgram(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("runs a program, which -short leaves out")
	}
}

// Main builds gnssd with the given flags, runs the tests and removes the build. Under -short it builds nothing.
func Main(m *testing.M, buildFlags ...string) int {
	flag.Parse()
	if testing.Short() {
		return m.Run()
	}
	if store.MediumOf(os.TempDir()) == store.Memory { // health would warn of every state folder
		_ = os.Setenv("TMPDIR", "/var/tmp") // it fails only for a bad name
	}
	dir, err := os.MkdirTemp("", "gnssd-rig-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "gnssd")
	// The benchmarks are a module of their own, which lacks what only the daemon needs.
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gnssd/gnssd").Output()
	if err != nil {
		fmt.Fprintln(os.Stderr, "finding gnssd's module:", err)
		return 1
	}
	arguments := slices.Concat([]string{"build", "-C", strings.TrimSpace(string(root)), "-o", Binary}, buildFlags, []string{"./cmd/gnssd"})
	if out, err := exec.Command("go", arguments...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building gnssd: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// Check fails the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Until waits for a condition, and fails the test if it does not come to hold.
func Until(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// FreeAddress returns a loopback address at which nothing listens. It stays bound until the test ends, so that the
// kernel gives its port to nobody else. A server that sets SO_REUSEADDR, as most do, can still listen there.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	Check(tb, err)
	tb.Cleanup(func() { syscall.Close(fd) })
	Check(tb, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	Check(tb, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	Check(tb, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// Record is any record, as a user's program would read it.
type Record struct {
	Type               record.Type
	ID, Consumer, Zone string
	Cause              record.Cause
	What               record.What
	State, Precision   string
	Time, Since        time.Time
	Seq, Lost          uint64
	Inside             []string
	Lat, Lon           float64
	Zones              []string
	AgeMS              float64  `json:"age_ms"`
	SpeedMPS           *float64 `json:"speed_mps"`
}

// Parse reads the whole lines of text.
func Parse(tb testing.TB, text []byte) []Record {
	tb.Helper()
	var records []Record
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			tb.Fatalf("not a record: %q: %v", line, err)
		}
		records = append(records, r)
	}
	return records
}

// Read reads the records in a file that may still be growing, or not be there yet.
func Read(tb testing.TB, path string) []Record {
	tb.Helper()
	text, _ := os.ReadFile(path)
	return Parse(tb, text)
}

// Only keeps the records of the given types, and of events only the first delivery.
func Only(records []Record, types ...record.Type) []Record {
	var kept []Record
	seen := map[string]bool{}
	for _, r := range records {
		if slices.Contains(types, r.Type) && (r.ID == "" || !seen[r.ID]) {
			seen[r.ID] = true
			kept = append(kept, r)
		}
	}
	return kept
}

// Story gives the zone events as "enter site/yard" and so on.
func Story(records []Record) []string {
	var story []string
	for _, r := range Only(records, record.TypeEnter, record.TypeExit, record.TypeDwell) {
		story = append(story, fmt.Sprint(r.Type, " ", r.Zone))
	}
	return story
}
