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
	// A record and an entry each count for this many bytes against a cursor's bound, beside the data.
	recordOverhead = 12
	entryOverhead  = 32
	// fewValues is how many values may be repeated in each entry that has no records, so that damage to one entry
	// does not lose them.
	fewValues = 8
)

// writer is what belongs to the one goroutine that writes a log.
type writer struct {
	file          durable.File // the last segment; nil at first and after an error, so that nothing follows a torn entry
	fullBytes     int64        // the size at which the last segment is closed
	hasFailedFile bool
}

// commit is one round of the writer: it puts all that has changed in one entry.
type commit struct {
	entry      *entry
	sync       bool
	syncsAsked uint64 // when the entry was made
}

// run is the writer's loop. It commits until stop is closed, and then once more.
func (l *Log) run(stop <-chan struct{}) {
	for last := false; !last; {
		select {
		case <-l.wakeWriter:
		case <-stop:
			last = true
		}
		l.clearWakeUps()
		if !l.needsCommit(last) {
			continue
		}
		c, err := l.write(last)
		if errors.Is(err, fs.ErrNotExist) {
			l.warn("its files were deleted while gnssd ran, with any backlog in them; restart gnssd to clear this warning")
			c, err = l.write(last) // After the error, this begins a new segment.
		}
		l.endCommit(c, err)
		l.keepFailedFile(err != nil)
		l.tidy(c.entry.cursors, c.sync)
	}
	l.writeTimer.Stop()
	l.watchdog.Stop()
	l.closeFile()
}

// clearWakeUps drops those that are pending, since the commit that follows covers whatever they were for.
func (l *Log) clearWakeUps() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writeTimer.Stop()
	l.writeTimerSet = false
	l.wakeWriter.Clear()
}

// needsCommit is true at the end even if nothing has changed, so that a log that has been written to ends with a whole entry.
func (l *Log) needsCommit(last bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.dirty || (last && l.file != nil)
}

// beginCommit makes the entry, and takes on the syncs that its changes have asked for. Both must happen under one hold
// of mu, or a change could get into the entry and leave its sync behind.
func (l *Log) beginCommit(last, whole bool) commit {
	if l.writingSince.IsZero() {
		l.writingSince = l.waitingSince
	}
	l.waitingSince = time.Time{}
	return commit{entry: l.nextEntry(whole), sync: last || l.syncsAsked > l.syncsDone, syncsAsked: l.syncsAsked}
}

func (l *Log) endCommit(c commit, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writingSince = time.Time{}
	l.late = false
	l.setOutcome(err)
	if err != nil {
		l.dirty = true
		l.writeTimer.Reset(retryAfter)
		return
	}
	l.syncsDone = c.syncsAsked
	l.applyBounds()
	l.checkLateness()
	l.scheduleRest()
}

