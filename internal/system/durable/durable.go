// Package durable owns the way in which gnssd replaces a file: write a draft, sync it, rename it, and sync the folder.
//
// After a power cut the name leads to the old content or the new, and never to part of either. Once Replace has returned
// nil, it leads to the new. The package takes no locks, makes no folders, and knows nothing of what files hold.
package durable

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
)

// Disk is one folder of files. Folder is the real one, and package durabletest has one that loses power.
type Disk interface {
	List() ([]string, error)
	Size(name string) (int64, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Create opens an empty file for writing, in place of any other of that name.
	Create(name string) (File, error)
	// Append opens a file for writing at its end, and creates it if need be.
	Append(name string) (File, error)
	// Rename replaces any file that has the new name.
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes the folder's list of names durable.
	Sync() error
	// Space returns the free bytes and the size of the file system. The size is 0 if it does not tell.
	Space() (free, total int64, err error)
}

// File is an open file. Sync fails with fs.ErrNotExist once the file's name no longer leads to it.
type File interface {
	io.ReaderAt
	io.WriteCloser
	Sync() error
}

// Replace has fill write a file named draft, and then durably renames that to name. If fill fails, the draft is removed,
// the old file stays, and fill's error is returned. A power cut may leave the draft behind, for the next call to write over.
func Replace(disk Disk, draft, name string, fill func(io.Writer) error) error {
	file, err := disk.Create(draft)
	if err != nil {
		return err
	}
	err = fillAndClose(file, fill)
	if err == nil {
		err = disk.Rename(draft, name)
	}
	if err != nil {
		_ = disk.Remove(draft) // The first error is the one that explains the failure.
		return err
	}
	return disk.Sync()
}

func fillAndClose(file File, fill func(io.Writer) error) error {
	err := fill(file)
	if err == nil {
		err = file.Sync()
	}
	closeErr := file.Close()
	return cmp.Or(err, closeErr)
}

// WriteFile is Replace for content that is in memory.
func WriteFile(disk Disk, draft, name string, data []byte) error {
	return Replace(disk, draft, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReadFile returns a file's content, or nil if there is no such file.
func ReadFile(disk Disk, name string) ([]byte, error) {
	file, err := disk.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(Reader(file))
}

// Reader reads a file from its start.
func Reader(file File) io.Reader { return io.NewSectionReader(file, 0, 1<<62) }

// CreateEmpty durably makes an empty file. It works on a full disk too, since such a file needs no room.
func CreateEmpty(disk Disk, name string) error {
	file, err := disk.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), disk.Sync())
}

// RemoveIfThere removes a file. It is no error if there is none.
func RemoveIfThere(disk Disk, name string) error {
	err := disk.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
