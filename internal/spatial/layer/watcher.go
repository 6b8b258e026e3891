package layer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	settleTime     = 200 * time.Millisecond // files must rest this long, so that a save in several steps is one change
	maxSettleTime  = 5 * time.Second        // unless they never rest
	releaseDelay   = time.Second            // by then the fixes have let go of the index that a load replaced
	firstFetchWait = 3 * time.Second        // how long a start waits for a URL of which there is no copy
	firstRetry     = 2 * time.Second
	lastRetry      = time.Minute
	defaultRefresh = 5 * time.Minute
)

// loadGCPercent holds during a load, which sets the daemon's peak memory. Zones have few pointers, so collecting is cheap.
const loadGCPercent = 15

// Watcher keeps an index current. While nothing changes and no URL is due, it does not wake.
type Watcher struct {
	pollers  []*poller
	refresh  time.Duration
	swap     func(*spatial.Index)
	onStatus func(record.Status)
	reload   chan struct{}
	polled   chan poll

	// Only NewWatcher, and then Run, touch these.
	catalog  *catalog
	notifier notifier
	reloads  uint64
	loadErr  error
	watchErr error

	mu     sync.Mutex
	report status.Zones
}

// A poller asks for one URL again and again.
type poller struct {
	remote *remote
	now    chan struct{}
	err    error // of the latest poll; Run's to touch
	asked  bool  // at the start, which got an answer
}

type poll struct {
	poller  *poller
	changed bool
	err     error
}

// NewWatcher loads the layers and calls swap with their index. A layer that is broken starts from its last good copy or
// with no zones, and shows in Report; so does a URL whose server does not answer soon. Only a path that cannot be read,
// and has no copy, is an error. Later calls of swap and onStatus come from Run, one at a time.
func NewWatcher(ctx context.Context, o Options, swap func(*spatial.Index), onStatus func(record.Status)) (*Watcher, error) {
	c, err := newCatalog(o)
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		catalog: c, refresh: cmp.Or(o.Refresh, defaultRefresh), swap: swap, onStatus: onStatus,
		reload: make(chan struct{}, 1), polled: make(chan poll),
	}
	w.startRemotes(ctx)
	if _, err = w.update(ctx); err == nil {
		err = c.startError()
	}
	if err != nil {
		w.notifier.close()
		return nil, err
	}
	for _, r := range c.remotes {
		// A copy that an earlier gnssd took, such as a first page, must not be confirmed by the server but replaced.
		if s, latest := c.layers[r.input.layer], r.latest.Load(); latest != nil && s.err != nil {
			r.latest.Store(&download{text: latest.text})
		}
	}
	swap(c.index)
	w.publish()
	return w, nil
}

func (w *Watcher) startRemotes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstFetchWait)
	defer cancel()
	var fetches sync.WaitGroup
	for _, r := range w.catalog.remotes {
		p := &poller{remote: r, now: make(chan struct{}, 1)}
		w.pollers = append(w.pollers, p)
		w.catalog.copyOf(r.input).read(func(validators string, content *io.SectionReader) {
			if text, err := io.ReadAll(content); err == nil {
				r.latest.Store(&download{validators, text})
			}
		})
		if r.latest.Load() == nil {
			fetches.Go(func() {
				_, p.err = r.refresh(ctx)
				p.asked = ctx.Err() == nil
			})
		}
	}
	fetches.Wait()
}

// Run reloads on every change until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var pollers sync.WaitGroup
	defer pollers.Wait()
	defer func() { w.notifier.close() }()
	for _, p := range w.pollers {
		firstErr := p.err
		pollers.Go(func() { w.poll(ctx, p, firstErr) })
	}

	var settled, overdue <-chan time.Time
	release := time.After(releaseDelay)
	recheck := w.afterLoad(ctx)
	for {
		stirred, due := w.notifier.missed, false
		w.notifier.missed = false
		if !stirred {
			select {
			case <-ctx.Done():
				return
			case event := <-w.notifier.events:
				stirred = w.notifier.plan.concerns(event)
			case lost := <-w.notifier.errors: // as when the kernel's queue overflows
				stirred = lost != nil
			case <-settled:
				due = true
			case <-overdue:
				due = true
			case <-recheck:
				due = true
			case <-w.reload:
				due = true
			case result := <-w.polled:
				result.poller.err = result.err
				if due = result.changed; !due {
					w.publish()
				}
			case <-release:
				debug.FreeOSMemory()
			}
		}

		if stirred {
			if settled = time.After(settleTime); overdue == nil {
				overdue = time.After(maxSettleTime)
			}
		}
		if due {
			if w.loadErr = w.load(ctx); ctx.Err() != nil {
				return
			}
			recheck = w.afterLoad(ctx)
			settled, overdue, release = nil, nil, time.After(releaseDelay)
		}
	}
}

