package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// released holds folders that a release wrote, and what it made of them itself. Its README says how.
const released = "testdata/a979578/"

func readReleased(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(released + name)
	rig.Check(t, err)
	return string(text)
}

// office is the proxy to all that a released folder's URLs name. It takes records, and has no layer.
type office struct {
	mu            sync.Mutex
	events, fixes string
	gateway       string
}

func (o *office) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gateway = r.Header.Get("X-Gnssd-Gateway")
	for line := range strings.Lines(string(body)) {
		if strings.Contains(line, `"type":"fix"`) {
			o.fixes += line
		} else {
			o.events += line
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

func (o *office) received() (events, fixes string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.events, o.fixes
}

func countLines(text string) int { return strings.Count(text, "\n") }

// moveLayerCopy gives the copy of site.geojson the name that the release gives it in the daemon's folder.
func moveLayerCopy(t *testing.T, d *rig.Daemon) {
	hash := func(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
	ending := "-" + hash("site.geojson") + ".cache"
	copies, _ := filepath.Glob(d.Path("state/layers/layer-*" + ending))
	rig.Check(t, os.Rename(copies[0], d.Path("state/layers/layer-"+hash(d.Path("site.geojson"))+ending)))
}

func TestAReleasedStateFolderOpensWhole(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ folder, webhook, command string }{
		{"stopped", "office", "exec"},
		{"killed", "depot", "boom"}, // after a rename, only the stored digests say whose the records are
	} {
		t.Run(c.folder, func(t *testing.T) {
			t.Parallel()
			read := func(name string) string { return readReleased(t, c.folder+"/"+name) }
			server := new(office)
			proxy := httptest.NewServer(server)
			t.Cleanup(proxy.Close)
			line := rig.NewLine(t)
			names := strings.NewReplacer("name: office", "name: "+c.webhook, "type: exec", "type: exec, name: "+c.command)
			d := rig.NewDaemon(t, line.Path, names.Replace(readReleased(t, "state.yaml")))
			d.Env = append(d.Env, "HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=", "BARRIER="+d.Path("barrier.jsonl"))
			rig.Check(t, os.CopyFS(d.Path("state"), os.DirFS(released+c.folder+"/state")))
			moveLayerCopy(t, d)
			d.Start()

			backlog, spool := read("backlog.jsonl"), read("spool.jsonl")
			rig.Until(t, "the backlog", func() bool {
				events, fixes := server.received()
				return countLines(events) >= countLines(backlog) && countLines(fixes) >= countLines(spool)
			})
			events, fixes := server.received()
			if events != backlog {
				t.Fatalf("the backlog came as\n%swant\n%s", events, backlog)
			}
			wantRecords(t, "the spool", decodeRecords(t, fixes), decodeRecords(t, spool), slack{"age_ms": anything})

			setAside, err := os.ReadFile(d.Path("state/set-aside.jsonl"))
			rig.Check(t, err)
			kept := strings.ReplaceAll(read("state/set-aside.jsonl"), `"sink":"exec"`, `"sink":"`+c.command+`"`)
			wantRecords(t, "what is set aside", decodeRecords(t, string(setAside)), decodeRecords(t, kept), nil)

			if resent := gnssd(t, nil, "resend", "--config", d.Path("gnssd.yaml")); resent.code != 0 {
				t.Fatalf("%+v", resent)
			}
			rig.Until(t, "the port to be opened and flushed", func() bool { return d.Health().Receiver.Baud > 0 })
			line.Pour([]byte(read("onward.nmea")))
			onward, resent := read("onward.jsonl"), read("resent.jsonl")
			barrier := func() string {
				text, _ := os.ReadFile(d.Path("barrier.jsonl"))
				return string(text)
			}
			rig.Until(t, "the drive's end", func() bool {
				h := d.Health()
				return h.Receiver.Fixes == uint64(strings.Count(read("onward.nmea"), "RMC")) && h.Tracker.Backlog == 0
			})
			rig.Until(t, "its events to be delivered", func() bool {
				return d.Health().Consumers["fleet"].Sinks[0].Backlog == 0 && countLines(barrier()) >= countLines(resent)
			})
			d.Stop()

			events, _ = server.received()
			wantEvents(t, "the onward drive", strings.TrimPrefix(events, backlog), onward)
			wantEvents(t, "the barrier", barrier(), resent)
			for line := range strings.Lines(resent) {
				wasStored := strings.Contains(line, `"resent":true`) || strings.Contains(line, `"cause":"refused"`)
				if wasStored && !strings.Contains(barrier(), line) {
					t.Errorf("this did not come as it was stored: %s", line)
				}
			}
			if id := strings.TrimSpace(read("state/gateway-id")); server.gateway != id {
				t.Errorf("the gateway is %q, and was %q", server.gateway, id)
			}
		})
	}
}

func TestAReleasedStateFolderRemembersTheReceiversRate(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	rig.Check(t, os.CopyFS(d.Path("state"), os.DirFS(released+"slowed/state")))
	d.Start()
	rig.Until(t, "the log to tell of the slowed receiver", func() bool {
		return strings.Contains(d.Log(), "the receiver at /tmp/gnss0 was left slowed from 10 Hz")
	})
	d.Stop()
}

func TestAReleasedRecordersFolderOpensWhole(t *testing.T) {
	t.Parallel()
	const dir = released + "recorder/"
	replay := gnssd(t, nil, "replay", dir+"folder", "--emit", "event,approach,overspeed,stop,move")
	if replay.code != 0 || replay.stderr != "" {
		t.Errorf("exit status %d: %s", replay.code, replay.stderr)
	}
	// The release told of no gap for the layer that came late.
	lateLayer := regexp.MustCompile(`(?m)^.*"cause":"no_layer".*\n`)
	if gaps := lateLayer.FindAllString(replay.stdout, -1); len(gaps) != 1 {
		t.Errorf("the late layer's gaps are %q", gaps)
	}
	wantEvents(t, "the replay", lateLayer.ReplaceAllString(replay.stdout, ""), readReleased(t, "recorder/events.jsonl"))

	if raw := gnssd(t, nil, "replay", dir+"folder", "--format", "raw"); raw.stdout != readReleased(t, "recorder/drive.nmea") {
		t.Errorf("the receiver's bytes came back as\n%s%s", raw.stdout, raw.stderr)
	}

	// The second run alone has only its stored state to go by. The same files and settings must be known as the same.
	second, _ := filepath.Glob(dir + "folder/*.rec")
	again := gnssd(t, nil, "replay", second[len(second)-1], "--config", dir+"gnssd.yaml", "--consumer", "main",
		"--zones", dir+"site.geojson", "--zones", dir+"depots.geojson")
	if again.code != 0 || again.stderr != "" {
		t.Errorf("with the same zones and settings, exit status %d: %s", again.code, again.stderr)
	}
	live := readReleased(t, "recorder/events.jsonl")
	wantEvents(t, "the second run", again.stdout, live[strings.LastIndex(live, `{"type":"gap"`):])
}

// fields are those of a record.
type fields map[string]any

func decodeRecords(t *testing.T, text string) (records []fields) {
	t.Helper()
	for line := range strings.Lines(text) {
		var r fields
		rig.Check(t, json.Unmarshal([]byte(line), &r))
		records = append(records, r)
	}
	return records
}

// slack says how far a field may be from the release's. Times are in seconds.
type slack map[string]float64

const anything = math.MaxFloat64

// judgeSlack lets an event fall two fixes from the release's, which a misread state would far exceed.
var judgeSlack = slack{
	"id": anything, "accuracy_m": anything, "time": 2, "since": 2,
	"lat": 0.0005, "lon": 0.0005, "odometer_m": 35, "speed_mps": 4, "course_deg": 5,
}

// wantEvents compares events that this build made. It may confirm those of different zones in another order.
func wantEvents(t *testing.T, what, got, want string) {
	t.Helper()
	sorted := func(text string) []fields {
		events := decodeRecords(t, text)
		slices.SortStableFunc(events, func(a, b fields) int {
			return cmp.Compare(fmt.Sprint(a["type"], a["zone"]), fmt.Sprint(b["type"], b["zone"]))
		})
		return events
	}
	wantRecords(t, what, sorted(got), sorted(want), judgeSlack)
}

// wantRecords compares every field that the release wrote. A later build may add others.
func wantRecords(t *testing.T, what string, got, want []fields, s slack) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		for key, value := range want[i] {
			if !isNear(got[i][key], value, s[key]) {
				t.Fatalf("%s differs in %s:\n got %v\nwant %v", what, key, got[i], want[i])
			}
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s has %d records, want %d: %v", what, len(got), len(want), got)
	}
}

func isNear(got, want any, within float64) bool {
	switch within {
	case 0:
		return reflect.DeepEqual(got, want)
	case anything:
		return true
	}
	return math.Abs(asNumber(got)-asNumber(want)) <= within
}

// asNumber gives a number as it is, a time in seconds, and NaN for all else.
func asNumber(value any) float64 {
	if number, ok := value.(float64); ok {
		return number
	}
	at, err := time.Parse(time.RFC3339, fmt.Sprint(value))
	if err != nil {
		return math.NaN()
	}
	return float64(at.UnixMilli()) / 1000
}
