package store

import (
	"errors"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	// gatherFor groups writes to spare flash, and leaves the write itself a tenth of the promised second.
	gatherFor  = 900 * time.Millisecond
	retryAfter = 5 * time.Second
	// stalledAfter is how long a write may take before the disk counts as failed.
	stalledAfter = 5 * time.Second

	// What a record and an entry count for against a cursor's bound, beside the data.
	recordOverhead = 12
	entryOverhead  = 32
	// fewValues are repeated in each entry that has no records, so that one damaged entry does not take them.
	fewValues = 8
)

var errStalled = errors.New("the disk does not answer")

// pace says when a log writes its records, and when they may be read.
type pace struct {
	gather         time.Duration // how long records wait for others
	patience       time.Duration // how long readers then wait for the disk
	releaseWritten bool          // readers wait for the write but not for the sync
}

// writer is how far the disk has followed a log. One goroutine does all of the log's writing.
type writer struct {
	pace     pace
	started  bool
	wake     chan struct{}
	timer    *time.Timer // signals wake
	timerSet bool
	watchdog *time.Timer

	dirty        bool      // there is something to write
	waitingSince time.Time // of the first change that needs a sync and is in no write yet
	writingSince time.Time // likewise for the write in progress
	asked, done  uint64    // counts of such changes: made, and synced
	ended        chan struct{}

	err      error // why the last write failed
	late     bool  // readers have stopped waiting for the write in progress
	lateAt   time.Time
	commits  uint64
	unsynced uint64 // records that were released early

	// These belong to the goroutine.
	file         durable.File // the last segment; nil at first and after an error, so that nothing follows a torn entry
	fullBytes    int64        // the size at which the last segment is closed
	markedFailed bool
}

// wantWrite has the log written within gatherFor.
func (l *Log) wantWrite() {
	l.dirty = true
	l.writeAfter(gatherFor)
}

// wantSync has the log written and synced at its pace.
func (l *Log) wantSync() {
	l.dirty = true
	l.asked++
	if l.waitingSince.IsZero() {
		l.waitingSince = time.Now()
		l.watch()
	}
	if l.pendingBytes > hurryBytes {
		l.writeAfter(0)
	} else {
		l.writeAfter(l.pace.gather)
	}
}

func (l *Log) writeAfter(wait time.Duration) {
	switch {
	case l.err != nil: // nothing brings a retry forward
	case wait == 0:
		signal(l.wake)
	case !l.timerSet:
		l.timerSet = true
		l.timer.Reset(wait)
	}
}

// Hurry has what is gathered written now.
func (l *Log) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.waitingSince.IsZero() {
		l.writeAfter(0)
	}
}

// Sync waits until all that has been appended is durable, or limit has passed. While writes fail it returns at once.
func (l *Log) Sync(limit time.Duration) error {
	l.Hurry()
	timeout := time.After(limit)
	l.mu.Lock()
	defer l.mu.Unlock()
	for wanted := l.asked; l.done < wanted && l.err == nil; {
		ended := l.ended
		l.mu.Unlock()
		select {
		case <-ended:
			l.mu.Lock()
		case <-timeout:
			l.mu.Lock()
			return errStalled
		}
	}
	return l.err
}

// watch releases the records that have waited too long for the disk, and fails the log if that goes on.
func (l *Log) watch() {
	since := l.writingSince
	if since.IsZero() {
		since = l.waitingSince
	}
	if since.IsZero() || l.err != nil || !l.started {
		return
	}
	switch waited := time.Since(since) - l.pace.gather; {
	case waited >= stalledAfter:
		l.conclude(errStalled)
	case waited >= l.pace.patience:
		l.late = true
		l.releaseUnsynced()
		l.watchdog.Reset(stalledAfter - waited)
	default:
		l.watchdog.Reset(l.pace.patience - waited)
	}
}

// conclude publishes the outcome of a write.
func (l *Log) conclude(err error) {
	if err != nil || l.err != nil {
		l.changed()
	}
	if l.err = err; err != nil {
		l.releaseUnsynced()
	}
	close(l.ended)
	l.ended = make(chan struct{})
}

// run writes until stop is closed, and then once more.
func (l *Log) run(stop <-chan struct{}) {
	for last := false; !last; {
		select {
		case <-l.wake:
		case <-stop:
			last = true
		}
		l.commit(last)
	}
	l.timer.Stop()
	l.watchdog.Stop()
	l.closeFile()
}

// commit writes one entry with all that has changed.
func (l *Log) commit(last bool) {
	l.mu.Lock()
	l.timer.Stop()
	l.timerSet = false
	select {
	case <-l.wake: // it asks for no more than this write does
	default:
	}
	if !l.dirty && (!last || l.file == nil) {
		l.mu.Unlock()
		return
	}
	asked, sync := l.asked, last || l.asked > l.done
	l.writingSince, l.waitingSince = l.waitingSince, time.Time{}
	l.mu.Unlock()

	e, err := l.write(last, sync)
	if errors.Is(err, fs.ErrNotExist) {
		l.warn("its files were deleted while gnssd ran, with any backlog in them; restart gnssd to clear this warning")
		e, err = l.write(last, sync)
	}

	l.mu.Lock()
	l.writingSince, l.late = time.Time{}, false
	l.conclude(err)
	if err != nil {
		l.dirty = true
		l.timer.Reset(retryAfter)
	} else {
		l.done = asked
		l.applyBounds()
		l.watch()
		l.resume()
	}
	l.mu.Unlock()
	l.markFailed(err != nil)
	l.tidy(e.cursors, sync)
}

