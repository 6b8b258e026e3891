package sink

import "time"

const (
	believedRefusals = 10
	firstDoubt       = 10 * time.Second
	longestDoubt     = time.Hour
)

// refusals tells bad records from a server that refuses everything, which must not empty the outbox.
// The first few refusals in a row are believed. After that the server is taken to be down, but one more is believed
// after ever longer waits, so that a long run of bad records does not block the rest for ever.
// Its zero value stands for a server that has just taken a record.
type refusals struct {
	believed int
	doubt    time.Duration // how long after the last one believed the next is
	last     time.Time
}

// blameRecord reports whether a record that was refused on its own should be set aside.
func (r *refusals) blameRecord(now time.Time) bool {
	if now.Sub(r.last) < r.doubt {
		return false
	}
	r.believed++
	r.last = now
	if r.believed >= believedRefusals {
		r.doubt = min(max(2*r.doubt, firstDoubt), longestDoubt)
	}
	return true
}
