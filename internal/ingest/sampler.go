package ingest

import "time"

// sampler is the `sample` and `burst` token bucket. It runs on receiver time, so a replay picks the same fixes.
type sampler struct {
	every, depth time.Duration // a token is worth `every`
	credit       time.Duration
	last         time.Time
}

func newSampler(sample time.Duration, burst int) sampler {
	depth := sample * time.Duration(burst)
	return sampler{every: sample, depth: depth, credit: depth}
}

func (s *sampler) admits(at time.Time) bool {
	if s.every == 0 {
		return true
	}
	// Time that runs backwards earns nothing, and owes nothing either.
	s.credit += min(max(at.Sub(s.last), 0), s.depth-s.credit)
	s.last = at
	if s.credit < s.every {
		return false
	}
	s.credit -= s.every
	return true
}
