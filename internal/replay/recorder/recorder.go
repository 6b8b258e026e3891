// Package recorder keeps the receiver's bytes in a folder, with all else that a replay needs to give the same events.
//
// The reader's goroutine only appends to a batch in memory. One goroutine compresses batches and writes them.
// When the disk cannot keep up, whole batches are dropped and counted. The folder stays within its bound, and gives
// way when the disk is nearly full. No file is touched that the recorder did not name.
package recorder

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// syncEvery bounds what a crash costs. Longer batches compress better.
	syncEvery = 50 * time.Second
	// eventSpacing is the least time between two writes that events bring forward.
	eventSpacing = 5 * time.Second
	// stopWithin is how long a stop waits for a disk that hangs.
	stopWithin = time.Second

	// A batch is ended early at batchBytes or batchCues, and at most queuedBatches wait for the disk.
	batchBytes    = 128 << 10
	batchCues     = 1024
	queuedBatches = 16
	// clockStep is a change of the host's clock that could alter an assumed date, and so begins a batch.
	clockStep = time.Hour
)

// Options says where to record, and how the daemon began.
type Options struct {
	Dir      string
	MaxBytes int64
	Geofence config.Geofence
	Index    *spatial.Index
	State    map[string][]byte   // what the tracker was restored from
	OnStatus func(record.Status) // must not wait
	// Stopping says that the tracker takes no more fixes. The recording ends there, though the reader goes on.
	Stopping func() bool
}

// pending is a batch on its way to the disk.
type pending struct {
	Batch
	index *spatial.Index
}

// Recorder records one run of the daemon.
type Recorder struct {
	folder     *folder // Run's own
	batchBytes int
	onStatus   func(record.Status)
	stopping   func() bool
	queue      chan pending
	event      chan struct{}

	mu          sync.Mutex // never held across I/O
	open        pending
	fixes       uint64
	fixesInRead int  // those whose bytes have yet to be given
	eventInRead bool // an event was made meanwhile
	figures     status.Recorder
}

// New returns a Recorder. It does not touch the disk, and a disk that fails never stops the daemon.
func New(o Options) *Recorder {
	first := Context{Run: rand.Text()[:10], Geofence: storeGeofence(o.Geofence), State: o.State}
	return &Recorder{
		folder:     newFolder(o.Dir, o.MaxBytes),
		batchBytes: int(min(batchBytes, o.MaxBytes/8)),
		onStatus:   o.OnStatus,
		stopping:   o.Stopping,
		queue:      make(chan pending, queuedBatches),
		event:      make(chan struct{}, 1),
		open:       pending{Batch{Context: first}, o.Index},
		figures:    status.Recorder{MaxBytes: o.MaxBytes},
	}
}

// Fix notes a fix, whose Read is set, and the zones that it met. Its bytes are given afterwards.
func (r *Recorder) Fix(f *gnss.Fix, index *spatial.Index) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open.isBegun() && f.Read.Sub(r.open.HostTime).Abs() > clockStep {
		r.endBatch()
	}
	if index != r.open.index {
		r.endBatch()
		r.open.index, r.open.ZonesAfter = index, r.fixesInRead
	}
	r.fixesInRead++
}

// Bytes takes what the reader has just decoded. It never waits.
func (r *Recorder) Bytes(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admit() {
		r.open.Bytes = append(r.open.Bytes, p...)
		r.endRead()
	}
}

// Cue takes what the reader has just told its decoder. It never waits.
func (r *Recorder) Cue(c reader.Cue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.admit() {
		r.open.Cues = append(r.open.Cues, newCue(len(r.open.Bytes), c))
		r.endRead()
	}
}

// Event brings the next write forward, so that a kill seldom loses the bytes behind an event.
func (r *Recorder) Event() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.eventInRead = r.fixesInRead > 0; !r.eventInRead {
		r.hurry()
	}
}

// Report returns the counters.
func (r *Recorder) Report() status.Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.figures
}

func (b *Batch) isBegun() bool { return !b.HostTime.IsZero() }

// admit reports whether to record what the reader gives next, and if so dates the batch.
func (r *Recorder) admit() bool {
	if r.fixesInRead == 0 && r.stopping() {
		return false
	}
	if !r.open.isBegun() {
		r.open.HostTime = time.Now().UTC().Truncate(time.Second)
	}
	return true
}

func (r *Recorder) endRead() {
	r.fixes += uint64(r.fixesInRead)
	r.fixesInRead = 0
	if r.eventInRead {
		r.eventInRead = false
		r.hurry()
	}
	if len(r.open.Bytes) >= r.batchBytes || len(r.open.Cues) >= batchCues {
		r.endBatch()
	}
}

func (r *Recorder) hurry() {
	select {
	case r.event <- struct{}{}:
	default:
	}
}

// endBatch queues the open batch, or drops it, and opens the next.
func (r *Recorder) endBatch() {
	done := r.open
	if !done.isBegun() {
		return
	}
	select {
	case r.queue <- done:
	default:
		r.figures.DroppedBytes += uint64(len(done.Bytes))
	}
	r.open.Batch = Batch{
		Context: Context{Run: done.Run, Number: done.Number + 1, FixesBefore: r.fixes, Geofence: done.Geofence},
		Bytes:   make([]byte, 0, len(done.Bytes)),
	}
}

// Run writes until ctx ends, and then writes what is left.
func (r *Recorder) Run(ctx context.Context) {
	written := make(chan struct{})
	go func() {
		defer close(written)
		r.work(ctx)
	}()
	<-ctx.Done()
	select {
	case <-written:
	case <-time.After(stopWithin): // a write to a hung disk cannot be interrupted
	}
}

func (r *Recorder) work(ctx context.Context) {
	defer r.folder.close()
	if ctx.Err() == nil { // or the start has failed
		r.mu.Lock()
		index := r.open.index
		r.mu.Unlock()
		r.note(r.folder.prepare(index))
	}
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	events := r.event
	var spaced <-chan time.Time
	for {
		select {
		case b := <-r.queue:
			r.write(b)
		case <-events:
			r.flush()
			events, spaced = nil, time.After(eventSpacing)
		case <-spaced:
			events = r.event
		case <-ticker.C:
			r.flush()
			if err := r.folder.tend(); err != nil {
				r.note(err)
			}
		case <-ctx.Done():
			r.flush()
			return
		}
	}
}

// flush writes all that has been taken so far.
func (r *Recorder) flush() {
	r.drain() // so that the open batch finds room
	r.mu.Lock()
	r.endBatch()
	r.mu.Unlock()
	r.drain()
}

func (r *Recorder) drain() {
	for range len(r.queue) {
		r.write(<-r.queue)
	}
}

func (r *Recorder) write(b pending) {
	err := r.folder.write(&b.Batch, b.index)
	r.mu.Lock()
	if err == nil {
		r.figures.Bytes += uint64(len(b.Bytes))
	} else {
		r.figures.DroppedBytes += uint64(len(b.Bytes))
	}
	r.mu.Unlock()
	r.note(err)
}

// note publishes how the disk is doing, and says when a failure begins or ends.
func (r *Recorder) note(err error) {
	status := record.Status{What: record.WhatRecorder, State: "ok", Time: time.Now()}
	if err != nil {
		status.State, status.Detail, status.Trouble = "failed", err.Error(), true
	}
	r.mu.Lock()
	wasFailing := r.figures.Failure != ""
	r.figures.Failure, r.figures.DiskBytes = status.Detail, r.folder.used
	r.mu.Unlock()
	if wasFailing != status.Trouble {
		r.onStatus(status)
	}
}
