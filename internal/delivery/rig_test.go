package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/durable/durabletest"
)

var errRefused = errors.New("connection refused")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// behaviour is how a fakeSink answers.
type behaviour struct {
	readyErr, writeErr error
	full               bool                   // Ready waits
	cost               time.Duration          // of each Write
	takes              int                    // most records that one Write takes; 0 is all
	rejects            string                 // a record that holds this is never taken, and the sink knows it
	refuses            func(line string) bool // such a record is refused, as a server would
	breaks             func(line string) bool // such a record gets a 500
	throttles          func() bool            // the request then gets a 429
	pipelines          bool                   // the records behind a refused one are taken, as by a broker
}

// fakeSink is a destination whose faults a test can schedule by the fake clock.
type fakeSink struct {
	lost chan struct{}

	mu              sync.Mutex
	behaviour       behaviour
	changed         chan struct{}
	got             []string
	batches         []int
	readies, writes int
	closed          bool
}

func (f *fakeSink) set(b behaviour) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.behaviour = b
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *fakeSink) Lost() <-chan struct{} { return f.lost }

func (f *fakeSink) Batch() int { return 16 }

func (f *fakeSink) Ready(ctx context.Context) error {
	for {
		f.mu.Lock()
		f.readies++
		b, changed := f.behaviour, f.changed
		f.mu.Unlock()
		if !b.full {
			return b.readyErr
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (f *fakeSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	f.mu.Lock()
	f.writes++
	b := f.behaviour
	f.mu.Unlock()
	select {
	case <-time.After(b.cost):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if b.writeErr != nil {
		return 0, b.writeErr
	}
	if b.throttles != nil && b.throttles() {
		return 0, &sink.WriteError{Reason: "429 Too Many Requests", Among: len(lines)}
	}
	if b.takes > 0 {
		lines = lines[:min(b.takes, len(lines))]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.batches = append(f.batches, len(lines))
	for i, line := range lines {
		if b.rejects != "" && strings.Contains(string(line.JSON), b.rejects) {
			return i, &sink.RejectedError{Reason: "400 Bad Request"}
		}
		if b.refuses != nil && b.refuses(string(line.JSON)) {
			refusal := &sink.WriteError{Reason: "422 Unprocessable Entity", Blame: sink.Blames, Among: 1}
			for later := i + 1; b.pipelines && later < len(lines); later++ {
				f.got = append(f.got, string(lines[later].JSON))
				refusal.AlsoTaken = append(refusal.AlsoTaken, later)
			}
			return i, refusal
		}
		if b.breaks != nil && b.breaks(string(line.JSON)) {
			return i, &sink.WriteError{Reason: "500 Internal Server Error", Blame: sink.MayBlame, Among: 1}
		}
		if !strings.HasPrefix(string(line.JSON), `{"type":"`+string(line.Type)+`"`) {
			return i, fmt.Errorf("%s is no %s", line.JSON, line.Type)
		}
		f.got = append(f.got, string(line.JSON))
	}
	return len(lines), nil
}

func (f *fakeSink) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return nil
}

func (f *fakeSink) calls() (readies, writes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.readies, f.writes
}

func (f *fakeSink) lines() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.got)
}

// fields is what tests look at in a record.
type fields struct {
	Type, ID, Consumer, Gateway, Zone, Cause, State string
	Resent                                          bool
	Seq, Lost                                       int
	AgeMS                                           *float64 `json:"age_ms"`
}

// records returns what the sink has taken of one type, or of all if that is "".
func (f *fakeSink) records(of record.Type) []fields {
	var all []fields
	for _, line := range f.lines() {
		var r fields
		if json.Unmarshal([]byte(line), &r) != nil {
			panic("not a record: " + line)
		}
		if of == "" || r.Type == string(of) {
			all = append(all, r)
		}
	}
	return all
}

// numbers returns the ids of the enters, or the seq of the fixes, that the sink has taken.
func (f *fakeSink) numbers(of record.Type) []int {
	var numbers []int
	for _, r := range f.records(of) {
		id, _ := strconv.Atoi(r.ID)
		numbers = append(numbers, id+r.Seq)
	}
	return numbers
}

func series(first, last int) []int {
	var numbers []int
	for n := first; n <= last; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

var (
	onlyEvents = record.CrossingTypes
	onlyFixes  = record.TypesOf(record.TypeFix)
	noStatuses = onlyFixes | onlyEvents
	everything = record.DefaultTypes
)

// consumerOf makes a consumer whose sinks have the same names as their destinations.
func consumerOf(name string, emit record.Types, sinks ...string) config.Consumer {
	c := config.Consumer{Name: name, LatencyBudget: time.Second, Policy: config.DropOldest, MaxBytes: 256 << 20, Types: emit}
	for _, s := range sinks {
		c.Sinks = append(c.Sinks, config.Sink{Type: config.File, Name: s, Path: s, Batch: 16})
	}
	return c
}

func spooling(c config.Consumer) config.Consumer {
	c.Policy = config.Spool
	return c
}

func fixOf(seq int) *gnss.Fix {
	return &gnss.Fix{
		Seq: uint64(seq), Time: time.UnixMilli(1_800_000_000_000 + 100*int64(seq)).UTC(), Read: time.Now(),
		Lat: 52.5163 + float64(seq)*1e-7, Lon: 13.3777, AccuracyM: 2.97, AltM: gnss.Some(34.1), GeoidM: gnss.Some(46.9),
		SpeedMPS: gnss.Some(13.9), CourseDeg: gnss.Some(87), HDOP: gnss.Some(0.9), Satellites: gnss.Some(11),
	}
}

func enter(id int) record.Event {
	return record.Event{
		Type: record.TypeEnter, ID: strconv.Itoa(id), Zone: "site/yard", Cause: record.CauseCrossed,
		Time: time.Unix(1_800_000_000+int64(id), 0), Lat: 52.516275123, Lon: 13.377704456, Properties: []byte(`{"name":"yard"}`),
	}
}

func fixLine(f *gnss.Fix) record.Line {
	r := &record.Fix{Consumer: "main", Fix: f, Verdict: &record.Verdict{}}
	return record.Line{Type: record.TypeFix, JSON: r.Append(nil), Fix: r}
}

// clockOf is the clock of a machine in its numbered boot, with the wall clock set off by step.
func clockOf(boot int64, step time.Duration) func() store.Stamp {
	return func() store.Stamp {
		return store.Stamp{UnixMicro: time.Now().Add(step).UnixMicro(), Boot: boot, UpMicro: time.Now().UnixMicro()}
	}
}

// rig is a gateway that can be stopped and started, with a store on a disk in memory. It sends statuses on as the daemon does.
type rig struct {
	*Outbox
	t         testing.TB
	disk      *durabletest.Disk
	dir       string // if set, the store is in this real folder instead
	watch     string // if set, the kernel watches this folder, which would keep a fake clock from running
	settings  config.Outbox
	clock     func() store.Stamp
	openSink  func(*config.Consumer, config.Sink) (sink.Sink, error)
	standing  []record.Event
	stop      func() error
	published int
	offered   int

	mu       sync.Mutex
	sinks    map[string]*fakeSink // by destination
	statuses []record.Status
}

func newRig(t testing.TB) *rig {
	r := &rig{
		t: t, disk: durabletest.New(nil), settings: config.Outbox{MaxBytes: 64 << 20}, clock: clockOf(1, 0),
		sinks: map[string]*fakeSink{}, stop: func() error { return nil },
	}
	r.openSink = func(_ *config.Consumer, c config.Sink) (sink.Sink, error) { return r.sink(c.Path), nil }
	t.Cleanup(func() { _ = r.stop() })
	return r
}

// open opens the store and the outbox, and does not run them.
func (r *rig) open(consumers ...config.Consumer) {
	r.t.Helper()
	s, err := store.OpenDisk(r.disk, "state")
	if r.dir != "" {
		s, err = store.Open(r.dir)
	}
	must(r.t, err)
	var o *Outbox
	o, err = Open(s, Options{
		Consumers: consumers, Outbox: r.settings, OpenSink: r.openSink, Clock: r.clock, Watch: r.watch,
		Locate:       func(*gnss.Fix) *record.Verdict { return &record.Verdict{} },
		OnAlreadyHad: func(SinkName, record.Line) {},
		OnStatus: func(s record.Status) {
			r.mu.Lock()
			r.statuses = append(r.statuses, s)
			r.mu.Unlock()
			o.Announce(s)
		},
	})
	must(r.t, err)
	r.Outbox = o
	r.Resume(r.standing)
}

// start stops the gateway if it runs, and starts it with these consumers.
func (r *rig) start(consumers ...config.Consumer) {
	r.t.Helper()
	must(r.t, r.stop())
	r.open(consumers...)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	o := r.Outbox
	running.Go(func() { o.Run(ctx) })
	if r.watch == "" {
		running.Go(func() { standInForWatcher(ctx, o) })
	}
	r.stop = func() error {
		r.stop = func() error { return nil }
		cancel()
		running.Wait()
		return o.store.Close()
	}
}

// standInForWatcher says each second that the folder may have changed.
func standInForWatcher(ctx context.Context, o *Outbox) {
	for {
		select {
		case <-time.After(time.Second):
			o.folderChanged.Send()
		case <-ctx.Done():
			return
		}
	}
}

// restartOn starts the gateway on what a crash has left.
func (r *rig) restartOn(files map[string][]byte, consumers ...config.Consumer) {
	r.t.Helper()
	_ = r.stop()
	r.disk = durabletest.New(files)
	r.start(consumers...)
}

// publish makes n steps of one enter each.
func (r *rig) publish(n int) {
	for range n {
		r.published++
		r.Publish(map[string][]byte{"count": []byte(strconv.Itoa(r.published))}, []record.Event{enter(r.published)})
	}
}

// story gives what a sink took, with any repeats but without statuses, as "1 2 gap:refused:1 4 fix7".
func (r *rig) story(destination string) string {
	var words []string
	for _, each := range r.sink(destination).records("") {
		if each.Type == "status" {
			continue
		}
		word := each.ID
		switch each.Type {
		case "gap":
			word = fmt.Sprintf("gap:%s:%d", each.Cause, each.Lost)
		case "fix":
			word = fmt.Sprint("fix", each.Seq)
		}
		if each.Resent {
			word += ":resent"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func (r *rig) wantStory(destination, want string) {
	r.t.Helper()
	if got := r.story(destination); got != want {
		r.t.Errorf("%s got %q, not %q", destination, got, want)
	}
}

// bubble runs a test on the fake clock.
func bubble(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

// pass lets fake time pass, and all that it sets off come to rest.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) sink(destination string) *fakeSink {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sinks[destination] == nil {
		r.sinks[destination] = &fakeSink{lost: make(chan struct{}, 1), changed: make(chan struct{})}
	}
	return r.sinks[destination]
}

// offer offers n fixes to the spool of "main".
func (r *rig) offer(n int) {
	for range n {
		r.offered++
		r.Spool("main").Offer(fixOf(r.offered), &record.Verdict{})
	}
}

// send sends n positions to "main" as the pipeline does, and returns how many were taken.
func (r *rig) send(n int) (sent int, err error) {
	first := r.offered + 1
	r.offered += n
	for sent < n && err == nil {
		var taken int
		taken, err = r.Outlet("main").Send(r.t.Context(), func(limit int) (lines []record.Line) {
			for i := sent; i < min(n, sent+limit); i++ {
				lines = append(lines, fixLine(fixOf(first+i)))
			}
			return lines
		})
		sent += taken
	}
	return sent, err
}

// drive sends ten positions a second, or as many as it can, and returns how many were taken and the longest wait.
func (r *rig) drive(d time.Duration) (sent int, longest time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		began := time.Now()
		n, _ := r.send(1) // the count shows a refusal
		sent, longest = sent+n, max(longest, time.Since(began))
		pass(100*time.Millisecond - time.Since(began))
	}
	return sent, longest
}

func (r *rig) sinkReport(i int) status.Sink { return r.Sinks("main")[i] }

// wantSaid checks the states that have been announced about a subject.
func (r *rig) wantSaid(what record.What, want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	var said []string
	for _, s := range r.statuses {
		if s.What == what {
			said = append(said, s.State)
		}
	}
	if !slices.Equal(said, want) {
		r.t.Errorf("%s statuses: %q, not %q", what, said, want)
	}
}

func (r *rig) wantGot(destination string, of record.Type, want []int) {
	r.t.Helper()
	if got := r.sink(destination).numbers(of); !slices.Equal(got, want) {
		r.t.Errorf("%s got %d of type %s, not %d: %.200s", destination, len(got), of, len(want), fmt.Sprint(got))
	}
}
