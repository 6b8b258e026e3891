package reader

import (
	"math/rand/v2"
	"testing"
	"time"
)

const ms = time.Millisecond

// arrival is a sentence's last byte reaching the kernel.
type arrival struct {
	at      time.Duration
	size    int
	fixTime time.Duration // of the fix that it completes; negative if none
	begins  bool          // It is the first of its epoch.
}

// cycles is a receiver at 115200 baud whose third sentence completes the fix. A cycle waits for the line to be free.
func cycles(line []arrival, count, sentences int, period time.Duration, late func() time.Duration) []arrival {
	var clock, free time.Duration
	for _, a := range line {
		clock, free = max(clock, a.fixTime), a.at
	}
	for range count {
		clock += period
		free = max(free, clock+late())
		for n := range sentences {
			free += 6 * ms
			line = append(line, arrival{free, 69, -1, n == 0})
			if n == 2 {
				line[len(line)-1].fixTime = clock
			}
		}
	}
	return line
}

// follow reads a line as a link would. It returns the reads taken, the most bytes in one, and how late each fix was.
// With setsClock, a second's first fix is also late if its first sentence is.
func follow(line []arrival, setsClock bool) (reads, largest int, delays []time.Duration) {
	var p forecast
	var now, beganAt, beganLate time.Duration
	origin := time.Unix(0, 0)
	for len(line) > 0 {
		nap := p.nap(origin.Add(now), 115200)
		if now += nap; nap == 0 {
			now = max(now, line[0].at)
		}
		n, fixes, fix := 0, uint64(0), heardFix{}
		for ; len(line) > 0 && line[0].at <= now; line = line[1:] {
			a := line[0]
			n += a.size
			if a.begins {
				beganAt, beganLate = now, now-a.at
			}
			if a.fixTime < 0 {
				continue
			}
			fixes++
			fix = heardFix{time: origin.Add(a.fixTime), began: origin.Add(now)}
			late := now - a.at
			if setsClock {
				fix.began = origin.Add(beganAt)
			}
			if setsClock && a.fixTime%time.Second == 0 {
				late = max(late, beganLate)
			}
			if late > 0 {
				delays = append(delays, late)
			}
		}
		p.hear(origin.Add(now), n, nap > 0, fixes, fix)
		reads, largest = reads+1, max(largest, n)
	}
	return reads, largest, delays
}

func TestNapsSaveReadsAndDelayNoFix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	jitter := func(most time.Duration) func() time.Duration {
		return func() time.Duration { return time.Duration(random.Int64N(int64(most))) }
	}
	var n int64
	oftenLate := func() time.Duration { n++; return time.Duration(n%3/2) * 20 * ms }
	drifting := func() time.Duration { n++; return time.Second - time.Duration(n)*ms/10 }
	for name, c := range map[string]struct {
		line      []arrival
		mostReads int
	}{
		"10 Hz":                      {cycles(nil, 1000, 12, 100*ms, jitter(ms/2)), 2500},
		"1 Hz":                       {cycles(nil, 1000, 25, time.Second, jitter(2*ms)), 7000},
		"a receiver with jitter":     {cycles(nil, 1000, 12, 100*ms, jitter(4*ms)), 5000},
		"a host that is often late":  {cycles(nil, 1000, 12, 100*ms, oftenLate), 4000},
		"a clock that drifts":        {cycles(nil, 1000, 12, 100*ms, drifting), 4000},
		"a cycle longer than period": {cycles(nil, 1000, 12, 50*ms, jitter(ms)), 12000},
		"a cycle past the buffer":    {cycles(nil, 100, 70, time.Second, jitter(ms)), 7000},
		"slowed":                     {cycles(cycles(nil, 50, 12, 100*ms, jitter(ms)), 50, 12, 5*time.Second, jitter(ms)), 700},
	} {
		if reads, largest, delays := follow(c.line, false); reads > c.mostReads || largest > napBytes || len(delays) > 0 {
			t.Errorf("%s: %d reads, the largest %d bytes; fixes late by %v", name, reads, largest, delays)
		}
	}
}

func TestSettingAClockCostsReadsOnlyOnceASecond(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	jitter := func() time.Duration { return time.Duration(random.Int64N(int64(ms))) }
	for _, period := range []time.Duration{time.Second / 15, 100 * ms, time.Second / 6, 400 * ms, time.Second} {
		line := cycles(nil, 1000, 8, period, jitter)
		for i, a := range line {
			if a.fixTime >= 0 {
				line[i].fixTime = a.fixTime.Round(ms)
			}
		}
		plain, _, _ := follow(line, false)
		reads, _, delays := follow(line, true)
		seconds := int(1000 * period / time.Second)
		if reads > plain+3*seconds || len(delays) > 0 {
			t.Errorf("every %v: %d reads beside %d, in %d s; late by %v", period, reads, plain, seconds, delays)
		}
	}
}

func TestASecondThatBeginsSoonerIsMistimedOnceAtMost(t *testing.T) {
	line := cycles(nil, 400, 8, 100*ms, func() time.Duration { return 30 * ms })
	for i := len(line) / 2; i < len(line); i += 8 {
		line[i].at -= 25 * ms
	}
	if _, _, delays := follow(line, true); len(delays) > 1 {
		t.Errorf("late by %v", delays)
	}
}

func TestBurstyLinesAreNeverLeftUnwatched(t *testing.T) {
	line := cycles(nil, 1000, 12, 100*ms, func() time.Duration { return 0 })
	for _, lump := range []time.Duration{70 * ms, 100 * ms, 250 * ms} {
		lumped := make([]arrival, len(line))
		for i, a := range line {
			lumped[i] = arrival{a.at.Truncate(lump) + lump, a.size, a.fixTime, a.begins}
		}
		if _, _, delays := follow(lumped, false); len(delays) > 0 {
			t.Errorf("in lumps of %v, fixes were late by %v", lump, delays)
		}
	}
}

func TestAnUnannouncedRiseDelaysOneReadAtMost(t *testing.T) {
	never := func() time.Duration { return 0 }
	for _, period := range []time.Duration{100 * ms, 200 * ms, time.Second} {
		_, _, delays := follow(cycles(cycles(nil, 20, 8, period, never), 200, 8, 50*ms, never), false)
		if len(delays) > 2 || (len(delays) > 0 && delays[0] > longestNap) {
			t.Errorf("from a period of %v: fixes late by %v", period, delays)
		}
	}
}
