package ingest

import (
	"runtime"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// spoolEdges is the most edges that are tested for a spooled fix, since the reader does that itself. It is a small part
// of a millisecond, and ordinary layers need a handful.
const spoolEdges = 20 * edgeAllowance

// job is a fix with the zones that were in force when it was read.
type job struct {
	fix    gnss.Fix
	index  *spatial.Index
	number uint64 // among the fixes queued; the fix's Seq also counts those that were never picked
}

// Consumer is one selector, queue, ladder, worker pool and ledger. Consumers share nothing but the reader.
type Consumer struct {
	settings config.Consumer
	outlet   Outlet // at most one of these two is set, and neither if it writes no fixes
	spool    Spool
	onStatus func(record.Status)
	maxAge   time.Duration // past this a fix expires

	// mu is never held across a sink, nor across geometry or encoding but a spool's, so the reader meets only brief work.
	mu       sync.Mutex
	work     sync.Cond // the queue has a fix, or stopped
	turn     sync.Cond // the head of inFlight changed, or stopped
	stopped  bool
	idle     int // workers waiting for work
	selector selector
	line     *line // in its place, with simplify_m
	queue    ring[job]
	newest   uint64       // the number of the last job queued
	inFlight ring[*batch] // in the order claimed, which is the order written
	claimMax int
	ledger   status.Ledger  // Pending is derived when asked for
	verdict  record.Verdict // of the last fix that was spooled; it is used again

	ladder     ladder
	arrivals   arrivals
	cost       cost
	costlyAt   time.Time         // when a fix last fell where geometry is costly
	tracker    trackerLoad       // as of the last tick; zero unless it presses on this consumer
	starved    bool              // of CPU, as of the last tick
	cause      status.Bottleneck // as last seen under strain
	ages       ages
	conditions conditions
}

func newConsumer(settings config.Consumer, l config.Ladder, onStatus func(record.Status), now time.Time) *Consumer {
	c := &Consumer{
		settings: settings,
		onStatus: onStatus,
		maxAge:   settings.LatencyBudget - settings.HandOver(),
		selector: newSelector(&settings),
		queue:    newRing[job](settings.Capacity),
		inFlight: newRing[*batch](settings.Workers),
		claimMax: 1,
		ladder:   newLadder(l),
		cost:     cost{parallel: float64(min(settings.Workers, runtime.GOMAXPROCS(0)))},
		ages:     ages{turnedAt: now},
	}
	c.work.L, c.turn.L = &c.mu, &c.mu
	c.conditions.deliveredAt = now
	if settings.SimplifyM > 0 {
		c.line = newLine(c)
	}
	return c
}

func (c *Consumer) offer(f *gnss.Fix, index *spatial.Index) {
	c.mu.Lock()
	c.ledger.Offered++
	switch {
	case c.line != nil: // It reads the believed track instead.
	case c.selector.picks(f):
		c.accept(f, index, f.Read)
	default:
		c.ledger.Decimated++
	}
	c.mu.Unlock()
}

// accept passes on a fix that was picked.
func (c *Consumer) accept(f *gnss.Fix, index *spatial.Index, now time.Time) {
	c.arrivals.add(now)
	switch {
	case c.spool != nil:
		c.spool.Offer(f, c.spoolVerdict(f, index)) // which keeps its own part of the ledger
	case c.outlet == nil:
		c.ledger.Full++
		c.noteDelivery(now)
	default:
		c.enqueue(f, index)
		c.review(now)
	}
}

// spoolVerdict checks a fix now, since the zones may change before it is delivered.
// It returns nil if the zones that the fix met are gone, or would hold up the reader.
func (c *Consumer) spoolVerdict(f *gnss.Fix, index *spatial.Index) *record.Verdict {
	if index == nil || index.Cost(f.Lon, f.Lat) > spoolEdges {
		return nil
	}
	index.Exact(f.Lon, f.Lat, &c.verdict)
	return &c.verdict
}

func (c *Consumer) enqueue(f *gnss.Fix, index *spatial.Index) {
	c.expireQueued(f.Read)
	if c.queue.full() {
		c.ledger.Shed++
		if c.settings.Policy == config.DropNewest {
			return
		}
		c.queue.drop()
	}
	c.newest++
	*c.queue.push() = job{fix: *f, index: index, number: c.newest}
	if c.queue.size <= c.idle {
		c.work.Signal()
	}
}

func (c *Consumer) expired(f *gnss.Fix, now time.Time) bool {
	return now.Sub(f.Read) > c.maxAge
}

func (c *Consumer) expireQueued(now time.Time) {
	for c.queue.size > 0 && c.expired(&c.queue.oldest().fix, now) {
		c.queue.drop()
		c.countExpired()
	}
}

func (c *Consumer) countExpired() {
	c.ledger.Shed++
	c.ledger.Expired++
}

func (c *Consumer) countConflated() {
	c.ledger.Degraded++
	c.ledger.Conflated++
}

func (c *Consumer) conflating() bool {
	return c.ladder.mode != status.Full && c.settings.Policy == config.DropOldest
}

// takesAtOnce is how many of the newest fixes conflation spares: what the sink takes in a moment, and at least one.
func (c *Consumer) takesAtOnce() int {
	if c.cost.sink.fixes == 0 {
		return 1
	}
	moment := min(c.settings.LatencyBudget/5, 10*time.Millisecond)
	return int(max(1, min(moment.Seconds()/c.cost.seconds(), float64(c.settings.Capacity))))
}

// pressure is the larger of how full the queue is and how much of its budget the oldest unfinished fix has used,
// or the tracker's if that is larger still.
func (c *Consumer) pressure(now time.Time) float64 {
	var age time.Duration
	if c.inFlight.size > 0 {
		age = now.Sub((*c.inFlight.oldest()).oldest)
	} else if c.queue.size > 0 {
		age = now.Sub(c.queue.oldest().fix.Read)
	}
	// A fix that an idle worker is about to take is not waiting; a one-slot queue would otherwise always be full.
	waiting := c.queue.size - (c.settings.Workers - c.inFlight.size)
	return max(float64(waiting)/float64(c.settings.Capacity), float64(age)/float64(c.settings.LatencyBudget), c.tracker.pressure)
}

func (c *Consumer) mode() status.Mode {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ladder.mode
}

func (c *Consumer) trackerBehind() bool { return c.tracker.pressure >= c.ladder.RecoverAt }

// costs returns the utilisation and the service pressure, as a load has them. Both are 0 while no fixes come.
func (c *Consumer) costs(now time.Time) (utilisation, service float64) {
	hz := c.arrivals.hz(now)
	switch {
	case hz == 0:
	case c.cost.refused: // the pause between two tries of a sink that hangs is no recovery
		service = 1
	default:
		service = (c.cost.sink.mean() + c.cost.geometry.mean()) * float64(time.Second) / float64(c.settings.LatencyBudget)
	}
	return max(c.cost.seconds(), c.tracker.seconds) * hz, service
}

func (c *Consumer) tick(now time.Time, tracker trackerLoad, starved bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expireQueued(now)
	c.ages.turn(now)
	c.starved = starved
	if c.spool != nil {
		c.reviewSpool(now)
	} else if c.settings.Types.Events() != 0 {
		c.tracker = tracker
	}
	c.review(now)
	if c.ladder.strained() {
		c.findCause(now)
	}
	c.reviewPromise(now)
}
