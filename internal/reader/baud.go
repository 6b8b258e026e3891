package reader

import (
	"slices"
	"time"
)

// bauds are tried in this order, the commonest factory settings first.
var bauds = [...]int{9600, 115200, 38400, 4800, 57600, 19200, 230400, 460800, 921600}

const (
	// bitsPerByte includes the start and stop bits.
	bitsPerByte = 10
	// sentenceBytes is more than any position sentence has.
	sentenceBytes = 128
	// deliveryTime allows for a USB adapter that gathers bytes, and for a busy host.
	deliveryTime = 80 * time.Millisecond
	// A patient trial is given up trialTime after its first trialBytes, which leaves a 1 Hz receiver time for a
	// whole cycle. A fast line heard at a slow baud gives only a few bytes a cycle.
	trialBytes, trialTime = 4, 1200 * time.Millisecond
	// quietTrialTime is for a port that passes on nothing at the wrong baud. It is two cycles at 0.2 Hz.
	quietTrialTime = 11 * time.Second
)

// standing is how much speaks for the baud on trial, and so how long it is given.
type standing uint8

const (
	firstRound standing = iota // It has the time of one sentence, so that a round takes one cycle for each baud.
	laterRound                 // The first found nothing, so each is now tried with patience.
	remembered                 // It was right when gnssd last ran.
	trusted                    // A good frame has come, if only before a replug: a power-on glitch must not cost a search.
)

// baudSearch finds a receiver's baud by listening. It is bytes that make no frame which move it on, not silence:
// a silent receiver says nothing against the baud.
type baudSearch struct {
	trial    int // the index in bauds of the one being tried
	standing standing
	proven   bool      // A good frame has come since the port was opened.
	beganAt  time.Time // when the trial began
	garbled  int       // bytes since the last good frame
	doubtAt  time.Time // when there were enough of them to doubt the baud, or zero
	giveUp   time.Time // when to move on; zero for never
}

// newBaudSearch begins with the baud that was found last time, if that is one of ours.
func newBaudSearch(last int) baudSearch {
	if i := slices.Index(bauds[:], last); i >= 0 {
		return baudSearch{trial: i, standing: remembered}
	}
	return baudSearch{}
}

func (s *baudSearch) baud() int { return bauds[s.trial] }

// begin puts the current baud on trial, on a port just opened or set.
func (s *baudSearch) begin(now time.Time) {
	*s = baudSearch{trial: s.trial, standing: s.standing, beganAt: now, giveUp: now.Add(quietTrialTime)}
}

// hearFrame takes a read that completed a frame.
func (s *baudSearch) hearFrame() { *s = baudSearch{trial: s.trial, standing: trusted, proven: true} }

// hearBytes takes a read of n bytes that completed none. patience is how long a trusted baud may go without a frame.
func (s *baudSearch) hearBytes(now time.Time, n int, patience time.Duration) {
	enough := trialBytes
	switch s.standing {
	case firstRound:
		enough = 1
		patience = s.sentenceTime()
		if now.Sub(s.beganAt) < patience {
			return // These may be the end of a sentence whose start was missed.
		}
	case laterRound, remembered:
		patience = trialTime
	case trusted:
		enough = sentenceBytes
	}
	s.garbled += n
	if s.garbled >= enough && s.doubtAt.IsZero() {
		s.doubtAt = now
		s.giveUp = now.Add(patience)
	}
}

// hearMidway takes a read that ended within what may be a frame. A binary one can outlast the first round's trial.
func (s *baudSearch) hearMidway(now time.Time) {
	if s.standing == firstRound && now.Sub(s.doubtAt) < trialTime {
		s.giveUp = now.Add(s.sentenceTime())
	}
}

func (s *baudSearch) sentenceTime() time.Duration {
	return deliveryTime + sentenceBytes*bitsPerByte*time.Second/time.Duration(s.baud())
}

// due reports whether the time has come for the next baud.
func (s *baudSearch) due(now time.Time) bool { return !s.giveUp.IsZero() && !now.Before(s.giveUp) }

// moveOn puts the next baud on trial.
func (s *baudSearch) moveOn(now time.Time) {
	next := (s.trial + 1) % len(bauds)
	switch {
	case s.standing == remembered || s.standing == trusted:
		s.standing = firstRound
		if s.trial != 0 {
			next = 0 // A receiver that was reset is back at a factory setting.
		}
	case next == 0:
		s.standing = laterRound
	}
	s.trial = next
	s.begin(now)
}
