package epoch

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// sameEpoch is how far apart one epoch's times may be: NMEA rounds to hundredths what UBX gives in full.
	sameEpoch = 5 * time.Millisecond
	// leastPatience allows for the jitter of a multiplexer.
	leastPatience = 1500 * time.Millisecond
	// maxTalkers is well above what one line carries.
	maxTalkers = 8
)

// timeline passes on the epochs of one clock. A stream may also hold strays: epochs repeated late, a second receiver's,
// or sentences in local time. An epoch that does not carry on from the latest is the start of a jump, which is held
// until it shows whether the clock has really moved.
//
//	        any epoch               an epoch that does not carry on
//	EMPTY ------------> FOLLOWING ---------------------------------> HOLDING A JUMP
//	                      ^   ^                                         |   |
//	                      |   +--- the jump lasts: it passes whole, ----+   |
//	                      |        and is the timeline from then on         |
//	                      +------- the timeline goes on: the jump is -------+
//	                               dropped, and its epochs are strays
//
// In every state, an epoch that carries on passes at once. The timeline is EMPTY until begun is set and again after
// end, and HOLDING while jump.epochs is above 0. One that has had no position, or only bare ones, starts over at once
// from a better position, with no jump.
type timeline struct {
	pass     func(p *Part, opens bool) // takes each part of the timeline, and whether it is the first of its epoch
	withdraw func() bool               // keeps the latest epoch from giving a fix, and reports whether it was going to
	strays   uint64

	begun     bool
	latest    moment
	readAt    time.Time        // when the latest epoch came, by the host's clock
	intervals [2]time.Duration // between the latest epochs, the newest first
	talkers   []string         // those that have shared its epochs
	rank      Rank             // the highest among its positions; 0 until it has had one
	located   bool             // The latest epoch has a position.
	locatedAt time.Duration    // the time of the latest epoch that had one
	overdue   bool             // The next epoch should have come by now.

	jump        jump
	heldInARow  int          // epochs off the timeline since its latest position
	strayClocks []strayClock // of the latest jumps that did not last
}

// moment is when an epoch was, as far as its messages have said.
type moment struct {
	timeOfDay  time.Duration
	protocol   gnss.Protocol
	date       time.Time
	dateTalker string // the talker that gave the date
}

func momentOf(p *Part) moment {
	return moment{timeOfDay: p.TimeOfDay, protocol: p.Protocol, date: p.Date, dateTalker: p.Talker}
}

// includes reports whether p is of the epoch at m.
func (m *moment) includes(p *Part) bool {
	// Magellans stamp GLL a few milliseconds to either side of the rest.
	later := between(m.timeOfDay, p.TimeOfDay)
	if later.Abs() > sameEpoch || (later > 0 && p.Protocol == m.protocol) {
		return false
	}
	// A logger that wakes once a day repeats the time of day.
	return m.date.IsZero() || p.Date.IsZero() || p.Talker != m.dateTalker || p.Date.Equal(m.date)
}

// noteDate takes the date of a part that m includes, if m has none yet.
func (m *moment) noteDate(p *Part) {
	if m.date.IsZero() {
		m.date = p.Date
		m.dateTalker = p.Talker
	}
}

// period takes the shorter of the latest intervals, so that one gap does not count.
func (t *timeline) period() time.Duration {
	if t.intervals[1] == 0 {
		return min(t.intervals[0], slowPeriod)
	}
	return min(t.intervals[0], t.intervals[1], longestInterval)
}

// patience is how long after an epoch the next has surely come.
func (t *timeline) patience() time.Duration { return max(t.period()*3/2, leastPatience) }

// reach is the furthest that an epoch may be ahead of the one before, and still carry on from it.
func (t *timeline) reach() time.Duration { return max(t.patience(), slowPeriod+time.Second) }

// newTalker reports whether p's talker has had no share in the timeline.
func (t *timeline) newTalker(p *Part) bool { return !slices.Contains(t.talkers, p.Talker) }

