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
	// periodSlack is how much one period may differ from the next, as times are rounded: at 15 Hz, 66 or 67 ms.
	periodSlack = time.Millisecond
)

// forecast predicts when the next fix will be complete, so that the port can go unwatched until just before. What
// arrives meanwhile is satellite lists and the sentences of an epoch that is not yet whole, which no fix waits for.
//
// It predicts from the earliest that recent fixes came against the receiver's clock, since a fix can be late for many
// reasons but early for few. At any surprise it starts afresh, and takes no nap until it is sure again.
//
// A clock is set by the first byte of each second's first fix, so the nap before that fix ends before it begins.
type forecast struct {
	onTime   int // fixes in a row that came a period apart, up to lagSamples
	period   time.Duration
	fixTime  time.Time                 // of the latest fix, by the receiver's clock
	slot     time.Time                 // when that fix would have come, had it lagged no more than the first
	lags     [lagSamples]time.Duration // of the latest fixes behind their slots, the newest first
	lead     time.Duration             // the longest that a fix has taken from its first byte to its last
	reads    int                       // since the latest fix
	bytes    int                       // since the latest fix
	napsPay  bool                      // A cycle comes in at least napReads pieces.
	earliest time.Time                 // that the next fix is due
	napEnd   time.Time                 // zero unless naps are safe
	wokeAt   time.Time                 // from the latest nap
	flowing  bool                      // The latest read found bytes.
}

func (f *forecast) forget() { *f = forecast{} }

// heardFix is a fix's time by the receiver's clock, and when its first byte was read, if that matters.
type heardFix struct{ time, began time.Time }

// hear takes a read of n bytes that completed so many fixes, and the last of them.
func (f *forecast) hear(now time.Time, n int, napped bool, fixes uint64, fix heardFix) {
	if napped {
		f.wokeAt = now
	}
	f.flowing = n > 0
	if n == 0 {
		return
	}
	f.reads++
	f.bytes += n
	if fixes == 0 {
		return
	}
	period := fix.time.Sub(f.fixTime)
	rateChanged := period <= 0 || (period-f.period).Abs() > periodSlack
	awaited := now
	if f.opensSecond(fix.time) {
		awaited = fix.began
	}
	cameInNap := !awaited.After(f.wokeAt) && awaited.Before(f.earliest)
	if fixes > 1 || rateChanged || cameInNap || f.bytes > napBytes {
		*f = forecast{period: period, fixTime: fix.time, slot: now}
		return
	}
	// Once naps have begun they hide how many pieces a cycle has, so few reads no longer count against them.
	napping := f.napsPay && f.onTime == lagSamples
	f.napsPay = napping || f.reads >= napReads
	f.reads, f.bytes = 0, 0
	f.period = period
	f.fixTime = fix.time
	f.lead = max(f.lead, now.Sub(fix.began))
	f.slot = f.slot.Add(period)
	copy(f.lags[1:], f.lags[:])
	f.lags[0] = now.Sub(f.slot)
	f.onTime = min(f.onTime+1, lagSamples)
	f.plan()
}

// opensSecond reports whether a fix of time t, coming next, is the first of its second.
func (f *forecast) opensSecond(t time.Time) bool { return t.Unix() != f.fixTime.Unix() }

// plan works out when the next fix is due at the earliest, and how long before that a nap must end.
func (f *forecast) plan() {
	lags := f.lags
	slices.Sort(lags[:])
	jitter := lags[lagSamples/2] - lags[0]
	f.earliest = f.slot.Add(f.period + lags[0])
	if f.opensSecond(f.fixTime.Add(f.period + periodSlack)) {
		f.earliest = f.earliest.Add(-f.lead)
	}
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
