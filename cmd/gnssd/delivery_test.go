package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

var kills = flag.Int("kills", 15, "how often TestKillsWhileCrossingZones kills gnssd")

func TestKillsWhileCrossingZones(t *testing.T) {
	t.Parallel()
	const dwell = 4 * time.Second // of a visit of 10 s
	line := rig.NewLine(t)
	d := rig.NewDaemon(t, line.Path, fmt.Sprintf(`zones: [site.geojson]
geofence: {dwell: %v}
consumers: [{name: a, emit: [event], sinks: [{type: file, path: one}, {type: file, path: two}]}]`, dwell))
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	shuttle, sent := rig.NewDrive(10, rig.At(-105, 0), rig.At(105, 0)), 0
	step := func() {
		line.Send(shuttle.Epochs(sent, sent+1, time.Second))
		sent++
	}

	random := rand.New(rand.NewPCG(6, 9))
	for range *kills {
		d.Launch()
		if random.IntN(5) == 0 { // while it starts
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		} else {
			rig.Until(t, "the port to be opened", line.Opened)
			for range 10 + random.IntN(1<<(4+random.IntN(6))) { // some runs outlast a write of the cursors
				time.Sleep(3 * time.Millisecond)
				step()
			}
			time.Sleep(time.Duration(random.IntN(500)) * time.Microsecond)
		}
		d.Kill()
	}
	d.Start()
	rig.Until(t, "a last exit", func() bool { step(); return d.Health().Tracker.Exits > 0 })
	d.Stop()

	one, two := firstDeliveries(t, d.Path("one")), firstDeliveries(t, d.Path("two"))
	if !bytes.Equal(one, two) {
		t.Fatalf("the sinks differ:\n%s\n%s", one, two)
	}
	events := rig.Parse(t, one)
	wantWholeVisits(t, events, dwell)
	t.Logf("%d events, %d of them gaps, from %d epochs", len(events), len(rig.Only(events, record.TypeGap)), sent)
}

// firstDeliveries drops the repeats from a file of events, and fails the test unless each is the same as the first.
func firstDeliveries(t *testing.T, path string) (firsts []byte) {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Check(t, err)
	seen := map[string][]byte{}
	for line := range bytes.Lines(text) {
		id := rig.Parse(t, line)[0].ID
		if first, again := seen[id]; !again {
			seen[id], firsts = line, append(firsts, line...)
		} else if !bytes.Equal(first, line) {
			t.Fatalf("one id for two events:\n%s%s", first, line)
		}
	}
	return firsts
}

// wantWholeVisits checks that one zone's events alternate, and that each visit keeps its start and its one dwell.
func wantWholeVisits(t *testing.T, events []rig.Record, dwell time.Duration) {
	t.Helper()
	var entered time.Time // zero while outside
	dwelt := false
	for i, e := range events {
		var sound bool
		switch stay := e.Time.Sub(entered); e.Type {
		case record.TypeEnter:
			sound = entered.IsZero() && (e.Cause != record.CauseStart || i == 0)
			entered, dwelt = e.Time, false
		case record.TypeDwell:
			sound = e.Since.Equal(entered) && !dwelt && stay >= dwell
			dwelt = true
		case record.TypeExit:
			sound = e.Since.Equal(entered) && (dwelt || e.Cause == record.CauseGap || stay < dwell+2*time.Second)
			entered = time.Time{}
		default:
			sound = e.Cause != record.CauseOutbox
		}
		if !sound {
			t.Fatalf("event %d does not follow from those before it: %+v", i, events[max(i-4, 0):i+1])
		}
	}
}

func TestAStoreFoundDamagedIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "zones: [site.geojson]\nconsumers: ["+toFile("a")+"]")
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	var want []string
	run := func(news ...string) {
		t.Helper()
		want = append(want, news...)
		var got []string
		d.Start()
		rig.Until(t, fmt.Sprint(want), func() bool {
			got = nil
			for _, e := range rig.Only(rig.Read(t, d.Path("a.jsonl")), record.TypeEnter, record.TypeGap) {
				got = append(got, fmt.Sprint(e.Type, " ", e.Cause))
			}
			return len(got) >= len(want)
		})
		d.Stop()
		if !slices.Equal(got, want) {
			t.Fatalf("events %q, want %q", got, want)
		}
	}
	run("enter start")

	// The start that finds the damage gets no further.
	rig.Check(t, os.WriteFile(d.Path("state/events-0000000001.log"), []byte("not a log"), 0o600))
	failToStart(t, d)
	run("gap outbox", "enter start")
	run("gap restart")
}

