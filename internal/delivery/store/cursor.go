package store

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"sort"
)

// windowMaxBytes bounds what a cursor reads ahead, beyond one entry.
const windowMaxBytes = 1 << 20

// Record is one record as a cursor reads it.
type Record struct {
	Seq   uint64 // counts the cursor's records from 0, over all runs
	Stamp Stamp
	Data  []byte // must not be changed
}

// mark is how much a cursor had been given at some point of the log.
type mark struct{ seq, bytes uint64 }

// position is what is stored of a cursor.
type position struct {
	id     uint64
	label  string
	head   uint64 // its reader is done with every number below this
	stored mark   // the end of what has been written for it
	lost   spans  // numbers from head on that will never be read
	note   []byte // its reader's own
}

// first returns the lowest number that may yet be read.
func (p *position) first() uint64 {
	if len(p.lost) > 0 && p.lost[0].from == p.head {
		return p.lost[0].to
	}
	return p.head
}

// Cursor is one reader's place in a log. It numbers the records that are addressed to it, so a loss of any cause shows
// as a jump in the numbers. Peek and Advance are for one goroutine.
type Cursor struct {
	log *Log
	position
	maxBytes  int64
	onRelease func()

	next      uint64 // the number of the next record to be appended
	released  uint64 // numbers below this may be read
	oldest    Stamp  // of the first record in the backlog
	lostCount uint64 // since the store was opened

	// These belong to the reader.
	window      []Record // the records that have been read ahead
	windowBytes int
	read        uint64 // the number after the window's last
	scanner     *scanner
	thinned     bool // its segment had been thinned when the scanner was opened
}

func (l *Log) newCursor(p position) *Cursor {
	l.lastID = max(l.lastID, p.id)
	return &Cursor{log: l, position: p, maxBytes: math.MaxInt64, onRelease: func() {}}
}

// ID is unique within the log, and stays the same for the cursor's life.
func (c *Cursor) ID() uint64 { return c.id }

// Label returns what the cursor was last claimed as. It is empty if damage has taken that.
func (c *Cursor) Label() string { return c.label }

// Note returns the note that the last Advance stored.
func (c *Cursor) Note() []byte { return c.note }

// Claim labels the cursor and bounds its backlog. Call it before the store starts.
// The log calls onRelease when there is more to read. It holds its lock then, so onRelease must neither wait nor call the log.
func (c *Cursor) Claim(label string, maxBytes int64, onRelease func()) {
	c.label = label
	c.maxBytes = maxBytes
	c.onRelease = onRelease
}

// Delete discards the cursor and its backlog. Call it before anything is appended.
func (c *Cursor) Delete() {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.log.cursors = slices.DeleteFunc(c.log.cursors, func(other *Cursor) bool { return other == c })
}

// Stats describes a cursor at one moment.
type Stats struct {
	Head     uint64 // the reader is done with the numbers below this
	Released uint64 // it may read those below this
	Next     uint64 // the number that the next record will get
	Backlog  uint64
	Lost     uint64 // since the store was opened
	Bytes    int64  // of the backlog on disk, to within a segment
	Oldest   Stamp  // zero if there is no backlog, or it has not been peeked at
}

// Stats describes the cursor now. It never touches the disk.
func (c *Cursor) Stats() Stats {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	stats := Stats{Head: c.head, Released: c.released, Next: c.next, Backlog: c.backlog(), Lost: c.lostCount}
	if stats.Backlog > 0 {
		stats.Oldest = c.oldest
		stats.Bytes = c.storedBytes()
	}
	return stats
}

func (c *Cursor) backlog() uint64 { return c.next - c.head - c.lost.count() }

// storedBytes returns what counts against the bound: all that has been written for the cursor, from the start of the
// segment that it is in.
func (c *Cursor) storedBytes() int64 {
	if c.first() >= c.stored.seq {
		return 0
	}
	s := c.log.segments[c.segmentOf(c.first())]
	return int64(c.stored.bytes - s.starts[c.id].bytes)
}

// segmentOf returns the index of the segment that should hold a number which has been written.
func (c *Cursor) segmentOf(seq uint64) int {
	return sort.Search(len(c.log.segments)-1, func(i int) bool { return c.log.end(i, &c.position).seq > seq })
}

// end returns how much a cursor had been given by the end of the segment at index i.
func (l *Log) end(i int, p *position) mark {
	if i == len(l.segments)-1 {
		return p.stored
	}
	return l.segments[i+1].starts[p.id]
}

// release lets the reader have the numbers below upTo.
func (c *Cursor) release(upTo uint64) {
	if upTo > c.released {
		c.released = upTo
		c.onRelease()
	}
}

// lose gives up the numbers in [from, to), and returns how many of them were still awaited.
func (c *Cursor) lose(from, to uint64) uint64 {
	from = max(from, c.head)
	if from >= to {
		return 0
	}
	before := c.lost.count()
	c.lost = c.lost.with(span{from, to})
	newlyLost := c.lost.count() - before
	c.lostCount += newlyLost
	return newlyLost
}

