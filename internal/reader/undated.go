package reader

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// maxUndated is over a day at 1 Hz, and some 40 MB. A recording that has given no date by then is taken to have none.
const maxUndated = 100_000

// undated holds the fixes with which a recording begins, and what came among them, until its first date tells theirs.
type undated struct {
	holding bool
	calls   []func(shift time.Duration) // to the Handler, in order
	latest  time.Time                   // of the fixes that are held
}

// takeFix holds f, or hands it over after all that was held.
func (u *undated) takeFix(f *gnss.Fix, handOver func(*gnss.Fix)) {
	switch {
	case !f.DateAssumed:
		u.release(f.Time)
	case !u.holding || len(u.calls) >= maxUndated:
		u.release(time.Time{})
	default:
		held := *f
		u.latest = f.Time
		u.calls = append(u.calls, func(shift time.Duration) {
			held.Time = held.Time.Add(shift)
			handOver(&held)
		})
		return
	}
	handOver(f)
}

// inTurn makes a call at once, unless it must wait behind fixes that are held.
func (u *undated) inTurn(call func(shift time.Duration)) {
	if len(u.calls) >= maxUndated {
		u.release(time.Time{})
	}
	if len(u.calls) == 0 {
		call(0)
		return
	}
	u.calls = append(u.calls, call)
}

// release hands over what was held, and holds no more. It moves that by whole days to end near dated, unless that is zero.
func (u *undated) release(dated time.Time) {
	var shift time.Duration
	if len(u.calls) > 0 && !dated.IsZero() {
		shift = dated.Sub(u.latest).Round(epoch.Day)
	}
	for _, call := range u.calls {
		call(shift)
	}
	*u = undated{}
}
