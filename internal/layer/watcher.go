package layer

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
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
	paths    []string
	pollers  []*poller
	remotes  []*remote
	refresh  time.Duration
	swap     func(*spatial.Index)
	onStatus func(record.Status)
	reload   chan struct{}
	polled   chan poll

	// Only NewWatcher, and then Run, touch these.
	lookout  lookout
	digest   uint64
	loadErr  error
	watchErr error

	mu     sync.Mutex
	report figures.Zones
}

// A poller asks for one URL again and again.
type poller struct {
	remote *remote
	now    chan struct{}
	err    error // of the latest poll; Run's to touch
}

type poll struct {
	poller  *poller
	changed bool
	err     error
}

// NewWatcher loads the layers and calls swap with their index. A local layer that cannot be loaded is an error. A URL
// starts from its cached copy or, if there is none and the server does not answer soon, with no zones and an error in
// Report. Later calls of swap and onStatus come from Run, one at a time.
func NewWatcher(ctx context.Context, o Options, swap func(*spatial.Index), onStatus func(record.Status)) (*Watcher, error) {
	paths, remotes, err := splitSources(o.Sources, o.CacheDir)
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		paths: paths, remotes: remotes, refresh: cmp.Or(o.Refresh, defaultRefresh), swap: swap, onStatus: onStatus,
		reload: make(chan struct{}, 1), polled: make(chan poll),
	}
	w.startRemotes(ctx)
	err = w.load(ctx)
	if err != nil && len(remotes) > 0 {
		// A copy that another version of gnssd cached must not keep this one from starting, and so from replacing it.
		for _, r := range remotes {
			r.good.Store(nil)
		}
		err = w.load(ctx)
	}
	if err != nil {
		w.lookout.close()
		return nil, err
	}
	pruneCache(o.CacheDir, remotes)
	w.publish()
	return w, nil
}

func (w *Watcher) startRemotes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstFetchWait)
	defer cancel()
	var fetches sync.WaitGroup
	for _, r := range w.remotes {
		p := &poller{remote: r, now: make(chan struct{}, 1)}
		w.pollers = append(w.pollers, p)
		if cached := r.cache.load(); cached != nil {
			r.good.Store(cached)
		} else {
			fetches.Go(func() { _, p.err = r.refresh(ctx) })
		}
	}
	fetches.Wait()
}

// Run reloads on every change until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var pollers sync.WaitGroup
	defer pollers.Wait()
	defer func() { w.lookout.close() }()
	for _, p := range w.pollers {
		pollers.Go(func() { w.poll(ctx, p) })
	}

	var settled, overdue <-chan time.Time
	release := time.After(releaseDelay)
	for {
		stirred, due := w.lookout.missed, false
		w.lookout.missed = false
		if !stirred {
			select {
			case <-ctx.Done():
				return
			case event := <-w.lookout.events:
				stirred = w.lookout.plan.concerns(event)
			case lost := <-w.lookout.errors: // as when the kernel's queue overflows
				stirred = lost != nil
			case <-settled:
				due = true
			case <-overdue:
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
			w.publish()
			settled, overdue, release = nil, nil, time.After(releaseDelay)
		}
	}
}

func (w *Watcher) poll(ctx context.Context, p *poller) {
	var retry time.Duration
	for {
		changed, err := p.remote.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		var wait time.Duration
		wait, retry = nextPoll(err, retry, w.refresh)
		select {
		case w.polled <- poll{poller: p, changed: changed, err: err}:
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(wait):
		case <-p.now:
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
	return min(retry, refresh), retry
}

// load reads every layer, and swaps if they differ from those in force.
func (w *Watcher) load(ctx context.Context) error {
	defer debug.SetGCPercent(debug.SetGCPercent(loadGCPercent))

	// The new lookout stands before anything is read, so that no later change goes unseen.
	w.lookout.close()
	w.lookout, w.watchErr = postLookout(w.paths)

	inputs, err := listInputs(w.paths, w.remotes)
	if err != nil {
		return err
	}
	d, err := readDraft(ctx, inputs)
	if err != nil {
		return err
	}
	first := w.report.Layers == nil
	if !first && d.digest.Sum64() == w.digest {
		return nil
	}
	set, err := d.index()
	if err != nil {
		return err
	}
	w.digest = d.digest.Sum64()
	w.swap(set.Index)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.report.Count, w.report.Layers = set.Index.Len(), set.Layers
	if !first {
		w.report.Reloads++
	}
	return nil
}

// publish puts what is wrong now in the report, and sends a status if trouble began or ended.
func (w *Watcher) publish() {
	faults := []error{w.loadErr, w.watchErr}
	for _, p := range w.pollers {
		faults = append(faults, p.err)
	}
	var text string
	if err := errors.Join(faults...); err != nil {
		text = strings.ReplaceAll(err.Error(), "\n", ". ")
	}
	w.mu.Lock()
	before := w.report.Error
	w.report.Error = text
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
func (w *Watcher) Report() figures.Zones {
	w.mu.Lock()
	defer w.mu.Unlock()
	zones := w.report
	zones.Layers = slices.Clone(zones.Layers)
	return zones
}
