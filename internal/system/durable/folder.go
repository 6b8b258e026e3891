package durable

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Folder is a Disk that is a real folder.
type Folder struct {
	Path string
	// FileMode is given to new files. If it is zero, only their owner can read them.
	FileMode fs.FileMode
}

func (f Folder) pathOf(name string) string { return filepath.Join(f.Path, name) }

// List returns no names for a folder that is not there.
func (f Folder) List() (names []string, err error) {
	entries, err := os.ReadDir(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Size returns a file's length in bytes.
func (f Folder) Size(name string) (int64, error) {
	info, err := os.Stat(f.pathOf(name))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Open opens a file for reading.
func (f Folder) Open(name string) (File, error) { return f.open(name, os.O_RDONLY) }

// Create opens an empty file for writing.
func (f Folder) Create(name string) (File, error) {
	return f.open(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
}

// Append opens a file for writing at its end.
func (f Folder) Append(name string) (File, error) {
	return f.open(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
}

func (f Folder) open(name string, flag int) (File, error) {
	file, err := os.OpenFile(f.pathOf(name), flag, cmp.Or(f.FileMode, 0o600))
	if err != nil {
		return nil, err
	}
	return realFile{file}, nil
}

// Rename replaces any file that has the new name.
func (f Folder) Rename(from, to string) error { return os.Rename(f.pathOf(from), f.pathOf(to)) }

// Remove deletes a file.
func (f Folder) Remove(name string) error { return os.Remove(f.pathOf(name)) }

// Sync makes the folder's list of names durable.
func (f Folder) Sync() error {
	folder, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Space returns the free bytes and the size of the folder's file system.
func (f Folder) Space() (free, total int64, err error) {
	folder, err := os.Open(f.Path)
	if err != nil {
		return 0, 0, err
	}
	defer folder.Close()
	return SpaceOf(folder)
}

// SpaceOf returns the free bytes and the size of the file system that holds an open file or folder.
func SpaceOf(file *os.File) (free, total int64, err error) {
	var disk unix.Statfs_t
	err = unix.Fstatfs(int(file.Fd()), &disk)
	block := int64(disk.Bsize) //nolint:unconvert // it is 32 bits wide on ARM
	return int64(disk.Bavail) * block, int64(disk.Blocks) * block, err
}

type realFile struct{ *os.File }

// Sync fails for a file that has been deleted or replaced, since nothing in it would be found again.
func (f realFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	if !IsAtItsPath(f.File) {
		return fmt.Errorf("%s: %w", f.Name(), fs.ErrNotExist)
	}
	return nil
}

// IsAtItsPath reports whether the path by which a file was opened still leads to it.
func IsAtItsPath(file *os.File) bool {
	open, err := file.Stat()
	named, namedErr := os.Stat(file.Name())
	return err == nil && namedErr == nil && os.SameFile(open, named)
}
