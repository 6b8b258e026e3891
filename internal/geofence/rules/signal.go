package rules

import (
	"cmp"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// settleTime is how long fixes must be good, or below min_quality, before that counts.
	settleTime = 3 * time.Second
	// dropout is the least time without a good fix that ends a row of them, so that a fast receiver may drop an epoch.
	dropout = time.Second
	// coldStart is how much longer the first fix of a run may take.
	coldStart = time.Minute
	// stepLasts is how long a step of the clock stands before the new time is taken to be right.
	stepLasts = time.Hour
)

// Signal says whether there is a position to believe. It takes every epoch, and the passing of time where none comes.
//
// The state is lost or suspect from lost_after without a settled row of good fixes, until there is one again. Within
// such a row it follows the clock and the quality.
type Signal struct {
	Stored StoredSignal

	settings config.Signal
	pace     pace
	heardAt  time.Duration // of the latest epoch; this and all such times are by the pace's clock
	latest   Reading       // the figures of that epoch
	warm     bool          // This run has had a fix.

	good    stretch       // fixes that are believed
	goodAt  time.Duration // of the latest of them
	lastFix time.Time     // the same by the receiver's time, and perhaps of an earlier run
	sureAt  time.Duration // of the latest that was part of a settled row
	fine    stretch       // good fixes with the right time, which meet min_quality
	poor    stretch       // good fixes that do not meet it
	misled  stretch       // since the first fix that jumped or was flagged, until a row settles

	// lean rises while fixes mislead and falls while there are none. It swings over in lost_after, so a mix of the two
	// does not flap between suspect and lost.
	lean      time.Duration
	misledBy  status.SignalCause
	clockOff  time.Duration // the sum of the steps that stand
	stepped   stretch       // since the latest of them
	radio     gnss.Radio
	antennaOK bool // The receiver has said so in this run, so it can tell.
}

// StoredSignal is the part of a Signal that outlasts a restart.
type StoredSignal struct {
	State   status.SignalState `json:"state"`
	Cause   status.SignalCause `json:"cause,omitempty"`
	Began   time.Time          `json:"began,omitzero"`   // this state
	Trouble time.Time          `json:"trouble,omitzero"` // when the state last ceased to be ok
}

// Now is what a rule that goes on without fixes is told.
type Now struct {
	Clock time.Duration // since the run began; it ignores steps of the receiver's clock, and goes on in silence
	Time  time.Time     // to stamp an event with
	Blind bool          // The signal is lost, or suspect for any cause but the clock.
}

// stretch is an unbroken row of epochs of one kind.
type stretch struct {
	on    bool
	from  time.Duration
	began time.Time // by the receiver's time
}

func (s *stretch) set(on bool, p *pace) {
	if on && !s.on {
		s.from = p.clock
		s.began = p.time()
	}
	s.on = on
}

func (s *stretch) lasted(d time.Duration, p *pace) bool { return s.on && p.clock-s.from >= d }

// NewSignal returns a signal that is ok.
func NewSignal(settings config.Signal) *Signal {
	return &Signal{settings: settings, Stored: StoredSignal{State: status.SignalOK}}
}

// Resume says when the last believed fix of the run before was.
func (s *Signal) Resume(lastFix time.Time) { s.lastFix = lastFix }

// Radio takes the receiver's word, which is only ever the cause of a loss.
func (s *Signal) Radio(r gnss.Radio) {
	s.radio = r
	s.antennaOK = s.antennaOK || r.Antenna == gnss.AntennaOK
}

// Fix takes a judged fix.
func (s *Signal) Fix(f *gnss.Fix) {
	passed := s.hear(f.Time, f.Read)
	s.latest = readingOf(f)
	s.followClock(f.ClockStep)
	if f.Quality == gnss.QualityEstimated { // Dead reckoning would hide a cut antenna.
		s.miss(passed, s.lossCause())
		return
	}
	if !s.warm {
		s.warm = true
		s.sureAt = s.pace.clock
	}
	switch {
	case f.Spoofed:
		s.mislead(passed, status.CauseSpoofing)
	case f.Impossible:
		s.mislead(passed, status.CauseJump)
	case f.Belief == gnss.Doubted:
		s.miss(passed, s.lossCause())
	default:
		s.believe(f)
	}
}

// Void takes an epoch without a fix, with the receiver's time and the host's. Either may be zero.
func (s *Signal) Void(at, read time.Time) {
	if !s.warm && !read.IsZero() {
		at = time.Time{} // Until its first fix a receiver may be guessing, and the host knows better.
	}
	passed := s.hear(at, read)
	s.latest = Reading{}
	s.miss(passed, s.lossCause())
}

