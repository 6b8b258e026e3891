package ingest

import (
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// headroom is the utilisation that a lowered rate aims at. It is under fitsBelow, so the ladder can recover there.
const headroom = 0.8

// Settings returns the consumer's configuration.
func (c *Consumer) Settings() config.Consumer { return c.settings }

// Report returns a snapshot whose ledger balances.
func (c *Consumer) Report(now time.Time) status.Consumer {
	c.mu.Lock()
	defer c.mu.Unlock()
	ages := c.ages.recent()
	utilisation, _ := c.costs(now)
	r := status.Consumer{
		Mode:           c.ladder.mode,
		Shedding:       c.conditions.shedding.active || c.conditions.spoolFull.active,
		Bottleneck:     c.cause,
		Policy:         string(c.settings.Policy),
		BudgetMS:       milliseconds(c.settings.LatencyBudget),
		Capacity:       c.settings.Capacity,
		Depth:          c.queue.size,
		DepthFraction:  rounded(float64(c.queue.size) / float64(c.settings.Capacity)),
		Pressure:       rounded(c.pressure(now)),
		EnqueueRateHz:  rounded(c.arrivals.hz(now)),
		Utilisation:    rounded(utilisation),
		AgeP50MS:       milliseconds(ages.Quantile(0.5)),
		AgeP99MS:       milliseconds(ages.Quantile(0.99)),
		AgeMaxMS:       milliseconds(ages.Max),
		Late:           c.conditions.late,
		DeadlineMisses: c.conditions.deadlineMisses,
		TickMisses:     c.conditions.tickMisses,
		Ledger:         c.ledger,
	}
	// Counted from the fixes themselves, so that a ledger that balances proves something.
	r.Pending = uint64(c.queue.size)
	for b := range c.inFlight.all() {
		r.Pending += uint64(len(b.jobs) - b.next)
	}
	if c.spool != nil {
		ledger, spool := c.spool.Report(now)
		// The spool's own count includes the backlog that it found on disk.
		ledger.Offered += c.ledger.Decimated + c.undecided()
		ledger.Decimated = c.ledger.Decimated
		r.Ledger = ledger
		r.Spool = &spool
	}
	r.Pending += c.undecided()
	return r
}

// Ages returns the age at hand-over of every fix written since the start.
func (c *Consumer) Ages() Histogram {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.ages.recent()
	h.merge(&c.ages.older)
	return h
}

// DrainHz is how many fixes a second the measured cost allows; infinite before anything was measured.
func (c *Consumer) DrainHz() float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return 1 / c.cost.seconds()
}

// demand says what the consumer can carry, and whether it is overloaded by work that a lower rate would relieve.
// No rate helps a hung sink, so that neither lowers the rate nor keeps it low.
func (c *Consumer) demand(now time.Time) receiver.Demand {
	c.mu.Lock()
	defer c.mu.Unlock()
	d := receiver.Demand{FitsHz: headroom / c.tracker.seconds, FloorHz: c.settings.MinRateHz, UsesHz: c.usesHz(now)}
	shown := c.trackerBehind()
	fitsHz := headroom / c.cost.seconds()
	if sampledToFit := fitsHz*c.settings.Sample.Seconds() >= 1; !sampledToFit && !c.cost.hung(now) {
		d.FitsHz = min(d.FitsHz, fitsHz)
		d.Buffered = c.cost.room.mean() > c.cost.seconds()/2
		shown = shown || c.cost.slowSends >= slowProof || c.cause != status.BottleneckSink
	}
	d.Slow = c.ladder.mode == status.Overloaded && shown
	return d
}

// usesHz is the rate below which the consumer would lose fixes that it has not agreed to do without.
func (c *Consumer) usesHz(now time.Time) float64 {
	switch {
	case !c.settings.Types.Has(record.TypeFix), c.settings.MinRateSet, c.cost.hung(now):
		return 0
	case c.settings.Sample > 0:
		return 1 / c.settings.Sample.Seconds()
	default:
		return math.Inf(1)
	}
}

// findCause is only for a consumer under strain: once a sink has recovered nothing explains the mode, and the CPU
// would get the blame. Nor is a sink cleared before it has been measured anew.
func (c *Consumer) findCause(now time.Time) {
	found := c.bottleneck(now)
	if found != status.BottleneckCPU || c.cause != status.BottleneckSink || c.cost.sink.fixes > 0 || c.starved {
		c.cause = found
	}
}

// bottleneck names what the time goes to. The CPU is also what remains when neither the sink nor costly geometry
// explains it.
func (c *Consumer) bottleneck(now time.Time) status.Bottleneck {
	const explains = 0.5 // a utilisation
	hz := c.arrivals.hz(now)
	sink, geometry := max(c.cost.sink.mean(), c.cost.waitingFor(now).Seconds()), c.cost.geometrySeconds()
	slowSink := sink >= geometry && (sink*hz >= explains || sink >= c.settings.LatencyBudget.Seconds()*explains)
	switch {
	case c.cost.hung(now), slowSink && !c.starved:
		return status.BottleneckSink
	case geometry*hz >= explains && now.Sub(c.costlyAt) < hungAfter, c.trackerBehind() && c.tracker.costly:
		return status.BottleneckGeometry
	default:
		return status.BottleneckCPU
	}
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

func milliseconds(d time.Duration) float64 { return rounded(d.Seconds() * 1000) }