// afterLoad keeps the copies current. It returns when to look again though nothing happens, or nil.
func (w *Watcher) afterLoad(ctx context.Context) <-chan time.Time {
	w.publish()
	next := w.catalog.nextWait()
	if !w.catalog.saveCopies(ctx) && next.IsZero() {
		next = time.Now().Add(min(lastRetry, w.refresh))
	}
	if ctx.Err() != nil {
		return nil
	}
	if w.publish(); next.IsZero() {
		return nil
	}
	return time.After(time.Until(next))
}

// poll asks until ctx ends. If the start has had its answer, err is what came of that.
func (w *Watcher) poll(ctx context.Context, p *poller, err error) {
	var wait, retry time.Duration
	if p.asked {
		wait, retry = nextPoll(err, 0, w.refresh)
	}
	for {
		select {
		case <-time.After(wait):
		case <-p.now:
		case <-ctx.Done():
			return
		}
		changed, err := p.remote.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		wait, retry = nextPoll(err, retry, w.refresh)
		select {
		case w.polled <- poll{poller: p, changed: changed, err: err}:
		case <-ctx.Done():
			return
		}
	}
}

// nextPoll says how long to wait after a poll: the link comes and goes, so a failure to get through is retried soon.
func nextPoll(err error, lastWait, refresh time.Duration) (wait, retry time.Duration) {
	if _, bad := errors.AsType[badLayer](err); err == nil || bad {
		return refresh, 0
	}
	retry = min(max(2*lastWait, firstRetry), lastRetry)
	asked, _ := errors.AsType[busy](err)
	return max(min(retry, refresh), asked.retryAfter), retry
}

// load swaps the index if any layer's zones have changed.
func (w *Watcher) load(ctx context.Context) error {
	changed, err := w.update(ctx)
	if changed && err == nil {
		w.swap(w.catalog.index)
		w.reloads++
	}
	return err
}

func (w *Watcher) update(ctx context.Context) (changed bool, err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(loadGCPercent))

	// The new notifier stands before anything is read, so that no later change goes unseen.
	var paths []string
	for _, source := range w.catalog.paths {
		paths = append(paths, source.Path)
	}
	w.notifier.close()
	w.notifier, w.watchErr = newNotifier(paths)
	return w.catalog.update(ctx, time.Now())
}

// publish puts the layers and what is wrong with them in the report, and sends a status if trouble began or ended.
func (w *Watcher) publish() {
	faults := append(w.catalog.faults(), w.loadErr, w.watchErr)
	for _, p := range w.pollers {
		faults = append(faults, p.err)
	}
	var text string
	if err := errors.Join(faults...); err != nil {
		text = strings.ReplaceAll(err.Error(), "\n", ". ")
	}
	report := status.Zones{Count: w.catalog.index.Len(), Error: text, Reloads: w.reloads, Layers: []status.Layer{}}
	for _, l := range w.catalog.set().Layers {
		report.Layers = append(report.Layers, l.Layer)
		report.Skipped += l.Skipped
	}
	w.mu.Lock()
	before := w.report.Error
	w.report = report
	w.mu.Unlock()

	switch {
	case text != "" && before == "":
		w.onStatus(record.Status{What: record.WhatZones, State: "failed", Time: time.Now(), Detail: text, Trouble: true})
	case text == "" && before != "":
		w.onStatus(record.Status{What: record.WhatZones, State: "ok", Time: time.Now()})
	}
}

// Reload has the files read and the URLs asked for again. It never waits.
func (w *Watcher) Reload() {
	nudge(w.reload)
	for _, p := range w.pollers {
		nudge(p.now)
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Report describes the layers in force.
func (w *Watcher) Report() status.Zones {
	w.mu.Lock()
	defer w.mu.Unlock()
	zones := w.report
	zones.Layers = slices.Clone(zones.Layers)
	return zones
}
