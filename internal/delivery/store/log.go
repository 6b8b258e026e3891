package store

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/system/durable"
	"github.com/gnssd/gnssd/internal/system/wake"
)

const (
	// memoryMaxBytes bounds the records that wait for a failed disk, beside the largest single append.
	memoryMaxBytes = 8 << 20
	// memoryOverhead is what a record takes in memory beside its data.
	memoryOverhead = 96
)

// Log is an append-only sequence of records, each for some of its cursors, and a few named values that change with them.
// It is safe for concurrent use, and only Sync and a cursor's Peek and SyncPlace wait for the disk.
type Log struct {
	name    string
	disk    durable.Disk
	warn    func(string)
	changed wake.Signal // the store's
	damaged bool

	// mu guards the cursors and all that follows, up to the writer's part. It is never held across I/O. A method that
	// uses these fields and does not take mu expects its caller to hold it, unless it runs before the store starts.
	mu       sync.Mutex
	cursors  []*Cursor
	lastID   uint64 // the highest id that a cursor has had
	segments []*segment
	values   map[string][]byte
	wholeIn  uint64 // the number of the latest segment that has all the values
	overhead uint64 // what a record counts for against a cursor's bound, beside its data

	changes       map[string][]byte // the values that have changed and are not yet written
	pending       []addressed       // the records that are not yet written
	pendingBytes  int               // the memory that they take
	largestAppend int               // the most memory that one call of Append has taken

	schedule
	writer
}

func newLog(name string, s *Store, t timing) *Log {
	l := &Log{
		name: name, disk: s.Disk, warn: s.warnOfFolder, changed: s.changed,
		values: map[string][]byte{}, changes: map[string][]byte{}, overhead: recordOverhead,
		schedule: schedule{timing: t, wakeWriter: wake.New(), commitEnded: make(chan struct{})},
	}
	l.writeTimer = newStoppedTimer(l.wakeWriter.Send)
	l.watchdog = newStoppedTimer(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.checkLateness()
	})
	return l
}

// Addition is a record to append, and the cursors that will read it.
type Addition struct {
	Data []byte
	To   []*Cursor
	Age  time.Duration // that the record has already, by which its stamp is set back
}

// Damaged reports whether the log was found to end in damage, so that what was last appended may be gone uncounted.
func (l *Log) Damaged() bool { return l.damaged }

// Values returns the values by name. They must not be changed.
func (l *Log) Values() map[string][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.values)
}

func (l *Log) setValue(key string, value []byte) {
	if len(value) == 0 {
		delete(l.values, key)
	} else {
		l.values[key] = value
	}
}

// Append adds records and changes values, deleting those that are empty. After a crash all of it holds or none does.
// It keeps the bytes that it is given. The records can be read once they are synced, or the disk has failed or is late.
func (l *Log) Append(at Stamp, values map[string][]byte, additions ...Addition) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := len(additions) > 0
	for key, value := range values {
		if !bytes.Equal(l.values[key], value) {
			l.setValue(key, value)
			l.changes[key] = value
			changed = true
		}
	}
	if !changed {
		return
	}
	before := l.pendingBytes
	for _, a := range additions {
		l.addPending(at, a)
	}
	l.largestAppend = max(l.largestAppend, l.pendingBytes-before)
	l.wantSync()
	if l.err != nil || l.late {
		l.releaseUnsynced()
	}
	if l.err != nil && l.pendingBytes > memoryMaxBytes+l.largestAppend {
		l.freeMemory()
	}
}

// addPending gives a record the next number of each of its cursors, and keeps it until it is written.
func (l *Log) addPending(at Stamp, a Addition) {
	at.UnixMicro -= a.Age.Microseconds()
	at.UpMicro -= a.Age.Microseconds()
	r := addressed{stamp: at, data: a.Data, to: make([]address, len(a.To))}
	for i, c := range a.To {
		if c.backlog() == 0 {
			c.oldest = at
		}
		r.to[i] = address{cursor: c.id, seq: c.next}
		c.next++
	}
	l.pending = append(l.pending, r)
	l.pendingBytes += r.memory()
}

func (r addressed) memory() int { return cap(r.data) + memoryOverhead }

// freeMemory forgets the pending records that have been delivered, and then loses the oldest of the rest.
// It frees an eighth more than it must, so that it does not run for every record.
func (l *Log) freeMemory() {
	l.forget(func(r addressed) bool { return !l.awaited(r) })
	lost := 0
	for l.pendingBytes > memoryMaxBytes*7/8+l.largestAppend {
		oldest := l.pending[lost]
		for _, a := range oldest.to {
			l.cursor(a.cursor).lose(a.seq, a.seq+1)
		}
		l.pendingBytes -= oldest.memory()
		lost++
	}
	l.pending = slices.Delete(l.pending, 0, lost)
	l.changed.Send()
}

// forget drops pending records from memory.
func (l *Log) forget(which func(addressed) bool) {
	l.pending = slices.DeleteFunc(l.pending, which)
	l.pendingBytes = 0
	for _, r := range l.pending {
		l.pendingBytes += r.memory()
	}
}

// awaited reports whether any of its cursors has yet to read the record.
func (l *Log) awaited(r addressed) bool {
	return slices.ContainsFunc(r.to, func(a address) bool { return a.seq >= l.cursor(a.cursor).first() })
}

// unwritten returns how many records that a cursor awaits are only in memory, and why.
func (l *Log) unwritten() (records int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.pending {
		if l.awaited(r) {
			records++
		}
	}
	return records, l.err
}

// checkLastSegment asks for a commit if the last segment's file is gone. That commit finds the file missing too, and
// begins a new segment.
func (l *Log) checkLastSegment() {
	l.mu.Lock()
	if len(l.segments) == 0 {
		l.mu.Unlock()
		return
	}
	name := segmentName(l.name, l.lastSegment().number)
	l.mu.Unlock()
	if _, err := l.disk.Size(name); errors.Is(err, fs.ErrNotExist) {
		l.mu.Lock()
		l.wantSync()
		l.mu.Unlock()
	}
}

func (l *Log) lastSegment() *segment { return l.segments[len(l.segments)-1] }

// Cursors returns all cursors.
func (l *Log) Cursors() []*Cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.cursors)
}

// AddCursor returns a cursor that has no backlog. Call it before the store starts.
func (l *Log) AddCursor() *Cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.newCursor(position{id: l.lastID + 1})
	l.cursors = append(l.cursors, c)
	return c
}

// cursor returns nil for an id that is not in use.
func (l *Log) cursor(id uint64) *Cursor {
	for _, c := range l.cursors {
		if c.id == id {
			return c
		}
	}
	return nil
}