// Peek returns how many records are lost at the head of the backlog, and up to limit consecutive ones that follow them.
// They stay there until Advance.
func (c *Cursor) Peek(limit int) (lost uint64, records []Record, err error) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	if err := c.fillWindow(limit); err != nil {
		return 0, nil, err
	}
	first := c.first()
	run := min(limit, len(c.window))
	laterLosses := c.lost.within(first, c.next)
	if len(laterLosses) > 0 {
		run = int(min(uint64(run), laterLosses[0].from-first))
	}
	return first - c.head, c.window[:run], nil
}

// fillWindow reads ahead until the window has limit records, is full, or has all that is released.
func (c *Cursor) fillWindow(limit int) error {
	for {
		c.dropPassed()
		if len(c.window) >= limit || c.windowBytes >= windowMaxBytes || c.read >= c.released {
			return nil
		}
		if c.read >= c.stored.seq {
			c.readPending()
			continue
		}
		if err := c.readEntry(); err != nil {
			return err
		}
	}
}

// dropPassed takes from the window what is delivered or lost.
func (c *Cursor) dropPassed() {
	first := c.first()
	c.read = max(c.read, first)
	for len(c.window) > 0 && c.window[0].Seq < first {
		c.windowBytes -= len(c.window[0].Data)
		c.window = c.window[1:]
	}
	if len(c.window) > 0 {
		c.oldest = c.window[0].Stamp
	} else {
		c.window = nil // This lets the entries that it pointed into be collected.
	}
}

// readPending reads the records that were released before they were written.
func (c *Cursor) readPending() {
	pending := c.log.pending
	from := len(pending) // The search is from the end, where the unread records are.
	for ; from > 0; from-- {
		if seq, ours := pending[from-1].seqFor(c.id); ours && seq < c.read {
			break
		}
	}
	c.addToWindow(pending[from:], c.released)
	c.skipTo(c.released)
}

// readEntry reads one entry from the disk. It lets go of the log's lock while it does.
func (c *Cursor) readEntry() error {
	i := c.segmentOf(c.read)
	s := *c.log.segments[i]
	end := c.log.end(i, &c.position).seq
	c.log.mu.Unlock()
	e, err := c.entryFrom(s)
	c.log.mu.Lock()
	switch {
	case e != nil:
		c.addToWindow(e.records, end)
	case err == nil || errors.Is(err, fs.ErrNotExist): // The segment has ended early, or is gone.
		c.skipTo(end)
	default:
		return err
	}
	return nil
}

// entryFrom returns the next entry of a segment, or nil at its end.
func (c *Cursor) entryFrom(s segment) (*entry, error) {
	// Thinning puts another file in the segment's place, and s.size is then that one's.
	if c.scanner == nil || c.scanner.segment != s.number || c.thinned != s.thinned {
		c.Close()
		entries, err := c.log.scan(s.number, s.size)
		if err != nil {
			return nil, err
		}
		c.scanner = entries
		c.thinned = s.thinned
	}
	c.scanner.limit = s.size
	return c.scanner.next()
}

// addToWindow adds the cursor's own records that are new to it and numbered below end.
func (c *Cursor) addToWindow(records []addressed, end uint64) {
	for _, r := range records {
		seq, ours := r.seqFor(c.id)
		if !ours || seq < c.read || seq >= end {
			continue
		}
		c.skipTo(seq)
		c.window = append(c.window, Record{Seq: seq, Stamp: r.stamp, Data: r.data})
		c.windowBytes += len(r.data)
		c.read = seq + 1
	}
}

// skipTo counts as lost the numbers below seq that reading should have found by now.
func (c *Cursor) skipTo(seq uint64) {
	missing := c.lose(c.read, seq)
	if missing > 0 {
		c.log.warn("part of a backlog could not be read back and counts as lost; check the disk, and restart gnssd to clear this warning")
	}
	c.read = max(c.read, seq)
}

// Advance takes the numbers below seq off the backlog, and keeps a short note with the new place.
// Both are written within a second but not synced, since losing them costs only repeats.
func (c *Cursor) Advance(seq uint64, note []byte) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.head = max(c.head, seq)
	c.note = note
	c.lost = c.lost.within(c.head, c.next)
	c.dropPassed()
	c.log.wantWrite()
}

// SyncPlace waits, but no longer than an event would, until the last Advance is durable.
func (c *Cursor) SyncPlace() {
	c.log.mu.Lock()
	c.log.wantSync()
	c.log.mu.Unlock()
	_ = c.log.Sync(syncPatience) // Report shows any failure.
}

// Close closes the file that the reader has open.
func (c *Cursor) Close() {
	if c.scanner != nil {
		c.scanner.close()
		c.scanner = nil
	}
}
