package store

import "slices"

// span is the half-open range of numbers [from, to).
type span struct{ from, to uint64 }

// spans is a set of numbers, as sorted spans that neither touch nor are empty. It is never changed in place.
type spans []span

func (s spans) count() (n uint64) {
	for _, each := range s {
		n += each.to - each.from
	}
	return n
}

// with returns the union of the set and a span.
func (s spans) with(added span) (all spans) {
	for _, each := range s {
		if each.to < added.from || each.from > added.to {
			all = append(all, each)
		} else {
			added = span{min(added.from, each.from), max(added.to, each.to)}
		}
	}
	before := 0
	for before < len(all) && all[before].from < added.from {
		before++
	}
	return slices.Insert(all, before, added)
}

// within returns the part of the set that lies in [from, to).
func (s spans) within(from, to uint64) (part spans) {
	for _, each := range s {
		cut := span{max(each.from, from), min(each.to, to)}
		if cut.from < cut.to {
			part = append(part, cut)
		}
	}
	return part
}
