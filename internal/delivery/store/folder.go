package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

const (
	draftSuffix  = ".new" // of a file being built, which takes its place by a rename
	failedSuffix = ".failed"
)

// Disk is one folder of files. Tests put power cuts behind it.
type Disk interface {
	List() ([]string, error)
	Size(name string) (int64, error)
	Open(name string) (File, error)   // to read
	Create(name string) (File, error) // to write, from empty
	Append(name string) (File, error) // to write at the end, creating it if need be
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes the folder's list of names durable.
	Sync() error
}

// File is an open file. Sync fails with fs.ErrNotExist once its name no longer leads to it.
type File interface {
	io.ReaderAt
	io.WriteCloser
	Sync() error
}

// Replace has fill write a draft, and then durably gives that the name.
func Replace(disk Disk, draft, name string, fill func(File) error) error {
	file, err := disk.Create(draft)
	if err != nil {
		return err
	}
	if err = cmp.Or(fill(file), file.Sync(), file.Close()); err == nil {
		err = disk.Rename(draft, name)
	}
	if err != nil {
		_ = disk.Remove(draft) // err says more
		return err
	}
	return disk.Sync()
}

func createEmpty(disk Disk, name string) error {
	file, err := disk.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), disk.Sync())
}

func writing(data []byte) func(File) error {
	return func(f File) error {
		_, err := f.Write(data)
		return err
	}
}

var errInUse = errors.New("another gnssd is using it")

// Folder is a real folder. It is changed only under a lock, which the first change takes.
type Folder struct {
	Path string

	mu     sync.Mutex
	handle *os.File // holds the lock
	loaded bool     // a store has been read from it, so another that turns up is not ours
}

func (f *Folder) file(name string) string { return filepath.Join(f.Path, name) }

// lock locks the folder itself, because a lock file could not be made on a read-only disk.
// If the folder has gone, it makes it again.
func (f *Folder) lock() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.handle != nil && isAtItsPath(f.handle) {
		return nil
	}
	f.release()
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return err
	}
	if names, _ := f.List(); f.loaded && slices.ContainsFunc(names, holdsState) {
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

func holdsState(name string) bool { return name == format1File || isSegment(name) }

func (f *Folder) unlock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release()
}

func (f *Folder) release() {
	if f.handle != nil {
		// Closing is not enough while a child between fork and exec shares the descriptor.
		_ = syscall.Flock(int(f.handle.Fd()), syscall.LOCK_UN)
		f.handle.Close()
		f.handle = nil
	}
}

func isAtItsPath(file *os.File) bool {
	open, err := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return err == nil && namedErr == nil && os.SameFile(open, named)
}

// List returns no names for a folder that is not there.
func (f *Folder) List() (names []string, err error) {
	entries, err := os.ReadDir(f.Path)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// Size is part of Disk, as are the methods that follow.
func (f *Folder) Size(name string) (int64, error) {
	info, err := os.Stat(f.file(name))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Open needs no lock.
func (f *Folder) Open(name string) (File, error) { return f.open(name, os.O_RDONLY) }

// Create makes a file that only its owner can read.
func (f *Folder) Create(name string) (File, error) {
	return f.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

// Append does likewise.
func (f *Folder) Append(name string) (File, error) {
	return f.open(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
}

func (f *Folder) open(name string, flag int) (File, error) {
	if flag != os.O_RDONLY {
		if err := f.lock(); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(f.file(name), flag, 0o600)
	if err != nil {
		return nil, err
	}
	return realFile{file}, nil
}

// Rename replaces any file named to.
func (f *Folder) Rename(from, to string) error {
	if err := f.lock(); err != nil {
		return err
	}
	return os.Rename(f.file(from), f.file(to))
}

// Remove deletes a file.
func (f *Folder) Remove(name string) error {
	if err := f.lock(); err != nil {
		return err
	}
	return os.Remove(f.file(name))
}

// Sync syncs the folder itself.
func (f *Folder) Sync() error {
	folder, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

type realFile struct{ *os.File }

func (f realFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	if !isAtItsPath(f.File) {
		return fmt.Errorf("%s: %w", f.Name(), fs.ErrNotExist)
	}
	return nil
}
