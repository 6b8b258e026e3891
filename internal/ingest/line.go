package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// spoolHold is how long a spool's simplifier waits for the next fix, before it takes the line to have ended.
	spoolHold = 10 * time.Second
	// liveHold is the same as a share of the budget. It leaves time to deliver, and is under the default degrade_at.
	liveHold = 0.65
	// storeEndEvery bounds what a crash loses of a spool's line, by the receiver's time.
	storeEndEvery = time.Minute
)

// line is the part of a consumer with simplify_m. It follows the believed track on the trail's goroutine, so releasing
// held fixes never holds up the reader. The consumer's lock guards it.
type line struct {
	consumer   *Consumer
	simplifier simplifier
	index      *spatial.Index // of the fix that the engine has
	indexFrom  uint64         // the Seq of the first fix that met that index
	lagging    bool           // the engine held the fix before that one
	timer      *time.Timer    // writes the end of the line, should no other fix follow
	storedTo   time.Time      // the time of the last fix that was kept, or stored as the line's end

	stepped uint64 // the fixes that have been through the engine, or were lost on the way there
	kept    uint64
}

func newLine(c *Consumer) *line {
	l := &line{consumer: c}
	l.simplifier = simplifier{toleranceM: c.settings.SimplifyM, heartbeat: c.settings.Heartbeat, kept: l.keep}
	return l
}

func (l *line) keep(f *gnss.Fix) {
	c, now := l.consumer, time.Now()
	l.kept++
	if l.lagging && c.outlet != nil && c.expired(f, now) {
		// The judge held it for longer than the budget. It is lost, but in the queue its age would pass for overload.
		c.countExpired()
		return
	}
	l.storedTo = f.Time
	c.accept(f, l.indexFor(f), now)
}

// indexFor returns the zones to check a fix against. For a spool it is nil if they were replaced while the fix was held.
func (l *line) indexFor(f *gnss.Fix) *spatial.Index {
	if l.consumer.spool != nil && f.Seq < l.indexFrom {
		return nil
	}
	return l.index
}

// Point takes the next point of the track.
func (l *line) Point(p *track.Point) {
	l.consumer.mu.Lock()
	defer l.consumer.mu.Unlock()
	l.simplifier.Point(p)
	l.storeEnd()
}

// storeEnd keeps a crash from losing a long straight. At rest the line ends where its last corner is.
func (l *line) storeEnd() {
	s, spool := &l.simplifier, l.consumer.spool
	if spool == nil || !s.pending || s.resting || s.latest.Time.Sub(l.storedTo) < storeEndEvery {
		return
	}
	l.storedTo = s.latest.Time
	verdict := l.consumer.spoolVerdict(&s.latest, l.indexFor(&s.latest))
	spool.StoreEnd(&s.latest, verdict)
}

// Wait takes a fix that is held.
func (l *line) Wait(p *track.Point) {
	l.consumer.mu.Lock()
	defer l.consumer.mu.Unlock()
	l.simplifier.Wait(p)
}

// Stray does nothing.
func (*line) Stray(*track.Point) {}

func (l *line) beginStep(seq uint64, index *spatial.Index) {
	l.consumer.mu.Lock()
	defer l.consumer.mu.Unlock()
	if index != l.index {
		l.index = index
		l.indexFrom = seq
	}
}

// endStep counts as decimated the fixes that the line can no longer need.
func (l *line) endStep(fixes uint64, held int) {
	c := l.consumer
	c.mu.Lock()
	defer c.mu.Unlock()
	l.stepped += fixes
	l.lagging = held > 0
	needed := l.kept + uint64(held)
	if l.simplifier.pending {
		needed++
	}
	c.ledger.Decimated = max(c.ledger.Decimated, l.stepped-min(needed, l.stepped))
	// On the move, a held fix must not put off the end of the line until that has expired.
	if c.stopped || l.lagging && !l.simplifier.resting {
		return
	}
	wait := spoolHold
	if c.settings.Policy != config.Spool {
		wait = time.Duration(liveHold * float64(c.settings.LatencyBudget))
	}
	if l.timer == nil {
		l.timer = time.AfterFunc(wait, func() { c.flushHeld() })
	} else {
		l.timer.Reset(wait)
	}
}

// undecided counts the fixes that the line may yet keep. It runs with the lock held.
func (c *Consumer) undecided() uint64 {
	if c.line == nil {
		return 0
	}
	return c.ledger.Offered - c.ledger.Decimated - c.line.kept
}

// flushHeld passes on the end of the simplified line, and says whether there was one.
func (c *Consumer) flushHeld() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped || c.line == nil || !c.line.simplifier.pending {
		return false
	}
	c.line.simplifier.flush()
	return true
}

// finishHeld gives that fix a moment to reach a live sink before a stop.
func (c *Consumer) finishHeld() {
	if !c.flushHeld() || c.outlet == nil {
		return
	}
	for limit := time.Now().Add(trailDrain); time.Now().Before(limit) && c.busy(); {
		time.Sleep(time.Millisecond)
	}
}

func (c *Consumer) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue.size+c.inFlight.size > 0
}
