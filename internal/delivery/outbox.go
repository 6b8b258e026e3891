// Package delivery carries records from the pipeline to the sinks, and decides when a sink is down.
//
//	events    Publish     -> the log of events -> a cursor -+
//	fixes     Spool.Offer -> the log of fixes  -> a cursor -+-> the sink's sender: in order, retried
//	statuses  Announce    -> memory ------------------------+
//	health    AnnounceHealth -> the same -------------------+
//	fixes     Outlet.Send ------------------------------------> the same sender: now or never
//
// What is in a log arrives in order and at least once, or its loss is counted and announced. Each sink has one sender,
// a goroutine that alone calls it and waits for no other sink, and does what its dispatcher decides. The package knows
// no protocol, never retries a live position, and never sends a record that it knows the sink has taken.
//
// The dispatcher's states are drawn in dispatcher.go, what makes a sink down is in down.go, the order of the locks is in
// spool.go, and the time that a stop takes is in stop.go.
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
	"github.com/gnssd/gnssd/internal/system/wake"
)

// Options holds the settings of an outbox, and what it calls.
type Options struct {
	Consumers []config.Consumer
	Outbox    config.Outbox
	OpenSink  func(*config.Consumer, config.Sink) (sink.Sink, error)
	// Locate gives the exact verdict on a fix that an older gnssd spooled without one.
	// It is called from several goroutines, as is Clock.
	Locate func(*gnss.Fix) *record.Verdict
	Clock  func() store.Stamp
	// Watch is the path of the state folder, if users may leave requests in it or change it.
	Watch string
	// OnStatus must not wait. It may call Announce.
	OnStatus func(record.Status)
	// OnAlreadyHad hears of a repeat that a server turned away because it has the record. It must not wait.
	OnAlreadyHad func(SinkName, record.Line)
}

// Outbox delivers the records of every consumer to its sinks.
type Outbox struct {
	store       *store.Store
	options     Options
	consumers   []*consumer
	senders     []*sender
	setAside    *setAside
	renamed     map[SinkName]SinkName // from a sink's name in the last run to its name now
	filesAtOpen []string              // the requests among these name their sinks as the last run did

	folderChanged   wake.Signal // wakes tendFolder
	setAsideChanged wake.Signal // wakes announceTrouble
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
		store:           state,
		options:         options,
		setAside:        &setAside{disk: state.Disk, maxBytes: options.Outbox.MaxBytes},
		renamed:         map[SinkName]SinkName{},
		folderChanged:   wake.New(),
		setAsideChanged: wake.New(),
	}
	if options.Outbox.Sync == config.SyncAfter {
		state.SyncAfter()
	}
	o.filesAtOpen, _ = state.Disk.List() // The store has just listed the folder without an error.
	if err := o.openSinks(); err != nil {
		o.Close()
		return nil, err
	}
	o.claimEvents()
	o.claimFixes()
	o.inherit(state.Events, fromEvents)
	o.inherit(state.Fixes, fromFixes)
	o.spoolLineEnds()
	for _, c := range o.consumers {
		c.spool = newSpool(o, c)
		c.outlet = newOutlet(c)
	}
	return o, nil
}

// openSinks makes the consumers, and a sender for each of their sinks.
func (o *Outbox) openSinks() error {
	for _, settings := range o.options.Consumers {
		c := &consumer{Consumer: settings}
		o.consumers = append(o.consumers, c)
		for _, destination := range c.Sinks {
			opened, err := o.options.OpenSink(&c.Consumer, destination)
			if err != nil {
				return fmt.Errorf("consumer %s, sink %s: %w", c.Name, destination.Name, err)
			}
			s := newSender(o, c, destination, opened)
			c.senders = append(c.senders, s)
			o.senders = append(o.senders, s)
		}
	}
	return nil
}

// claimEvents gives each sender that takes events its cursor, and the gaps that it still owes its sink.
func (o *Outbox) claimEvents() {
	var takers []*sender
	for _, s := range o.senders {
		if s.types.Events() != 0 {
			takers = append(takers, s)
		}
	}
	maxBytes := func(*sender) int64 { return o.options.Outbox.MaxBytes }
	for i, c := range o.claimCursors(o.store.Events, ofEvents, takers, maxBytes) {
		s := takers[i]
		s.events = c
		if s.types.Has(record.TypeGap) {
			s.gaps.load(c.Note(), time.Now())
		}
	}
}

// claimFixes gives each sender that takes spooled fixes its cursor.
func (o *Outbox) claimFixes() {
	var takers []*sender
	for _, s := range o.senders {
		if s.types.Has(record.TypeFix) && s.consumer.Policy == config.Spool {
			takers = append(takers, s)
		}
	}
	maxBytes := func(s *sender) int64 { return s.consumer.MaxBytes }
	for i, c := range o.claimCursors(o.store.Fixes, ofFixes, takers, maxBytes) {
		takers[i].fixes = c
	}
}

// Close releases the sinks of an outbox that has not run.
func (o *Outbox) Close() {
	for _, s := range o.senders {
		s.close()
	}
}

// Run starts the store and delivers until ctx ends. It then drains and closes the sinks, in the time that stop.go
// allows.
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
	o.announceTrouble(ctx) // It returns when ctx ends.
	o.stop(&running, stored, endDrain)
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
	r.Warnings = append(r.Warnings, o.setAside.warnings()...)
	r.SetAsideDropped = o.setAside.dropped.Load()
	return r
}

// Outlet returns the way for the consumer's live positions.
func (o *Outbox) Outlet(consumer string) *Outlet { return o.consumer(consumer).outlet }

// Spool returns the consumer's spool, which keeps nothing unless its policy is spool and it emits fixes.
func (o *Outbox) Spool(consumer string) *Spool { return o.consumer(consumer).spool }
