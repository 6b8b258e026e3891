// Package recorder writes a recording: a folder with the receiver's bytes, and all else that a replay needs to give
// the same events. It also owns the recording's format, and so reads it back.
//
// A recording is a row of segment files, with copies of the zones beside them. A segment is a row of batches,
// and begins with a bookmark.
//
// The reader's goroutine only appends to a batch in memory, and one other goroutine compresses batches and writes them.
// When the disk cannot keep up, whole batches are dropped and counted. The folder stays within its bound, and shrinks
// when the disk is nearly full. The recorder never touches a file that it did not name.
package recorder

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/wake"
)

const (
	// syncEvery bounds what a crash costs between events. Longer batches compress better.
	syncEvery = 50 * time.Second
	// eventSpacing is the least time between two syncs that events bring forward.
	eventSpacing = 5 * time.Second
	// stopWithin is how long a stop waits for a disk that hangs.
	stopWithin = time.Second

	// A batch is ended early at batchBytes, batchCues or batchSteps, and at most queuedBatches wait for the disk.
	batchBytes    = 128 << 10
	batchCues     = 1024
	batchSteps    = 64
	queuedBatches = 16
	// clockJump is a change of the host's clock that could alter an assumed date, and so begins a batch.
	clockJump = time.Hour
)

// Options says where to record, and how the daemon began.
type Options struct {
	Dir      string
	MaxBytes int64
	Gateway  string // may be empty
	Geofence config.Geofence
	Index    *spatial.Index
	State    map[string][]byte   // what the tracker was restored from
	Follower Follower            // is called on the goroutine that writes; if nil, there are no bookmarks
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
//
// The reader calls Fix for each fix that a read completes, and then ends that read with Bytes or Cue.
type Recorder struct {
	folder     *folder // only the writing goroutine uses it
	batchBytes int
	onStatus   func(record.Status)
	stopping   func() bool
	queue      chan pending
	event      wake.Signal // brings the next sync forward

	mu          sync.Mutex       // never held across I/O
	open        pending          // the batch that is being filled
	fixes       uint64           // of all the reads that have ended
	fixesInRead int              // of the read under way
	stepsInRead map[uint64]int64 // of the clock in that read, which belong in the batch that has its bytes
	eventInRead bool             // an event was made during that read, or the receiver came to rest
	underWay    bool
	counters    status.Recorder
}

// New returns a Recorder. It does not touch the disk, and a disk that fails never stops the daemon.
func New(o Options) *Recorder {
	first := Context{Run: rand.Text()[:10], Gateway: o.Gateway, Geofence: storeGeofence(o.Geofence), State: o.State}
	return &Recorder{
		folder:     newFolder(o.Dir, o.MaxBytes, o.Follower),
		batchBytes: int(min(batchBytes, o.MaxBytes/8)),
		onStatus:   o.OnStatus,
		stopping:   o.Stopping,
		queue:      make(chan pending, queuedBatches),
		event:      wake.New(),
		open:       pending{Batch: Batch{Context: first}, index: o.Index},
		counters:   status.Recorder{MaxBytes: o.MaxBytes},
	}
}

// Fix counts a fix, and notes its step of the clock and the zones that it met. The fix's Read must be set.
func (r *Recorder) Fix(f *gnss.Fix, index *spatial.Index) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open.isBegun() && f.Read.Sub(r.open.HostTime).Abs() > clockJump {
		r.endBatch()
	}
	if index != r.open.index {
		r.endBatch()
		r.open.index = index
		r.open.ZonesAfter = r.fixesInRead
	}
	if f.ClockStep != 0 {
		if r.stepsInRead == nil {
			r.stepsInRead = map[uint64]int64{}
		}
		r.stepsInRead[r.fixes+uint64(r.fixesInRead)] = f.ClockStep.Milliseconds()
	}
	r.fixesInRead++
	if f.Belief == gnss.Believed {
		r.noteStance(f.Stance)
	}
}

// noteStance takes an arrival for an event, since the power may go with the ignition.
func (r *Recorder) noteStance(stance gnss.Stance) {
	if r.underWay && stance != gnss.UnderWay {
		r.eventInRead = true
	}
	r.underWay = stance == gnss.UnderWay
}

// Bytes takes what the reader has just decoded. It never waits.
func (r *Recorder) Bytes(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasEnded() {
		return
	}
	r.beginBatch()
	r.open.Bytes = append(r.open.Bytes, p...)
	r.endRead()
}

