package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// A bbolt file never shrinks, and every commit rewrites the list of its free pages. So once a backlog
	// has drained, the little that is left is copied to a new file.
	compactFreeBytes = 4 << 20
	compactLiveBytes = 2 << 20

	growBytes = 1 << 20
	// residentPages is how far checkPages goes before it lets go of the pages behind it.
	residentPages = 256

	// maxSetAside keeps a disk that garbles all it is given from being filled with damaged stores.
	maxSetAside = 3
)

// disk is the bbolt file. On a damaged file bbolt panics or faults, perhaps with its own locks held, so calls
// are made one at a time and the first that goes wrong is the last.
type disk struct {
	folder *folder

	mu       sync.Mutex
	db       *bolt.DB // nil until it is needed, and after an error
	file     *os.File // beneath db
	ours     bool     // the file was loaded or made by this run
	checked  bool     // checkPages has passed it
	damaged  bool     // the file is waiting to be set aside
	setAside int      // how many have been, in this run
}

// guard runs use with the file to itself.
func (d *disk) guard(use func() error) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.damaged {
		return errDamaged
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%w: %v", errDamaged, fault)
			d.file.Close() // db.Close could wait for ever; the mapping is left behind
			d.db = nil
		}
		if err != nil {
			// After a failed sync, only the file knows which commit stands.
			d.closeFile()
			d.damaged = errors.Is(err, errDamaged)
		}
	}()
	return use()
}

func (d *disk) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closeFile()
}

func (d *disk) closeFile() {
	if d.db != nil {
		_ = d.db.Close() // every commit has been synced
		d.db = nil
	}
}

// open opens the store, which must exist, unless it is open for that use already.
func (d *disk) open(writable bool) error {
	if d.db != nil && (!writable || !d.db.IsReadOnly()) {
		return nil
	}
	d.closeFile()
	db, err := bolt.Open(d.folder.file(storeFile), fileMode, &bolt.Options{
		ReadOnly: !writable,
		Timeout:  200 * time.Millisecond,
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			d.file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
			return d.file, err
		},
	})
	var errno syscall.Errno
	switch {
	case err == nil:
		db.AllocSize = growBytes
		if d.db = db; writable && !d.checked {
			err = d.inspect(d.checkPages)
			d.checked = err == nil
			return err
		}
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another program has locked %s", storeFile)
	case errors.As(err, &errno) && errno != syscall.EBADF: // bbolt writes to an empty file even when read-only
		return err
	default:
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// checkPages looks for the damage that bbolt does not panic on: a page that claims to be gigabytes long, which
// exhausts memory, and a list of free pages that would have it write beyond the file or over another page. It is for
// a file that has just been opened. It reads about one page in four, and so delays a run's first commit.
func (d *disk) checkPages(tx *bolt.Tx) error {
	pages, free := int(tx.Size()/int64(tx.DB().Info().PageSize)), 0
	for id, evicted := 2, 0; id < pages; id++ {
		if id-evicted >= residentPages {
			d.evict(tx)
			evicted = id
		}
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			free++
			continue
		}
		if page.OverflowCount < 0 || page.OverflowCount >= pages-id {
			return errDamaged
		}
		if page.Type == "freelist" {
			if err := d.checkNumber(id); err != nil {
				return err
			}
		}
		id += page.OverflowCount
	}
	if free != tx.DB().Stats().FreePageN {
		return errDamaged
	}
	return nil
}

// checkNumber checks the number that a page begins with. bbolt does so for all but the list of free pages, and yet
// frees that one by its number.
func (d *disk) checkNumber(id int) error {
	var number [8]byte
	if _, err := d.file.ReadAt(number[:], int64(id)*int64(d.db.Info().PageSize)); err != nil {
		return err
	}
	if binary.NativeEndian.Uint64(number[:]) != uint64(id) {
		return errDamaged
	}
	return nil
}

// openOrCreate opens the store for writing, and reports whether it had to be made.
func (d *disk) openOrCreate() (created bool, err error) {
	if err := d.open(true); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, d.replace(func(db *bolt.DB) error { return db.Update(createBuckets) })
}

// isForeign reports whether there is a store that this run neither loaded nor made, as after a late mount.
func (d *disk) isForeign() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ours {
		return false
	}
	_, err := os.Lstat(d.folder.file(storeFile))
	return err == nil
}

// replace builds a new store beside the old one, so that a full disk or a power cut leaves no half-made one.
func (d *disk) replace(fill func(*bolt.DB) error) error {
	draft := d.folder.file(storeFile + draftSuffix)
	_ = os.Remove(draft) // left by a crash
	defer os.Remove(draft)
	db, err := bolt.Open(draft, fileMode, &bolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return err
	}
	if err := errors.Join(fill(db), db.Sync(), db.Close()); err != nil {
		return err
	}
	d.closeFile()
	d.ours = true
	if err := d.folder.rename(storeFile+draftSuffix, storeFile); err != nil {
		return err
	}
	return d.open(true)
}

func (d *disk) setAsideIfDamaged() (name string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.damaged {
		return "", nil
	}
	if d.setAside == maxSetAside {
		return "", fmt.Errorf("%s keeps being damaged; replace the disk", storeFile)
	}
	if name, err = d.folder.setStoreAside(); errors.Is(err, fs.ErrNotExist) {
		name = "" // somebody has moved it already
	} else if err != nil {
		return "", fmt.Errorf("%s is damaged and cannot be set aside: %w", storeFile, err)
	}
	d.damaged = false
	d.setAside++
	return name, nil
}

func (d *disk) view(read func(*bolt.Tx) error) error {
	return d.guard(func() error {
		if err := d.open(false); err != nil {
			return err
		}
		return d.inspect(read)
	})
}

// load returns what the store holds: nothing, if it is not there or is damaged.
func (d *disk) load() (*image, error) {
	state := &image{cells: map[string][]byte{}}
	err := d.view(state.load)
	d.ours = !errors.Is(err, fs.ErrNotExist)
	switch {
	case !d.ours || errors.Is(err, errDamaged):
		return &image{cells: map[string][]byte{}}, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, unreadable(err)
	}
	return state, err
}

// write makes sure that the store can be written and, if it is behind, commits state.
func (d *disk) write(state *image, changed bool) error {
	return d.guard(func() error {
		created, err := d.openOrCreate()
		if err != nil {
			return err
		}
		if state.written = changed || created; state.written {
			if err := d.db.Update(state.save); err != nil {
				return err
			}
		}
		if err := d.inspect(state.measure); err != nil {
			return err
		}
		stats := d.db.Stats()
		free := int64(stats.FreePageN+stats.PendingPageN) * int64(d.db.Info().PageSize)
		if !state.written || free < compactFreeBytes || state.fileBytes-free > compactLiveBytes {
			return nil
		}
		// The commit stands even if there is no room for a copy, and the next one tries again.
		if d.replace(func(db *bolt.DB) error { return bolt.Compact(db, d.db, 0) }) == nil {
			return d.inspect(state.measure)
		}
		return nil
	})
}

// inspect runs a read-only transaction.
func (d *disk) inspect(read func(*bolt.Tx) error) error {
	return d.db.View(func(tx *bolt.Tx) error {
		info, err := d.file.Stat()
		if err != nil {
			return err
		}
		if info.Size() < tx.Size() {
			return errDamaged // cut short; and evict must not reach past the mapping
		}
		defer d.evict(tx)
		return read(tx)
	})
}

// evict takes the pages that have been touched out of this process's resident set, which would otherwise grow to
// the size of the backlog. They stay in the kernel's cache.
func (d *disk) evict(tx *bolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, d.db.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
}