// failToStart has a start fail late, on a busy HTTP port.
func failToStart(t *testing.T, d *rig.Daemon) {
	t.Helper()
	busy, err := net.Listen("tcp", d.Address)
	rig.Check(t, err)
	defer busy.Close()
	rig.Until(t, "the start to fail", d.Launch().Ended)
}

func TestAFailedStartRunsNoCommandAndResendRunsItAgain(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	exiting := func(status int) {
		d.Configure(fmt.Sprintf(`zones: [site.geojson]
consumers: [{name: a, emit: [enter], sinks: [{type: exec, attempts: 1, command: [sh, -c, 'cat >>"$0"; exit %d', %q]}]}]`, status, d.Path("ran")))
	}
	resend := func(want string, args ...string) {
		t.Helper()
		got := gnssd(t, nil, append([]string{"resend", "--config", d.Path("gnssd.yaml")}, args...)...)
		if !strings.Contains(got.stdout+got.stderr, want) {
			t.Fatalf("resend %v: %+v", args, got)
		}
	}
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	exiting(75)
	d.Start()
	awaitStory(t, d.Path("ran"), "enter site/yard")
	d.Stop()
	rig.Check(t, os.Remove(d.Path("ran")))
	exiting(1)
	if failToStart(t, d); len(rig.Read(t, d.Path("ran"))) > 0 {
		t.Fatal("the command ran")
	}

	resend("nothing is set aside")
	d.Start()
	rig.Until(t, "a warning", func() bool { return len(d.Health().Store.Warnings) > 0 })
	d.Stop()
	resend("choose one of --sink a/exec (1)", "--sink", "other")
	resend("1 set aside, will be queued again")
	exiting(0)
	d.Start()
	rig.Until(t, "the resent enter", func() bool {
		text, _ := os.ReadFile(d.Path("ran"))
		return bytes.HasSuffix(text, []byte(`"resent":true}`+"\n")) && d.Health().Consumers["a"].Sinks[0].SetAsideKept == 0
	})
	d.Stop()
}

func TestFormat1IsDeliveredAsItsOwnReleaseDeliveredIt(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"stopped", "killed"} {
		folder = "../../internal/delivery/store/testdata/format1/" + folder
		line := rig.NewLine(t)
		d := rig.NewDaemon(t, line.Path, `zones: [site.geojson]
consumers: [{name: fleet, policy: spool, emit: [fix, event], sinks: [{type: file, name: hook, path: hook}]},
  {name: gate, emit: [event], sinks: [{type: file, name: gate, path: gate}]},
  {name: new, emit: [enter], zones: [site/yard], sinks: [{type: file, path: new}]}]`)
		rig.WriteLayer(t, d.Path("site.geojson"), yard, rig.Box("north", -2, 13, 2, 17), rig.Box("south", -2, -17, 2, -13))
		rig.Check(t, os.CopyFS(d.Path("state"), os.DirFS(folder)))
		want := timeless(t, folder+".jsonl")
		d.Start()
		rig.Until(t, "the backlog", func() bool { return len(timeless(t, d.Path("hook"))) >= len(want) })
		if got := timeless(t, d.Path("hook")); !slices.Equal(got, want) {
			t.Errorf("got %q, not %q", got, want)
		}
		awaitStory(t, d.Path("new"), "enter site/yard")

		rig.Until(t, "the set-aside records to be counted", func() bool { return len(d.Health().Store.Warnings) > 0 })
		kept := d.Health().Consumers["gate"].Sinks[0].SetAsideKept
		gnssd(t, nil, "resend", "--config", d.Path("gnssd.yaml"))
		rig.Until(t, "them to be resent", func() bool {
			text, _ := os.ReadFile(d.Path("gate"))
			return kept > 1 && bytes.Count(text, []byte(`"resent":true`)) == int(kept)
		})
		d.Stop()
	}
}

