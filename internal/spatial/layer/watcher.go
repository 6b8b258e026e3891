package layer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/wake"
)

const (
	settleTime     = 200 * time.Millisecond // files must rest this long, so that a save in several steps is one change
	maxSettleTime  = 5 * time.Second        // unless they never rest
	releaseDelay   = time.Second            // by then the fixes have let go of the index that a load replaced
	firstFetchWait = 3 * time.Second        // how long a start waits for a URL of which there is no copy
	defaultRefresh = 5 * time.Minute
)

// Watcher keeps an index current. While nothing changes and no URL is due, it does not wake.
type Watcher struct {
	pollers  []*poller
	refresh  time.Duration
	swap     func(*spatial.Index)
	onStatus func(record.Status)
	reload   wake.Signal
	polled   chan pollResult

	// Only NewWatcher, and then Run, touch these.
	catalog  *catalog
	notifier notifier
	reloads  uint64
	loadErr  error
	watchErr error
	pollErrs map[*poller]error // of the latest poll of each

	mu     sync.Mutex
	report status.Zones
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
		refresh:  cmp.Or(o.Refresh, defaultRefresh),
		swap:     swap,
		onStatus: onStatus,
		reload:   wake.New(),
		polled:   make(chan pollResult),
		catalog:  c,
		pollErrs: map[*poller]error{},
	}
	for _, r := range c.remotes {
		w.pollers = append(w.pollers, &poller{remote: r, refresh: w.refresh, askNow: wake.New()})
	}
	c.restoreDownloads()
	w.fetchMissing(ctx)
	_, err = w.update(ctx)
	if err == nil {
		err = c.startError()
	}
	if err != nil {
		w.notifier.close()
		return nil, err
	}
	c.forgetRefusedValidators()
	swap(c.index)
	w.publish()
	return w, nil
}

// fetchMissing asks for all the URLs that have no copy at once, and waits a short time for them.
func (w *Watcher) fetchMissing(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, firstFetchWait)
	defer cancel()
	errs := make([]error, len(w.pollers))
	var fetches sync.WaitGroup
	for i, p := range w.pollers {
		if p.remote.latest.Load() != nil {
			continue
		}
		fetches.Go(func() {
			_, errs[i] = p.remote.refresh(ctx)
			if ctx.Err() == nil { // a fetch that was cut short is made again at once
				p.firstWait, p.retry = nextPoll(errs[i], 0, p.refresh)
			}
		})
	}
	fetches.Wait()
	for i, p := range w.pollers {
		w.pollErrs[p] = errs[i]
	}
}

// timers are what Run waits for besides news of a change. One that is nil is not running.
type timers struct {
	settled <-chan time.Time // the files have rested since they last changed
	overdue <-chan time.Time // the files have kept changing for too long
	recheck <-chan time.Time // a grace time has ended, or a copy is to be tried again
	release <-chan time.Time // the memory of the last load can go back to the system
}

func (t *timers) filesChanged() {
	t.settled = time.After(settleTime)
	if t.overdue == nil {
		t.overdue = time.After(maxSettleTime)
	}
}

// Run reloads on every change until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var pollers sync.WaitGroup
	defer pollers.Wait()
	defer func() { w.notifier.close() }() // each load replaces the notifier
	for _, p := range w.pollers {
		pollers.Go(func() { p.run(ctx, w.polled) })
	}
	for ctx.Err() == nil {
		recheck := w.afterLoad(ctx)
		w.waitForChange(ctx, recheck)
		if ctx.Err() == nil {
			w.loadErr = w.load(ctx)
		}
	}
}

// waitForChange returns when the layers are to be loaded again, or when ctx ends.
func (w *Watcher) waitForChange(ctx context.Context, recheck <-chan time.Time) {
	t := timers{recheck: recheck, release: time.After(releaseDelay)}
	if w.notifier.missed {
		t.filesChanged()
	}
	for {
		select {
		case event := <-w.notifier.events:
			if w.notifier.plan.concerns(event) {
				t.filesChanged()
			}
		case err := <-w.notifier.errors:
			if err != nil { // events were lost, as when the kernel's queue overflows
				t.filesChanged()
			}
		case result := <-w.polled:
			w.pollErrs[result.poller] = result.err
			s := w.stateOf(result.poller)
			s.vouched = result.err == nil && (result.asked || s.awaitsAnswer(time.Now()))
			if result.changed || s.vouched {
				return
			}
			w.publish()
		case <-t.release:
			debug.FreeOSMemory()
		case <-t.settled:
			return
		case <-t.overdue:
			return
		case <-t.recheck:
			return
		case <-w.reload:
			w.catalog.vouchForFiles()
			return
		case <-ctx.Done():
			return
		}
	}
}

// afterLoad reports on a load and brings the copies up to date. It returns a timer for the next load that is due even
// if nothing changes, or nil.
func (w *Watcher) afterLoad(ctx context.Context) <-chan time.Time {
	w.publish() // before the copies, which may take long
	allSaved := w.catalog.saveCopies(ctx)
	if ctx.Err() != nil {
		return nil
	}
	w.publish()
	now := time.Now()
	for _, p := range w.pollers {
		// One that has failed asks again by itself, and no sooner than its server allows.
		if w.stateOf(p).awaitsAnswer(now) && w.pollErrs[p] == nil {
			p.askNow.Send()
		}
	}
	if end := w.catalog.firstGraceEnd(now); !end.IsZero() {
		return time.After(time.Until(end))
	}
	if !allSaved {
		return time.After(min(lastRetry, w.refresh))
	}
	return nil
}

// stateOf returns a state of no consequence if another layer has taken the name of the poller's.
func (w *Watcher) stateOf(p *poller) *state {
	if s := w.catalog.layers[p.remote.input.layer]; s != nil && s.input.label == p.remote.input.label {
		return s
	}
	return &state{}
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

// update replaces the notifier and then updates the catalog. In that order, no change can fall between the two unseen.
func (w *Watcher) update(ctx context.Context) (changed bool, err error) {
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
		faults = append(faults, w.pollErrs[p])
	}
	text := oneLine(faults...)
	report := status.Zones{Count: w.catalog.index.Len(), Error: text, Reloads: w.reloads, Layers: []status.Layer{}, Broken: w.broken()}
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

// broken lists the layers that cannot be read or fetched.
func (w *Watcher) broken() (layers []status.BrokenLayer) {
	faults := map[string][]error{}
	for name, s := range w.catalog.layers {
		faults[name] = []error{s.err}
	}
	for p, err := range w.pollErrs {
		name := p.remote.input.layer
		faults[name] = append(faults[name], err)
	}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if text := oneLine(faults[name]...); text != "" {
			layers = append(layers, status.BrokenLayer{Name: name, Error: text})
		}
	}
	return layers
}

func oneLine(faults ...error) string {
	err := errors.Join(faults...)
	if err == nil {
		return ""
	}
	return strings.ReplaceAll(err.Error(), "\n", ". ")
}

// Reload has the files read and the URLs asked for again, with no grace time. It never waits.
func (w *Watcher) Reload() {
	w.reload.Send()
	for _, p := range w.pollers {
		p.askNow.Send()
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
