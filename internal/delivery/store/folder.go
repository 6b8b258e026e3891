package store

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/gnssd/gnssd/internal/delivery/store/format1"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	draftSuffix  = ".new"    // marks a file that is being built, and will take its place by a rename
	failedSuffix = ".failed" // marks the empty file that says a log's writes are failing
)

var errInUse = errors.New("another gnssd is using it")

// lockedFolder is a real folder that only one gnssd at a time may change. Each change first makes sure of the lock.
// Reading needs none.
type lockedFolder struct {
	durable.Folder

	mu     sync.Mutex
	handle *os.File // holds the lock
	loaded bool     // a store has been read from the folder, so any other that turns up there is not ours
}

func newLockedFolder(path string) *lockedFolder {
	return &lockedFolder{Folder: durable.Folder{Path: path}}
}

// lock locks the folder itself, because a lock file could not be made on a read-only disk.
// If the folder has gone, it makes it again.
func (f *lockedFolder) lock() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle != nil && durable.IsAtItsPath(f.handle) {
		return nil
	}
	f.dropHandle()
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return err
	}
	names, _ := f.List() // If the folder cannot be read, opening it fails below.
	if f.loaded && slices.ContainsFunc(names, holdsState) {
		return errors.New("other state has appeared there since the start, as after a late mount; restart gnssd to use it")
	}
	handle, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		handle.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return errInUse
		}
		return err
	}
	f.handle = handle
	return nil
}

func holdsState(name string) bool { return name == format1.File || isSegment(name) }

func (f *lockedFolder) unlock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dropHandle()
}

func (f *lockedFolder) dropHandle() {
	if f.handle != nil {
		// Closing is not enough while a child between fork and exec shares the descriptor.
		_ = syscall.Flock(int(f.handle.Fd()), syscall.LOCK_UN)
		f.handle.Close()
		f.handle = nil
	}
}

func (f *lockedFolder) Create(name string) (durable.File, error) {
	if err := f.lock(); err != nil {
		return nil, err
	}
	return f.Folder.Create(name)
}

func (f *lockedFolder) Append(name string) (durable.File, error) {
	if err := f.lock(); err != nil {
		return nil, err
	}
	return f.Folder.Append(name)
}

func (f *lockedFolder) Rename(from, to string) error {
	if err := f.lock(); err != nil {
		return err
	}
	return f.Folder.Rename(from, to)
}

func (f *lockedFolder) Remove(name string) error {
	if err := f.lock(); err != nil {
		return err
	}
	return f.Folder.Remove(name)
}
