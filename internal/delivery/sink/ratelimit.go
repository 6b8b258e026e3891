package sink

import (
	"context"
	"math"
	"time"
)

// rateLimit keeps messages to a rate in every second, and not just on average: a broker that has a limit discards the excess.
type rateLimit struct {
	perSecond float64   // 0 is no limit
	next      time.Time // when the next burst may go
}

// burst is how many messages may go together. One at a time, a slow link would keep them far below the rate.
func (r *rateLimit) burst() int {
	if r.perSecond == 0 {
		return math.MaxInt
	}
	return max(1, int(r.perSecond/10))
}

// spend notes that n messages went at the given time. The pause leaves room for one more burst within the same second.
func (r *rateLimit) spend(n int, at time.Time) {
	if r.perSecond == 0 {
		return
	}
	steady := r.perSecond - float64(r.burst()-1)
	r.next = at.Add(time.Duration(math.Ceil(float64(n) * float64(time.Second) / steady)))
}

func sleepUntil(ctx context.Context, t time.Time) error {
	if wait := time.Until(t); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
