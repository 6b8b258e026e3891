// Package outbox carries records from the pipeline to the sinks, and decides when a sink is down.
//
//	events    Post  -> the store, a queue per sink -+
//	statuses  Notify -> memory, per sink -----------+-> the sink's lane: in order, retried
//	fixes     Spool.Offer -> the store, likewise ---+
//	fixes     Outlet.Send -----------------------------> the same lane: now or never
//
// What is queued in the store arrives in order and at least once, or its loss is counted and announced. No
// sink's queue waits for another sink. The package never retries a live position, and never wakes while idle.
package outbox

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/store"
)

const (
	trackerCell = "tracker"

	drainWithin = 1500 * time.Millisecond
	// closeWithin bounds what follows the drain: closing the sinks and, beside that, the last commit.
	closeWithin = time.Second
)

// Options wires an outbox.
type Options struct {
	Consumers []config.Consumer
	MaxBytes  int64 // bounds each sink's events
	OpenSink  func(consumer string, c config.Sink) (sink.Sink, error)
	// RenderFix appends the exact record of a spooled fix, whose Read is zero if its age is unknown.
	// It is called from several goroutines.
	RenderFix func(dst []byte, consumer string, f *gnss.Fix) []byte
	// OnStatus must not wait. It may call Notify.
	OnStatus func(record.Status)
}

// Outbox is the way out for every consumer.
type Outbox struct {
	store        *store.Store
	options      Options
	tracker      *store.Cell
	trackerState []byte
	consumers    map[string]*consumer
	lanes        []*lane
	overflows    []*overflow
	additions    []store.Addition // Post's, reused
}

type consumer struct {
	emit   config.Emit
	lanes  []*lane
	outlet *Outlet
	spool  *Spool
}

// Addressed is an event for one consumer.
type Addressed struct {
	Consumer string
	Line     record.Line
}

// Open opens the sinks and gives each the backlog that is its own. Nothing is delivered before Run.
func Open(s *store.Store, options Options) (*Outbox, error) {
	o := &Outbox{store: s, options: options, tracker: s.Cell(trackerCell), consumers: map[string]*consumer{}}
	o.trackerState = o.tracker.Load()
	var claims []claim
	for _, settings := range options.Consumers {
		c := &consumer{emit: settings.Emit}
		o.consumers[settings.Name] = c
		for _, destination := range settings.Sinks {
			opened, err := options.OpenSink(settings.Name, destination)
			if err != nil {
				for _, l := range o.lanes {
					_ = l.sink.Close() // nothing was written to it
				}
				return nil, fmt.Errorf("consumer %s, sink %s: %w", settings.Name, destination.Name, err)
			}
			l := newLane(o, settings.Name, destination, opened)
			c.lanes, o.lanes = append(c.lanes, l), append(o.lanes, l)
			if settings.Emit.Event {
				claims = append(claims, l.claim(ofEvents, options.MaxBytes, &l.events))
			}
			if settings.Emit.Fix && settings.Policy == config.Spool {
				claims = append(claims, l.claim(ofFixes, settings.MaxBytes/int64(len(settings.Sinks)), &l.fixes))
			}
		}
	}
	handOut(s, claims)
	o.announceDamage()
	for _, settings := range options.Consumers {
		c := o.consumers[settings.Name]
		c.outlet, c.spool = newOutlet(c.lanes, settings), newSpool(c.lanes, settings.MaxBytes)
		o.overflows = append(o.overflows, overflowsOf(settings, c, options.MaxBytes)...)
	}
	return o, nil
}

// Run delivers until ctx ends. It then drains for at most 1.5 s, and takes at most a second more to commit
// and to close the sinks.
func (o *Outbox) Run(ctx context.Context) {
	drain, endDrain := context.WithCancel(context.WithoutCancel(ctx))
	defer endDrain()
	committed := make(chan struct{})
	var workers sync.WaitGroup
	for _, l := range o.lanes {
		workers.Go(func() { l.work(ctx, drain, committed) })
	}
	for _, c := range o.consumers {
		for _, courier := range c.outlet.several.couriers {
			workers.Go(func() { courier.work(ctx) })
		}
	}
	o.announceStore(ctx)

	defer time.AfterFunc(drainWithin, endDrain).Stop()
	// Spooled fixes can be read only once they are committed. Here and below, the store reports its own errors.
	_ = o.store.Sync(drainWithin / 3)
	close(committed)
	await(&workers, drain.Done())

	endDrain()
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeWithin)
	defer cancel()
	var closers sync.WaitGroup
	for _, l := range o.lanes {
		closers.Go(l.close)
	}
	closers.Go(workers.Wait)
	_ = o.store.Sync(closeWithin)
	await(&closers, limit.Done())
}

// await gives up on goroutines that a hung disk holds, since nothing can interrupt them.
func await(group *sync.WaitGroup, giveUp <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-giveUp:
	}
}

// TrackerState returns the state last posted before this start, or nil.
func (o *Outbox) TrackerState() []byte { return o.trackerState }

// IsNew reports whether the consumer takes events and has never been posted any, under this or a former name.
func (o *Outbox) IsNew(consumer string) bool {
	c := o.consumers[consumer]
	return c.emit.Event && !slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.events.Stats().Next > 0 })
}

// Post stores the tracker's state together with the events that led to it, and queues each event for every sink
// of its consumer, if that takes events. It is for one goroutine, never waits, and keeps nothing it is given.
func (o *Outbox) Post(trackerState []byte, events []Addressed) {
	for _, e := range events {
		if c := o.consumers[e.Consumer]; c.emit.Event {
			data := encodeLine(e.Line)
			for _, l := range c.lanes {
				o.additions = append(o.additions, store.Addition{Queue: l.events, Data: data})
			}
		}
	}
	o.store.Post(o.tracker, trackerState, o.additions)
	clear(o.additions)
	o.additions = o.additions[:0]
}

// Notify queues a status record, which it keeps, for every sink of the consumer, if that takes statuses.
// It never waits.
func (o *Outbox) Notify(consumer string, status record.Line) {
	if c := o.consumers[consumer]; c.emit.Status {
		for _, l := range c.lanes {
			l.notify(status)
		}
	}
}

// Sinks reports on the consumer's sinks.
func (o *Outbox) Sinks(consumer string) []figures.Sink {
	var sinks []figures.Sink
	for _, l := range o.consumers[consumer].lanes {
		sinks = append(sinks, l.report(time.Now()))
	}
	return sinks
}

// Outlet returns the way for the consumer's live positions.
func (o *Outbox) Outlet(consumer string) *Outlet { return o.consumers[consumer].outlet }

// Spool returns the consumer's spool, which keeps nothing unless its policy is spool and it emits fixes.
func (o *Outbox) Spool(consumer string) *Spool { return o.consumers[consumer].spool }
