package store

import "slices"

// span is the numbers from from up to, but without, to.
type span struct{ from, to uint64 }

// spans is a set of numbers, as sorted spans that are not empty. A queue has one span, and one more for each
// time that memory overflowed behind a backlog on disk.
type spans []span

func (s spans) count() (n uint64) {
	for _, each := range s {
		n += each.to - each.from
	}
	return n
}

// add adds a number that is above all in the set.
func (s *spans) add(n uint64) {
	if last := len(*s) - 1; last >= 0 && (*s)[last].to == n {
		(*s)[last].to++
		return
	}
	*s = append(*s, span{n, n + 1})
}

// remove takes out the numbers from from up to to, and returns how many of them were in the set.
func (s *spans) remove(from, to uint64) (removed uint64) {
	for i, old := range slices.Backward(*s) { // backwards, since a replacement moves what follows it
		cut := span{max(old.from, from), min(old.to, to)}
		if cut.from >= cut.to {
			continue
		}
		removed += cut.to - cut.from
		left := slices.DeleteFunc([]span{{old.from, cut.from}, {cut.to, old.to}}, func(p span) bool { return p.from == p.to })
		*s = slices.Replace(*s, i, i+1, left...)
	}
	return removed
}
