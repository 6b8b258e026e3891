// Package store owns the state folder: small named cells and durable queues, kept in one bbolt file.
//
// Memory holds the truth and the disk follows it. A change is made in memory, and one goroutine commits all
// that has changed, in one transaction, within a second. So a caller never waits for the disk unless it asks
// to, and a disk that is full, read-only or hung costs durability, which Report shows, and not the flow.
// Post also goes through a journal, so that what a reader has seen survives kill -9 without waiting for a sync.
//
// The store never deletes a damaged file, and neither writes nor wakes while nothing changes.
package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
)

// closeWithin bounds the last commit, so that a hung disk cannot hold up a stop.
const closeWithin = time.Second

// Store is one state folder. It is safe for concurrent use.
type Store struct {
	folder  *folder
	disk    *disk
	changed chan struct{}
	closing chan struct{}
	workers sync.WaitGroup

	mu       sync.Mutex // guards what follows and every Queue; never held across I/O
	cells    map[string][]byte
	queues   []*Queue
	journal  journalState
	commit   commitState
	warnings []string

	setAside        []byte // lines on their way to the set-aside file
	setAsideDropped uint64
}

// Open loads the state in dir, which it creates if need be. It fails if another gnssd holds the folder, or if
// a store is there that it may not or cannot read. It does not fail because nothing can be written.
func Open(dir string) (*Store, error) {
	f := &folder{path: dir}
	if err := f.lock(); errors.Is(err, errInUse) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("state_dir %s: %w; give each gnssd a folder of its own", dir, err)
	}
	s := &Store{
		folder:  f,
		disk:    &disk{folder: f},
		changed: make(chan struct{}, 1),
		closing: make(chan struct{}),
		cells:   map[string][]byte{},
		journal: journalState{wake: make(chan struct{}, 1)},
		// The first commit is at once: it finds out whether the disk takes writes.
		commit: commitState{timer: time.NewTimer(0), due: dueNow, ended: make(chan struct{})},
	}
	files, err := s.load()
	if err != nil {
		s.disk.close()
		f.unlock()
		return nil, fmt.Errorf("state_dir %s: %w", dir, err)
	}
	s.workers.Go(func() { s.writeJournal(files) })
	s.workers.Go(s.commitChanges)
	return s, nil
}

func (s *Store) load() (*journalFiles, error) {
	if err := s.folder.loadID(); err != nil {
		return nil, err
	}
	state, err := s.disk.load()
	if err != nil {
		return nil, err
	}
	for _, name := range s.folder.damagedStores() {
		s.warn(s.folder.damageWarning(name))
	}
	s.cells, s.journal.serial, s.commit.serial = state.cells, state.serial, state.serial
	for _, stored := range state.queues {
		q := s.addQueue(stored.id, stored.header)
		q.diskBytes = stored.bytes
	}
	files, posts, err := readJournal(s.folder)
	if err != nil {
		return nil, err
	}
	s.fold(posts)
	if s.disk.damaged && len(s.queues) == 0 {
		s.setCell(DamageCell, []byte{1})
	}
	return files, nil
}

// GatewayID is random, made at the first start and kept in the folder.
func (s *Store) GatewayID() string { return s.folder.id }

// Changed fires after a commit has ended or stalled, when Report and the queues' losses are worth another look.
// It is for one reader.
func (s *Store) Changed() <-chan struct{} { return s.changed }

// Warn adds a warning to Report for as long as the store is open.
func (s *Store) Warn(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warn(warning)
}

func (s *Store) warn(warning string) {
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
		signal(s.changed)
	}
}

// Report never touches the disk.
func (s *Store) Report() figures.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := figures.Store{
		Warnings:        slices.Clone(s.warnings),
		Bytes:           s.commit.fileBytes,
		Commits:         s.commit.count,
		Unjournaled:     s.journal.skipped,
		SetAsideDropped: s.setAsideDropped,
	}
	if s.commit.err != nil {
		r.Error = s.commit.err.Error()
	}
	return r
}

// Close commits what is left and releases the folder, within a second. Its error says that changes were lost.
// It must be called once.
func (s *Store) Close() error {
	close(s.closing)
	closed := make(chan error, 1)
	go func() {
		s.workers.Wait()
		err := s.flush()
		if err == nil {
			removeJournal(s.folder)
		}
		s.disk.close()
		s.folder.unlock()
		closed <- err
	}()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeWithin):
		return s.stalledError()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
