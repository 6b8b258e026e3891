package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// quietAfter is the time without an epoch after which ticks go on the trail. At 1 Hz and more they wake nobody.
	quietAfter = 1100 * time.Millisecond
	// tickSpacing lets through one tick a second, however often they come.
	tickSpacing = 900 * time.Millisecond
)

// news is what the engine must hear, in turn with the fixes, to tell the state of the signal.
type news struct {
	kind     newsKind
	radio    gnss.Radio
	receiver status.ReceiverState // at a tick
}

type newsKind uint8

const (
	noNews newsKind = iota // but a fix
	voidNews
	radioNews
	tickNews
)

// OfferVoid hands over an epoch without a fix. Its time by the receiver may be zero. It never waits.
func (p *Pipeline) OfferVoid(at, read time.Time) {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.epochAt = read
	*t.push() = waitingFix{gnss.Fix{Time: at, Read: read}, news{kind: voidNews}, p.Index()}
}

// OfferRadio hands over a change in the receiver's word on its antenna and on jamming. It never waits.
func (p *Pipeline) OfferRadio(r gnss.Radio, read time.Time) {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.push() = waitingFix{fix: gnss.Fix{Read: read}, news: news{kind: radioNews, radio: r}}
}

// OfferTick lets time pass for the engine, if no epoch does. It never waits.
func (p *Pipeline) OfferTick(now time.Time, receiver status.ReceiverState) {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.points.size > 0 || now.Sub(t.epochAt) < quietAfter || now.Sub(t.tickAt) < tickSpacing {
		return
	}
	t.tickAt = now
	*t.push() = waitingFix{gnss.Fix{Read: now}, news{kind: tickNews, receiver: receiver}, p.Index()}
}

// Signal reports on the signal. It is safe to call from any goroutine, and never waits for the engine.
func (p *Pipeline) Signal() status.Signal {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.signal.Report()
}

// TimeSuspect says that no clock should be set by the latest fix, even if the engine has yet to take it.
func (p *Pipeline) TimeSuspect() bool {
	t := p.trail
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.signal.TimeSuspect || t.stepWaits
}

// sendHeld passes on what simplify_m holds and what linger has gathered.
func (p *Pipeline) sendHeld() {
	for _, c := range p.consumers {
		c.flushHeld()
		if c.spool != nil {
			c.spool.Flush()
		}
	}
}

func (t *trail) hear(w *waitingFix, events []record.Event) []record.Event {
	t.stepping.Lock()
	switch w.news.kind {
	case voidNews:
		events = t.engine.Void(w.fix.Time, w.fix.Read, w.index, events)
	case tickNews:
		events = t.engine.Tick(w.fix.Read, w.news.receiver, w.index, events)
	case radioNews:
		t.engine.Radio(w.news.radio)
	}
	t.stepping.Unlock()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.count(events)
	return events
}

// noteSignal shows other goroutines the signal, and tells of a change of state.
func (t *trail) noteSignal() {
	reading := t.engine.Signal()
	t.mu.Lock()
	changed := reading.State != t.signal.State
	t.signal = reading
	t.stepWaits = t.stepWaits && t.points.size > 0
	t.mu.Unlock()
	if changed && t.onSignal != nil {
		t.onSignal(reading.Report())
	}
}
