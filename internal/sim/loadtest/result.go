package loadtest

import (
	"fmt"
	"io"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// Result is what a load test found.
type Result struct {
	Passed    bool           `json:"passed"`
	Failures  []string       `json:"failures"`
	RateHz    float64        `json:"rate_hz"` // as really offered
	Seconds   float64        `json:"seconds"`
	PeakMB    float64        `json:"peak_rss_mb"`
	Tracker   status.Tracker `json:"tracker"`
	Consumers []Consumer     `json:"consumers"`
}

// Consumer is one consumer's part of a Result.
type Consumer struct {
	Name     string  `json:"name"`
	BudgetMS float64 `json:"latency_budget_ms"`
	status.Ledger
	ShedFraction      float64  `json:"shed_fraction"`    // shed or conflated, of those that `sample` let in
	FirstDegradedS    *float64 `json:"first_degraded_s"` // from when fixes may be conflated
	FirstShedS        *float64 `json:"first_shed_s"`
	AgeP50MS          float64  `json:"age_p50_ms"`
	AgeP99MS          float64  `json:"age_p99_ms"`
	AgeMaxMS          float64  `json:"age_max_ms"`
	Histogram         []Bucket `json:"histogram"`
	Capacity          int      `json:"capacity"`
	SuggestedCapacity int      `json:"suggested_capacity"`
}

// Bucket counts the fixes older than the bucket before allows, and no older than UpToMS.
type Bucket struct {
	UpToMS float64 `json:"up_to_ms"`
	Count  uint64  `json:"count"`
}

func (t *trial) result(interrupted bool) *Result {
	seconds := t.ended.Sub(t.began).Seconds()
	r := &Result{Failures: []string{}, RateHz: float64(t.offered) / seconds, Seconds: seconds, Tracker: t.flow.Tracker()}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err == nil {
		r.PeakMB = float64(usage.Maxrss) / 1024
	}
	if interrupted {
		r.fail("interrupted after %.1f s of %v", seconds, t.Duration)
	} else if r.RateHz < 0.95*t.RateHz {
		r.fail("only %.0f of %.0f fixes a second could be offered", r.RateHz, t.RateHz)
	}
	if r.Tracker.Lost > 0 {
		r.fail("the tracker fell behind, and gaps stand for %d fixes", r.Tracker.Lost)
	}
	for _, consumer := range t.flow.Consumers() {
		c := t.measure(consumer)
		limit := c.BudgetMS
		if t.MaxP99 > 0 {
			limit = milliseconds(t.MaxP99)
		}
		if c.AgeP99MS > limit {
			r.fail("%s: p99 age is %.4g ms, over %.4g ms", c.Name, c.AgeP99MS, limit)
		}
		if c.ShedFraction > t.MaxLost {
			r.fail("%s: %.3g%% of positions were shed or conflated, over %.3g%%", c.Name, 100*c.ShedFraction, 100*t.MaxLost)
		}
		if waiting := t.spoolBehind(consumer); waiting > 0 {
			r.fail("%s: its spool does not catch up; %d fixes were waiting for a sink", c.Name, waiting)
		}
		r.Consumers = append(r.Consumers, c)
	}
	r.Passed = len(r.Failures) == 0
	return r
}

// spoolBehind returns a spool's backlog if it grew under the load or outlasted it, and otherwise 0.
func (t *trial) spoolBehind(consumer *ingest.Consumer) uint64 {
	spool := consumer.Report(time.Now()).Spool
	if spool == nil {
		return 0
	}
	// Fixes gather for a second between syncs, so each half must be longer than that to show its true peak.
	const longEnough, slackS = 4 * time.Second, 0.25
	peaks := t.spoolPeaks[consumer.Settings().Name]
	if t.Duration >= longEnough && float64(peaks[1]) > float64(peaks[0])+slackS*t.RateHz+float64(t.Burst) {
		return peaks[1]
	}
	return spool.Backlog
}

func (r *Result) fail(format string, args ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
}

func (t *trial) measure(consumer *ingest.Consumer) Consumer {
	settings := consumer.Settings()
	ages := consumer.Ages()
	c := Consumer{
		Name: settings.Name, BudgetMS: milliseconds(settings.LatencyBudget), Capacity: settings.Capacity,
		Ledger:   consumer.Report(time.Now()).Ledger,
		AgeP50MS: milliseconds(ages.Quantile(0.5)), AgeP99MS: milliseconds(ages.Quantile(0.99)), AgeMaxMS: milliseconds(ages.Max),
		Histogram: doublings(&ages),
	}
	c.ShedFraction = float64(c.Shed+c.Conflated) / float64(max(c.Offered-c.Decimated, 1))
	// Slots beyond what drains within the budget could only ever hold fixes that expire.
	drains := t.drainHz[c.Name] * settings.LatencyBudget.Seconds()
	c.SuggestedCapacity = int(max(min(float64(t.Burst), drains), 1))
	c.FirstDegradedS = t.secondsUntil(c.Name, record.WhatLadder)
	c.FirstShedS = t.secondsUntil(c.Name, record.WhatShedding)
	return c
}

// doublings regroups ages into buckets that end at 64 µs, 128 µs and so on.
func doublings(ages *ingest.Histogram) []Bucket {
	buckets := []Bucket{}
	for end, count := range ages.Buckets() {
		upTo := math.Exp2(max(math.Ceil(math.Log2(float64(end)/float64(1024*time.Microsecond))), -4)) * 1.024
		if len(buckets) == 0 || buckets[len(buckets)-1].UpToMS != upTo {
			buckets = append(buckets, Bucket{UpToMS: upTo})
		}
		buckets[len(buckets)-1].Count += count
	}
	return buckets
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Print writes the result for a person.
func (r *Result) Print(w io.Writer) {
	fmt.Fprintf(w, "offered %.1f fixes a second for %.1f s; peak memory %.0f MB\n", r.RateHz, r.Seconds, r.PeakMB)
	for _, c := range r.Consumers {
		fmt.Fprintf(w, "\nconsumer %s, budget %.6g ms\n", c.Name, c.BudgetMS)
		fmt.Fprintf(w, "  offered %d = full %d + degraded %d (%d conflated) + shed %d + decimated %d + pending %d\n",
			c.Offered, c.Full, c.Degraded, c.Conflated, c.Shed, c.Decimated, c.Pending)
		fmt.Fprintf(w, "  shed or conflated %.1f%%", 100*c.ShedFraction)
		if c.FirstDegradedS != nil {
			fmt.Fprintf(w, "; first degraded after %.3f s", *c.FirstDegradedS)
		}
		if c.FirstShedS != nil {
			fmt.Fprintf(w, "; first shed after %.3f s", *c.FirstShedS)
		}
		fmt.Fprintf(w, "\n  capacity %d; suggested %d (the burst, capped at what drains within the budget)\n", c.Capacity, c.SuggestedCapacity)
		c.printAges(w)
	}
	fmt.Fprintln(w)
	for _, failure := range r.Failures {
		fmt.Fprintln(w, "FAIL", failure)
	}
	if r.Passed {
		fmt.Fprintln(w, "PASS")
	}
}

func (c Consumer) printAges(w io.Writer) {
	var most uint64
	for _, b := range c.Histogram {
		most = max(most, b.Count)
	}
	if most == 0 {
		return
	}
	fmt.Fprintf(w, "  age p50 %.4g ms, p99 %.4g ms, max %.4g ms\n", c.AgeP50MS, c.AgeP99MS, c.AgeMaxMS)
	for _, b := range c.Histogram {
		fmt.Fprintf(w, "  %9.2f ms %9d %s\n", b.UpToMS, b.Count, strings.Repeat("#", int((40*b.Count+most-1)/most)))
	}
}
