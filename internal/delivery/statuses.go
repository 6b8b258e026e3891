package delivery

import (
	"slices"

	"github.com/gnssd/gnssd/internal/record"
)

// maxStatuses bounds the statuses that wait for one sink. The latest are kept: they say how things stand.
const maxStatuses = 64

type waitingStatus struct {
	item
	beforeEvent uint64 // the number of the sink's first event after it
}

func (w waitingStatus) isHealth() bool { return w.line.Health != nil }

// statusQueue is the status records that wait for one sink, and the one health record.
type statusQueue struct {
	waiting []waitingStatus
	next    uint64
	refused bool // the sink refused the last one
}

func (s *sender) notify(line record.Line) {
	beforeEvent := statsOf(s.events).Next
	s.mu.Lock()
	q := &s.statuses
	if line.Health != nil {
		q.waiting = slices.DeleteFunc(q.waiting, waitingStatus.isHealth)
	}
	// A sink that takes fixes but no statuses would go down over the news that it is back, for ever.
	if q.refused && line.Status != nil && line.Status.What == record.WhatSink {
		s.counts.Missed++
	} else {
		q.waiting = append(q.waiting, waitingStatus{item{key: key{fromStatuses, q.next}, line: line}, beforeEvent})
		q.next++
	}
	if len(q.waiting) > maxStatuses {
		oldest := slices.IndexFunc(q.waiting, func(w waitingStatus) bool { return !w.isHealth() })
		q.waiting = slices.Delete(q.waiting, oldest, oldest+1)
		s.counts.Missed++
	}
	s.mu.Unlock()
	s.arrive()
}

// statusesBefore returns the statuses that came before the numbered event, up to limit.
func (s *sender) statusesBefore(event uint64, limit int) (statuses []waitingStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, status := range s.statuses.waiting {
		if status.beforeEvent > event || len(statuses) >= limit {
			break
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (s *sender) removeStatus(seq uint64, refused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses.waiting = slices.DeleteFunc(s.statuses.waiting, func(w waitingStatus) bool { return w.seq == seq })
	s.statuses.refused = refused
}
