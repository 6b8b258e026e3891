// Package soak runs the real gnssd on one starved core, through faults that come at random. It keeps its own account of
// what it fed, what it broke and what each sink got, and judges by that: nothing that gnssd says excuses a loss.
package soak

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

var (
	duration = flag.Duration("for", 30*time.Minute, "how long to cause faults")
	seed     = flag.Uint64("seed", 1, "chooses the faults")
	busy     = flag.Int("busy", 3, "busy loops that share gnssd's core")
	prebuilt = flag.String("binary", "", "the absolute path of a gnssd to run, in place of building one")
	only     = flag.String("only", "", "cause only the faults whose names match this regular expression")
	verbose  = flag.Bool("faults", false, "log each fault as it comes")
)

const (
	outboxBytes = 32 << 10 // about a minute's events, so that a long outage overflows it
	settings    = `
zones: [site.geojson]
geofence: {stop_after: 3s}
signal: {lost_after: %v}
outbox: {max_bytes: %d}
ntrip: {url: %q}
chrony: {socket: chrony.sock}
recorder: {dir: recordings}
consumers:
`
)

func TestMain(m *testing.M) {
	flag.Parse()
	if *prebuilt == "" {
		os.Exit(rig.Main(m))
	}
	rig.Binary = *prebuilt
	os.Exit(m.Run())
}

type soak struct {
	*testing.T
	random   *rand.Rand
	receiver *receiver
	daemon   *rig.Daemon
	broker   *sinktest.Broker
	caster   *rig.Caster
	chronyd  *rig.Process
	disk     *disk
	sinks    []*sink     // the first is the witness
	stalled  atomic.Bool // nothing reads gnssd's stdout

	injected  []injection
	looks     int
	startedAt time.Time // of the last process
	samples   []sample  // of that one

	unjournaled   uint64
	unjournaledAt time.Time // when an event was last seen to go ahead of the disk
}

func TestSoak(t *testing.T) {
	s := &soak{T: t, random: rand.New(rand.NewPCG(*seed, 8))}
	finishReading := s.setUp()
	stopSending := s.receiver.start()
	defer stopSending()
	s.inject(fault{name: "first start", cause: (*soak).start, cost: cost{blinds: true}})
	s.causeFaults()
	s.awaitRecovery()
	s.inject(fault{name: "last stop", cost: cost{blinds: true}, cause: func(s *soak) {
		stopSending()
		s.watch(slack)
		s.await("every backlog to drain", time.Minute, drained)
		s.daemon.Stop()
	}})
	finishReading()

	s.logFaults()
	t.Logf("the ledgers balanced at all %d looks", s.looks)
	story := s.story()
	s.judgeStory(story)
	s.judgeSignal(story)
	s.judgeAlarm(recordsOf(story))
	for _, k := range s.sinks {
		s.judgeRepeats(k)
		if k.consumer.spool {
			s.judgeSpool(k)
		} else {
			s.judgeDelivery(k, story)
		}
	}
	s.judgeGrowth()
}

// setUp starts all but gnssd. The function returned waits until all that gnssd wrote has been read.
func (s *soak) setUp() func() {
	s.receiver = newReceiver(s.T)
	s.broker = sinktest.StartBroker(s)
	s.caster = rig.StartCaster(s, time.Second)
	s.daemon = rig.NewDaemon(s, s.receiver.line.Path, "")
	s.daemon.Prefix = []string{"taskset", "--cpu-list", "0"}
	s.Cleanup(s.keepEvidence)
	s.disk = newDisk(s, s.daemon.Path("state"))
	s.startChronyd()
	s.writeZones()
	for range *busy {
		rig.Spawn(s, exec.Command("taskset", "--cpu-list", "0", "sh", "-c", "while :; do :; done"))
	}

	streams := newStreams(s)
	yaml := fmt.Sprintf(settings, lostAfter, outboxBytes, s.caster.URL())
	for _, c := range consumers {
		yaml += fmt.Sprintf("  - {name: %s, emit: [%v], %s, sinks: [", c.name, c.emit, c.settings)
		var entries []string
		for _, row := range c.sinks {
			k := newSink(s, c, row)
			s.sinks = append(s.sinks, k)
			entries = append(entries, fmt.Sprintf("{name: %s, %s}", k.name, k.open(s, streams)))
		}
		yaml += strings.Join(entries, ", ") + "]}\n"
	}
	s.daemon.Configure(yaml)
	return streams.finish
}

