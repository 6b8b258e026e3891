package soak

import (
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

// slack is how far gnssd or the soak may lag behind the clock on a busy machine.
const slack = 2 * time.Second

type fault struct {
	name      string
	cause     func(*soak)
	restarts  bool
	needsDisk bool
	// alone has the judge trust the track and the clock before it, and make up its mind before the next fault.
	alone bool
	tells record.Cause // the signal must leave ok for this cause
	cost
}

// cost is all that a fault excuses. A fault with none must leave no trace at any sink.
type cost struct {
	blinds   bool          // gnssd may never read what was fed while it lasted
	misleads bool          // it reads every fix, but the track is unknown while it lasts
	lingers  bool          // gnssd may believe the false track, which tells on the next events too
	steps    bool          // the track breaks as it begins and as it ends, and is dated by another clock between
	unsynced time.Duration // the spool may lose the fixes of so long before it
	forgets  time.Duration // what was delivered so long before it may come again
	delays   bool          // events may wait while it lasts
	tears    bool          // a log may end in half an entry, which costs no event but gives a gap
	damages  bool          // one entry of a log may be lost
}

const nearJumpM = 45

// writeBack is how long Linux may leave a write unsynced.
const writeBack = 35 * time.Second

var (
	stopCost  = cost{blinds: true, delays: true}
	crashCost = cost{blinds: true, delays: true, unsynced: time.Second, forgets: time.Second}
)

var faults = []fault{
	{name: "unplug", cause: (*soak).unplug, cost: cost{blinds: true}},
	{name: "noise", cause: func(s *soak) { s.raise(&s.receiver.noisy) }},
	{name: "UBX only", cause: func(s *soak) { s.raise(&s.receiver.binary) }},
	{name: "stalled stdout", cause: func(s *soak) { s.raise(&s.stalled) }},
	{name: "reload", cause: (*soak).writeZones},
	{name: "broken layer", cause: func(s *soak) { s.during(s.breakZones, s.writeZones, 3*time.Second) }},
	{name: "broker restart", cause: func(s *soak) { s.during(s.broker.Stop, s.broker.Start, 10*time.Second) }},
	{name: "caster restart", cause: func(s *soak) { s.during(s.caster.Stop, s.caster.Start, 3*time.Second) }},
	{name: "chronyd restart", cause: func(s *soak) { s.during(func() { s.chronyd.Terminate() }, s.startChronyd, 3*time.Second) }},
	{name: "full disk", cause: (*soak).fillDisk, needsDisk: true},
	{name: "SIGSTOP", cause: (*soak).freeze, cost: cost{delays: true}},

	{name: "slow stretch", cause: slowTo(0.7)},
	{name: "parked", cause: slowTo(0)},
	{name: "mute receiver", cause: (*soak).mute, alone: true, tells: record.CauseSilent},
	{name: "far jump", cause: lying(lie{eastM: -2000}, lostAfter+slack), alone: true, tells: record.CauseJump, cost: cost{misleads: true, delays: true}},
	{name: "near jump", cause: lying(lie{eastM: nearJumpM}, 0), alone: true, cost: cost{misleads: true, lingers: true, delays: true}},
	{name: "clock ahead", cause: stepping(1), alone: true, tells: record.CauseClock, cost: cost{steps: true}},
	{name: "clock behind", cause: stepping(-1), alone: true, tells: record.CauseClock, cost: cost{steps: true}},

	{name: "flaky link", cause: onLinks(20*time.Second, 0.25, hangUp, answerLost)},
	{name: "lost answers", cause: onLinks(12*time.Second, 1, answerLost)},
	{name: "silent link", cause: onLinks(3*time.Second, 1, silence)},
	{name: "dead link", cause: onLinks(15*time.Second, 1, hangUp)},
	{name: "refusing server", cause: onLinks(15*time.Second, 1, refused)},
	{name: "failing server", cause: onLinks(15*time.Second, 1, serverError)},
	{name: "long outage", cause: (*soak).overflow},
	{name: "refused event", cause: (*soak).poison},

	{name: "SIGTERM", cause: (*soak).restart, restarts: true, cost: stopCost},
	{name: "kill -9", cause: (*soak).kill, restarts: true, cost: crashCost},
	{name: "broken layer at start", cause: (*soak).startOnBrokenLayer, restarts: true, cost: crashCost},
	{
		name: "power cut", cause: (*soak).cutPower, restarts: true, needsDisk: true,
		cost: cost{blinds: true, delays: true, tears: true, unsynced: time.Second, forgets: writeBack},
	},
	{
		name: "damaged file", cause: (*soak).startOnDamage, restarts: true,
		cost: cost{blinds: true, delays: true, tears: true, damages: true, forgets: writeBack},
	},
}

type span struct{ from, to time.Time }

func (a span) overlaps(b span) bool { return !a.to.Before(b.from) && !b.to.Before(a.from) }

func (a span) widened(before, after time.Duration) span {
	return span{a.from.Add(-before), a.to.Add(after)}
}

func instant(t time.Time) span { return span{t, t} }

// injection is a fault as it happened.
type injection struct {
	fault
	span
}

// causeFaults deals the faults like cards, so that each comes once before any comes again.
func (s *soak) causeFaults() {
	wanted, err := regexp.Compile(*only)
	rig.Check(s, err)
	end := time.Now().Add(*duration)
	for time.Now().Before(end) {
		s.watch(lookEvery)
		for _, i := range s.random.Perm(len(faults)) {
			f := faults[i]
			left := time.Until(end)
			// Restarts keep to the first half, so that one process lives long enough for a leak to show.
			if left < 0 || f.restarts && left < *duration/2 || f.needsDisk && s.disk == nil || !wanted.MatchString(f.name) {
				continue
			}
			s.watch(time.Second + s.upTo(3*time.Second))
			if f.restarts {
				s.awaitDisk()
			}
			if f.alone {
				s.awaitTrust()
			}
			s.inject(f)
			if f.alone {
				s.watch(settle + slack)
			}
			if f.steps {
				s.watch(trustAfter - settle) // A replay takes as long to believe the step back.
			}
		}
	}
}

func (s *soak) inject(f fault) {
	began := time.Now()
	f.cause(s)
	s.injected = append(s.injected, injection{f, span{began, time.Now()}})
	if *verbose {
		s.Log(clock(began), "to", clock(time.Now()), f.name)
	}
}

func (s *soak) logFaults() {
	counts := map[string]int{}
	for _, in := range s.injected[1 : len(s.injected)-1] {
		counts[in.name]++
	}
	s.Logf("%v at %d fixes a second, with %d faults: %v", *duration, time.Second/period, len(s.injected)-2, counts)
}

func (s *soak) anyFault(is func(injection) bool) bool { return slices.ContainsFunc(s.injected, is) }

func (s *soak) during(begin, end func(), longest time.Duration) {
	begin()
	s.watch(s.upTo(longest))
	end()
}

func (s *soak) raise(flag *atomic.Bool) {
	s.during(func() { flag.Store(true) }, func() { flag.Store(false) }, 8*time.Second)
}

func (s *soak) unplug() {
	s.during(s.receiver.line.Unplug, s.receiver.line.Plug, 18*time.Second)
	s.receiver.awaitReader()
}

// awaitTrust waits until the track and the connection are older than any lie that follows.
func (s *soak) awaitTrust() {
	for _, in := range slices.Backward(s.injected) {
		if in.blinds || in.misleads || in.alone {
			s.watch(time.Until(in.to.Add(trustAfter + slack)))
			return
		}
	}
}

// slowTo goes on while other faults come.
func slowTo(mps float64) func(*soak) {
	return func(s *soak) { s.receiver.slowTo(mps, 15*time.Second+s.upTo(15*time.Second)) }
}

// mute has no cost, since the receiver's own account has the hole.
func (s *soak) mute() {
	s.receiver.mute.Store(true)
	s.watch(lostAfter + 2*slack)
	s.receiver.mute.Store(false)
}

func lying(l lie, atLeast time.Duration) func(*soak) {
	return func(s *soak) {
		s.receiver.tell(l)
		s.watch(atLeast + s.upTo(trustAfter-atLeast))
		s.receiver.tell(lie{})
	}
}

// stepping keeps the clock wrong for long enough that a replay, which has no other, believes it too.
func stepping(sign int) func(*soak) {
	return func(s *soak) {
		s.receiver.tell(lie{ahead: time.Duration(sign) * clockStep()})
		s.watch(trustAfter + slack)
		s.receiver.tell(lie{})
	}
}

func (s *soak) freeze() {
	s.daemon.Signal(syscall.SIGSTOP)
	time.Sleep(s.upTo(3 * time.Second))
	s.daemon.Signal(syscall.SIGCONT)
}

func (s *soak) breakZones() {
	rig.Check(s, os.WriteFile(s.daemon.Path("site.geojson"), []byte(`{"type":"Feat`), 0o600))
}

func (s *soak) restart() {
	s.daemon.Stop()
	s.start()
}

func (s *soak) kill() {
	s.daemon.Kill()
	s.start()
}

// startOnDamage stops gnssd cleanly, so that the witness has every event that the damage may take from the others.
func (s *soak) startOnDamage() {
	s.daemon.Stop()
	s.damage()
	s.start()
}

func (s *soak) startOnBrokenLayer() {
	s.daemon.Kill()
	s.breakZones()
	s.start()
	s.writeZones()
}

func (s *soak) fillDisk() {
	s.during(s.disk.fill, s.disk.free, 10*time.Second)
	s.await("the store to work again", rig.Patience, func(h status.Health) bool { return h.Store.Error == "" })
}

func (s *soak) cutPower() {
	s.daemon.Signal(syscall.SIGSTOP)
	s.disk.cutPower()
	s.daemon.Kill()
	s.disk.restorePower()
	s.start()
}

// awaitDisk keeps a crash from a moment at which events have gone ahead of a slow disk. That would be two faults, of
// which the soak knew only one.
func (s *soak) awaitDisk() {
	const stalledAfter = 5 * time.Second // by then gnssd has either synced or reported an error
	s.await("the disk to keep up", 5*time.Minute, func(h status.Health) bool {
		return h.Store.Error == "" && time.Since(s.unjournaledAt) > stalledAfter
	})
}

// someLinks picks a share of the sinks that are reached over a network.
func (s *soak) someLinks(share float64) []*sink {
	return slices.DeleteFunc(slices.Clone(s.sinks), func(k *sink) bool { return !k.networked() || s.random.Float64() >= share })
}

// onLinks troubles half of the links. That goes on while other faults come.
func onLinks(longest time.Duration, share float64, outcomes ...outcome) func(*soak) {
	return func(s *soak) {
		for _, k := range s.someLinks(0.5) {
			k.upset(trouble{instant(time.Now()).widened(0, s.upTo(longest)), share, outcomes})
		}
	}
}

// overflow keeps a few servers away for longer than their outboxes last.
func (s *soak) overflow() {
	for _, k := range s.someLinks(0.25) {
		k.upset(trouble{instant(time.Now()).widened(0, 80*time.Second), 1, []outcome{unavailable}})
	}
}

// poison spares the sink with a max_age, where the events behind the refused one would expire.
func (s *soak) poison() {
	for _, k := range s.someLinks(0.5) {
		if k.consumer.maxAge == 0 {
			k.poison()
		}
	}
}
