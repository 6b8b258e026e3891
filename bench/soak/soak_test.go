// Package soak runs the real gnssd on one starved core, through faults that come at random.
package soak

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/sink/sinktest"
)

var (
	duration = flag.Duration("for", 30*time.Minute, "how long to soak")
	seed     = flag.Uint64("seed", 1, "chooses the faults")
	busy     = flag.Int("busy", 3, "busy loops that share gnssd's core")
	verbose  = flag.Bool("faults", false, "log each fault, and the events around a difference")
)

const (
	period = 5 * time.Millisecond
	config = `
zones: [site.geojson]
# The track turns its corners in no time. Where noise hides the speed, that would widen an automatic margin.
geofence: {stop_after: 3s, margin_m: 5}
ntrip: {url: %q}
chrony: {socket: chrony.sock}
recorder: {dir: recordings}
consumers:
  - name: fleet
    emit: [event, approach, overspeed, stop, move]
    sinks: [{type: mqtt, url: %q, topic: soak}, {type: webhook, url: %q}, {type: file, path: events.jsonl}]
  - {name: screen, latency_budget: 250ms, capacity: 58, sinks: [{type: stdout}]}
  - {name: archive, policy: spool, emit: [fix], sinks: [{type: file, path: archive.jsonl, max_bytes: 4GiB}]}
`
)

// The track laps these in 16 s. Reloads change only zones far from it, so that one replay serves as the reference.
var onTrack = []string{
	rig.With(rig.Box("gate", 50, -10, 54, 10), `"approach_m":20`), rig.Box("yard", 90, 20, 150, 60),
	rig.With(rig.Box("apron", 10, 40, 130, 110), `"speed_limit":"60 km/h"`), rig.Box("ramp", -20, 30, 20, 34),
}

// withStops brakes to a halt once a minute, stands for a while, and speeds up again.
func withStops(track sim.Track) sim.Track {
	const cycle, driving, changing = 60.0, 44.0, 4.0 // seconds
	return func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64) {
		cycles, t := math.Floor(elapsed.Seconds()/cycle), math.Mod(elapsed.Seconds(), cycle)
		braking, starting := min(max(t-driving, 0), changing), max(t-cycle+changing, 0)
		driven := cycles*(driving+changing) + min(t, driving) + braking + (starting*starting-braking*braking)/(2*changing)
		lon, lat, speedMPS, courseDeg = track(time.Duration(driven * float64(time.Second)))
		return lon, lat, speedMPS * (1 + (starting-braking)/changing), courseDeg
	}
}

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type soak struct {
	*testing.T
	random  *rand.Rand
	drive   rig.Drive
	line    *rig.Line
	daemon  *rig.Daemon
	broker  *sinktest.Broker
	caster  *rig.Caster
	chronyd *rig.Process
	server  server
	disk    *disk

	noisy, stalled, binary atomic.Bool
	sentBinary             []bool // of each epoch
	looks                  int
	faults                 map[string]int
	damaged                []span
	spooled                []time.Time // of each fix that the spool delivered
	startedAt              time.Time   // of the last process
	samples                []sample    // of that one
	endedAt                time.Time   // of the drive, by its own clock
}

func TestSoak(t *testing.T) {
	s := &soak{
		T: t, random: rand.New(rand.NewPCG(*seed, 8)), line: rig.NewLine(t), broker: sinktest.StartBroker(t), faults: map[string]int{},
		drive: rig.NewDrive(25, rig.At(0, 0), rig.At(110, 0), rig.At(110, 90), rig.At(0, 90)),
	}
	s.drive.Track, s.caster = withStops(s.drive.Track), rig.StartCaster(t, time.Second)
	subscriber := s.broker.Subscribe(
		"soak/enter", "soak/exit", "soak/gap", "soak/approach", "soak/overspeed", "soak/stop", "soak/move")
	webhook := httptest.NewServer(&s.server)
	defer webhook.Close()
	s.daemon = rig.NewDaemon(t, s.line.Path, fmt.Sprintf(config, s.caster.URL(), s.broker.URL(), webhook.URL))
	s.disk = newDisk(t, s.daemon.Path("state"))
	s.startChronyd()
	s.daemon.Prefix = []string{"taskset", "--cpu-list", "0"}
	for range *busy {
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
		s.watch(s.upTo(4 * time.Second))
		// Kills keep to the first half, so that one process lives long enough for a leak to show.
		s.fault(time.Since(began) < *duration/2)
	}
	s.judgeRecovery()
	stopSending()
	sender.Wait()
	s.endedAt = s.drive.Start.Add(time.Duration(len(s.sentBinary)) * period)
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
	webhook.Close()
	want, written := s.replayWhatWasRead(), rig.Read(t, s.daemon.Path("events.jsonl"))
	printed := rig.Read(t, s.daemon.Path("screen.jsonl"))
	s.judgeEvents("MQTT", rig.Parse(t, published), want)
	s.judgeEvents("webhook", rig.Parse(t, s.server.taken), want)
	s.judgeEvents("file", written, want)
	s.judgeEvents("stdout", printed, rig.Only(want, record.CrossingTypes.List()...))
	s.judgeAges(printed)
	s.judgeRecording(written)
	s.judgeGrowth()
}

func (s *soak) upTo(d time.Duration) time.Duration { return time.Duration(s.random.Int64N(int64(d))) }

// send keeps to the clock whatever becomes of the bytes.
func (s *soak) send(ctx context.Context) {
	noise, began := rand.NewChaCha8([32]byte{byte(*seed)}), time.Now()
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * period)))
		s.sentBinary = append(s.sentBinary, s.binary.Load())
		epoch := s.epoch(n)
		if s.noisy.Load() {
			junk := make([]byte, noise.Uint64()%200)
			_, _ = noise.Read(junk)
			epoch[noise.Uint64()%uint64(len(epoch))] ^= 1 << (noise.Uint64() % 8)
			epoch = append(epoch, junk...)
		}
		if s.line.Opened() {
			s.line.Send(epoch)
			s.line.Discard()
		}
	}
}

func (s *soak) epoch(n int) []byte {
	drive := s.drive
	drive.Binary = s.sentBinary[n]
	return drive.Epochs(n, n+1, period)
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

func (s *soak) startChronyd() { s.chronyd = rig.Chronyd(s, s.daemon.Path("chrony.sock")) }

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
		if c.Pending > 0 || slices.ContainsFunc(c.Sinks, func(s figures.Sink) bool { return s.Backlog > 0 }) {
			return false
		}
	}
	return true
}
