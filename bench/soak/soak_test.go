// Package soak runs the real gnssd on one starved core, through faults that come at random.
package soak

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sink/sinktest"
)

var (
	duration = flag.Duration("for", 30*time.Minute, "how long to soak")
	seed     = flag.Uint64("seed", 1, "chooses the faults")
)

const (
	period = 5 * time.Millisecond
	config = `
zones: [site.geojson]
consumers:
  - {name: fleet, emit: [event], sinks: [{type: mqtt, url: %q, topic: soak}]}
  - {name: screen, latency_budget: 250ms, capacity: 58, sinks: [{type: stdout}]}
  - {name: archive, policy: spool, emit: [fix], sinks: [{type: file, path: archive.jsonl, max_bytes: 4GiB}]}
`
)

// The track laps these in 16 s. Reloads change only zones far from it, so that one replay serves as the reference.
var onTrack = []string{
	rig.Box("gate", 50, -10, 54, 10), rig.Box("yard", 90, 20, 150, 60), rig.Box("apron", 80, 40, 130, 110), rig.Box("ramp", -20, 30, 20, 34),
}

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type soak struct {
	*testing.T
	random *rand.Rand
	drive  rig.Drive
	line   *rig.Line
	daemon *rig.Daemon
	broker *sinktest.Broker

	noisy, stalled atomic.Bool
	looks          int
	faults         map[string]int
	samples        []sample // since the last kill
}

func TestSoak(t *testing.T) {
	s := &soak{
		T: t, random: rand.New(rand.NewPCG(*seed, 8)), line: rig.NewLine(t), broker: sinktest.StartBroker(t), faults: map[string]int{},
		drive: rig.NewDrive(25, rig.At(0, 0), rig.At(110, 0), rig.At(110, 90), rig.At(0, 90)),
	}
	subscriber := s.broker.Subscribe("soak/enter", "soak/exit", "soak/gap")
	s.daemon = rig.NewDaemon(t, s.line.Path, fmt.Sprintf(config, s.broker.URL()))
	s.daemon.Prefix = []string{"taskset", "--cpu-list", "0"}
	for range 3 {
		rig.Spawn(t, exec.Command("taskset", "--cpu-list", "0", "sh", "-c", "while :; do :; done"))
	}
	s.writeZones()
	screenEnded := s.readStdout()
	s.daemon.Start()

	sending, stopSending := context.WithCancel(t.Context())
	var sender sync.WaitGroup
	sender.Go(func() { s.send(sending) })
	defer sender.Wait()
	defer stopSending()
	for began := time.Now(); time.Since(began) < *duration; {
		// Kills keep to the first half, so that one process lives long enough for a leak to show.
		s.fault(time.Since(began) < *duration/2)
		s.watch(s.upTo(4 * time.Second))
	}
	stopSending()
	sender.Wait()
	s.watch(time.Second)
	rig.Until(t, "every backlog to drain", s.drained)
	s.daemon.Stop()
	screenEnded()

	t.Logf("%v at %d fixes a second; faults: %v", *duration, time.Second/period, s.faults)
	t.Logf("the ledgers balanced at all %d looks", s.looks)
	var published []byte
	for _, m := range subscriber.Messages() {
		published = append(append(published, m.Payload...), '\n')
	}
	s.judgeEvents(rig.Parse(t, published), rig.Read(t, s.daemon.Path("screen.jsonl")))
	s.judgeGrowth()
}

func (s *soak) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

// send keeps to the clock whatever becomes of the bytes.
func (s *soak) send(ctx context.Context) {
	noise, began := rand.NewChaCha8([32]byte{byte(*seed)}), time.Now()
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * period)))
		epoch := s.drive.Epochs(n, n+1, period)
		if s.noisy.Load() {
			junk := make([]byte, noise.Uint64()%200)
			_, _ = noise.Read(junk)
			epoch[noise.Uint64()%uint64(len(epoch))] ^= 1 << (noise.Uint64() % 8)
			epoch = append(epoch, junk...)
		}
		if s.line.Opened() {
			s.line.Send(epoch)
		}
	}
}

// readStdout copies the daemon's stdout to a file, except while stalled. The function returned waits for the end.
func (s *soak) readStdout() func() {
	pipe, stdout, err := os.Pipe()
	rig.Check(s, err)
	file, err := os.Create(s.daemon.Path("screen.jsonl"))
	rig.Check(s, err)
	s.daemon.Stdout = stdout
	var copying sync.WaitGroup
	copying.Go(func() {
		defer file.Close()
		defer pipe.Close()
		for err := error(nil); err == nil; _, err = io.CopyN(file, pipe, 512) {
			for s.stalled.Load() {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
	return func() {
		stdout.Close()
		copying.Wait()
	}
}

func (s *soak) writeZones() {
	rig.WriteLayer(s, s.daemon.Path("site.geojson"), append(rig.Blobs(900+s.random.IntN(100), 40, 5000), onTrack...)...)
}

func (s *soak) fault(mayKill bool) {
	during := func(begin, end func(), longest time.Duration) func() {
		return func() { begin(); s.watch(s.upTo(longest)); end() }
	}
	flagged := func(flag *atomic.Bool) func() {
		return during(func() { flag.Store(true) }, func() { flag.Store(false) }, 10*time.Second)
	}
	breakZones := func() { rig.Check(s, os.WriteFile(s.daemon.Path("site.geojson"), []byte(`{"type":"Feat`), 0o600)) }
	faults := []struct {
		name  string
		cause func()
	}{
		{"unplug", during(s.line.Unplug, s.line.Plug, 18*time.Second)},
		{"noise", flagged(&s.noisy)},
		{"stalled sink", flagged(&s.stalled)},
		{"reload", s.writeZones},
		{"broken layer", during(breakZones, s.writeZones, 3*time.Second)},
		{"broker restart", during(s.broker.Stop, s.broker.Start, 15*time.Second)},
		{"SIGSTOP", func() {
			s.daemon.Signal(syscall.SIGSTOP)
			time.Sleep(s.upTo(3 * time.Second))
			s.daemon.Signal(syscall.SIGCONT)
		}},
		{"kill -9", func() {
			s.daemon.Kill()
			s.daemon.Start()
			s.samples = nil
		}},
	}
	if !mayKill {
		faults = faults[:len(faults)-1]
	}
	chosen := faults[s.random.IntN(len(faults))]
	s.faults[chosen.name]++
	chosen.cause()
}

func (s *soak) watch(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		s.daemon.Health()
		if s.looks++; s.looks%10 == 0 {
			s.samples = append(s.samples, s.sample())
		}
	}
}

func (s *soak) drained() bool {
	for _, c := range s.daemon.Health().Consumers {
		if c.Pending > 0 || c.Sinks[0].Backlog > 0 {
			return false
		}
	}
	return true
}
