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
	// maxTalkers and maxRivals are well above what one line carries.
	maxTalkers, maxRivals = 8, 4
	// afterStrays strays in a row, the timeline is over, even if they come from several clocks and none lasts.
	afterStrays = 128
)

// timeline passes on the epochs of one clock. A stream may also hold epochs repeated late, a second receiver's, or
// sentences in local time.
//
// An epoch that is in step passes at once. Any other begins a step, which is held. If the timeline then goes on, the
// step was a stray; if the step lasts, it passes whole and is the timeline from then on.
type timeline struct {
	pass   func(p *Part, opens bool)
	disown func() bool
	strays uint64

	begun    bool
	latest   moment
	readAt   time.Time        // of the latest epoch
	spacing  [2]time.Duration // of the latest epochs
	talkers  []string         // that have shared its epochs
	rank     Rank             // the highest among its positions; 0 until it has had one
	located  bool             // the latest epoch has a position
	placedAt time.Duration    // the time of the latest that had
	overdue  bool

	step   step
	inARow int     // epochs off the timeline since its latest position
	rivals []rival // the latest steps that did not last
}

// moment is when an epoch was, as far as its messages have said.
type moment struct {
	timeOfDay time.Duration
	protocol  gnss.Protocol
	date      time.Time
	dater     string
}

// rival is another clock on the line.
type rival struct {
	talker string
	ahead  time.Duration
}

func momentOf(p *Part) moment { return moment{p.TimeOfDay, p.Protocol, p.Date, p.Talker} }

// join reports whether p is of the epoch at m, and if so notes its date.
func (m *moment) join(p *Part) bool {
	// Magellans stamp GLL a few milliseconds to either side of the rest.
	if d := between(m.timeOfDay, p.TimeOfDay); d < -sameEpoch || d > sameEpoch || (d > 0 && p.Protocol == m.protocol) {
		return false
	}
	if m.date.IsZero() {
		m.date, m.dater = p.Date, p.Talker
	}
	// A logger that wakes once a day repeats the time of day.
	return p.Date.IsZero() || p.Talker != m.dater || p.Date.Equal(m.date)
}

// period takes the shorter of the latest spacings, so that one gap does not count.
func (t *timeline) period() time.Duration {
	if t.spacing[1] == 0 {
		return min(t.spacing[0], slowPeriod)
	}
	return min(t.spacing[0], t.spacing[1], longestStep)
}

// patience is how long after an epoch the next has surely come.
func (t *timeline) patience() time.Duration { return max(t.period()*3/2, leastPatience) }

// reach is the longest step forward that needs nothing to bear it out.
func (t *timeline) reach() time.Duration { return max(t.patience(), slowPeriod+time.Second) }

func (t *timeline) foreign(p *Part) bool { return !slices.Contains(t.talkers, p.Talker) }

func (t *timeline) take(p *Part) {
	switch {
	case t.begun && t.latest.join(p):
		t.follow(p, false)
	case !t.begun || t.inStep(p):
		t.follow(p, true)
	case t.rank == 0 && p.located():
		t.restart(p) // the clock of a receiver without a position counts for nothing
	case t.rank == Bare && p.Rank > Bare && p.located() && (!t.foreign(p) || t.spacing[0] == 0):
		if t.disown() {
			t.strays++
		}
		t.restart(p) // the stream began at a GLL in local time
	default:
		t.hold(p)
	}
}

func (t *timeline) inStep(p *Part) bool {
	d := between(t.latest.timeOfDay, p.TimeOfDay)
	switch {
	case t.foreign(p):
		// A receiver changes its talker from GP to GN when it finds a second constellation, but keeps its beat.
		return t.period() > 0 && (d-t.period()).Abs() <= sameEpoch
	case !t.located && p.located() && p.Rank > Bare:
		// Without a position its clock drifts, so the void epochs may have run ahead.
		if since := between(t.placedAt, p.TimeOfDay); since > 0 && d.Abs() <= t.reach() {
			return true
		}
	}
	return d >= 0 && d <= t.reach()
}

func (t *timeline) restart(p *Part) {
	t.dropStep()
	t.talkers, t.begun = t.talkers[:0], false
	t.follow(p, true)
}

// follow passes on a part of the timeline.
func (t *timeline) follow(p *Part, opens bool) {
	// Only a position refutes a position: a receiver that has none must not silence one that has.
	if t.step.epochs > 0 && ((p.located() && (opens || !t.located)) || (opens && t.step.rank == 0)) {
		t.noteRival()
		t.dropStep()
	}
	if opens {
		if d := between(t.latest.timeOfDay, p.TimeOfDay); t.begun && d >= shortestPeriod {
			t.spacing = [2]time.Duration{d, t.spacing[0]}
		}
		t.begun, t.latest, t.readAt, t.located, t.overdue = true, momentOf(p), p.Read, false, false
	}
	if p.located() {
		t.located, t.placedAt, t.rank, t.inARow = true, p.TimeOfDay, max(t.rank, p.Rank), 0
	}
	if t.foreign(p) && len(t.talkers) < maxTalkers {
		t.talkers = append(t.talkers, p.Talker)
	}
	t.step.spokeLast = false
	t.pass(p, opens)
}

// justBehind reports whether p, which has been taken, is for an epoch that has only just ended.
func (t *timeline) justBehind(p *Part) bool {
	return t.step.spokeLast && t.step.ahead < 0 && between(p.TimeOfDay, t.latest.timeOfDay).Abs() <= 2*slowPeriod
}

func (t *timeline) overdueAt() time.Time {
	if !t.begun || t.overdue {
		return time.Time{}
	}
	return t.readAt.Add(t.patience())
}

func (t *timeline) markOverdue() {
	if t.overdue = true; t.step.epochs > 0 && t.stepLasts() {
		t.followStep()
	}
}

// end decides on the step for want of anything more, and forgets the timeline.
func (t *timeline) end() {
	if s := &t.step; s.epochs > 0 && (!t.stepSuspect() || (s.epochs >= lastingEpochs && !s.rival)) {
		t.followStep()
	}
	t.dropStep()
	*t = timeline{pass: t.pass, disown: t.disown, strays: t.strays}
}
