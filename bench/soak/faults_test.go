package soak

import (
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

type fault struct {
	name      string
	cause     func()
	restarts  bool
	needsDisk bool
}

func (s *soak) allFaults() []fault {
	during := func(begin, end func(), longest time.Duration) func() {
		return func() { begin(); s.watch(s.upTo(longest)); end() }
	}
	flagged := func(flag *atomic.Bool) func() {
		return during(func() { flag.Store(true) }, func() { flag.Store(false) }, 10*time.Second)
	}
	breakZones := func() { rig.Check(s, os.WriteFile(s.daemon.Path("site.geojson"), []byte(`{"type":"Feat`), 0o600)) }
	return []fault{
		{name: "unplug", cause: during(s.line.Unplug, s.line.Plug, 18*time.Second)},
		{name: "noise", cause: flagged(&s.noisy)},
		{name: "UBX only", cause: flagged(&s.binary)},
		{name: "stalled sink", cause: flagged(&s.stalled)},
		{name: "refusing server", cause: flagged(&s.server.refusing)},
		{name: "reload", cause: s.writeZones},
		{name: "broken layer", cause: during(breakZones, s.writeZones, 3*time.Second)},
		{name: "broker restart", cause: during(s.broker.Stop, s.broker.Start, 15*time.Second)},
		{name: "caster restart", cause: during(s.caster.Stop, s.caster.Start, 5*time.Second)},
		{name: "chronyd restart", cause: during(func() { s.chronyd.Terminate() }, s.startChronyd, 5*time.Second)},
		{name: "full disk", cause: during(s.disk.fill, s.disk.free, 10*time.Second), needsDisk: true},
		{name: "SIGSTOP", cause: func() {
			s.daemon.Signal(syscall.SIGSTOP)
			time.Sleep(s.upTo(3 * time.Second))
			s.daemon.Signal(syscall.SIGCONT)
		}},
		{name: "kill -9", restarts: true, cause: func() { s.restart(func() {}) }},
		{name: "broken layer at start", restarts: true, cause: during(func() { s.restart(breakZones) }, s.writeZones, 3*time.Second)},
		{name: "power cut", restarts: true, needsDisk: true, cause: func() {
			s.daemon.Signal(syscall.SIGSTOP)
			s.disk.cutPower()
			s.restart(s.disk.restorePower)
		}},
		{name: "damaged file", restarts: true, cause: func() {
			began := time.Now()
			during(func() { s.server.refusing.Store(true) }, func() { s.restart(s.damage) }, 5*time.Second)()
			s.server.refusing.Store(false)
			s.damaged = append(s.damaged, span{began.Add(-damageReach), time.Now()})
		}},
	}
}

func (s *soak) fault(mayRestart bool) {
	faults := slices.DeleteFunc(s.allFaults(), func(f fault) bool {
		return f.restarts && !mayRestart || f.needsDisk && s.disk == nil
	})
	chosen := faults[s.random.IntN(len(faults))]
	s.faults[chosen.name]++
	if *verbose {
		s.Log(time.Now().UTC().Format(time.TimeOnly), chosen.name)
	}
	chosen.cause()
}

func (s *soak) restart(meanwhile func()) {
	s.daemon.Kill()
	meanwhile()
	s.daemon.Start()
	s.samples, s.startedAt = nil, time.Now()
}
