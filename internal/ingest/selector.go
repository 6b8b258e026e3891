package ingest

import (
	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
)

// selector picks by `sample` the judged fixes that a consumer writes. It goes by receiver time, so a replay picks the same.
type selector struct {
	sampler  sampler
	moving   bool
	lastKept gnss.Place
}

func newSelector(c *config.Consumer) selector {
	return selector{sampler: newSampler(c.Sample, c.Burst)}
}

func (s *selector) picks(f *gnss.Fix) bool {
	parked := s.parks(f)
	sampled := s.sampler.admits(f.Time)
	if sampled || parked {
		s.lastKept = f.Place()
	}
	return sampled || parked
}

// parks says whether f is the first fix at rest in a place that has not been written.
// The power may be switched off before the next sample is due.
func (s *selector) parks(f *gnss.Fix) bool {
	if f.Belief != gnss.Believed {
		return false
	}
	wasMoving := s.moving
	s.moving = f.Stance == gnss.UnderWay
	return wasMoving && !s.moving && s.lastKept.MetresTo(f.Place()) > f.AccuracyM
}