// timeless returns a file's events and then its fixes, without their ages.
func timeless(t *testing.T, path string) (lines []string) {
	t.Helper()
	text, _ := os.ReadFile(path) // it may not be there yet
	var fixes []string
	for line := range strings.Lines(string(text)) {
		if line, _, _ = strings.Cut(line, `,"age_ms"`); strings.HasPrefix(line, `{"type":"fix"`) {
			fixes = append(fixes, line)
		} else {
			lines = append(lines, line)
		}
	}
	return append(lines, fixes...)
}

func TestFailingSinksShowNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.String())
		w.WriteHeader(map[string]int{"/moved": 307, "/refuses": 400, "/denies": 401}[r.URL.Path])
		_ = r.Write(w)
	}))
	defer echo.Close()
	server, nobody := echo.Listener.Addr().String(), rig.FreeAddress(t)
	var sinks []string
	for _, url := range []string{"http://%s@" + server + "/moved", "http://%s@" + server + "/refuses",
		"http://%s@" + server + "/denies", "https://%s@" + server + "/", "http://%s@" + nobody + "/"} {
		sinks = append(sinks, fmt.Sprintf(
			`{type: webhook, url: "`+url+`?key=%[2]s", hmac_key: {file: key}, headers: [{name: X-Key, value: {credential: key}}]}`,
			"me:"+secret, secret))
	}
	sinks = append(sinks,
		fmt.Sprintf(`{type: mqtt, url: "mqtt://me:%s@%s"}`, secret, nobody),
		fmt.Sprintf(`{type: mqtt, url: "mqtt://%s", username: me, password: {file: key}, timeout: 1s}`, server),
		fmt.Sprintf(`{type: exec, command: ["false", %s]}`, secret))
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), fmt.Sprintf(
		"log_level: debug\nzones: [site.geojson]\nconsumers: [%s, {name: b, sinks: [%s]}]", toFile("a"), strings.Join(sinks, ", ")))
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	rig.Check(t, os.WriteFile(d.Path("key"), []byte(secret+"\n"), 0o600))
	d.Env = append(d.Env, "CREDENTIALS_DIRECTORY="+d.Dir)
	d.Start()
	rig.Until(t, "every sink to be down", func() bool {
		return !slices.ContainsFunc(d.Health().Consumers["b"].Sinks, func(s status.Sink) bool { return !s.Down })
	})

	shown := map[string]string{}
	for _, path := range []string{"/healthz", "/metrics"} {
		body, err := d.Get(path)
		rig.Check(t, err)
		shown[path] = string(body)
	}
	for _, command := range []string{"check", "status"} {
		got := gnssd(t, nil, command, "--config", d.Path("gnssd.yaml"))
		shown[command] = got.stdout + got.stderr
	}
	d.Stop()
	for _, name := range []string{"stderr", "state/events-0000000001.log"} {
		text, err := os.ReadFile(d.Path(name))
		rig.Check(t, err)
		shown[name] = string(text)
	}
	for where, text := range shown {
		if strings.Contains(text, secret) || !strings.Contains(text, "webhook") {
			t.Errorf("%s shows a secret, or no sink: %q", where, text)
		}
	}
}

func TestHungSinksKeepTheirEventsOverAStop(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the kernel takes connections, and nothing answers
	rig.Check(t, err)
	defer silent.Close()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), fmt.Sprintf(`zones: [site.geojson]
consumers: [{name: a, sinks: [{type: webhook, url: "http://%s", timeout: 10m}, {type: mqtt, url: "mqtt://%[1]s", timeout: 10m},
  {type: exec, command: [sleep, "600"], timeout: 10m}]}]`, silent.Addr()))
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	d.Start()
	rig.Until(t, "the enter", func() bool { return d.Health().Tracker.Enters == 1 })
	d.Stop()

	d.Configure(`zones: [site.geojson]
consumers: [{name: a, sinks: [{type: file, name: webhook, path: one}, {type: file, name: mqtt, path: two}, {type: file, name: exec, path: three}]}]`)
	d.Start()
	for _, name := range []string{"one", "two", "three"} {
		awaitStory(t, d.Path(name), "enter site/yard")
	}
	d.Stop()
}
