package epoch

import (
	"slices"
	"time"
)

const (
	// lastingEpochs in a row are needed of any step but a plain one forward.
	lastingEpochs = 3
	// An epoch up to longestEcho behind may be a repeat. A multiplexer can let go of echoRun of them at once.
	longestEcho, echoRun = time.Minute, 10 * time.Second
	// maxHeld bounds the parts of a step whose clock stands still.
	maxHeld = 1024
	// maxPassedOver is more parts than other clocks send between two epochs.
	maxPassedOver = 64
)

// step is a run of epochs that agree with each other, but not with the timeline.
type step struct {
	parts     []heldPart
	epochs    int
	latest    moment
	ahead     time.Duration // of the timeline, when it began
	span      time.Duration
	rank      Rank // the highest among its positions
	foreign   bool // its talker is not the timeline's
	rival     bool // a step like it has been refuted before
	spokeLast bool

	passedOver int // parts of other clocks since it began
	passedAt   time.Duration
}

type heldPart struct {
	Part
	opens bool
}

// hold takes a part that is off the timeline.
func (t *timeline) hold(p *Part) {
	s := &t.step
	opens := s.epochs == 0 || !s.latest.join(p)
	if opens && s.epochs > 0 && !t.continuesStep(p) {
		switch {
		case s.foreign || t.stepSuspect():
			t.noteRival()
			t.dropStep()
		case (t.foreign(p) || (p.Rank == Bare && t.rank > Bare)) && s.passedOver < maxPassedOver:
			// The usual strays must not displace the first epoch after an outage.
			if s.passedOver == 0 || p.TimeOfDay != s.passedAt {
				t.strays++
			}
			s.passedOver, s.passedAt, s.spokeLast = s.passedOver+1, p.TimeOfDay, false
			return
		default:
			// Neither clock goes on, as in a log with hours between its fixes.
			t.followStep()
			t.take(p)
			return
		}
	}
	if s.epochs == 0 {
		t.beginStep(p)
	}
	if opens {
		s.span += between(s.latest.timeOfDay, p.TimeOfDay)
		s.latest = momentOf(p)
		s.epochs++
		t.inARow++
	}
	if p.located() {
		s.rank = max(s.rank, p.Rank)
	}
	if s.spokeLast = true; len(s.parts) < maxHeld {
		s.parts = append(s.parts, heldPart{*p, opens})
	}
	if t.stepLasts() {
		t.followStep()
	}
}

func (t *timeline) beginStep(p *Part) {
	s := &t.step
	s.latest, s.ahead = momentOf(p), between(t.latest.timeOfDay, p.TimeOfDay)
	s.foreign = t.foreign(p)
	s.rival = slices.ContainsFunc(t.rivals, func(r rival) bool {
		return r.talker == p.Talker && (s.foreign || (r.ahead-s.ahead).Abs() <= t.patience())
	})
}

func (t *timeline) continuesStep(p *Part) bool {
	d, first := between(t.step.latest.timeOfDay, p.TimeOfDay), &t.step.parts[0]
	if d < 0 || t.foreign(p) != t.step.foreign {
		return false
	}
	return d <= t.reach() || (t.step.foreign && p.Talker == first.Talker && p.Kind == first.Kind)
}

// addMotion gives a velocity without a time to the step, if that is whose it is.
func (t *timeline) addMotion(m *Motion) bool {
	s := &t.step
	if !s.spokeLast || s.rank <= Bare || s.rival {
		return false
	}
	if last := &s.parts[len(s.parts)-1]; last.Contents&HasMotion == 0 {
		last.Contents, last.Motion = last.Contents|HasMotion, *m
	}
	return true
}

// stepEchoes reports whether the step may be the timeline's own epochs, come again.
func (t *timeline) stepEchoes() bool {
	s := &t.step
	laterDay := !t.latest.date.IsZero() && s.latest.date.After(t.latest.date)
	return s.ahead < 0 && s.ahead >= -longestEcho && !laterDay
}

// stepSuspect reports whether the step looks like one of the known kinds of stray.
func (t *timeline) stepSuspect() bool {
	s := &t.step
	return s.rival || t.stepEchoes() || s.rank == 0 || (s.rank == Bare && t.rank > Bare)
}

func (t *timeline) stepLasts() bool {
	switch s := &t.step; {
	case t.inARow >= afterStrays && s.rank > 0:
		return true
	case s.ahead > 0 && !t.stepSuspect() && (t.overdue || (s.epochs > 1 && !s.foreign)):
		return true // an outage, most likely
	case s.epochs < lastingEpochs:
		return false
	case s.rival:
		return s.span >= max(echoRun, t.patience()) // else it would take over whenever the timeline paused
	case t.stepEchoes():
		return s.span >= max(echoRun, t.patience()) || (t.overdue && !s.foreign)
	default:
		return s.span >= t.patience()
	}
}

// followStep makes the step the timeline.
func (t *timeline) followStep() {
	held := t.step
	t.step = step{}
	if held.foreign {
		t.talkers = t.talkers[:0]
	}
	for i := range held.parts {
		t.follow(&held.parts[i].Part, held.parts[i].opens)
	}
	t.step.parts = held.parts[:0]
}

func (t *timeline) dropStep() {
	if t.step.rank > 0 { // without a position, it would have made no fix anyway
		t.strays += uint64(t.step.epochs)
	}
	t.step = step{parts: t.step.parts[:0]}
}

func (t *timeline) noteRival() {
	if t.step.rival {
		return
	}
	if len(t.rivals) == maxRivals {
		t.rivals = slices.Delete(t.rivals, 0, 1)
	}
	t.rivals = append(t.rivals, rival{t.step.parts[0].Talker, t.step.ahead})
}
