package store

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// tailMaxBytes bounds a queue's entries that are not on disk yet. Past it the oldest of them are lost.
	tailMaxBytes = 4 << 20
	// tailUrgentBytes brings the commit forward.
	tailUrgentBytes = tailMaxBytes / 8
	// entryOverhead is what an entry takes in memory beside its data.
	entryOverhead = 48
)

// Entry is one item of a queue.
type Entry struct {
	Seq       uint64 // counts the queue's entries from 0, over all runs
	UnixMicro int64  // when it was added, by the wall clock
	Data      []byte // must not be changed
}

// Queue is a durable first-in, first-out queue for one reader. Past its bound it loses its oldest entries,
// and tells the reader how many in their place.
type Queue struct {
	store *Store
	id    uint64
	header
	maxBytes int64
	wake     func()

	posted    bool    // it is filled by Post, not Append
	readable  uint64  // the reader may see numbers below this: they are safe from kill -9, or cannot be made so
	inJournal uint64  // what readable becomes when the journal's current write ends
	front     []Entry // read ahead from disk
	tail      []Entry // not on disk yet
	tailBytes int64
	diskBytes int64
	oldest    int64 // about when the oldest entry was added, in microseconds; 0 until it has been read

	done, rejected, lost uint64
}

// Stats describes a queue at one moment. Done, Rejected and Lost count from when the store was opened; with
// Backlog they add up to the entries that were found then or added since.
type Stats struct {
	Backlog, Done, Rejected, Lost uint64
	Oldest                        time.Time // zero if there is no backlog, or it has not been peeked at
	Bytes                         int64
	Head, Next                    uint64 // the numbers that the reader has reached, and that the next entry will get
}

// Queues returns every queue.
func (s *Store) Queues() []*Queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.queues)
}

// NewQueue returns an empty queue.
func (s *Store) NewQueue() *Queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.touch()
	return s.addQueue(rand.Uint64(), header{})
}

func (s *Store) addQueue(id uint64, h header) *Queue {
	q := &Queue{store: s, id: id, header: h, readable: h.next, maxBytes: math.MaxInt64, wake: func() {}}
	s.queues = append(s.queues, q)
	return q
}

// ID is random, and stays the same for the queue's life.
func (q *Queue) ID() uint64 { return q.id }

// Label returns what the queue's last owner wrote on it.
func (q *Queue) Label() string {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	return q.label
}

// Claim labels the queue and bounds it; until then it has no bound. The store calls wake when entries become
// readable, with its lock held: wake must neither wait nor call the store.
func (q *Queue) Claim(label string, maxBytes int64, wake func()) {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	if label != q.label || q.diskBytes > maxBytes {
		q.store.touch()
	}
	q.label, q.maxBytes, q.wake = label, maxBytes, wake
}

// Delete discards the queue and all that it holds.
func (q *Queue) Delete() {
	s := q.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues = slices.DeleteFunc(s.queues, func(other *Queue) bool { return other == q })
	s.touch()
}

// Append adds an entry and keeps data. It never waits. The entry can be read once it is committed, or at
// once while commits fail.
func (q *Queue) Append(at time.Time, data []byte) {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	q.push(Entry{Seq: q.next, UnixMicro: at.UnixMicro(), Data: data})
	if q.store.commit.err != nil {
		q.release(q.next)
	}
}

func (q *Queue) push(e Entry) {
	if len(q.kept) == 0 {
		q.oldest = e.UnixMicro
	}
	q.kept.add(e.Seq)
	q.next, q.newest = e.Seq+1, e.UnixMicro
	q.tail = append(q.tail, e)
	q.tailBytes += e.memory()
	for q.tailBytes > tailMaxBytes && len(q.tail) > 1 {
		q.lose(q.tail[0].Seq, q.tail[1].Seq)
		q.trimTail(q.tail[1].Seq)
	}
	q.store.touch()
	if q.tailBytes > tailUrgentBytes {
		q.store.schedule(dueNow)
	}
}

func (e Entry) memory() int64 { return int64(cap(e.Data)) + entryOverhead }

// trimTail forgets the entries in memory below seq.
func (q *Queue) trimTail(seq uint64) {
	rest := from(q.tail, seq)
	gone := q.tail[:len(q.tail)-len(rest)]
	for _, e := range gone {
		q.tailBytes -= e.memory()
	}
	clear(gone)
	q.tail = rest
}

