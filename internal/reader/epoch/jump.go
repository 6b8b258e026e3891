package epoch

import (
	"slices"
	"time"
)

const (
	// lastingEpochs is how many in a row any jump needs to last, unless it is a plain one forward.
	lastingEpochs = 3
	// longestEcho is how far behind an epoch may be and still be a repeat.
	longestEcho = time.Minute
	// echoRun is how long a run of repeats a multiplexer can let go of at once.
	echoRun = 10 * time.Second
	// maxHeld bounds the parts of a jump whose clock stands still.
	maxHeld = 1024
	// maxPassedOver is more parts than other clocks send between two epochs.
	maxPassedOver = 64
	// After maxHeldInARow epochs off it, the timeline is over, even if they come from several clocks and none lasts.
	maxHeldInARow = 128
	// maxStrayClocks is well above what one line carries.
	maxStrayClocks = 4
)

// jump is a run of epochs that agree with each other, but not with the timeline.
type jump struct {
	parts         []heldPart
	epochs        int
	latest        moment
	ahead         time.Duration // of the timeline, when it began
	span          time.Duration // from its first epoch to its latest
	rank          Rank          // the highest among its positions
	newTalker     bool          // Its talker has had no share in the timeline.
	strayedBefore bool          // It fits one of the timeline's stray clocks.
	tookLatest    bool          // The latest part of the stream went to it.

	passedOver   int           // parts of other clocks since it began
	passedOverAt time.Duration // the time of the latest of them
}

type heldPart struct {
	Part
	opens bool // It is the first of its epoch.
}

// strayClock is another clock on the line, known from a jump that did not last.
type strayClock struct {
	talker string
	ahead  time.Duration // of the timeline
}

// hold takes a part that is off the timeline.
func (t *timeline) hold(p *Part) {
	j := &t.jump
	switch {
	case j.epochs == 0:
		t.beginJump(p)
	case j.latest.includes(p):
		j.latest.noteDate(p)
		t.addToJump(p, false)
	case t.continuesJump(p):
		t.addToJump(p, true)

	// From here on, p is of neither the timeline nor the jump.
	case j.newTalker || t.jumpSuspect():
		t.noteStrayClock()
		t.dropJump()
		t.beginJump(p)
	case (t.newTalker(p) || t.outranksBare(p.Rank)) && j.passedOver < maxPassedOver:
		// The usual strays must not displace the first epoch after an outage.
		t.passOver(p)
	default:
		// Neither clock goes on, as in a log with hours between its fixes.
		t.followJump()
		t.take(p)
	}
}

// outranksBare reports whether rank is that of a bare position, while the timeline has had better ones.
func (t *timeline) outranksBare(rank Rank) bool { return rank == Bare && t.rank > Bare }

func (t *timeline) beginJump(p *Part) {
	j := &t.jump
	j.latest = momentOf(p)
	j.ahead = between(t.latest.timeOfDay, p.TimeOfDay)
	j.newTalker = t.newTalker(p)
	j.strayedBefore = slices.ContainsFunc(t.strayClocks, func(c strayClock) bool {
		return c.talker == p.Talker && (j.newTalker || (c.ahead-j.ahead).Abs() <= t.patience())
	})
	t.addToJump(p, true)
}

// addToJump holds p, and follows the jump if that makes it last.
func (t *timeline) addToJump(p *Part, opens bool) {
	j := &t.jump
	if opens {
		j.span += between(j.latest.timeOfDay, p.TimeOfDay)
		j.latest = momentOf(p)
		j.epochs++
		t.heldInARow++
	}
	if p.located() {
		j.rank = max(j.rank, p.Rank)
	}
	j.tookLatest = true
	if len(j.parts) < maxHeld {
		j.parts = append(j.parts, heldPart{*p, opens})
	}
	if t.jumpLasts() {
		t.followJump()
	}
}

