// Package wake lets any goroutine tell another that there is something to look at.
// A wake-up is never lost and never blocks its sender. It carries no data, and several may arrive as one.
package wake

// Signal holds at most one wake-up. The goroutine that sleeps receives from it.
type Signal chan struct{}

// New returns a Signal with no wake-up pending.
func New() Signal { return make(Signal, 1) }

// Send leaves a wake-up, unless one is pending already.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Clear drops a pending wake-up. Call it before looking at what the wake-up is about, or a later one may be lost.
func (s Signal) Clear() {
	select {
	case <-s:
	default:
	}
}
