package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"time"
)

const (
	// journalPatience is how long readers wait for a write to the journal, which takes microseconds unless the
	// disk hangs. It is long enough that a starved CPU is not taken for that.
	journalPatience = 250 * time.Millisecond
	// unwrittenMaxBytes bounds the posts that wait for the journal.
	unwrittenMaxBytes = 2 << 20
)

// Addition is one entry for Post.
type Addition struct {
	Queue *Queue
	Data  []byte
}

// journalState is the part of the journal that Post shares with the goroutine that writes it.
type journalState struct {
	wake      chan struct{}
	serial    uint64 // counts posts over all runs
	unwritten []byte
	posts     uint64 // in unwritten
	writing   bool
	stuck     bool // the write in progress has outlasted journalPatience
	skipped   uint64
}

// Post sets a cell and adds entries, keeping their data, so that after a crash all of it holds or none does.
// It never waits. The entries can be read as soon as the journal has them, which kill -9 cannot undo.
func (s *Store) Post(cell *Cell, value []byte, additions []Addition) {
	now := time.Now().UnixMicro()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.setCell(cell.name, value) && len(additions) == 0 {
		return
	}
	j := &s.journal
	j.serial++
	p := post{serial: j.serial, committed: s.commit.serial, cell: cell.name, value: value}
	for _, a := range additions {
		q := a.Queue
		e := Entry{Seq: q.next, UnixMicro: now, Data: a.Data}
		p.entries = append(p.entries, postedEntry{queue: q.id, label: q.label, head: q.head, Entry: e})
		q.push(e)
		q.posted = true
		if j.stuck {
			q.release(q.next)
		}
	}
	if len(j.unwritten) >= unwrittenMaxBytes {
		j.skipped++
		return
	}
	j.unwritten = appendBytes(j.unwritten, p.encode())
	j.posts++
	signal(j.wake)
}

// writeJournal is a goroutine of its own so that a write that hangs holds up nothing else.
func (s *Store) writeJournal(files *journalFiles) {
	defer files.close()
	j := &s.journal
	for {
		select {
		case <-j.wake:
		case <-s.closing:
			return
		}
		s.mu.Lock()
		data, posts, serial, committed := j.unwritten, j.posts, j.serial, s.commit.serial
		j.unwritten, j.posts, j.writing = nil, 0, true
		for _, q := range s.queues {
			if q.posted {
				q.inJournal = q.next
			}
		}
		s.mu.Unlock()

		watchdog := time.AfterFunc(journalPatience, s.noteStuckJournal)
		err := files.append(data, serial, committed)
		watchdog.Stop()

		s.mu.Lock()
		j.writing, j.stuck = false, false
		if err != nil {
			j.skipped += posts
			s.schedule(dueNow) // either the commit makes up for it, or it fails too and is reported
		}
		for _, q := range s.queues {
			q.release(q.inJournal)
		}
		s.mu.Unlock()
	}
}

func (s *Store) noteStuckJournal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal.writing {
		s.journal.stuck = true
		s.releaseAll()
	}
}

// fold applies the posts that the journal has and the store lacks.
func (s *Store) fold(posts []post) {
	slices.SortFunc(posts, func(a, b post) int { return cmp.Compare(a.serial, b.serial) })
	if len(posts) > 0 {
		// If the store is gone, this keeps events that were dealt with long ago from being delivered again.
		s.journal.serial = max(s.journal.serial, posts[len(posts)-1].committed)
	}
	for _, p := range posts {
		if p.serial <= s.journal.serial {
			continue
		}
		s.journal.serial = p.serial
		s.setCell(p.cell, p.value)
		s.touch()
		for _, e := range p.entries {
			q := s.queueByID(e.queue)
			if q == nil {
				q = s.addQueue(e.queue, header{})
			}
			if e.Seq < q.next {
				continue // the journal is not this store's: somebody has put back a copy of one of them
			}
			q.label = e.label
			q.advance(e.head)
			e.Data = bytes.Clone(e.Data)
			q.push(e.Entry)
		}
	}
	s.releaseAll()
}

// post is one call of Post as the journal holds it.
type post struct {
	serial    uint64
	committed uint64 // the last post that the store held then
	cell      string
	value     []byte
	entries   []postedEntry
}

// postedEntry says enough of its queue to rebuild one that no commit has stored.
type postedEntry struct {
	queue uint64
	label string
	head  uint64
	Entry
}

func (p *post) encode() []byte {
	b := make([]byte, 0, 512)
	b = binary.AppendUvarint(binary.AppendUvarint(b, p.serial), p.committed)
	b = appendBytes(appendBytes(b, p.cell), p.value)
	for _, e := range p.entries {
		b = appendBytes(binary.AppendUvarint(b, e.queue), e.label)
		b = binary.AppendUvarint(binary.AppendUvarint(b, e.head), e.Seq)
		b = appendBytes(binary.AppendVarint(b, e.UnixMicro), e.Data)
	}
	return seal(b)
}

func decodePost(sealed []byte) (post, error) {
	d := decodeSealed(sealed)
	p := post{serial: d.uint(), committed: d.uint(), cell: string(d.bytes()), value: d.bytes()}
	for d.more() {
		p.entries = append(p.entries, postedEntry{
			queue: d.uint(), label: string(d.bytes()), head: d.uint(),
			Entry: Entry{Seq: d.uint(), UnixMicro: d.int(), Data: d.bytes()},
		})
	}
	return p, d.err
}
