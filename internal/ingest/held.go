package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// spoolHold is how long a spool's simplifier waits for the next fix, before it takes the line to have ended.
	spoolHold = 10 * time.Second
	// liveHold is the same as a share of the budget. It leaves time to deliver, and is under the default degrade_at.
	liveHold = 0.65
)

// heldFix is what a consumer needs to write the fix that simplify_m holds back, should no other follow it.
type heldFix struct {
	timer *time.Timer
	index *spatial.Index
}

// watchHeld runs with the lock held, after a believed fix.
func (c *Consumer) watchHeld(index *spatial.Index) {
	wait := spoolHold
	if c.settings.Policy != config.Spool {
		wait = time.Duration(liveHold * float64(c.settings.LatencyBudget))
	}
	c.held.index = index
	if c.held.timer == nil {
		c.held.timer = time.AfterFunc(wait, func() { c.flushHeld() })
	} else {
		c.held.timer.Reset(wait)
	}
}

// flushHeld passes on the end of the simplified line, and says whether there was one.
func (c *Consumer) flushHeld() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return false
	}
	held := c.selector.held()
	picked := c.selector.flush()
	c.accept(held, picked, c.held.index, time.Now())
	c.held.index = nil
	return len(picked) > 0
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
