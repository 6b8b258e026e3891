package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

var errDown = errors.New("no sink can take records")

// Outlet is the way for one consumer's live positions.
type Outlet struct {
	only    *lane // nil if there are several sinks
	several fanOut
}

func newOutlet(lanes []*lane, settings config.Consumer) *Outlet {
	if len(lanes) == 1 {
		return &Outlet{only: lanes[0]}
	}
	return &Outlet{several: newFanOut(lanes, settings)}
}

// Send waits until a sink can take records, calls take once with the most that it may return, writes them, and
// returns how many leading ones at least one sink took. Fewer than given with a nil error means "offer the rest
// again". An error means that the rest was refused; while every sink is failing it comes at once, without a call
// of take. Send is for one goroutine at a time, and keeps no line.
func (o *Outlet) Send(ctx context.Context, take func(limit int) []record.Line) (int, error) {
	if o.only == nil {
		return o.several.send(ctx, take)
	}
	l := o.only
	if admitted, _ := l.admit(); !admitted {
		return 0, errDown
	}
	if err := l.takeTurn(ctx); err != nil {
		return 0, err
	}
	defer l.endTurn()
	if err := l.makeWay(ctx, false); err != nil {
		return 0, err
	}
	lines := take(l.sink.Batch())
	if len(lines) == 0 {
		return 0, nil
	}
	taken, err := l.write(ctx, lines)
	if err != nil {
		l.miss(len(lines) - taken)
	}
	return taken, err
}

// admit notes that a position waits, and reports whether to try the sink with it and whether the sink is failing.
// A failing sink is tried when its retry is due, unless the worker has something better to try it with.
func (l *lane) admit() (admitted, failing bool) {
	l.mu.Lock()
	l.watch()
	c := &l.condition
	admitted, failing = true, c.failed
	if c.trouble != "" {
		c.wantedAt = time.Now()
		admitted = c.admits(c.wantedAt)
	}
	l.mu.Unlock()
	return admitted && (!failing || !l.urgent()), failing
}

// readyForPosition calls Ready, unless the sink failed while the position waited for the turn.
func (l *lane) readyForPosition(ctx context.Context, idle bool) error {
	l.mu.Lock()
	admitted := !l.condition.failed || l.condition.admits(time.Now())
	l.mu.Unlock()
	if !admitted {
		return errDown
	}
	return l.ready(ctx, idle)
}

// makeWay returns once the sink is ready and the events that wait, up to a few batches, have gone first.
func (l *lane) makeWay(ctx context.Context, idle bool) error {
	for run := 0; ; run++ {
		if err := l.readyForPosition(ctx, idle); err != nil || run == urgentRun || !l.urgent() {
			return err
		}
		if err := l.deliverUrgent(ctx); err != nil {
			return err
		}
	}
}