// Cue takes what the reader has just told its decoder. It never waits.
func (r *Recorder) Cue(c reader.Cue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hasEnded() {
		return
	}
	r.beginBatch()
	r.open.Cues = append(r.open.Cues, newCue(len(r.open.Bytes), c))
	r.endRead()
}

// Event brings the next sync forward, so that a kill or a power cut seldom loses the bytes behind an event.
func (r *Recorder) Event() {
	r.mu.Lock()
	defer r.mu.Unlock()
	// While a read is under way, the bytes behind the event have yet to come. The sync then waits for endRead.
	r.eventInRead = r.fixesInRead > 0
	if !r.eventInRead {
		r.event.Send()
	}
}

// Report returns the counters.
func (r *Recorder) Report() status.Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counters
}

func (b *Batch) isBegun() bool { return !b.HostTime.IsZero() }

// hasEnded reports whether the recording is over. A read whose fixes were counted is still recorded.
func (r *Recorder) hasEnded() bool { return r.fixesInRead == 0 && r.stopping() }

// beginBatch dates the open batch, if it is still empty.
func (r *Recorder) beginBatch() {
	if !r.open.isBegun() {
		r.open.HostTime = time.Now().UTC().Truncate(time.Second)
	}
}

func (r *Recorder) endRead() {
	r.fixes += uint64(r.fixesInRead)
	r.fixesInRead = 0
	if r.stepsInRead != nil {
		maps.Copy(r.stepsInRead, r.open.ClockSteps)
		r.open.ClockSteps = r.stepsInRead
		r.stepsInRead = nil
	}
	if r.eventInRead {
		r.eventInRead = false
		r.event.Send()
	}
	if len(r.open.Bytes) >= r.batchBytes || len(r.open.Cues) >= batchCues || len(r.open.ClockSteps) >= batchSteps {
		r.endBatch()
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
		r.counters.DroppedBytes += uint64(len(done.Bytes))
	}
	r.open.Batch = Batch{
		Context: Context{Run: done.Run, Number: done.Number + 1, FixesBefore: r.fixes, Gateway: done.Gateway, Geofence: done.Geofence},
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
	case <-time.After(stopWithin): // A write to a hung disk cannot be interrupted.
	}
}

func (r *Recorder) work(ctx context.Context) {
	defer r.folder.close()
	// A daemon whose start has failed creates no folder.
	if ctx.Err() == nil {
		r.mu.Lock()
		index := r.open.index
		r.mu.Unlock()
		r.publish(r.folder.prepare(index))
	}
	ticker := time.NewTicker(syncEvery)
	defer ticker.Stop()
	// After a sync that an event brought forward, events is nil until spaced fires.
	events := r.event
	var spaced <-chan time.Time
	for {
		select {
		case b := <-r.queue:
			r.write(b)
		case <-events:
			r.sync()
			events = nil
			spaced = time.After(eventSpacing)
		case <-spaced:
			events = r.event
		case <-ticker.C:
			r.sync()
		case <-ctx.Done():
			r.flush()
			return
		}
	}
}

// sync makes all that has been taken so far safe from a power cut.
func (r *Recorder) sync() {
	r.flush()
	if r.folder.isWriting() {
		r.publish(r.folder.tend())
	}
}

// flush writes all that has been taken so far.
func (r *Recorder) flush() {
	r.drain() // This makes room in the queue for the open batch.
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
		r.counters.Bytes += uint64(len(b.Bytes))
	} else {
		r.counters.DroppedBytes += uint64(len(b.Bytes))
	}
	r.mu.Unlock()
	r.publish(err)
}

// publish puts the outcome of a write in the counters, and sends a status when a failure begins or ends.
func (r *Recorder) publish(err error) {
	change := record.Status{What: record.WhatRecorder, State: "ok", Time: time.Now()}
	if err != nil {
		change.State = "failed"
		change.Detail = err.Error()
		change.Trouble = true
	}
	r.mu.Lock()
	wasFailing := r.counters.Failure != ""
	r.counters.Failure = change.Detail
	r.counters.DiskBytes = r.folder.used
	r.counters.DeletedForDisk = r.folder.deletedForDisk
	r.mu.Unlock()
	if wasFailing != change.Trouble {
		r.onStatus(change)
	}
}
