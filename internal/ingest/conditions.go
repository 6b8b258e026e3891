package ingest

import (
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// quietFor is how long a counter must stand still before its trouble is over.
const quietFor = 2 * time.Second

// episode turns a counter that rises in fits into one beginning and one end.
type episode struct {
	active      bool
	start, seen uint64 // the counter before the episode, and when last looked at
	roseAt      time.Time
}

// observe takes the counter, and says whether the episode began or ended. It cannot end until settled.
func (e *episode) observe(now time.Time, counter uint64, settled bool) bool {
	if counter > e.seen {
		began := !e.active
		if began {
			e.start = e.seen
		}
		e.active = true
		e.seen = counter
		e.roseAt = now
		return began
	}
	if e.active && settled && now.Sub(e.roseAt) >= quietFor {
		e.active = false
		return true
	}
	return false
}

// conditions is what a consumer has announced, so that it says each thing once.
type conditions struct {
	lostAtDegrade uint64
	shedding      episode

	deliveredAt    time.Time
	late           bool
	lostAtDelivery uint64
	deadlineMisses uint64

	spooledOut uint64
	spoolFull  episode // for health alone, as a spool announces its own shedding

	tickMisses uint64
	slowTicks  episode
	tickMet    bool // by the latest fix
}

// lost counts the positions that load has cost so far.
func (c *Consumer) lost() uint64 { return c.ledger.Shed + c.ledger.Conflated }

func (c *Consumer) announce(now time.Time, s record.Status) {
	s.Consumer = c.settings.Name
	s.Time = now
	c.onStatus(s)
}

// review shows the ladder the load, and announces what began or ended.
func (c *Consumer) review(now time.Time) {
	k := &c.conditions
	at := load{pressure: c.pressure(now)}
	if c.ladder.mode != status.Full { // an offer is spared what only recovery needs
		at.utilisation, at.service = c.costs(now)
	}
	if c.ladder.observe(now, at) {
		c.announceMode(now)
	}
	// At a low rate a dead sink sheds only now and then, so it takes a delivery to show that shedding is over.
	settled := k.shedding.active && c.ladder.mode == status.Full &&
		(k.deliveredAt.After(k.shedding.roseAt) || c.arrivals.hz(now) == 0)
	if k.shedding.observe(now, c.ledger.Shed, settled) {
		c.announceEpisode(now, &k.shedding, record.WhatShedding, "shedding", "ok")
	}
	if k.slowTicks.observe(now, k.tickMisses, k.tickMet) {
		c.announceEpisode(now, &k.slowTicks, record.WhatDeadline, "tick_missed", "tick_met")
	}
}

func (c *Consumer) announceMode(now time.Time) {
	s := record.Status{What: record.WhatLadder, State: string(c.ladder.mode)}
	if c.ladder.mode == status.Full {
		s.Fixes = c.lost() - c.conditions.lostAtDegrade
		c.cause = ""
	} else {
		c.findCause(now)
		s.Trouble = true
		s.Detail = fmt.Sprintf("the %s cannot keep up", c.cause)
	}
	if c.ladder.mode == status.Degraded {
		c.conditions.lostAtDegrade = c.lost()
		c.cost.forgetSink() // the quick sends before the trouble would hide it
	}
	c.announce(now, s)
}

func (c *Consumer) announceEpisode(now time.Time, e *episode, what record.What, begins, ends string) {
	if e.active {
		c.announce(now, record.Status{What: what, State: begins, Trouble: true})
	} else {
		c.announce(now, record.Status{What: what, State: ends, Fixes: e.seen - e.start})
	}
}

func (c *Consumer) reviewSpool(now time.Time) {
	k := &c.conditions
	ledger, spool := c.spool.Report(now)
	k.spoolFull.observe(now, ledger.Shed-ledger.Refused, spool.Bytes <= spool.MaxBytes/2)
	if ledger.Full > k.spooledOut {
		k.spooledOut = ledger.Full
		c.noteDelivery(now)
	}
}

func (c *Consumer) reviewPromise(now time.Time) {
	k, promise := &c.conditions, c.settings.PromiseWithin
	if promise == 0 || k.late || now.Sub(k.deliveredAt) <= promise {
		return
	}
	k.late = true
	k.deadlineMisses++
	c.announce(now, record.Status{
		What: record.WhatDeadline, State: "missed", Trouble: true, Detail: fmt.Sprintf("no fix delivered for %v", promise),
	})
}

func (c *Consumer) noteDelivery(now time.Time) {
	c.reviewPromise(now) // a miss that fell between two ticks still counts
	k := &c.conditions
	if k.late {
		c.announce(now, record.Status{What: record.WhatDeadline, State: "met", Fixes: c.lost() - k.lostAtDelivery})
	}
	k.late = false
	k.deliveredAt = now
	k.lostAtDelivery = c.lost()
}