// passOver drops a part of a third clock, and counts each of that clock's epochs as a stray.
func (t *timeline) passOver(p *Part) {
	j := &t.jump
	if j.passedOver == 0 || p.TimeOfDay != j.passedOverAt {
		t.strays++
	}
	j.passedOver++
	j.passedOverAt = p.TimeOfDay
	j.tookLatest = false
}

// continuesJump reports whether p begins the jump's next epoch.
func (t *timeline) continuesJump(p *Part) bool {
	j := &t.jump
	ahead := between(j.latest.timeOfDay, p.TimeOfDay)
	if ahead < 0 || t.newTalker(p) != j.newTalker {
		return false
	}
	// A second receiver may be much slower than the first.
	first := &j.parts[0]
	sameSender := j.newTalker && p.Talker == first.Talker && p.Kind == first.Kind
	return ahead <= t.reach() || sameSender
}

// ownsMotion reports whether a velocity without a time that comes now is the jump's, rather than the timeline's.
func (j *jump) ownsMotion() bool { return j.tookLatest && j.rank > Bare && !j.strayedBefore }

// addMotion gives a velocity to the jump's latest part, unless that has its own.
func (j *jump) addMotion(m *Motion) {
	last := &j.parts[len(j.parts)-1]
	if last.Contents&HasMotion == 0 {
		last.Contents |= HasMotion
		last.Motion = *m
	}
}

// jumpEchoes reports whether the jump may be the timeline's own epochs, come again.
func (t *timeline) jumpEchoes() bool {
	j := &t.jump
	laterDay := !t.latest.date.IsZero() && j.latest.date.After(t.latest.date)
	return j.ahead < 0 && j.ahead >= -longestEcho && !laterDay
}

// jumpSuspect reports whether the jump looks like one of the known kinds of stray.
func (t *timeline) jumpSuspect() bool {
	j := &t.jump
	return j.strayedBefore || t.jumpEchoes() || j.rank == 0 || t.outranksBare(j.rank)
}

// jumpLasts reports whether enough of the jump has come for it to become the timeline.
func (t *timeline) jumpLasts() bool {
	j := &t.jump
	outlastsEchoes := j.span >= max(echoRun, t.patience())
	switch {
	case t.heldInARow >= maxHeldInARow && j.rank > 0:
		return true
	case j.ahead > 0 && !t.jumpSuspect() && (t.overdue || (j.epochs > 1 && !j.newTalker)):
		return true // It is most likely the end of an outage.
	case j.epochs < lastingEpochs:
		return false
	case j.strayedBefore:
		return outlastsEchoes // With less, it would take over whenever the timeline paused.
	case t.jumpEchoes():
		return outlastsEchoes || (t.overdue && !j.newTalker)
	default:
		return j.span >= t.patience()
	}
}

// followJump makes the jump the timeline.
func (t *timeline) followJump() {
	held := t.jump
	t.jump = jump{}
	if held.newTalker {
		t.talkers = t.talkers[:0]
	}
	for i := range held.parts {
		t.follow(&held.parts[i].Part, held.parts[i].opens)
	}
	t.jump.parts = held.parts[:0]
}

// dropJump counts the jump's epochs as strays, unless they had no position and so would have made no fix.
func (t *timeline) dropJump() {
	if t.jump.rank > 0 {
		t.strays += uint64(t.jump.epochs)
	}
	t.jump = jump{parts: t.jump.parts[:0]}
}

// noteStrayClock remembers the clock of a jump that is about to be dropped, so that its next one is suspect.
func (t *timeline) noteStrayClock() {
	if t.jump.strayedBefore {
		return
	}
	if len(t.strayClocks) == maxStrayClocks {
		t.strayClocks = slices.Delete(t.strayClocks, 0, 1)
	}
	t.strayClocks = append(t.strayClocks, strayClock{talker: t.jump.parts[0].Talker, ahead: t.jump.ahead})
}
