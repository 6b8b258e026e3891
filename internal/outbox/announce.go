package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/store"
)

// announceDamage begins each outbox with a gap if the store before this one was lost with all that it knew.
func (o *Outbox) announceDamage() {
	damage := o.store.Cell(store.DamageCell)
	if damage.Load() == nil {
		return
	}
	var gaps []store.Addition
	uncounted := &store.Loss{UnixMicro: time.Now().UnixMicro()}
	for _, l := range o.lanes {
		if l.events != nil {
			gaps = append(gaps, store.Addition{Queue: l.events, Data: encodeLine(l.gap(uncounted))})
		}
	}
	o.store.Post(damage, nil, gaps)
}

// announceStore turns what the commits show into statuses, until ctx ends.
func (o *Outbox) announceStore(ctx context.Context) {
	failing, warned := false, 0
	for {
		now, r := time.Now(), o.store.Report()
		for ; warned < len(r.Warnings); warned++ {
			o.options.OnStatus(record.Status{What: record.WhatStore, State: "warning", Time: now, Detail: r.Warnings[warned], Trouble: true})
		}
		if failing != (r.Error != "") {
			failing = !failing
			status := record.Status{What: record.WhatStore, State: "ok", Time: now}
			if failing {
				status.State, status.Detail, status.Trouble = "failed", r.Error, true
			}
			o.options.OnStatus(status)
		}
		for _, each := range o.overflows {
			if status, changed := each.step(now); changed {
				o.options.OnStatus(status)
			}
		}
		select {
		case <-o.store.Changed():
		case <-ctx.Done():
			return
		}
	}
}

// overflow follows one outbox or spool from its first loss until half of its backlog has gone, so that a queue
// that stays full is announced once.
type overflow struct {
	begins  record.Status
	ends    record.Status
	measure func() (lost, backlog uint64)

	active      bool
	lost        uint64 // at the last look
	lostBefore  uint64 // when it began
	fullBacklog uint64 // at the last loss
}

func overflowsOf(settings config.Consumer, c *consumer, outboxBytes int64) []*overflow {
	var all []*overflow
	add := func(what record.What, sink, begins, ends, detail string, measure func() (lost, backlog uint64)) {
		all = append(all, &overflow{
			begins:  record.Status{What: what, Consumer: settings.Name, Sink: sink, State: begins, Detail: detail, Trouble: true},
			ends:    record.Status{What: what, Consumer: settings.Name, Sink: sink, State: ends},
			measure: measure,
		})
	}
	for _, l := range c.lanes {
		if l.events != nil {
			detail := fmt.Sprintf("events are being lost: its outbox has passed outbox.max_bytes (%d), or the disk has failed", outboxBytes)
			add(record.WhatSink, l.settings.Name, "overflowing", "caught_up", detail, func() (uint64, uint64) {
				stats := l.events.Stats()
				return stats.Lost, stats.Backlog
			})
		}
	}
	if len(c.spool.queues) > 0 {
		detail := fmt.Sprintf("the spool has passed max_bytes (%d), or the disk cannot keep up", settings.MaxBytes)
		add(record.WhatShedding, "", "shedding", "ok", detail, func() (uint64, uint64) {
			ledger, spool := c.spool.Report(time.Time{})
			return ledger.Shed - ledger.Refused, spool.Backlog
		})
	}
	return all
}

func (o *overflow) step(now time.Time) (status record.Status, changed bool) {
	lost, backlog := o.measure()
	switch {
	case lost > o.lost:
		if !o.active {
			o.active, o.lostBefore = true, o.lost
			status, changed = o.begins, true
		}
		o.lost, o.fullBacklog = lost, backlog
	case o.active && backlog <= o.fullBacklog/2:
		o.active = false
		status, changed = o.ends, true
		if status.What == record.WhatShedding {
			status.Fixes = o.lost - o.lostBefore
		}
	}
	status.Time = now
	return status, changed
}