// from returns the entries numbered seq and above, or nil, so that an array that is used up can be collected.
func from(entries []Entry, seq uint64) []Entry {
	i, _ := slices.BinarySearchFunc(entries, seq, func(e Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
	if i == len(entries) {
		return nil
	}
	return entries[i:]
}

func (q *Queue) lose(from, to uint64) {
	if n := q.kept.remove(from, to); n > 0 {
		q.lost += n
		q.store.touch()
	}
}

func (q *Queue) release(upTo uint64) {
	if upTo > q.readable {
		q.readable = upTo
		q.wake()
	}
}

// Pending reports whether Peek has something to give.
func (q *Queue) Pending() bool {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	return q.head < q.readable
}

// Loss stands for the entries numbered From up to To, which the reader will never see.
type Loss struct {
	From, To  uint64
	UnixMicro int64 // when the entry after them was added or, if there is none, the last of them
}

// Peek returns the head of the queue and leaves it there: either a loss, or up to limit consecutive entries
// appended to dst. It reads the disk if the head is there.
func (q *Queue) Peek(dst []Entry, limit int) ([]Entry, *Loss, error) {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	for q.head < q.readable {
		if len(q.kept) == 0 {
			return dst, &Loss{From: q.head, To: q.next, UnixMicro: q.newest}, nil
		}
		first := q.kept[0]
		entries := q.inMemory(first.from)
		if entries == nil {
			if err := q.readAhead(first.from); err != nil {
				return dst, nil, err
			}
			continue
		}
		q.oldest = entries[0].UnixMicro
		if first.from > q.head {
			return dst, &Loss{From: q.head, To: first.from, UnixMicro: q.oldest}, nil
		}
		n := min(min(first.to, q.readable)-first.from, uint64(min(limit, len(entries))))
		return append(dst, entries[:n]...), nil, nil
	}
	return dst, nil, nil
}

// inMemory returns entries that start with seq, or nil if it is only on disk.
func (q *Queue) inMemory(seq uint64) []Entry {
	for _, part := range [...][]Entry{q.front, q.tail} {
		if entries := from(part, seq); entries != nil && entries[0].Seq == seq {
			return entries
		}
	}
	return nil
}

// readAhead fills front from seq on, releasing the lock meanwhile. What should be on disk and is not is lost.
func (q *Queue) readAhead(seq uint64) error {
	s, stored := q.store, q.next
	if len(q.tail) > 0 {
		stored = q.tail[0].Seq
	}
	s.mu.Unlock()
	found, err := s.disk.read(q.id, seq)
	s.mu.Lock()
	if err != nil {
		return s.folder.failure(err)
	}
	lostBefore := q.lost
	q.front = from(found.entries, seq)
	q.lose(seq, min(found.first, stored))
	// A commit in progress may have deleted them for the bound, which is no damage.
	if found.damaged != nil || q.lost > lostBefore && !s.commit.running {
		s.noteUnreadable(found.damaged)
	}
	return nil
}

// Done takes all numbers below seq off the queue. It is durable with the next commit.
func (q *Queue) Done(seq uint64) {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	q.done += q.advance(seq)
}

// Reject is Done for entries that the reader could not use; they are counted apart.
func (q *Queue) Reject(seq uint64) {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	q.rejected += q.advance(seq)
}

func (q *Queue) advance(seq uint64) (removed uint64) {
	if seq <= q.head {
		return 0
	}
	q.head = seq
	q.front = from(q.front, seq)
	q.trimTail(seq)
	q.store.touch()
	if entries := q.inMemory(seq); entries != nil {
		q.oldest = entries[0].UnixMicro
	}
	return q.kept.remove(0, seq)
}

// Stats never touches the disk.
func (q *Queue) Stats() Stats {
	q.store.mu.Lock()
	defer q.store.mu.Unlock()
	stats := Stats{Backlog: q.kept.count(), Done: q.done, Rejected: q.rejected, Lost: q.lost, Bytes: q.diskBytes, Head: q.head, Next: q.next}
	if stats.Backlog > 0 && q.oldest != 0 {
		stats.Oldest = time.UnixMicro(q.oldest)
	}
	return stats
}
