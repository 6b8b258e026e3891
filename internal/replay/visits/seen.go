package visits

import (
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/record"
)

// Seen remembers events by their ids. An id is a prefix and a count, so each event takes about one bit.
type Seen map[idBlock]*uint64

// idBlock is 64 ids in a row.
type idBlock struct {
	gateway, prefix string
	first           uint64
}

// Add remembers an event, and reports whether it is the first with its id. An event with no id always is.
func (s Seen) Add(e *record.Event) (isNew bool) {
	if e.ID == "" {
		return true
	}
	prefix, count := splitID(e.ID)
	block := idBlock{gateway: e.Gateway, prefix: prefix, first: count - count%64}
	bit := uint64(1) << (count % 64)
	bits := s[block]
	if bits == nil {
		bits = new(uint64)
		s[block] = bits
	}
	isNew = *bits&bit == 0
	*bits |= bit
	return isNew
}

// splitID takes an id that does not end in a count as all prefix.
func splitID(id string) (prefix string, count uint64) {
	cut := strings.LastIndexByte(id, '-') + 1
	count, err := strconv.ParseUint(id[cut:], 10, 64)
	if err != nil {
		return id, 0
	}
	return id[:cut], count
}
