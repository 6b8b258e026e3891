package delivery

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// lineEndPrefix begins the names of the values that hold a lineEnd, in the log of fixes.
const lineEndPrefix = "end/"

// lineEnd is how far a simplified line had come since its last corner. It is stored as JSON, for each cursor. The next
// spooled fix deletes it, and an orderly stop spools one, so only a crash leaves it behind.
type lineEnd struct {
	At  store.Stamp   `json:"at"`
	Age time.Duration `json:"age_ns"` // of the fix by then
	Fix []byte        `json:"fix"`
}

func lineEndValue(c *store.Cursor) string { return fmt.Sprint(lineEndPrefix, c.ID()) }

// StoreEnd stores the end of a simplified line, to be delivered only if gnssd crashes before the next Offer.
// It never waits, and keeps neither argument.
func (s *Spool) StoreEnd(f *gnss.Fix, verdict *record.Verdict) {
	end := lineEnd{At: s.outbox.options.Clock(), Age: heldSince(f.Read), Fix: encodeFix(f, verdict)}
	encoded, _ := json.Marshal(end) // Numbers and bytes cannot fail.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasEnd = true
	s.outbox.store.Fixes.Append(end.At, s.lineEnds(encoded))
}

// lineEnds returns the changes that give each cursor this end, or none if it is nil.
func (s *Spool) lineEnds(encoded []byte) map[string][]byte {
	changes := map[string][]byte{}
	for _, c := range s.cursors {
		changes[lineEndValue(c)] = encoded
	}
	return changes
}

// spoolLineEnds queues the ends that a crash has left, and deletes those whose cursor is gone.
func (o *Outbox) spoolLineEnds() {
	log := o.store.Fixes
	values := log.Values()
	for _, c := range log.Cursors() {
		name := lineEndValue(c)
		var end lineEnd
		if json.Unmarshal(values[name], &end) != nil {
			continue // It has none.
		}
		log.Append(end.At, map[string][]byte{name: nil}, store.Addition{Data: end.Fix, To: []*store.Cursor{c}, Age: end.Age})
	}
	for name := range log.Values() {
		if strings.HasPrefix(name, lineEndPrefix) {
			log.Append(store.Stamp{}, map[string][]byte{name: nil})
		}
	}
}