// resume schedules what changed while a retry was awaited, or during the write.
func (l *Log) resume() {
	if l.asked > l.done {
		l.writeAfter(l.pace.gather)
	} else if l.dirty {
		l.writeAfter(gatherFor)
	}
}

// write appends an entry to the last segment or to a new one, and releases its records.
func (l *Log) write(last, sync bool) (*entry, error) {
	l.mu.Lock()
	var s segment
	if len(l.segments) > 0 {
		s = *l.segments[len(l.segments)-1]
	}
	var opening *entry
	if l.file == nil || s.size >= l.fullBytes {
		s, opening = l.nextSegment(s.number)
	}
	e := l.snapshot(last || opening != nil)
	l.mu.Unlock()

	var data []byte
	if opening != nil {
		data = opening.appendTo(data, s.number, 0)
	}
	data = e.appendTo(data, s.number, s.size)
	err := l.writeFile(s.number, opening != nil, data)
	if err == nil && l.pace.releaseWritten {
		l.mu.Lock()
		l.release(e)
		l.mu.Unlock()
		runtime.Gosched() // or, on one processor, the senders would wait until the sync is found to block
	}
	if err == nil && (sync || opening != nil) {
		err = l.file.Sync()
	}
	if err == nil && opening != nil {
		err = l.disk.Sync()
	}
	if err != nil {
		l.closeFile()
		return e, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if opening != nil {
		l.segments, l.wholeIn = append(l.segments, &s), s.number
		l.fullBytes = l.segmentBytes() + 2*int64(len(data)-recordBytes(e.records)) // a large state is written seldom
	}
	l.segments[len(l.segments)-1].size += int64(len(data))
	l.commits++
	for _, p := range e.cursors {
		l.cursor(p.id).stored = p.stored
	}
	l.forget(func(r addressed) bool { return r.to[0].seq < l.cursor(r.to[0].cursor).stored.seq })
	l.release(e)
	return e, nil
}

// nextSegment returns the segment that follows the numbered one, and the entry that it opens with.
func (l *Log) nextSegment(after uint64) (segment, *entry) {
	s, opening := segment{number: after + 1, starts: map[uint64]mark{}}, &entry{}
	for _, c := range l.cursors {
		p := c.position
		p.head, p.lost = min(p.head, p.stored.seq), p.lost.within(p.head, p.stored.seq)
		s.starts[c.id], opening.cursors = p.stored, append(opening.cursors, p)
	}
	return s, opening
}

// snapshot returns the entry that brings the disk up to date. After an error the next one is whole, so no change is lost.
func (l *Log) snapshot(whole bool) *entry {
	e := &entry{values: l.changes}
	l.changes, l.dirty = map[string][]byte{}, false
	e.records = slices.DeleteFunc(slices.Clone(l.pending), func(r addressed) bool { return !l.awaited(r) })
	if whole || len(e.records) == 0 && len(l.values) <= fewValues {
		e.kind, e.values = wholeEntry, maps.Clone(l.values)
	}
	for _, c := range l.cursors {
		p := c.position
		if p.stored.seq < c.next {
			p.stored = mark{c.next, p.stored.bytes + entryOverhead}
		}
		for _, r := range e.records {
			if _, ours := r.seqFor(c.id); ours {
				p.stored.bytes += uint64(len(r.data)) + l.overhead
			}
		}
		if e.kind != wholeEntry {
			p.label = "" // it is as before
		}
		e.cursors = append(e.cursors, p)
	}
	return e
}

func recordBytes(records []addressed) (n int) {
	for _, r := range records {
		n += len(r.data)
	}
	return n
}

func (l *Log) release(e *entry) {
	for _, p := range e.cursors {
		l.cursor(p.id).release(p.stored.seq)
	}
}

// markFailed keeps an empty file for as long as writes fail. It needs no room, and tells the next start that something
// was not stored. Where even that cannot be done, the next write tries again.
func (l *Log) markFailed(failed bool) {
	if l.markedFailed && !failed {
		err := l.disk.Remove(l.name + failedSuffix)
		l.markedFailed = err != nil && !errors.Is(err, fs.ErrNotExist)
	} else if failed && !l.markedFailed {
		l.markedFailed = durable.CreateEmpty(l.disk, l.name+failedSuffix) == nil
	}
}

func (l *Log) writeFile(number uint64, create bool, data []byte) (err error) {
	if create {
		l.closeFile()
		if l.file, err = l.disk.Create(segmentName(l.name, number)); err != nil {
			return err
		}
	}
	_, err = l.file.Write(data)
	return err
}

func (l *Log) closeFile() {
	if l.file != nil {
		_ = l.file.Close() // whatever had to be durable was synced
		l.file = nil
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
