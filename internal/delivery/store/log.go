package store

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	// memoryMaxBytes bounds the records that wait for a failed disk, beside the largest single append.
	memoryMaxBytes = 8 << 20
	// hurryBytes of gathered records are written without waiting for more.
	hurryBytes = 512 << 10
	// memoryOverhead is what a record takes in memory beside its data.
	memoryOverhead = 96
)

// Log is an append-only sequence of records, each for some of its cursors, and a few named values that change with them.
// It is safe for concurrent use, and only Sync and a cursor's Peek wait for the disk.
type Log struct {
	name    string
	disk    durable.Disk
	warn    func(string)
	changed func()
	damaged bool

	mu       sync.Mutex // guards what follows and the cursors; never held across I/O
	cursors  []*Cursor
	lastID   uint64
	segments []*segment
	values   map[string][]byte
	wholeIn  uint64 // the number of the latest segment that has all the values
	overhead uint64 // what a record counts for against a cursor's bound, beside its data

	changes      map[string][]byte // to values, not yet written
	pending      []addressed       // records not yet written
	pendingBytes int
	largest      int // append so far

	writer
}

// Addition is a record to append, and the cursors that will read it.
type Addition struct {
	Data []byte
	To   []*Cursor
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
			l.changes[key], changed = value, true
		}
	}
	if !changed {
		return
	}
	before := l.pendingBytes
	for _, a := range additions {
		r := addressed{stamp: at, data: a.Data, to: make([]address, len(a.To))}
		for i, c := range a.To {
			if c.backlog() == 0 {
				c.oldest = at
			}
			r.to[i] = address{c.id, c.next}
			c.next++
		}
		l.pending = append(l.pending, r)
		l.pendingBytes += r.memory()
	}
	l.largest = max(l.largest, l.pendingBytes-before)
	l.wantSync()
	if l.err != nil || l.late {
		l.releaseUnsynced()
	}
	if l.err != nil && l.pendingBytes > memoryMaxBytes+l.largest {
		l.shed()
	}
}

func (r addressed) memory() int { return cap(r.data) + memoryOverhead }

// shed makes room in memory: first by forgetting what has been delivered, and then at the cost of the oldest records.
func (l *Log) shed() {
	l.forget(func(r addressed) bool { return !l.awaited(r) })
	oldest := 0
	for ; l.pendingBytes > memoryMaxBytes*7/8+l.largest; oldest++ {
		for _, a := range l.pending[oldest].to {
			l.cursor(a.cursor).lose(a.seq, a.seq+1)
		}
		l.pendingBytes -= l.pending[oldest].memory()
	}
	l.pending = slices.Delete(l.pending, 0, oldest)
	l.changed()
}

// forget drops records from memory.
func (l *Log) forget(which func(addressed) bool) {
	l.pending, l.pendingBytes = slices.DeleteFunc(l.pending, which), 0
	for _, r := range l.pending {
		l.pendingBytes += r.memory()
	}
}

// awaited reports whether an addressee has yet to read the record.
func (l *Log) awaited(r addressed) bool {
	return slices.ContainsFunc(r.to, func(a address) bool { return a.seq >= l.cursor(a.cursor).first() })
}

// releaseUnsynced lets the cursors read all records, though the disk does not have them.
func (l *Log) releaseUnsynced() {
	var most uint64
	for _, c := range l.cursors {
		most = max(most, c.next-c.released)
		c.release(c.next)
	}
	if most > 0 && !l.pace.releaseWritten {
		l.unsynced += most
		if l.err == nil {
			l.lateAt = time.Now()
			l.changed()
		}
	}
}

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
