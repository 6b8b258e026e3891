package reader

import (
	"slices"
	"time"
)

const (
	// paceSamples fixes in step are needed before the next one is predicted.
	paceSamples = 8
	// napMargin is the least time by which a nap ends before the fix is due.
	napMargin = 3 * time.Millisecond
	// A nap shorter than shortestNap saves no wake-up. longestNap bounds the delay of the one fix that meets a
	// change that nothing announced.
	shortestNap, longestNap = 2 * time.Millisecond, 100 * time.Millisecond
	// napBytes is the most that may gather during a nap: half of the tty's buffer.
	napBytes = 2048
	// A nap, which itself ends in a wake-up, pays only if a cycle takes napReads reads without it.
	napReads = 4
)

// pace predicts when the next fix will be complete, so that the port can go unwatched until just before. What
// arrives meanwhile is satellite lists and the sentences of an epoch that is not yet whole, which no fix waits for.
//
// It predicts from the earliest that recent fixes came against the receiver's clock, since a fix can be late for many
// reasons but early for few. At any surprise it starts afresh, and takes no nap until it is sure again.
type pace struct {
	steady   int // fixes in step so far
	period   time.Duration
	fixTime  time.Time                  // of the latest fix, by the receiver's clock
	slot     time.Time                  // of the same, on our clock, had it kept step with the first
	lags     [paceSamples]time.Duration // of the latest fixes behind their slots
	reads    int                        // since the latest fix
	bytes    int
	chatty   bool      // cycles come in enough pieces
	earliest time.Time // that the next fix is due
	napEnd   time.Time
	flowing  bool // the latest read found bytes
}

func (p *pace) forget() { *p = pace{} }

// hear takes a read of n bytes that completed so many fixes. The last of them is of fixTime, and the moment to be
// predicted, its last byte or its first, came at now.
func (p *pace) hear(now time.Time, n int, napped bool, fixes uint64, fixTime time.Time) {
	if p.flowing = n > 0; !p.flowing {
		return
	}
	p.reads++
	p.bytes += n
	if fixes == 0 {
		return
	}
	period := fixTime.Sub(p.fixTime)
	if fixes > 1 || period <= 0 || (period-p.period).Abs() > time.Millisecond || p.bytes > napBytes ||
		(napped && now.Before(p.earliest)) {
		*p = pace{period: period, fixTime: fixTime, slot: now}
		return
	}
	if p.steady < paceSamples {
		p.chatty = p.reads >= napReads
	} else {
		p.chatty = p.chatty || p.reads >= napReads
	}
	p.period, p.fixTime, p.slot, p.reads, p.bytes = period, fixTime, p.slot.Add(period), 0, 0
	copy(p.lags[1:], p.lags[:])
	p.lags[0] = now.Sub(p.slot)
	p.steady = min(p.steady+1, paceSamples)
	p.plan()
}

func (p *pace) plan() {
	lags := p.lags
	slices.Sort(lags[:])
	jitter := lags[paceSamples/2] - lags[0]
	p.earliest, p.napEnd = p.slot.Add(p.period+lags[0]), time.Time{}
	if p.steady == paceSamples && p.chatty && jitter < p.period/8 {
		p.napEnd = p.earliest.Add(-napMargin - 3*jitter)
	}
}

// nap returns how long the port may go unwatched from now, or 0. Once the line has gone quiet, watching is free.
func (p *pace) nap(now time.Time, baud int) time.Duration {
	if !p.flowing || p.napEnd.IsZero() {
		return 0
	}
	untilFull := napBytes * 10 * time.Second / time.Duration(baud)
	if left := p.napEnd.Sub(now); left >= shortestNap {
		return min(left, longestNap, untilFull)
	}
	return 0
}
