package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// The files in the folder.
const (
	storeFile     = "gnssd.db"
	damagedPrefix = storeFile + ".damaged-"
	idFile        = "gateway-id"
	setAsideFile  = "set-aside.jsonl"
	draftSuffix   = ".new" // a file being built; it takes its place by a rename
)

const (
	fileMode = 0o600
	idLength = 12 // base 32, so 60 bits
	// setAsideMaxBytes bounds the set-aside file, its one predecessor, and the lines that wait for it.
	setAsideMaxBytes = 1 << 20
)

var errInUse = errors.New("another gnssd is using it")

// folder is the state folder and the plain files in it. Only the committer changes it.
type folder struct {
	path     string
	handle   atomic.Pointer[os.File] // holds the lock; nothing is written without it
	id       string
	idStored bool
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// lock locks the folder itself, because a lock file could not be made on a read-only disk.
func (f *folder) lock() error {
	if f.handle.Load() != nil {
		return nil
	}
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	handle, err := os.Open(f.path)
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
	f.handle.Store(handle)
	return nil
}

func (f *folder) unlock() {
	if handle := f.handle.Swap(nil); handle != nil {
		// Closing is not enough while a child between fork and exec shares the descriptor.
		_ = syscall.Flock(int(handle.Fd()), syscall.LOCK_UN)
		handle.Close()
	}
}

// rename is durable when it returns.
func (f *folder) rename(from, to string) error {
	if err := os.Rename(f.file(from), f.file(to)); err != nil {
		return err
	}
	return f.handle.Load().Sync()
}

func (f *folder) write(name string, flag int, data []byte) error {
	file, err := os.OpenFile(f.file(name), os.O_WRONLY|os.O_CREATE|flag, fileMode)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Sync()
}

// read returns nothing for a file that is not there.
func (f *folder) read(name string) ([]byte, error) {
	data, err := os.ReadFile(f.file(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	return data, nil
}

func unreadable(err error) error {
	return fmt.Errorf("%w; gnssd's user must be able to read the folder and all that is in it", err)
}

// loadID reads the gateway's id, or makes one. It has a file of its own so as to outlive a damaged store.
func (f *folder) loadID() error {
	data, err := f.read(idFile)
	f.id = string(bytes.TrimSpace(data))
	// It goes into topics and client ids, so anything but letters and digits is taken for damage.
	f.idStored = f.id != "" && strings.Trim(strings.ToLower(f.id), "abcdefghijklmnopqrstuvwxyz0123456789") == ""
	if !f.idStored {
		f.id = strings.ToLower(rand.Text()[:idLength])
	}
	return err
}

func (f *folder) storeID() error {
	if f.idStored {
		return nil
	}
	if err := f.write(idFile+draftSuffix, os.O_TRUNC, []byte(f.id+"\n")); err != nil {
		return err
	}
	err := f.rename(idFile+draftSuffix, idFile)
	f.idStored = err == nil
	return err
}

func (f *folder) appendSetAside(lines []byte) error {
	if len(lines) == 0 {
		return nil
	}
	var size int64
	if info, err := os.Stat(f.file(setAsideFile)); err == nil {
		size = info.Size()
	}
	if size > 0 && size+int64(len(lines)) > setAsideMaxBytes {
		if err := f.rename(setAsideFile, setAsideFile+".1"); err != nil {
			return err
		}
		size = 0
	}
	err := f.write(setAsideFile, os.O_APPEND, lines)
	if err != nil {
		_ = os.Truncate(f.file(setAsideFile), size) // leave no half line for the next try to follow
	}
	return err
}

// setStoreAside moves the store to a name that is not in use, and returns that name.
func (f *folder) setStoreAside() (string, error) {
	for n := 1; ; n++ {
		name := damagedPrefix + strconv.Itoa(n)
		if _, err := os.Lstat(f.file(name)); err != nil {
			return name, f.rename(storeFile, name)
		}
	}
}

func (f *folder) damagedStores() []string {
	var names []string
	entries, _ := os.ReadDir(f.path) // a folder that is not there holds none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), damagedPrefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (f *folder) damageWarning(name string) string {
	return fmt.Sprintf("a damaged store was set aside as %s, with any backlog in it; "+
		"move it out of the folder and restart gnssd to clear this warning", f.file(name))
}
