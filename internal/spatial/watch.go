package spatial

import "time"

// Watch is a zone that the receiver is to stay in.
type Watch struct {
	Zone   string
	Period time.Duration // between the repeats of its alarm
}

// Watches returns the watched zones in the order of their names. They must not be changed.
func (ix *Index) Watches() []Watch { return ix.watches }
