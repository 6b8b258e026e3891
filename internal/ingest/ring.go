package ingest

import "iter"

// ring is a first-in first-out queue that grows up to a capacity. Its owner locks it and counts what does not fit.
type ring[T any] struct {
	slots      []T
	head, size int
	capacity   int
}

func newRing[T any](capacity int) ring[T] { return ring[T]{capacity: capacity} }

func (r *ring[T]) full() bool { return r.size == r.capacity }

func (r *ring[T]) oldest() *T { return &r.slots[r.head] }

// push adds a slot for the caller to fill. The ring must not be full.
func (r *ring[T]) push() *T {
	if r.size == len(r.slots) {
		grown := make([]T, min(max(2*r.size, 1), r.capacity))
		moved := copy(grown, r.slots[r.head:])
		copy(grown[moved:], r.slots[:r.head])
		r.slots = grown
		r.head = 0
	}
	at := r.head + r.size
	if at >= len(r.slots) {
		at -= len(r.slots)
	}
	r.size++
	return &r.slots[at]
}

// drop removes the oldest slot, and clears it so that it keeps no replaced index alive.
func (r *ring[T]) drop() {
	var empty T
	r.slots[r.head] = empty
	r.size--
	r.head++
	if r.head == len(r.slots) {
		r.head = 0
	}
}

// moveTo moves up to n of the oldest entries to the end of dst.
func (r *ring[T]) moveTo(dst []T, n int) []T {
	for range min(n, r.size) {
		dst = append(dst, *r.oldest())
		r.drop()
	}
	return dst
}

// all yields the entries, oldest first.
func (r *ring[T]) all() iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range r.size {
			if !yield(r.slots[(r.head+i)%len(r.slots)]) {
				return
			}
		}
	}
}
