package visits

import (
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/record"
)

// Repeats knows which events have been seen. An id is a prefix and a count, so it takes about a bit for each.
type Repeats map[idBlock]uint64

// idBlock is 64 ids in a row.
type idBlock struct {
	gateway, prefix string
	first           uint64
}

// Has reports whether an event with e's id came before, and remembers e.
func (r Repeats) Has(e *record.Event) bool {
	if e.ID == "" {
		return false
	}
	cut := strings.LastIndexByte(e.ID, '-') + 1
	count, err := strconv.ParseUint(e.ID[cut:], 10, 64)
	if err != nil {
		cut, count = len(e.ID), 0
	}
	block, bit := idBlock{e.Gateway, e.ID[:cut], count &^ 63}, uint64(1)<<(count&63)
	seen := r[block]
	r[block] = seen | bit
	return seen&bit != 0
}
