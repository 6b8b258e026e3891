package reader

import (
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

const (
	// afterCommand allows for a period of 10 s, which a receiver just slowed has had no time to show.
	afterCommand = 11 * time.Second
	// rateWindow is the least span that the fix rate is measured over, once it can be.
	rateWindow = 2 * time.Second
)

// monitor tells the state of an open source from what has been counted, and when.
type monitor struct {
	expectWithin time.Duration
	state        status.ReceiverState // empty until there is something to go by
	tally        tally
	period       time.Duration // the longest that the next epoch should take

	// These say when each thing last happened. The first three start as the time of opening.
	byteAt    time.Time
	messageAt time.Time
	fixAt     time.Time // or when messages resumed, if that is later
	binaryAt  time.Time
	commandAt time.Time

	silence  silence   // the cause, while the state is silent
	betterAt time.Time // when something better than that cause was first heard
	rate     rateMeter
}

func newMonitor(now time.Time, expectWithin time.Duration, t tally) monitor {
	return monitor{expectWithin: expectWithin, tally: t, byteAt: now, messageAt: now, fixAt: now}
}

// patience is how long the receiver may go without a message, or without a fix.
func (m *monitor) patience() time.Duration {
	patience := max(m.expectWithin, 3*m.period)
	if !m.commandAt.IsZero() && m.messageAt.Sub(m.commandAt) < afterCommand {
		return max(patience, afterCommand)
	}
	return patience
}

// silentAt is when the receiver counts as silent, unless a message comes first.
func (m *monitor) silentAt() time.Time { return m.messageAt.Add(m.patience()) }

// observe takes the counts after each read, even an empty one.
func (m *monitor) observe(now time.Time, t *tally) {
	fresh := t.since(&m.tally)
	m.tally = *t
	if fresh[bytesRead] > 0 {
		m.byteAt = now
	}
	if fresh[binaryFrames] > 0 {
		m.binaryAt = now
	}
	heard := fresh.messages() > 0
	if heard {
		if m.state == status.ReceiverSilent && !now.Before(m.silentAt()) {
			m.fixAt = now
		}
		m.messageAt = now
	}
	switch {
	case fresh[fixes] > 0:
		if m.state != status.ReceiverOK {
			m.rate = rateMeter{}
		}
		m.state = status.ReceiverOK
		m.fixAt = now
		m.rate.count(now, t[fixes])
	case m.state != status.ReceiverOK && fresh.positionless() > 0:
		m.state = status.ReceiverNoFix
	case heard && now.Sub(m.fixAt) >= m.patience():
		// Only a message can show this: when everything stops, the last fix is always older than the last message.
		m.state = status.ReceiverNoFix
	case !now.Before(m.silentAt()):
		m.explainSilence(now, fresh[bytesRead] > 0)
		m.state = status.ReceiverSilent
	}
}

// fixRateHz is 0 unless fixes are coming.
func (m *monitor) fixRateHz() float64 {
	if m.state != status.ReceiverOK {
		return 0
	}
	return m.rate.hz()
}

// silence is why no messages are coming. The higher, the more has been heard.
type silence uint8

const (
	nothing silence = iota
	onlyNoise
	onlyBinary
)

// explainSilence names the best thing heard well after the last message. Within one silence the cause changes only
// when something better has gone on for a second: the first bytes of a receiver that resumes are no message either.
func (m *monitor) explainSilence(now time.Time, arrived bool) {
	heard := nothing
	since := m.messageAt.Add(m.patience() / 2)
	if m.binaryAt.After(since) {
		heard = onlyBinary
	} else if m.byteAt.After(since) {
		heard = onlyNoise
	}
	switch {
	case m.state != status.ReceiverSilent:
		m.silence = heard
		m.betterAt = time.Time{}
	case !arrived || heard <= m.silence: // The cause stands.
	case m.betterAt.IsZero():
		m.betterAt = now
	case now.Sub(m.betterAt) >= time.Second:
		m.silence = heard
		m.betterAt = time.Time{}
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