// take takes a part that has a time.
func (t *timeline) take(p *Part) {
	switch {
	case t.begun && t.latest.includes(p):
		t.latest.noteDate(p)
		t.follow(p, false)
	case !t.begun || t.carriesOn(p):
		t.follow(p, true)
	case t.rank == 0 && p.located():
		// The clock of a receiver without a position counts for nothing.
		t.startOver(p)
	case t.rank == Bare && p.Rank > Bare && p.located() && (!t.newTalker(p) || t.intervals[0] == 0):
		// The stream began at a GLL in local time.
		withdrawn := t.withdraw()
		if withdrawn {
			t.strays++
		}
		t.startOver(p)
	default:
		t.hold(p)
	}
}

// carriesOn reports whether p begins the timeline's next epoch.
func (t *timeline) carriesOn(p *Part) bool {
	ahead := between(t.latest.timeOfDay, p.TimeOfDay)
	if t.newTalker(p) {
		// A receiver changes its talker from GP to GN when it finds a second constellation, but keeps its period.
		return t.period() > 0 && (ahead-t.period()).Abs() <= sameEpoch
	}
	// Without a position a receiver's clock drifts, so the void epochs may have run ahead of the one that regains it.
	regained := !t.located && p.located() && p.Rank > Bare && between(t.locatedAt, p.TimeOfDay) > 0
	return ahead.Abs() <= t.reach() && (ahead >= 0 || regained)
}

// startOver makes p the first of a new timeline.
func (t *timeline) startOver(p *Part) {
	t.dropJump()
	t.talkers = t.talkers[:0]
	t.begun = false
	t.follow(p, true)
}

// follow passes on a part of the timeline.
func (t *timeline) follow(p *Part, opens bool) {
	if t.refutesJump(p, opens) {
		t.noteStrayClock()
		t.dropJump()
	}
	if opens {
		t.advance(p)
	}
	if p.located() {
		t.located = true
		t.locatedAt = p.TimeOfDay
		t.rank = max(t.rank, p.Rank)
		t.heldInARow = 0
	}
	if t.newTalker(p) && len(t.talkers) < maxTalkers {
		t.talkers = append(t.talkers, p.Talker)
	}
	t.jump.tookLatest = false
	t.pass(p, opens)
}

// refutesJump reports whether a part of the timeline shows the jump that is held to be a stray. Only a new position
// refutes a position: a receiver that has none must not silence one that has.
func (t *timeline) refutesJump(p *Part, opens bool) bool {
	newPosition := p.located() && (opens || !t.located)
	return t.jump.epochs > 0 && (newPosition || (opens && t.jump.rank == 0))
}

// advance makes the epoch that p opens the latest.
func (t *timeline) advance(p *Part) {
	interval := between(t.latest.timeOfDay, p.TimeOfDay)
	if t.begun && interval >= shortestPeriod {
		t.intervals = [2]time.Duration{interval, t.intervals[0]}
	}
	t.begun = true
	t.latest = momentOf(p)
	t.readAt = p.Read
	t.located = false
	t.overdue = false
}

// justBehind reports whether p, which has been taken, is for an epoch that has only just ended.
func (t *timeline) justBehind(p *Part) bool {
	return t.jump.tookLatest && t.jump.ahead < 0 && between(p.TimeOfDay, t.latest.timeOfDay).Abs() <= 2*slowPeriod
}

func (t *timeline) overdueAt() time.Time {
	if !t.begun || t.overdue {
		return time.Time{}
	}
	return t.readAt.Add(t.patience())
}

func (t *timeline) markOverdue() {
	t.overdue = true
	if t.jump.epochs > 0 && t.jumpLasts() {
		t.followJump()
	}
}

// end decides on a jump without waiting for more of it, and forgets the timeline.
func (t *timeline) end() {
	j := &t.jump
	longEnough := j.epochs >= lastingEpochs && !j.strayedBefore
	if j.epochs > 0 && (longEnough || !t.jumpSuspect()) {
		t.followJump()
	}
	t.dropJump()
	*t = timeline{pass: t.pass, withdraw: t.withdraw, strays: t.strays}
}
