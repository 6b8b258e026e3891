package soak

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/rig"
)

// gauges are what must not grow.
var gauges = []struct {
	name      string
	read      func(s *soak, metrics string) float64
	mayGrowBy float64
}{
	{"the live heap in kB", func(s *soak, metrics string) float64 { return s.metric(metrics, "heap_live_bytes") / 1000 }, 1000},
	{"goroutines", func(s *soak, metrics string) float64 { return s.metric(metrics, "goroutines") }, 2},
	{"descriptors", func(s *soak, _ string) float64 { return float64(s.daemon.Descriptors()) }, 2},
}

// sample has a value for each gauge.
type sample []float64

func (s *soak) sample() (values sample) {
	metrics, err := s.daemon.Get("/metrics")
	rig.Check(s, err)
	for _, g := range gauges {
		values = append(values, g.read(s, string(metrics)))
	}
	return values
}

func (s *soak) metric(metrics, name string) (value float64) {
	_, after, _ := strings.Cut(metrics, "\ngnssd_"+name+" ")
	if _, err := fmt.Sscan(after, &value); err != nil {
		s.Fatalf("no metric %s: %v", name, err)
	}
	return value
}

// judgeGrowth compares the second and the last quarter of the life of the last process. In the first, its buffers fill.
func (s *soak) judgeGrowth() {
	quarter := len(s.samples) / 4
	if quarter == 0 {
		s.Fatal("the last process did not live long enough to show a leak")
	}
	for i, g := range gauges {
		early := column(s.samples[quarter:2*quarter], i)
		late := column(s.samples[3*quarter:], i)
		s.Logf("%s: %.0f to %.0f early, %.0f to %.0f late", g.name, slices.Min(early), slices.Max(early), slices.Min(late), slices.Max(late))
		// A backlog or a reload raises a gauge for a while, and an outage lowers it, so the floor is held to the middle.
		if slices.Min(late) > slices.Sorted(slices.Values(early))[len(early)/2]+g.mayGrowBy {
			s.Errorf("%s grew", g.name)
		}
	}
}

func column(samples []sample, i int) (values []float64) {
	for _, one := range samples {
		values = append(values, one[i])
	}
	return values
}
