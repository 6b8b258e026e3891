package delivery

import (
	"encoding/json"

	"github.com/gnssd/gnssd/internal/delivery/store"
)

// unsentValue names a value that only an orderly stop leaves, in each log that has a backlog. It maps a cursor's id to
// the number from which the sink cannot have its records. After a crash, the sink may have any that wait.
const unsentValue = "unsent"

// inherit tells each dispatcher which of its records the last run may have delivered.
func (o *Outbox) inherit(log *store.Log, from source) {
	stored := log.Values()[unsentValue]
	var unsent map[uint64]uint64
	_ = json.Unmarshal(stored, &unsent) // It is empty, or has passed a checksum.
	for _, s := range o.senders {
		c := s.cursor(from)
		if c == nil {
			continue
		}
		first, known := unsent[c.ID()]
		if !known {
			first = c.Stats().Next
		}
		s.dispatcher.inherited[from] = first
		s.dispatcher.inherited[fromGaps] = s.gaps.numbered
	}
	if stored != nil {
		log.Append(o.options.Clock(), map[string][]byte{unsentValue: nil})
	}
}

// bequeath stores what inherit needs. Call it once the senders have ended.
func (o *Outbox) bequeath(log *store.Log, from source) {
	unsent := map[uint64]uint64{}
	for _, s := range o.senders {
		if statsOf(s.cursor(from)).Backlog == 0 {
			continue
		}
		first := s.dispatcher.inherited[from]
		for k, h := range s.dispatcher.histories {
			if k.from == from && h.unanswered {
				first = max(first, k.seq+1)
			}
		}
		for k := range s.doneEarly {
			if k.from == from {
				first = max(first, k.seq+1)
			}
		}
		unsent[s.cursor(from).ID()] = first
	}
	if len(unsent) > 0 {
		encoded, _ := json.Marshal(unsent) // Numbers cannot fail.
		log.Append(o.options.Clock(), map[string][]byte{unsentValue: encoded})
	}
}
