// Package ingest carries fixes from the reader to the sinks without ever making the reader wait.
//
// A fix is judged, and then goes two ways at once:
//
//	Offer -+-> trail -> geofence engine -> events                         (serial; one for all consumers)
//	       +-> selector -> queue -> workers -> in turn -> outlet          (one of each per consumer)
//	                                (parallel)  (serial)
//
// The second way sheds, samples and degrades to keep its budget, and its ledger accounts for every fix. The
// first sees every fix exactly and knows of no sink, so overload costs positions and never crossings. A tracker that
// falls behind presses on the ladder of each consumer that takes its events.
// The package opens no socket, and no file but the kernel's scheduling figures.
package ingest

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// Outlet takes a consumer's positions. Send waits until a sink has room, calls take at most once for up to limit
// records, and returns how many of them were written. After an error the rest count as refused.
type Outlet interface {
	Send(ctx context.Context, take func(limit int) []record.Line) (int, error)
}

// Spool keeps a consumer's fixes on disk and delivers them itself. Offer never waits.
type Spool interface {
	// Offer takes a fix with its exact verdict, or with nil if it was not checked. It keeps neither.
	Offer(f *gnss.Fix, verdict *record.Verdict)
	// StoreEnd takes the end of a simplified line likewise. It is delivered only after a crash with no Offer since.
	StoreEnd(f *gnss.Fix, verdict *record.Verdict)
	Flush() // has the fixes so far linger no longer
	Report(now time.Time) (status.Ledger, status.Spool)
}

// Options wires a pipeline.
type Options struct {
	Config *config.Config
	Index  *spatial.Index
	// RunID begins the id of every event, and must differ from that of any other run.
	RunID  string
	Outlet func(consumer string) Outlet
	Spool  func(consumer string) Spool
	// PublishChanges gets events, not yet addressed to a consumer, with what has changed in the state behind them. A nil
	// value deletes its key. There may be no events, and their slice is used again.
	PublishChanges func(changes map[string][]byte, events []record.Event)
	// Follower reads the believed track on the trail's goroutine, and may be nil.
	Follower track.Follower
	// OnSignal is told of each change in the state of the signal, on the trail's goroutine. It may be nil.
	OnSignal func(status.Signal)
	// OnStatus may be called on the reader's goroutine with a lock held, and must not wait.
	OnStatus func(record.Status)
}

// Pipeline is the trail and all consumers.
type Pipeline struct {
	index     atomic.Pointer[spatial.Index]
	offered   *spatial.Index // that the last fix met
	engine    *geofence.Engine
	trail     *trail
	consumers []*Consumer
	cpu       cpuWatch
}

// New builds a pipeline. Fixes may be offered before Run.
func New(o Options) *Pipeline {
	p := &Pipeline{}
	p.cpu.total = runQueueWait
	p.index.Store(o.Index)
	var lines []*line
	var followers track.Followers
	for _, settings := range o.Config.Consumers {
		c := newConsumer(settings, o.Config.Ladder, o.OnStatus, time.Now())
		switch {
		case !settings.Types.Has(record.TypeFix):
		case settings.Policy == config.Spool:
			c.spool = o.Spool(settings.Name)
		default:
			c.outlet = o.Outlet(settings.Name)
		}
		p.consumers = append(p.consumers, c)
		if c.line != nil {
			lines = append(lines, c.line)
			followers = append(followers, c.line)
		}
	}
	if o.Follower != nil {
		followers = append(followers, o.Follower)
	}
	p.engine = geofence.New(geofence.Options{
		Settings: o.Config.Geofence, Index: o.Index, Types: o.Config.Emitted(), IDs: &geofence.IDs{Run: o.RunID},
		Follower: followers,
	})
	p.trail = newTrail(p.engine, o.PublishChanges)
	p.trail.lines = lines
	p.trail.onHalt = p.sendHeld
	p.trail.onSignal = o.OnSignal
	return p
}

// RestoreState carries on from a stored state, and returns an enter for each zone that the receiver was in.
// Call it before Run.
func (p *Pipeline) RestoreState(state map[string][]byte) (standing []record.Event, err error) {
	err = p.engine.Restore(state)
	p.trail.noteSignal()
	return p.engine.Standing(), err
}

// Run works until ctx ends, then settles the trail and publishes the tracker's last state.
func (p *Pipeline) Run(ctx context.Context) {
	// The consumers stop last, since a simplified line ends with the trail's last fix.
	consuming, stopConsumers := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, c := range p.consumers {
		running.Go(func() { c.run(consuming) })
	}
	p.trail.run(ctx)
	stopConsumers()
	running.Wait()
}

// Offer judges a fix, in place, and hands it over. Its Read must be set. It never waits and never allocates.
// One goroutine calls it, before anything else sees the fix.
func (p *Pipeline) Offer(f *gnss.Fix) {
	p.engine.Judge(f)
	// Each fix takes its index along, so a reload falls between the same two fixes for everyone.
	p.offered = p.index.Load()
	for _, c := range p.consumers {
		c.offer(f, p.offered)
	}
	p.trail.add(f, p.offered)
}

// OfferedIndex returns the zones that the last fix met, whatever has been loaded since. Only Offer's goroutine calls it.
func (p *Pipeline) OfferedIndex() *spatial.Index { return p.offered }

// Index returns the zones in force.
func (p *Pipeline) Index() *spatial.Index { return p.index.Load() }

// SetIndex puts other zones in force from the next fix on.
func (p *Pipeline) SetIndex(index *spatial.Index) { p.index.Store(index) }

// Tick lets time pass for what no fix would reveal: a hung sink, a missed promise, the end of trouble.
// One goroutine calls it.
func (p *Pipeline) Tick(now time.Time) {
	tracker, starved := p.trail.load(now), false
	if slices.ContainsFunc(p.consumers, func(c *Consumer) bool { return c.mode() != status.Full }) {
		starved = p.cpu.starved(now)
	} else {
		p.cpu.at = time.Time{}
	}
	for _, c := range p.consumers {
		c.tick(now, tracker, starved)
	}
}

// Consumers returns the consumers in the order of the configuration.
func (p *Pipeline) Consumers() []*Consumer { return p.consumers }

// Demands returns what each consumer asks of the receiver's rate.
func (p *Pipeline) Demands(now time.Time) []receiver.Demand {
	demands := make([]receiver.Demand, len(p.consumers))
	for i, c := range p.consumers {
		demands[i] = c.demand(now)
	}
	return demands
}

// Tracker reports on the trail and the events made from it.
func (p *Pipeline) Tracker() status.Tracker { return p.trail.report() }

// Stuck says whether fixes have waited on the trail for a long time with none taken from it.
func (p *Pipeline) Stuck(now time.Time) bool { return p.trail.stuck(now) }
