package ingest

import (
	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
)

// selector picks the judged fixes that a consumer writes, by `sample` or `simplify_m`.
// It goes by receiver time, so a replay picks the same.
type selector struct {
	sampler    sampler
	simplifier *simplifier // nil without simplify_m

	moving   bool
	lastKept orb.Point
	picked   [4]*gnss.Fix
}

func newSelector(c *config.Consumer) selector {
	s := selector{sampler: newSampler(c.Sample, c.Burst)}
	if c.SimplifyM > 0 {
		s.simplifier = newSimplifier(c.SimplifyM, c.Heartbeat)
	}
	return s
}

// offer returns the fixes to write now, oldest first: f, some that were held, or none. They last until the next call.
func (s *selector) offer(f *gnss.Fix) []*gnss.Fix {
	if s.simplifier != nil {
		return s.pointTo(s.simplifier.offer(f))
	}
	parked := s.parks(f)
	if !s.sampler.admits(f.Time) && !parked {
		return nil
	}
	s.lastKept = orb.Point{f.Lon, f.Lat}
	s.picked[0] = f
	return s.picked[:1]
}

// parks says whether f is the first fix at rest in a place that has not been written.
// The power may be switched off before the next sample is due.
func (s *selector) parks(f *gnss.Fix) bool {
	if f.Doubted {
		return false
	}
	stopped := s.moving && f.AtRest
	s.moving = !f.AtRest
	return stopped && geo.Distance(s.lastKept, orb.Point{f.Lon, f.Lat}) > f.AccuracyM
}

// flush returns what is held, for when no more fixes come.
func (s *selector) flush() []*gnss.Fix {
	if s.simplifier == nil {
		return nil
	}
	return s.pointTo(s.simplifier.flush())
}

// held counts the fixes that are neither picked nor passed over yet.
func (s *selector) held() int {
	if s.simplifier == nil {
		return 0
	}
	return s.simplifier.held()
}

func (s *selector) pointTo(fixes []gnss.Fix) []*gnss.Fix {
	for i := range fixes {
		s.picked[i] = &fixes[i]
	}
	return s.picked[:len(fixes)]
}
