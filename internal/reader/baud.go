package reader

import "time"

// bauds are tried in this order, the commonest factory settings first.
var bauds = [...]int{9600, 115200, 38400, 4800, 57600, 19200, 230400, 460800, 921600}

const (
	// bitsPerByte includes the start and stop bits.
	bitsPerByte = 10
	// A baud on trial is given up trialTime after its first trialBytes, which leaves a 1 Hz receiver time for a
	// whole cycle. A fast line heard at a slow baud gives only a few bytes a cycle.
	trialBytes, trialTime = 4, 1200 * time.Millisecond
	// A baud that was proven is doubted only after more bytes than any position sentence has.
	doubtBytes = 128
	// quietTrialTime is for a port that passes on nothing at the wrong baud. It is two cycles at 0.2 Hz.
	quietTrialTime = 11 * time.Second
)

// baudSearch finds a receiver's baud by listening. It is bytes that make no frame which move it on, not silence:
// a silent receiver says nothing against the baud.
type baudSearch struct {
	trial   int       // the index in bauds of the one being tried
	proven  bool      // A good frame has come since the port was opened.
	trusted bool      // One has come, if only before a replug: a power-on glitch must not cost a whole search.
	garbled int       // bytes since the last good frame
	giveUp  time.Time // when to move on; zero for never
}

func (s *baudSearch) baud() int { return bauds[s.trial] }

// begin puts the current baud on trial, on a port just opened or set.
func (s *baudSearch) begin(now time.Time) {
	*s = baudSearch{trial: s.trial, trusted: s.trusted, giveUp: now.Add(quietTrialTime)}
}

// hear takes a read of n bytes. patience is how long a trusted baud may go without a good frame.
func (s *baudSearch) hear(now time.Time, n int, framed bool, patience time.Duration) {
	if framed {
		*s = baudSearch{trial: s.trial, proven: true, trusted: true}
		return
	}
	enough := doubtBytes
	if !s.trusted {
		enough = trialBytes
		patience = trialTime
	}
	if s.garbled >= enough {
		return // The time to give up has been set.
	}
	s.garbled += n
	if s.garbled >= enough {
		s.giveUp = now.Add(patience)
	}
}

// due reports whether the time has come for the next baud.
func (s *baudSearch) due(now time.Time) bool { return !s.giveUp.IsZero() && !now.Before(s.giveUp) }

// moveOn puts the next baud on trial.
func (s *baudSearch) moveOn(now time.Time) {
	if s.trusted && s.trial != 0 {
		s.trial = 0 // A receiver that was reset is back at a factory setting.
	} else {
		s.trial = (s.trial + 1) % len(bauds)
	}
	s.trusted = false
	s.begin(now)
}
