package reader

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// maxUndated is ten minutes at 10 Hz. A recording that has given no date by then is taken to have none.
const maxUndated = 6000

// undated holds the fixes with which a recording begins, until its first date tells theirs.
type undated struct {
	holding bool
	fixes   []gnss.Fix
}

// take holds f, or hands it over after any that were held.
func (u *undated) take(f *gnss.Fix, handOver func(*gnss.Fix)) {
	if u.holding && f.DateAssumed && len(u.fixes) < maxUndated {
		u.fixes = append(u.fixes, *f)
		return
	}
	var shift time.Duration
	if len(u.fixes) > 0 && !f.DateAssumed {
		shift = f.Time.Sub(u.fixes[len(u.fixes)-1].Time).Round(epoch.Day)
	}
	u.release(shift, handOver)
	handOver(f)
}

// release moves the fixes by whole days, hands them over, and holds no more.
func (u *undated) release(shift time.Duration, handOver func(*gnss.Fix)) {
	for i := range u.fixes {
		u.fixes[i].Time = u.fixes[i].Time.Add(shift)
		handOver(&u.fixes[i])
	}
	*u = undated{}
}
