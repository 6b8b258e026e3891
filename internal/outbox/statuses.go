package outbox

import (
	"bytes"
	"context"
	"math"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/store"
)

// maxStatuses bounds the statuses that wait for one sink. The latest are kept: they say how things stand.
const maxStatuses = 64

var sinkStatusPrefix = []byte(`{"type":"status","what":"` + record.WhatSink + `"`)

type waitingStatus struct {
	line   record.Line
	events uint64 // how many the sink's queue had ever been given when it came
}

// statusQueue is the status records that wait for one sink.
type statusQueue struct {
	waiting []waitingStatus
	gone    uint64 // how many have left it, so that a batch can be told from what is left of it
	refused bool   // the sink refused the last one for good
}

// removeUpTo removes statuses until gone have gone.
func (q *statusQueue) removeUpTo(gone uint64) {
	if gone > q.gone {
		q.waiting, q.gone = q.waiting[gone-q.gone:], gone
	}
}

// eventStats is zero if the consumer takes no events.
func (l *lane) eventStats() store.Stats {
	if l.events == nil {
		return store.Stats{}
	}
	return l.events.Stats()
}

// eventsBeforeStatus returns how many events must go before the next status: any number, if there is none.
func (l *lane) eventsBeforeStatus() int {
	head := l.eventStats().Head
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.statuses.waiting) == 0 {
		return math.MaxInt
	}
	return int(min(max(l.statuses.waiting[0].events, head)-head, math.MaxInt32))
}

func (l *lane) notify(line record.Line) {
	status := waitingStatus{line: line, events: l.eventStats().Next}
	l.mu.Lock()
	q := &l.statuses
	// A sink that takes fixes but no statuses would go down over the news that it is back, for ever.
	if q.refused && bytes.HasPrefix(line.JSON, sinkStatusPrefix) {
		l.counts.Missed++
	} else if q.waiting = append(q.waiting, status); len(q.waiting) > maxStatuses {
		q.removeUpTo(q.gone + 1)
		l.counts.Missed++
	}
	l.mu.Unlock()
	l.arrive()
}

// deliverStatuses makes one attempt with the statuses that no event is ahead of.
func (l *lane) deliverStatuses(ctx context.Context) error {
	if err := l.ready(ctx, false); err != nil {
		return err
	}
	q, lines, limit, head := &l.statuses, l.scratch.lines[:0], l.sink.Batch(), l.eventStats().Head
	l.mu.Lock()
	first := q.gone
	for _, status := range q.waiting[:min(limit, len(q.waiting))] {
		if status.events > head {
			break
		}
		lines = append(lines, status.line)
	}
	l.mu.Unlock()
	if l.scratch.lines = lines; len(lines) == 0 {
		return nil
	}

	taken, err := l.write(ctx, lines)
	refused := isRejection(err)
	if refused {
		l.setAside(lines[taken], err)
		taken, err = taken+1, nil
	}
	if taken > 0 {
		l.mu.Lock()
		q.removeUpTo(first + uint64(taken))
		q.refused = refused
		l.mu.Unlock()
	}
	return err
}
