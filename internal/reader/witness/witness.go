// Package witness holds a receiver's clock against the host's monotonic one, to show when it steps.
//
// It is told the host's time, and reads no clock. It takes neither a stall of the line nor a receiver that learns its
// date or its leap seconds for a step.
package witness

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// trustAfter is how long a clock must have kept pace before it can step. A recording played fast never does.
	trustAfter = 10 * time.Second
	// driftShare is the inverse of how far the host's clock may drift: 0.02%.
	driftShare = 5000
	// Fixes that are late are watched for lagTime. They are not catching up if they gain under 1/gainShare of it.
	lagTime   = 2 * time.Second
	gainShare = 20
	// A receiver knows of no more than mostLeapSeconds, and has them from the almanac within leapTime.
	mostLeapSeconds = 18
	leapTime        = 15 * time.Minute
	// leapJitter is how far from a whole second their correction may seem to be.
	leapJitter = 300 * time.Millisecond
	day        = 24 * time.Hour
)

// sighting is a fix's time, and the host's when it arrived.
type sighting struct {
	receiver time.Time
	host     time.Duration
}

// gain is how much further the receiver's clock has gone since an earlier sighting than the host's.
func (s sighting) gain(earlier sighting) time.Duration {
	return s.receiver.Sub(earlier.receiver) - (s.host - earlier.host)
}

// Witness follows one receiver. The zero value has seen no fix.
type Witness struct {
	begun    bool
	firstAt  time.Duration // of the connection's first fix
	paced    sighting      // since when the clock has kept pace, until it is trusted
	trusted  bool
	agreed   sighting      // the latest fix that kept pace
	dated    bool          // A fix that kept pace had a current date.
	stated   bool          // The receiver gave the date of the latest.
	differs  bool          // The latest fix did not keep pace.
	odd      sighting      // the fix that this began with
	standing time.Duration // the sum of the steps
}

// Cut says that the connection has ended. A clock that has stepped is still followed, as a restart may put it right.
func (w *Witness) Cut() {
	if w.standing == 0 {
		*w = Witness{}
	}
}

// Hear takes each fix, with the time since the host booted at which it arrived. It sets ClockStep in the fix that
// confirms a step, and clears TimeSure in those that may be the start of one.
func (w *Witness) Hear(f *gnss.Fix, arrived time.Duration) {
	now := sighting{f.Time, arrived}
	if !w.begun {
		*w = Witness{begun: true, firstAt: arrived, paced: now, agreed: now}
	}
	gain := now.gain(w.agreed)
	switch {
	case !w.trusted:
		if now.gain(w.paced).Abs() > gnss.ClockTolerance {
			w.paced = now
		}
		w.trusted = now.host-w.paced.host >= trustAfter
	case gain.Abs() <= w.tolerance(now), w.learnsDate(f, now):
	case !w.confirms(now):
		f.TimeSure = false
		return
	case !w.learnsLeapSeconds(now):
		f.ClockStep = gain.Round(time.Millisecond)
		w.standing += gain
		if w.standing.Abs() <= gnss.ClockTolerance {
			w.standing = 0
		}
	}
	w.agreed = now
	w.differs = false
	w.dated = w.dated || f.DateCurrent()
	w.stated = !f.DateAssumed
}

func (w *Witness) tolerance(now sighting) time.Duration {
	return gnss.ClockTolerance + (now.host-w.agreed.host)/driftShare
}

// confirms takes a fix that has not kept pace, and says whether the one before it bears out a step.
func (w *Witness) confirms(now sighting) bool {
	if !w.differs || now.gain(w.odd).Abs() > gnss.ClockTolerance {
		w.differs = true
		w.odd = now
		return false
	}
	// A stall can neither bring a fix early nor turn the time back.
	if w.odd.gain(w.agreed) > 0 || w.odd.receiver.Before(w.agreed.receiver) {
		return true
	}
	watched := now.host - w.odd.host
	if watched < lagTime {
		return false
	}
	steady := now.gain(w.odd).Abs() < watched/gainShare
	if !steady {
		w.odd = now
	}
	return steady
}

// learnsDate is true of whole days until there has been a current date, and of the change from an old one to that.
func (w *Witness) learnsDate(f *gnss.Fix, now sighting) bool {
	if w.dated {
		return false
	}
	gain := now.gain(w.agreed)
	return (gain-gain.Round(day)).Abs() <= w.tolerance(now) || w.stated && f.DateCurrent()
}

func (w *Witness) learnsLeapSeconds(now sighting) bool {
	back := -now.gain(w.agreed)
	whole := back.Round(time.Second)
	return w.standing == 0 && now.host-w.firstAt <= leapTime &&
		whole > 0 && whole <= mostLeapSeconds*time.Second && (back-whole).Abs() <= leapJitter
}
