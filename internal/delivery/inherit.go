package delivery

import (
	"encoding/json"
	"fmt"

	"github.com/gnssd/gnssd/internal/delivery/store"
)

// unsentValue names a value that only an orderly stop leaves, in each log that has a backlog. It maps a cursor's id to
// the number from which the sink cannot have its records. After a crash, the sink may have any that wait.
const unsentValue = "unsent"

// doneEarlyValue names the value that lists the numbers beyond a cursor which its sink is done with.
func doneEarlyValue(c *store.Cursor) string { return fmt.Sprint("early/", c.ID()) }

// storeDoneEarly keeps a restart from sending again what was taken out of turn.
func (s *sender) storeDoneEarly(from source) {
	var numbers []uint64
	for k := range s.doneEarly {
		if k.from == from {
			numbers = append(numbers, k.seq)
		}
	}
	var encoded []byte // An empty value is deleted.
	if len(numbers) > 0 {
		encoded, _ = json.Marshal(numbers) // Numbers cannot fail.
	}
	log := s.outbox.store.Events
	if from == fromFixes {
		log = s.outbox.store.Fixes
	}
	log.Append(s.outbox.options.Clock(), map[string][]byte{doneEarlyValue(s.cursor(from)): encoded})
}

// inherit tells each sender which of its records the last run has delivered, and which it may have.
func (o *Outbox) inherit(log *store.Log, from source) {
	values := log.Values()
	stored := values[unsentValue]
	var unsent map[uint64]uint64
	_ = json.Unmarshal(stored, &unsent) // It is empty, or has passed a checksum.
	for _, s := range o.senders {
		c := s.cursor(from)
		if c == nil {
			continue
		}
		var doneEarly []uint64
		_ = json.Unmarshal(values[doneEarlyValue(c)], &doneEarly) // The same holds.
		for _, seq := range doneEarly {
			s.doneEarly[key{from, seq}] = true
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
		unsent[s.cursor(from).ID()] = first
	}
	if len(unsent) > 0 {
		encoded, _ := json.Marshal(unsent) // Numbers cannot fail.
		log.Append(o.options.Clock(), map[string][]byte{unsentValue: encoded})
	}
}