// Tick takes the host's time, and what the reader makes of the receiver.
func (s *Signal) Tick(now time.Time, receiver status.ReceiverState) {
	before := s.pace.clock
	s.pace.wait(now)
	if s.pace.clock-s.heardAt < s.pace.patience() {
		return // The next epoch will tell.
	}
	s.latest = Reading{}
	cause := status.CauseSilent
	switch receiver {
	case status.ReceiverDisconnected:
		cause = status.CauseDisconnected
	case status.ReceiverNoFix:
		cause = s.lossCause()
	}
	s.miss(s.pace.clock-before, cause)
}

// hear returns the time that an epoch shows to have passed.
func (s *Signal) hear(at, read time.Time) time.Duration {
	before := s.pace.clock
	s.pace.hear(at, read)
	s.heardAt = s.pace.clock
	return s.pace.clock - before
}

func (s *Signal) followClock(step time.Duration) {
	s.clockOff += step
	if s.clockOff.Abs() <= gnss.ClockTolerance || step == 0 && s.stepped.lasted(stepLasts, &s.pace) {
		s.clockOff = 0
	}
	if step != 0 {
		s.stepped = stretch{}
	}
	s.stepped.set(s.clockOff != 0, &s.pace)
	if s.stepped.on && !s.blind() {
		s.suspectClock()
	}
}

// suspectClock dates the step by the clock as it was before.
func (s *Signal) suspectClock() {
	s.become(status.SignalSuspect, status.CauseClock, s.stepped.began.Add(-s.clockOff))
}

func (s *Signal) believe(f *gnss.Fix) {
	p := &s.pace
	meets := grades[f.Quality] >= grades[s.settings.MinQuality]
	s.good.set(true, p)
	s.fine.set(meets && !s.stepped.on, p)
	s.poor.set(!meets && !s.stepped.on, p)
	s.goodAt = p.clock
	s.lastFix = f.Time
	if s.good.lasted(settleTime, p) {
		s.sureAt = p.clock
		s.lean = 0
		s.misled = stretch{}
	} else if s.blind() {
		return
	}
	switch {
	case s.stepped.on:
		s.suspectClock()
	case s.fine.lasted(settleTime, p):
		s.become(status.SignalOK, "", s.fine.began)
	case s.poor.lasted(settleTime, p):
		s.become(status.SignalDegraded, status.CauseQuality, s.poor.began)
	case s.blind() && s.good.lasted(2*settleTime, p): // The quality flickers, but there is a position again.
		s.become(status.SignalDegraded, status.CauseQuality, s.good.began)
	}
}

// grades orders the qualities. Those left out are the least.
var grades = [gnss.QualityEstimated + 1]int{gnss.QualityDGPS: 1, gnss.QualityRTKFloat: 2, gnss.QualityRTKFixed: 3}

func (s *Signal) mislead(passed time.Duration, cause status.SignalCause) {
	s.misled.set(true, &s.pace)
	s.misledBy = cause
	s.lean = min(s.lean+passed, s.lostAfter()/2)
	s.doubt(s.lossCause())
}

func (s *Signal) miss(passed time.Duration, cause status.SignalCause) {
	s.lean = max(s.lean-passed, -s.lostAfter()/2)
	s.doubt(cause)
}

// doubt takes a moment with no position to believe, and what a loss would be put down to.
func (s *Signal) doubt(lossCause status.SignalCause) {
	if s.good.on && s.pace.clock-s.goodAt < dropout {
		return
	}
	s.good, s.fine, s.poor = stretch{}, stretch{}, stretch{}
	due := s.pace.clock-s.sureAt >= s.lostAfter()
	misled := s.lean > 0
	if s.blind() && (!due || s.lean.Abs() < s.lostAfter()/2) {
		misled = s.Stored.State == status.SignalSuspect
	} else if !due {
		return
	}
	switch {
	case !misled:
		s.become(status.SignalLost, lossCause, cmp.Or(s.lastFix, s.pace.time().Add(-s.pace.clock)))
	case s.misled.on:
		s.become(status.SignalSuspect, s.misledBy, s.misled.began)
	}
}

func (s *Signal) lostAfter() time.Duration {
	if !s.warm {
		return s.settings.LostAfter + coldStart
	}
	return max(s.settings.LostAfter, 3*cmp.Or(s.pace.period(), slowPeriod))
}

func (s *Signal) lossCause() status.SignalCause {
	switch {
	case s.radio.Jammed:
		return status.CauseJamming
	case s.antennaOK && (s.radio.Antenna == gnss.AntennaOpen || s.radio.Antenna == gnss.AntennaShort):
		return status.CauseAntenna
	}
	return status.CauseNoFix
}

func (s *Signal) become(state status.SignalState, cause status.SignalCause, began time.Time) {
	stored := &s.Stored
	stored.Cause = cause
	if state == stored.State {
		return
	}
	if stored.State == status.SignalOK {
		stored.Trouble = began
	}
	stored.State = state
	stored.Began = began
}

func (s *Signal) blind() bool {
	return status.Signal{State: s.Stored.State, Cause: s.Stored.Cause}.Blind()
}
