package reader

import (
	"slices"
	"time"
)

const (
	// lagSamples is how many fixes must come a period apart before the next one is predicted.
	lagSamples = 8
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

// forecast predicts when the next fix will be complete, so that the port can go unwatched until just before. What
// arrives meanwhile is satellite lists and the sentences of an epoch that is not yet whole, which no fix waits for.
//
// It predicts from the earliest that recent fixes came against the receiver's clock, since a fix can be late for many
// reasons but early for few. At any surprise it starts afresh, and takes no nap until it is sure again.
type forecast struct {
	onTime   int // fixes in a row that came a period apart, up to lagSamples
	period   time.Duration
	fixTime  time.Time                 // of the latest fix, by the receiver's clock
	slot     time.Time                 // when that fix would have come, had it lagged no more than the first
	lags     [lagSamples]time.Duration // of the latest fixes behind their slots, the newest first
	reads    int                       // since the latest fix
	bytes    int                       // since the latest fix
	napsPay  bool                      // A cycle comes in at least napReads pieces.
	earliest time.Time                 // that the next fix is due
	napEnd   time.Time                 // zero unless naps are safe
	flowing  bool                      // The latest read found bytes.
}

func (f *forecast) forget() { *f = forecast{} }

// hear takes a read of n bytes that completed so many fixes. The last of them is of fixTime, and the moment to be
// predicted, its last byte or its first, came at now.
func (f *forecast) hear(now time.Time, n int, napped bool, fixes uint64, fixTime time.Time) {
	f.flowing = n > 0
	if n == 0 {
		return
	}
	f.reads++
	f.bytes += n
	if fixes == 0 {
		return
	}
	period := fixTime.Sub(f.fixTime)
	rateChanged := period <= 0 || (period-f.period).Abs() > time.Millisecond
	cameInNap := napped && now.Before(f.earliest)
	if fixes > 1 || rateChanged || cameInNap || f.bytes > napBytes {
		*f = forecast{period: period, fixTime: fixTime, slot: now}
		return
	}
	// Once naps have begun they hide how many pieces a cycle has, so few reads no longer count against them.
	napping := f.napsPay && f.onTime == lagSamples
	f.napsPay = napping || f.reads >= napReads
	f.reads, f.bytes = 0, 0
	f.period = period
	f.fixTime = fixTime
	f.slot = f.slot.Add(period)
	copy(f.lags[1:], f.lags[:])
	f.lags[0] = now.Sub(f.slot)
	f.onTime = min(f.onTime+1, lagSamples)
	f.plan()
}

// plan works out when the next fix is due at the earliest, and how long before that a nap must end.
func (f *forecast) plan() {
	lags := f.lags
	slices.Sort(lags[:])
	jitter := lags[lagSamples/2] - lags[0]
	f.earliest = f.slot.Add(f.period + lags[0])
	f.napEnd = time.Time{}
	if f.onTime == lagSamples && f.napsPay && jitter < f.period/8 {
		f.napEnd = f.earliest.Add(-napMargin - 3*jitter)
	}
}

// nap returns how long the port may go unwatched from now, or 0. Once the line has gone quiet, watching is free.
func (f *forecast) nap(now time.Time, baud int) time.Duration {
	left := f.napEnd.Sub(now)
	if !f.flowing || f.napEnd.IsZero() || left < shortestNap {
		return 0
	}
	untilFull := napBytes * bitsPerByte * time.Second / time.Duration(baud)
	return min(left, longestNap, untilFull)
}
