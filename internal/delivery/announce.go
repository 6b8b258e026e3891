package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// warningsLookEvery is how soon a warning that has lapsed is forgotten, so that its return is announced.
const warningsLookEvery = 30 * time.Second

// announce turns the store's trouble and the backlogs' losses into statuses until ctx ends.
func (o *Outbox) announce(ctx context.Context) {
	overflows, failing := o.overflows(), false
	var warned []string
	for {
		now, r := time.Now(), o.Store()
		for _, warning := range r.Warnings {
			if !slices.Contains(warned, warning) {
				o.options.OnStatus(record.Status{What: record.WhatStore, State: "warning", Time: now, Detail: warning, Trouble: true})
			}
		}
		warned = r.Warnings
		if failing != (r.Error != "") {
			failing = !failing
			status := record.Status{What: record.WhatStore, State: "ok", Time: now}
			if failing {
				status.State, status.Detail, status.Trouble = "failed", r.Error, true
			}
			o.options.OnStatus(status)
		}
		var lookAgain <-chan time.Time
		for _, each := range overflows {
			if status, changed := each.step(now); changed {
				o.options.OnStatus(status)
			}
			if each.active && lookAgain == nil {
				lookAgain = time.After(time.Second) // Nothing signals that a backlog has halved.
			}
		}
		if lookAgain == nil && len(warned) > 0 {
			lookAgain = time.After(warningsLookEvery)
		}
		select {
		case <-o.store.Changed():
			signal(o.folderChanged)
		case <-o.setAsideChanged:
		case <-lookAgain:
		case <-ctx.Done():
			return
		}
	}
}

// overflow follows one outbox or spool from its first loss until half of its backlog has gone, so that one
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

func (o *Outbox) overflows() (all []*overflow) {
	add := func(about record.Status, begins, ends, detail string, measure func() (lost, backlog uint64)) {
		each := &overflow{begins: about, ends: about, measure: measure}
		each.begins.State, each.begins.Detail, each.begins.Trouble, each.ends.State = begins, detail, true, ends
		all = append(all, each)
	}
	for _, s := range o.senders {
		about := record.Status{What: record.WhatSink, Consumer: s.consumer.Name, Sink: s.settings.Name}
		detail := fmt.Sprintf("events are being lost: its outbox has passed outbox.max_bytes (%d), or the disk has failed", o.options.Outbox.MaxBytes)
		add(about, "overflowing", "caught_up", detail, func() (uint64, uint64) {
			stats := statsOf(s.events)
			return stats.Lost, stats.Backlog
		})
	}
	for _, c := range o.consumers {
		detail := fmt.Sprintf("the spool has passed max_bytes (%d), or the disk cannot keep up", c.MaxBytes)
		add(record.Status{What: record.WhatShedding, Consumer: c.Name}, "shedding", "ok", detail, func() (uint64, uint64) {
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
