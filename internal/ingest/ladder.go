package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// fitsBelow is the utilisation under which a consumer can work at full cost again.
	fitsBelow = 0.9
	// calmFor is how long it must have been so, since one lull between two lumps of fixes proves nothing.
	calmFor = time.Second
)

// ladder decides a consumer's mode.
//
//	full --pressure >= degrade_at--> degraded --for `sustained`--> overloaded
//	  ^---------- pressure < recover_at and the load fits, for calmFor ----------'
type ladder struct {
	config.Ladder
	mode       status.Mode
	degradedAt time.Time
	strainedAt time.Time // when it was last not calm
	calm       bool
}

func newLadder(settings config.Ladder) ladder { return ladder{Ladder: settings, mode: status.Full} }

// load is what a ladder goes by.
type load struct {
	pressure float64
	// Pressure alone cannot tell recovery, because conflation keeps the queue empty however slow the sink is.
	utilisation float64
	// service is the pressure that one fix reaches without waiting at all. Whether a tick sees it is chance, so
	// that must neither hold a consumer back nor let it recover only to degrade again.
	service float64
}

func (l *ladder) strained() bool { return l.mode != status.Full && !l.calm }

// observe takes the load, moves at most one rung, and says whether it did.
func (l *ladder) observe(now time.Time, at load) bool {
	if l.mode == status.Full {
		if at.pressure < l.DegradeAt {
			return false
		}
		l.mode = status.Degraded
		l.degradedAt = now
		l.strainedAt = now
		l.calm = false
		return true
	}
	wasCalm := l.calm
	l.calm = at.pressure < min(l.RecoverAt+at.service, l.DegradeAt) &&
		at.utilisation < fitsBelow && at.service < fitsBelow*l.DegradeAt
	if !l.calm || !wasCalm {
		l.strainedAt = now
	}
	switch {
	case l.calm && now.Sub(l.strainedAt) >= calmFor:
		l.mode = status.Full
	case !l.calm && l.mode == status.Degraded && now.Sub(l.degradedAt) >= l.Sustained:
		l.mode = status.Overloaded
	default:
		return false
	}
	return true
}
