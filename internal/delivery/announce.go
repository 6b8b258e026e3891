package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// Nothing signals that a warning has lapsed or that a backlog has halved, so these are looked for while they may happen.
const (
	warningsLookEvery = 30 * time.Second
	overflowLookEvery = time.Second
)

// announceTrouble turns the store's trouble and the backlogs' losses into statuses until ctx ends.
func (o *Outbox) announceTrouble(ctx context.Context) {
	overflows := o.overflows()
	var before status.Store
	for {
		now := time.Now()
		report := o.Store()
		for _, news := range storeNews(before, report, now) {
			o.options.OnStatus(news)
		}
		before = report
		for _, each := range overflows {
			if news, changed := each.look(now); changed {
				o.options.OnStatus(news)
			}
		}

		var lookAgain <-chan time.Time
		switch {
		case slices.ContainsFunc(overflows, func(each *overflow) bool { return each.active }):
			lookAgain = time.After(overflowLookEvery)
		case len(report.Warnings) > 0:
			lookAgain = time.After(warningsLookEvery)
		}
		select {
		case <-o.store.Changed():
			o.folderChanged.Send() // The store may have made the folder again.
		case <-o.setAsideChanged:
		case <-lookAgain:
		case <-ctx.Done():
			return
		}
	}
}

// storeNews returns a status for each new warning, and one if the store has failed or recovered.
func storeNews(before, after status.Store, now time.Time) (news []record.Status) {
	for _, warning := range after.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			news = append(news, record.Status{What: record.WhatStore, State: "warning", Time: now, Detail: warning, Trouble: true})
		}
	}
	switch {
	case before.Error == "" && after.Error != "":
		news = append(news, record.Status{What: record.WhatStore, State: "failed", Time: now, Detail: after.Error, Trouble: true})
	case before.Error != "" && after.Error == "":
		news = append(news, record.Status{What: record.WhatStore, State: "ok", Time: now})
	}
	return news
}

// overflow follows one backlog from its first loss until half of it has gone, so that one that stays full is announced once.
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
	for _, s := range o.senders {
		all = append(all, eventsOverflow(s, o.options.Outbox.MaxBytes))
	}
	for _, c := range o.consumers {
		all = append(all, spoolOverflow(c))
	}
	return all
}

func eventsOverflow(s *sender, maxBytes int64) *overflow {
	return &overflow{
		begins: record.Status{
			What: record.WhatSink, Consumer: s.consumer.Name, Sink: s.settings.Name, State: "overflowing", Trouble: true,
			Detail: fmt.Sprintf("events are being lost: its outbox has passed outbox.max_bytes (%d), or the disk has failed", maxBytes),
		},
		ends: record.Status{What: record.WhatSink, Consumer: s.consumer.Name, Sink: s.settings.Name, State: "caught_up"},
		measure: func() (lost, backlog uint64) {
			stats := statsOf(s.events)
			return stats.Lost, stats.Backlog
		},
	}
}

func spoolOverflow(c *consumer) *overflow {
	return &overflow{
		begins: record.Status{
			What: record.WhatShedding, Consumer: c.Name, State: "shedding", Trouble: true,
			Detail: fmt.Sprintf("the spool has passed max_bytes (%d), or the disk cannot keep up", c.MaxBytes),
		},
		ends: record.Status{What: record.WhatShedding, Consumer: c.Name, State: "ok"},
		measure: func() (lost, backlog uint64) {
			ledger, spool := c.spool.Report(time.Time{})
			return ledger.Shed - ledger.Refused, spool.Backlog
		},
	}
}

// look measures the backlog, and returns a status if the overflow has begun or ended.
func (o *overflow) look(now time.Time) (news record.Status, changed bool) {
	lost, backlog := o.measure()
	wasActive := o.active
	switch {
	case lost > o.lost:
		if !o.active {
			o.lostBefore = o.lost
		}
		o.active = true
		o.lost = lost
		o.fullBacklog = backlog
		news = o.begins
	case o.active && backlog <= o.fullBacklog/2:
		o.active = false
		news = o.ends
		if news.What == record.WhatShedding {
			news.Fixes = o.lost - o.lostBefore
		}
	}
	news.Time = now
	return news, o.active != wasActive
}