// start returns once gnssd has the device open.
func (s *soak) start() {
	s.samples = nil
	s.daemon.Start()
	s.receiver.awaitReader()
	s.startedAt = time.Now()
}

func (s *soak) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

func (s *soak) writeZones() {
	// The zones far from the track change each time, so that gnssd has something to reload.
	far := rig.Blobs(900, 40, 5000+100*s.random.Float64())
	rig.WriteLayer(s, s.daemon.Path("site.geojson"), append(far, featuresOnTrack()...)...)
}

func (s *soak) startChronyd() { s.chronyd = rig.Chronyd(s, s.daemon.Path("chrony.sock")) }

// look fails unless the ledgers balance.
func (s *soak) look() status.Health {
	s.looks++
	if s.looks%5 == 0 {
		s.samples = append(s.samples, s.sample())
	}
	h := s.daemon.Health()
	if h.Store.Unjournaled > s.unjournaled {
		s.unjournaledAt = time.Now()
	}
	s.unjournaled = h.Store.Unjournaled
	return h
}

const lookEvery = 200 * time.Millisecond

func (s *soak) watch(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(lookEvery) {
		s.look()
	}
}

// await watches until a condition holds. If it never does, the soak fails but goes on, since the judges may say why.
func (s *soak) await(what string, limit time.Duration, holds func(status.Health) bool) {
	for deadline := time.Now().Add(limit); ; time.Sleep(lookEvery) {
		h := s.look()
		if holds(h) {
			return
		}
		if time.Now().After(deadline) {
			s.Errorf("waited %v for %s: %q", limit, what, h.Reasons)
			return
		}
	}
}

// awaitRecovery waits for every part to work again after the last fault.
func (s *soak) awaitRecovery() {
	s.receiver.slowTo(0, 0)
	for _, k := range s.sinks {
		k.mend()
	}
	s.await("recovery", 2*time.Minute, func(h status.Health) bool {
		stack := h.Corrections.State == status.CorrectionsOK && h.Chrony.State == status.ChronyOK
		return stack && h.Store.Error == "" && h.Zones.Error == "" && !anySink(h, func(k status.Sink) bool { return k.Backlog > 0 })
	})
	s.watch(settle + slack) // for the signal
	// A gap for a refused event may wait for the next event.
	before := s.look().Tracker.Enters
	s.await("two more visits", time.Minute, func(h status.Health) bool { return h.Tracker.Enters >= before+2 })
}

func drained(h status.Health) bool {
	return !anySink(h, func(k status.Sink) bool { return k.Backlog+k.SpoolBacklog > 0 })
}

func anySink(h status.Health, is func(status.Sink) bool) bool {
	for _, c := range h.Consumers {
		if slices.ContainsFunc(c.Sinks, is) {
			return true
		}
	}
	return false
}

// complain fails the soak, and shows the first few of the findings.
func (s *soak) complain(subject string, findings []string) {
	s.Helper()
	if len(findings) > 0 {
		s.Errorf("%s: %d wrong:\n%s", subject, len(findings), strings.Join(findings[:min(len(findings), 5)], "\n"))
	}
}

func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }

func describe(e rig.Record) string {
	words := fmt.Sprintln(e.ID, e.Type, e.Zone, e.State, e.Cause, clock(e.Time))
	if e.Type == record.TypeGap {
		words += fmt.Sprint("lost ", e.Lost)
	}
	return "(" + strings.Join(strings.Fields(words), " ") + ")"
}
