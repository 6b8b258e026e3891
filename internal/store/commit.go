package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// commitAfter groups changes to spare flash, and leaves the commit itself a tenth of the promised second.
	commitAfter = 900 * time.Millisecond
	retryAfter  = 5 * time.Second
	// stalledAfter is how long a commit may take before the disk counts as failed.
	stalledAfter = 5 * time.Second
)

// due is when the next commit starts.
type due int

const (
	dueNever due = iota
	dueSoon
	dueNow
	dueOnRetry // the last one failed; nothing brings this forward
)

// commitState is how far the disk has followed memory.
type commitState struct {
	timer   *time.Timer
	due     due
	running bool
	ended   chan struct{} // closed and replaced when a commit ends or stalls

	changes, committed uint64 // counts of changes: made, and on disk
	serial             uint64 // the last post on disk
	err                error
	count              uint64
	fileBytes          int64
}

// touch notes a change.
func (s *Store) touch() {
	s.commit.changes++
	s.schedule(dueSoon)
}

func (s *Store) schedule(d due) {
	if d > s.commit.due {
		s.commit.due = d
		s.commit.timer.Reset([...]time.Duration{dueSoon: commitAfter, dueNow: 0, dueOnRetry: retryAfter}[d])
	}
}

// Sync waits until all changes so far are durable, or limit has passed. While commits fail it returns at once.
func (s *Store) Sync(limit time.Duration) error {
	timeout := time.After(limit)
	s.mu.Lock()
	defer s.mu.Unlock()
	for wanted := s.commit.changes; s.commit.committed < wanted; {
		if s.commit.err != nil {
			return s.commit.err
		}
		s.schedule(dueNow)
		ended := s.commit.ended
		s.mu.Unlock()
		select {
		case <-ended:
			s.mu.Lock()
		case <-timeout:
			s.mu.Lock()
			return s.stalledError()
		}
	}
	return nil
}

func (s *Store) commitChanges() {
	for {
		select {
		case <-s.commit.timer.C:
			_ = s.flush() // Report has the error
		case <-s.closing:
			return
		}
	}
}

// flush commits a snapshot of memory.
func (s *Store) flush() error {
	s.mu.Lock()
	state, changes, setAside := s.snapshot(), s.commit.changes, s.setAside
	changed := changes != s.commit.committed
	s.commit.timer.Stop()
	s.commit.due, s.commit.running = dueNever, true
	s.mu.Unlock()

	watchdog := time.AfterFunc(stalledAfter, s.noteStall)
	err := s.write(state, setAside, changed)
	watchdog.Stop()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit.running = false
	if err != nil {
		s.schedule(dueOnRetry)
		s.conclude(s.folder.failure(err))
		return s.commit.err
	}
	s.commit.committed, s.commit.serial = changes, state.serial
	s.apply(state)
	s.conclude(nil)
	return nil
}

func (s *Store) snapshot() *image {
	state := &image{serial: s.journal.serial, cells: maps.Clone(s.cells)}
	for _, q := range s.queues {
		h := q.header
		h.kept = slices.Clone(h.kept)
		state.queues = append(state.queues, &queueImage{id: q.id, header: h, added: slices.Clone(q.tail), maxBytes: q.maxBytes})
	}
	return state
}

// write does a commit's I/O. Lines that were set aside go first: the commit forgets their records.
func (s *Store) write(state *image, setAside []byte, changed bool) error {
	if s.disk.isForeign() {
		s.folder.unlock() // so that its journal is left alone too
		return fmt.Errorf("%s appeared after the start; restart gnssd to use it", storeFile)
	}
	if err := s.folder.lock(); err != nil {
		return err
	}
	if err := s.folder.storeID(); err != nil {
		return err
	}
	if err := s.folder.appendSetAside(setAside); err != nil {
		return err
	}
	s.mu.Lock()
	s.setAside = append([]byte(nil), s.setAside[len(setAside):]...)
	s.mu.Unlock()

	for {
		damaged, err := s.disk.setAsideIfDamaged()
		if err != nil {
			return err
		}
		if damaged != "" {
			s.Warn(s.folder.damageWarning(damaged))
		}
		if err := s.disk.write(state, changed); !errors.Is(err, errDamaged) {
			return err
		}
	}
}

// apply brings memory in line with a commit that succeeded.
func (s *Store) apply(state *image) {
	s.commit.fileBytes = state.fileBytes
	if !state.written {
		return
	}
	s.commit.count++
	for _, stored := range state.queues {
		if q := s.queueByID(stored.id); q != nil {
			q.lose(0, stored.deletedBelow)
			q.trimTail(stored.next)
			q.release(stored.next)
			q.diskBytes = stored.bytes
		}
	}
	if state.unfinished {
		s.touch()
		s.schedule(dueNow)
	}
}

func (s *Store) queueByID(id uint64) *Queue {
	for _, q := range s.queues {
		if q.id == id {
			return q
		}
	}
	return nil
}

func (s *Store) noteStall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.commit.running {
		s.conclude(s.stalledError())
	}
}

// conclude publishes the outcome of a commit. If it failed, readers stop waiting for the disk.
func (s *Store) conclude(err error) {
	s.commit.err = err
	if err != nil {
		s.releaseAll()
	}
	close(s.commit.ended)
	s.commit.ended = make(chan struct{})
	signal(s.changed)
}

func (s *Store) releaseAll() {
	for _, q := range s.queues {
		q.release(q.next)
	}
}

func (s *Store) stalledError() error { return s.folder.failure(errors.New("the disk does not answer")) }

func (f *folder) failure(err error) error { return fmt.Errorf("state_dir %s: %w", f.path, err) }
