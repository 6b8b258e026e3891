package outbox

import (
	"bytes"
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// fanOut sends live positions to several sinks, through a courier for each.
//
// Before it picks positions it waits for every courier, so that the slowest sink sets the pace and presses on
// the ladder. But it waits for none that has been away for half the budget, nor for a sink that is failing:
// those miss what goes by.
type fanOut struct {
	couriers []*courier
	patience time.Duration // how long a courier is waited for
	fresh    time.Duration // how long a position that has been picked may wait for a sink
	back     chan struct{} // fires when a courier becomes free
}

// courier writes one parcel at a time to one sink, and is free again once that sink is ready for more.
type courier struct {
	lane    *lane
	parcels chan *parcel // holds at most the one that made it busy
	back    chan struct{}
	busy    atomic.Bool
	batch   atomic.Int64 // the sink's Batch, which only the holder of the turn may ask
	left    time.Time    // when it last became busy; the sender's
}

// parcel is one batch of positions for all couriers.
type parcel struct {
	lines    []record.Line
	staleAt  time.Time
	receipts chan receipt
	settled  chan struct{}
	consumed int // once settled: how many of the lines will not be offered again
}

type receipt struct {
	taken int
	err   error
}

func newFanOut(lanes []*lane, settings config.Consumer) fanOut {
	f := fanOut{patience: settings.LatencyBudget / 2, fresh: settings.HandOver(), back: make(chan struct{}, 1)}
	for _, l := range lanes {
		c := &courier{lane: l, parcels: make(chan *parcel, 1), back: f.back}
		c.batch.Store(int64(l.sink.Batch()))
		f.couriers = append(f.couriers, c)
	}
	return f
}

func (f *fanOut) send(ctx context.Context, take func(limit int) []record.Line) (int, error) {
	free, absent, err := f.gather(ctx)
	if err != nil {
		return 0, err
	}
	limit := free[0].batch.Load()
	for _, c := range free {
		limit = min(limit, c.batch.Load())
	}
	lines := take(int(limit))
	if len(lines) == 0 {
		return 0, nil
	}
	now := time.Now()
	p := &parcel{staleAt: now.Add(f.fresh), receipts: make(chan receipt, len(free)), settled: make(chan struct{})}
	for _, line := range lines {
		p.lines = append(p.lines, record.Line{Type: line.Type, JSON: bytes.Clone(line.JSON)})
	}
	for _, c := range free {
		c.left = now
		c.busy.Store(true)
		c.parcels <- p
	}

	taken, err := f.collect(ctx, p, len(free))
	if p.consumed = taken; err != nil {
		p.consumed = len(lines)
	}
	close(p.settled)
	for _, c := range absent {
		c.lane.miss(p.consumed)
	}
	return taken, err
}

// gather waits until at least one courier is free and no other is worth waiting for.
func (f *fanOut) gather(ctx context.Context) (free, absent []*courier, err error) {
	for {
		free, absent = free[:0], absent[:0]
		var wait time.Duration
		failures := 0
		for _, c := range f.couriers {
			busy := c.busy.Load() // first, since a courier notes a failure before it is free
			admitted, failing := c.lane.admit()
			if admitted && !busy {
				free = append(free, c)
				continue
			}
			absent = append(absent, c)
			if failing {
				failures++
			} else {
				wait = max(wait, f.patience-time.Since(c.left))
			}
		}
		switch {
		case len(free) > 0 && wait <= 0:
			return free, absent, nil
		case failures == len(f.couriers):
			return nil, nil, errDown
		case wait <= 0 && failures > 0:
			wait = firstDelay // the others are hung, and a retry may come due
		case wait <= 0:
			wait = math.MaxInt64
		}
		select {
		case <-f.back:
		case <-time.After(wait):
		case <-f.couriers[0].lane.closed:
			return nil, nil, errClosed
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// collect waits until one sink has taken the whole parcel, or all have had their say.
func (f *fanOut) collect(ctx context.Context, p *parcel, couriers int) (taken int, err error) {
	limit := time.NewTimer(unansweredAfter)
	defer limit.Stop()
	for range couriers {
		select {
		case r := <-p.receipts:
			if r.taken == len(p.lines) {
				return r.taken, nil
			}
			if r.taken > taken || r.taken == taken && r.err != nil {
				taken, err = r.taken, r.err
			}
			if r.taken > 0 {
				limit.Reset(f.patience)
			}
		case <-limit.C:
			return taken, errDown // the rest is not offered again, since a sink may yet take it
		case <-ctx.Done():
			return taken, ctx.Err()
		}
	}
	return taken, err
}

func (c *courier) work(ctx context.Context) {
	for {
		select {
		case p := <-c.parcels:
			taken, err := c.carry(ctx, p)
			p.receipts <- receipt{taken, err}
			<-p.settled
			c.lane.miss(max(p.consumed-taken, 0))
			c.awaitRoom(ctx)
			c.busy.Store(false)
			signal(c.back)
		case <-ctx.Done():
			return
		}
	}
}

// carry writes as much of the parcel as the sink is ready for while it is fresh.
func (c *courier) carry(ctx context.Context, p *parcel) (taken int, err error) {
	l := c.lane
	fresh, cancel := context.WithDeadline(ctx, p.staleAt)
	defer cancel()
	if l.takeTurn(fresh) != nil {
		return 0, nil
	}
	defer l.endTurn()
	for taken < len(p.lines) && err == nil {
		// Events that wait are left to awaitRoom: cutting their delivery short would repeat it.
		if err = l.readyForPosition(fresh, false); !time.Now().Before(p.staleAt) {
			return taken, nil
		}
		if err == nil {
			var n int
			n, err = l.write(ctx, p.lines[taken:min(len(p.lines), taken+l.sink.Batch())])
			taken += n
		}
	}
	return taken, err
}

// awaitRoom lets the events go that wait, and then waits for the sink to be ready. The lane's condition has any error.
func (c *courier) awaitRoom(ctx context.Context) {
	l := c.lane
	if l.takeTurn(ctx) != nil {
		return
	}
	defer l.endTurn()
	_ = l.makeWay(ctx, true)
	c.batch.Store(int64(l.sink.Batch()))
}
