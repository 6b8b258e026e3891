package ingest

import (
	"iter"
	"math/bits"
	"time"
)

const (
	stepsPerDoubling = 8
	// quantileWindow is how long an age counts towards health's quantiles: between once and twice this.
	quantileWindow = 30 * time.Second
)

// Histogram counts ages to within an eighth, from a microsecond to over an hour.
type Histogram struct {
	counts [30 * stepsPerDoubling]uint64
	Total  uint64
	Max    time.Duration
}

func bucketOf(age time.Duration) int {
	micros := uint32(min(max(age.Microseconds(), 0), 1<<32-1))
	shift := max(bits.Len32(micros)-4, 0)
	return shift*stepsPerDoubling + int(micros>>shift)
}

func bucketEnd(bucket int) time.Duration {
	shift := max(bucket/stepsPerDoubling-1, 0)
	return time.Duration(bucket-shift*stepsPerDoubling+1) << shift * time.Microsecond
}

func (h *Histogram) add(age time.Duration) {
	h.counts[bucketOf(age)]++
	h.Total++
	h.Max = max(h.Max, age)
}

func (h *Histogram) merge(other *Histogram) {
	for i, n := range other.counts {
		h.counts[i] += n
	}
	h.Total += other.Total
	h.Max = max(h.Max, other.Max)
}

// Buckets yields the upper end and the count of each bucket that holds something, youngest first.
func (h *Histogram) Buckets() iter.Seq2[time.Duration, uint64] {
	return func(yield func(time.Duration, uint64) bool) {
		for i, n := range h.counts {
			if n > 0 && !yield(min(bucketEnd(i), h.Max), n) {
				return
			}
		}
	}
}

// Quantile returns an age that the share q of all ages does not exceed.
func (h *Histogram) Quantile(q float64) time.Duration {
	var seen uint64
	for end, n := range h.Buckets() {
		seen += n
		if float64(seen) >= q*float64(h.Total) {
			return end
		}
	}
	return 0
}

// ages keeps the ages of delivered fixes: the recent ones apart from the rest.
type ages struct {
	current, previous, older Histogram
	turnedAt                 time.Time
}

func (a *ages) turn(now time.Time) {
	if now.Sub(a.turnedAt) >= quantileWindow {
		a.older.merge(&a.previous)
		a.previous = a.current
		a.current = Histogram{}
		a.turnedAt = now
	}
}

func (a *ages) recent() Histogram {
	h := a.current
	h.merge(&a.previous)
	return h
}