// write appends an entry to the last segment or to a new one, and releases its records.
// It returns the commit even if the disk did not take it.
func (l *Log) write(last bool) (commit, error) {
	l.mu.Lock()
	s, opening := l.segmentToWrite()
	isNew := opening != nil
	c := l.beginCommit(last, last || isNew)
	l.mu.Unlock()

	e := c.entry
	var data []byte
	if isNew {
		data = opening.appendTo(data, s.number, 0)
	}
	data = e.appendTo(data, s.number, s.size)
	err := l.writeFile(s.number, isNew, data)
	if err == nil && l.timing.releaseWritten {
		l.mu.Lock()
		l.releaseEntry(e)
		l.mu.Unlock()
		runtime.Gosched() // On one processor, the readers would otherwise wait until the runtime finds the sync blocked.
	}
	if err == nil && (c.sync || isNew) {
		err = l.file.Sync()
	}
	if err == nil && isNew {
		err = l.disk.Sync()
	}
	if err != nil {
		l.closeFile()
		return c, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if isNew {
		l.segments = append(l.segments, &s)
		l.wholeIn = s.number
		// Each segment repeats the whole state, so a large state gets longer segments.
		stateBytes := len(data) - recordBytes(e.records)
		l.fullBytes = l.segmentBytes() + 2*int64(stateBytes)
	}
	l.noteStored(e, len(data))
	return c, nil
}

// segmentToWrite returns a copy of the last segment or, if that can take no more, a new one and the entry that opens it.
func (l *Log) segmentToWrite() (s segment, opening *entry) {
	if len(l.segments) > 0 {
		s = *l.lastSegment()
	}
	if l.file != nil && s.size < l.fullBytes {
		return s, nil
	}
	s = segment{number: s.number + 1, starts: map[uint64]mark{}}
	opening = &entry{}
	for _, c := range l.cursors {
		// The opening entry says nothing of records that are only in memory, though a reader may have passed them.
		p := c.position
		p.lost = p.lost.within(p.head, p.stored.seq)
		p.head = min(p.head, p.stored.seq)
		opening.cursors = append(opening.cursors, p)
		s.starts[c.id] = p.stored
	}
	return s, opening
}

// nextEntry returns the entry that brings the disk up to date. It may forget the changes to values at once, because
// the entry that follows an error is whole.
func (l *Log) nextEntry(whole bool) *entry {
	e := &entry{values: l.changes}
	l.changes = map[string][]byte{}
	l.dirty = false
	e.records = slices.DeleteFunc(slices.Clone(l.pending), func(r addressed) bool { return !l.awaited(r) })
	if whole || (len(e.records) == 0 && len(l.values) <= fewValues) {
		e.kind = wholeEntry
		e.values = maps.Clone(l.values)
	}
	for _, c := range l.cursors {
		p := c.position
		if p.stored.seq < c.next {
			p.stored = mark{seq: c.next, bytes: p.stored.bytes + entryOverhead}
		}
		for _, r := range e.records {
			if _, ours := r.seqFor(c.id); ours {
				p.stored.bytes += uint64(len(r.data)) + l.overhead
			}
		}
		if e.kind != wholeEntry {
			p.label = "" // An empty label stands for the one before.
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

// noteStored notes that the last segment has taken an entry, and so many bytes with it.
func (l *Log) noteStored(e *entry, size int) {
	l.lastSegment().size += int64(size)
	l.commits++
	for _, p := range e.cursors {
		l.cursor(p.id).stored = p.stored
	}
	l.forget(func(r addressed) bool {
		a := r.to[0] // A record is stored for all of its cursors at once, so any one of them can tell.
		return a.seq < l.cursor(a.cursor).stored.seq
	})
	l.releaseEntry(e)
}

func (l *Log) releaseEntry(e *entry) {
	for _, p := range e.cursors {
		l.cursor(p.id).release(p.stored.seq)
	}
}

// keepFailedFile keeps an empty file for as long as commits fail. It needs no room, and tells the next start that
// something was not stored. If the file cannot be made or removed, the next commit tries again.
func (l *Log) keepFailedFile(failed bool) {
	if failed == l.hasFailedFile {
		return
	}
	var err error
	if failed {
		err = durable.CreateEmpty(l.disk, l.name+failedSuffix)
	} else {
		err = durable.RemoveIfThere(l.disk, l.name+failedSuffix)
	}
	if err == nil {
		l.hasFailedFile = failed
	}
}

func (l *Log) writeFile(number uint64, create bool, data []byte) error {
	if err := l.checkReserve(len(data)); err != nil {
		return err
	}
	if create {
		l.closeFile()
		file, err := l.disk.Create(segmentName(l.name, number))
		if err != nil {
			return err
		}
		l.file = file
	}
	_, err := l.file.Write(data)
	return err
}

func (l *Log) closeFile() {
	if l.file != nil {
		_ = l.file.Close() // Whatever had to be durable has been synced.
		l.file = nil
	}
}
