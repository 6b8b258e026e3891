package reader

import (
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// afterCommand allows for a period of 10 s, which a receiver just slowed has had no time to show.
	afterCommand = 11 * time.Second
	// rateWindow is the least span that the fix rate is measured over, once it can be.
	rateWindow = 2 * time.Second
)

// tally is what a Decoder has counted at some moment.
type tally struct {
	bytes, sentences, binaryFrames, fixes, voids uint64

	losses    uint64 // bad sentences and missed epochs
	overflows uint64
	binary    gnss.Protocol
	period    time.Duration // the longest that the next epoch should take
}

func (d *Decoder) tally() tally {
	return tally{
		bytes: d.bytes, sentences: d.framer.Sentences, binaryFrames: d.framer.BinaryFrames,
		fixes: d.epochs.Fixes, voids: d.voids,
		losses:    d.framer.BadSentences + d.epochs.Cadence.Missed,
		overflows: d.overflows, binary: d.binary, period: d.epochs.Cadence.Longest(),
	}
}

// monitor judges an open source from what has been counted, and when.
type monitor struct {
	expectWithin time.Duration
	state        figures.ReceiverState // empty until there is something to go by
	tally

	commandAt  time.Time
	byteAt     time.Time // these three start as the time of opening
	sentenceAt time.Time
	fixAt      time.Time // or when sentences resumed, if that is later
	binaryAt   time.Time
	silence    silence   // the cause, while the state is silent
	stirredAt  time.Time // when something better than that cause was first heard
	rate       rateMeter
}

func newMonitor(now time.Time, expectWithin time.Duration, t tally) monitor {
	return monitor{expectWithin: expectWithin, tally: t, byteAt: now, sentenceAt: now, fixAt: now}
}

// patience is how long the receiver may go without a sentence, or without a fix.
func (m *monitor) patience() time.Duration {
	patience := max(m.expectWithin, 3*m.period)
	if !m.commandAt.IsZero() && m.sentenceAt.Sub(m.commandAt) < afterCommand {
		return max(patience, afterCommand)
	}
	return patience
}

// silentAt is when the receiver counts as silent, unless a sentence comes first.
func (m *monitor) silentAt() time.Time { return m.sentenceAt.Add(m.patience()) }

func (m *monitor) observe(now time.Time, t tally) {
	was := m.tally
	m.tally = t
	if t.bytes > was.bytes {
		m.byteAt = now
	}
	if t.binaryFrames > was.binaryFrames {
		m.binaryAt = now
	}
	heard := t.sentences > was.sentences
	if heard {
		if m.state == figures.ReceiverSilent && !now.Before(m.silentAt()) {
			m.fixAt = now
		}
		m.sentenceAt = now
	}
	switch {
	case t.fixes > was.fixes:
		if m.state != figures.ReceiverOK {
			m.rate = rateMeter{}
		}
		m.state, m.fixAt = figures.ReceiverOK, now
		m.rate.count(now, t.fixes)
	case m.state != figures.ReceiverOK && t.voids > was.voids:
		m.state = figures.ReceiverNoFix
	case heard && now.Sub(m.fixAt) >= m.patience():
		// Only a sentence can show this: when everything stops, the last fix is always older than the last sentence.
		m.state = figures.ReceiverNoFix
	case !now.Before(m.silentAt()):
		m.explainSilence(now, t.bytes > was.bytes)
		m.state = figures.ReceiverSilent
	}
}

// fixRateHz is 0 unless fixes are coming.
func (m *monitor) fixRateHz() float64 {
	if m.state != figures.ReceiverOK {
		return 0
	}
	return m.rate.hz()
}

// silence is why no sentences are coming.
type silence uint8

const (
	nothing silence = iota
	onlyNoise
	onlyBinary
)

// explainSilence names the best thing heard well after the last sentence. Within one silence the cause changes only
// when something better has gone on for a second: the first bytes of a receiver that resumes are no sentence either.
func (m *monitor) explainSilence(now time.Time, arrived bool) {
	heard, since := nothing, m.sentenceAt.Add(m.patience()/2)
	if m.binaryAt.After(since) {
		heard = onlyBinary
	} else if m.byteAt.After(since) {
		heard = onlyNoise
	}
	switch {
	case m.state != figures.ReceiverSilent:
		m.silence, m.stirredAt = heard, time.Time{}
	case !arrived || heard <= m.silence:
	case m.stirredAt.IsZero():
		m.stirredAt = now
	case now.Sub(m.stirredAt) >= time.Second:
		m.silence, m.stirredAt = heard, time.Time{}
	}
}

// rateMeter measures fixes a second over the last one or two windows.
type rateMeter struct{ older, newer, latest reading }

type reading struct {
	at    time.Time
	fixes uint64
}

func (r *rateMeter) count(now time.Time, fixes uint64) {
	r.latest = reading{now, fixes}
	switch {
	case r.older.at.IsZero():
		r.older, r.newer = r.latest, r.latest
	case now.Sub(r.newer.at) >= rateWindow:
		r.older, r.newer = r.newer, r.latest
	}
}

func (r *rateMeter) hz() float64 {
	span := r.latest.at.Sub(r.older.at)
	if span <= 0 {
		return 0
	}
	return float64(r.latest.fixes-r.older.fixes) / span.Seconds()
}

// crowded reports whether a line at baud was too slow for what the receiver sent between two tallies.
// wasCrowded keeps the answer from flickering: a full line does not lose something in every span.
func crowded(from, to tally, span time.Duration, baud int, wasCrowded bool) bool {
	const bitsPerByte = 10 // with start and stop
	load := float64(to.bytes-from.bytes) * bitsPerByte / span.Seconds() / float64(baud)
	// Well over 1, the baud is a fiction, as on USB CDC.
	full := load > 0.85 && load < 1.1
	return to.overflows > from.overflows || (full && (wasCrowded || to.losses > from.losses))
}

func crowdedDetail(baud int) string {
	return fmt.Sprintf("%d baud is too low for what the receiver sends, so sentences are lost: "+
		"raise its baud, lower its rate or turn off GSV", baud)
}
