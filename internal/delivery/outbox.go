// Package delivery carries records from the pipeline to the sinks, and decides when a sink is down.
//
//	events    Publish     -> the log of events -> a cursor -+
//	fixes     Spool.Offer -> the log of fixes  -> a cursor -+-> the sink's sender: in order, retried
//	statuses  Announce    -> memory ------------------------+
//	fixes     Outlet.Send ------------------------------------> the same sender: now or never
//
// What is in a log arrives in order and at least once, or its loss is counted and announced. Each sink has one sender,
// a goroutine that alone calls it and waits for no other sink, and does what its dispatcher decides. The package knows
// no protocol, never retries a live position, and never sends a record that it knows the sink has taken.
package delivery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	drainWithin = 1500 * time.Millisecond
	closeWithin = time.Second // for the sinks, after the drain
)

// Options wires an outbox.
type Options struct {
	Consumers []config.Consumer
	Outbox    config.Outbox
	OpenSink  func(*config.Consumer, config.Sink) (sink.Sink, error)
	// Locate gives the exact verdict on a spooled fix. It is called from several goroutines, as is Clock.
	Locate func(*gnss.Fix) *record.Verdict
	Clock  func() store.Stamp
	// Watch is the path of the state folder, if users may leave requests in it or change it.
	Watch string
	// OnStatus must not wait. It may call Announce.
	OnStatus func(record.Status)
	// OnAlreadyHad hears of a repeat that a server turned away because it has the record. It must not wait.
	OnAlreadyHad func(SinkName, record.Line)
}

// Outbox is the way out for every consumer.
type Outbox struct {
	store     *store.Store
	options   Options
	consumers []*consumer
	senders   []*sender
	setAside  *setAside
	renamed   map[SinkName]SinkName // since the last run
	found     []string              // the files in the folder at Open, whose requests name sinks as the last run did

	folderChanged   chan struct{}
	setAsideChanged chan struct{}
}

type consumer struct {
	config.Consumer
	senders []*sender
	outlet  *Outlet
	spool   *Spool
}

// Open opens the sinks and gives each the backlog that is its own. Nothing is delivered or stored before Run.
// Either Run or Close must follow.
func Open(state *store.Store, options Options) (*Outbox, error) {
	o := &Outbox{
		store: state, options: options, renamed: map[SinkName]SinkName{},
		folderChanged: make(chan struct{}, 1), setAsideChanged: make(chan struct{}, 1),
		setAside: &setAside{disk: state.Disk, maxBytes: options.Outbox.MaxBytes},
	}
	if options.Outbox.Sync == config.SyncAfter {
		state.SyncAfter()
	}
	o.found, _ = state.Disk.List() // the store has just listed it
	var takeEvents, takeFixes []*sender
	for _, settings := range options.Consumers {
		c := &consumer{Consumer: settings}
		o.consumers = append(o.consumers, c)
		for _, destination := range settings.Sinks {
			opened, err := options.OpenSink(&c.Consumer, destination)
			if err != nil {
				o.Close()
				return nil, fmt.Errorf("consumer %s, sink %s: %w", settings.Name, destination.Name, err)
			}
			s := newSender(o, c, destination, opened)
			c.senders, o.senders = append(c.senders, s), append(o.senders, s)
			if s.types.Events() != 0 {
				takeEvents = append(takeEvents, s)
			}
			if s.types.Has(record.TypeFix) && settings.Policy == config.Spool {
				takeFixes = append(takeFixes, s)
			}
		}
	}
	for i, c := range o.claimCursors(state.Events, ofEvents, takeEvents, func(*sender) int64 { return options.Outbox.MaxBytes }) {
		takeEvents[i].events = c
		if takeEvents[i].types.Has(record.TypeGap) {
			takeEvents[i].gaps.load(c.Note(), time.Now())
		}
	}
	for i, c := range o.claimCursors(state.Fixes, ofFixes, takeFixes, func(s *sender) int64 { return s.consumer.MaxBytes }) {
		takeFixes[i].fixes = c
	}
	o.inherit(o.store.Events, fromEvents)
	o.inherit(o.store.Fixes, fromFixes)
	for _, c := range o.consumers {
		c.spool = newSpool(o, c)
		c.outlet = &Outlet{senders: c.senders, patience: c.LatencyBudget / 2, fresh: c.HandOver(), idle: make(chan struct{}, 1)}
	}
	return o, nil
}

// Close releases the sinks of an outbox that has not run.
func (o *Outbox) Close() {
	for _, s := range o.senders {
		s.close()
	}
}

// Run starts the store and delivers until ctx ends. It then drains for at most 1.5 s, and takes at most a second more
// to close the sinks.
func (o *Outbox) Run(ctx context.Context) {
	o.followRenames()
	o.store.Start()
	drain, endDrain := context.WithCancel(context.WithoutCancel(ctx))
	defer endDrain()
	stored := make(chan struct{})
	var running sync.WaitGroup
	for _, s := range o.senders {
		running.Go(func() { s.run(ctx, drain, stored) })
	}
	running.Go(func() { o.tendFolder(ctx) })
	o.announce(ctx)

	defer time.AfterFunc(drainWithin, endDrain).Stop()
	giveUp := time.After(drainWithin + closeWithin)
	o.store.Fixes.Hurry()
	_ = o.store.Events.Sync(drainWithin / 4) // the store reports its own errors
	_ = o.store.Fixes.Sync(drainWithin / 4)
	close(stored)
	done := make(chan struct{})
	go func() {
		running.Wait()
		close(done)
	}()
	select {
	case <-done:
		o.bequeath(o.store.Events, fromEvents)
		o.bequeath(o.store.Fixes, fromFixes)
	case <-giveUp: // nothing can interrupt a goroutine that a hung disk holds
	}
}

func (o *Outbox) consumer(name string) *consumer {
	return o.consumers[slices.IndexFunc(o.consumers, func(c *consumer) bool { return c.Name == name })]
}

// Sinks reports on the consumer's sinks.
func (o *Outbox) Sinks(consumer string) []status.Sink {
	var sinks []status.Sink
	for _, s := range o.consumer(consumer).senders {
		sinks = append(sinks, s.report(o.options.Clock()))
	}
	return sinks
}

// Store reports on the state folder, and on the records that are set aside in it.
func (o *Outbox) Store() status.Store {
	r := o.store.Report()
	r.Warnings, r.SetAsideDropped = append(r.Warnings, o.setAside.warnings()...), o.setAside.dropped.Load()
	return r
}

// Outlet returns the way for the consumer's live positions.
func (o *Outbox) Outlet(consumer string) *Outlet { return o.consumer(consumer).outlet }

// Spool returns the consumer's spool, which keeps nothing unless its policy is spool and it emits fixes.
func (o *Outbox) Spool(consumer string) *Spool { return o.consumer(consumer).spool }
