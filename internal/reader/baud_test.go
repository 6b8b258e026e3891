package reader

import (
	"testing"
	"time"
)

// listen runs a search for span against a receiver that sends a cycle each period. It returns when the baud was
// first proven, and how often the search moved on.
func listen(s *baudSearch, now *time.Time, baud int, period, span time.Duration) (found time.Duration, moves int) {
	const tick = 50 * time.Millisecond
	for elapsed := tick; elapsed <= span; elapsed += tick {
		*now = now.Add(tick)
		if elapsed%period == 0 {
			// A UART makes bytes of a wrong baud at its own pace.
			s.hearBytes(*now, max(150*s.baud()/baud, 1), max(3*time.Second, 3*period))
			if s.baud() == baud {
				s.hearFrame()
			}
		}
		if s.due(*now) {
			s.moveOn(*now)
			moves++
		}
		if found == 0 && s.proven && s.baud() == baud {
			found = elapsed
		}
	}
	return found, moves
}

func TestEveryBaudIsFound(t *testing.T) {
	for _, baud := range bauds {
		for period, limit := range map[time.Duration]time.Duration{100 * time.Millisecond: 4 * time.Second, time.Second: 10 * time.Second, 5 * time.Second: 50 * time.Second} {
			var s baudSearch
			now := time.Unix(0, 0)
			s.begin(now)
			if found, _ := listen(&s, &now, baud, period, limit); found == 0 {
				t.Errorf("%d baud, a cycle each %v: not found in %v", baud, period, limit)
			}
			if _, moves := listen(&s, &now, baud, period, time.Hour); moves != 0 {
				t.Errorf("%d baud, a cycle each %v: left %d times", baud, period, moves)
			}
		}
	}
}

func TestSilenceKeepsAProvenBaudButGarbleDoesNot(t *testing.T) {
	var s baudSearch
	now := time.Unix(0, 0)
	s.begin(now)
	listen(&s, &now, 57600, time.Second, time.Minute)
	s.hearBytes(now, 3, 3*time.Second)
	now = now.Add(time.Hour)
	if s.due(now) {
		t.Fatal("a glitch and an hour of silence restarted the search")
	}
	if found, moves := listen(&s, &now, 9600, time.Second, time.Minute); found == 0 || found > 6*time.Second || moves != 1 {
		t.Errorf("after a factory reset, found in %v and %d moves", found, moves)
	}
}

func TestAReplugKeepsTheBaudThroughAGlitch(t *testing.T) {
	var s baudSearch
	now := time.Unix(0, 0)
	s.begin(now)
	listen(&s, &now, 57600, time.Second, time.Minute)
	s.begin(now)
	s.hearBytes(now, 40, 3*time.Second)
	if found, moves := listen(&s, &now, 57600, 2*time.Second, time.Minute); found != 2*time.Second || moves != 0 {
		t.Errorf("after a boot loader's noise, found in %v and %d moves", found, moves)
	}
	s.begin(now)
	if found, moves := listen(&s, &now, 9600, time.Second, time.Minute); found == 0 || found > 6*time.Second || moves != 1 {
		t.Errorf("back at the factory's baud, found in %v and %d moves", found, moves)
	}
}

func TestTheLastBaudIsTriedFirstAndCostsLittleIfWrong(t *testing.T) {
	for _, last := range append(bauds[:], 0, 1234) {
		for _, baud := range bauds {
			s := newBaudSearch(last)
			now := time.Unix(0, 0)
			s.begin(now)
			found, moves := listen(&s, &now, baud, time.Second, 15*time.Second)
			if found == 0 || (last == baud && moves > 0) {
				t.Errorf("%d baud after %d: found in %v and %d moves", baud, last, found, moves)
			}
		}
	}
}

func TestABaudThatTheFirstRoundMissesIsFoundInTheNext(t *testing.T) {
	var s baudSearch
	now := time.Unix(0, 0)
	s.begin(now)
	now = now.Add(time.Second)
	s.hearBytes(now, 1, 3*time.Second) // a glitch at power-on
	if found, moves := listen(&s, &now, 9600, time.Second, time.Minute); found == 0 || found > 10*time.Second || moves != len(bauds) {
		t.Errorf("found in %v and %d moves", found, moves)
	}
}

func TestALongFrameIsHeardOutButNotForEver(t *testing.T) {
	var s baudSearch
	began := time.Unix(1, 0)
	s.begin(began.Add(-time.Second))
	now := began
	for ; !s.due(now); now = now.Add(10 * time.Millisecond) {
		s.hearBytes(now, 10, 3*time.Second)
		s.hearMidway(now)
	}
	if took := now.Sub(began); took < time.Second || took > 2*time.Second {
		t.Errorf("gave up after %v", took)
	}
}
