package page

// ring keeps the latest entries, and numbers them so that a page can ask only for those it has not seen.
// It grows to its limit as it fills.
type ring[T any] struct {
	limit   int
	entries []T
	added   uint64
}

func (r *ring[T]) add(entries ...T) {
	for _, entry := range entries {
		if len(r.entries) < r.limit {
			r.entries = append(r.entries, entry)
		} else {
			r.entries[r.added%uint64(r.limit)] = entry
		}
		r.added++
	}
}

// after copies the entries that followed the first seen, oldest first.
func (r *ring[T]) after(seen uint64) []T {
	first := min(max(seen, r.added-uint64(len(r.entries))), r.added)
	fresh := make([]T, 0, r.added-first)
	for n := first; n < r.added; n++ {
		fresh = append(fresh, r.entries[n%uint64(r.limit)])
	}
	return fresh
}
