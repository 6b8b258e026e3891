// Package durabletest is a disk in memory that can fill up, hang, rot and lose power. Only tests may import it.
package durabletest

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/system/durable"
)

// sectorBytes is what reaches the disk as a whole. It is far smaller than a real one, so that short entries tear too.
const sectorBytes = 64

// Disk is a durable.Disk that remembers what has been synced.
type Disk struct {
	// OnChange, if set before use, is called after each change and each sync.
	OnChange func()

	mu       sync.Mutex
	names    map[string]*inode
	durable  map[string]*inode
	unsynced []func(names map[string]*inode) // changes that durable has yet to get
	room     int
	total    int64
	syncTime time.Duration
}

type inode struct {
	data   []byte
	synced int
}

// New returns a disk that holds these files durably.
func New(files map[string][]byte) *Disk {
	d := &Disk{names: map[string]*inode{}, room: math.MaxInt}
	for name, data := range files {
		d.names[name] = &inode{data: bytes.Clone(data), synced: len(data)}
	}
	d.durable = maps.Clone(d.names)
	return d
}

// SetRoom fills the disk but for so many bytes. Empty files can still be made.
func (d *Disk) SetRoom(room int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = room
}

// SetTotal sets the size that Space reports, which is 0 until then.
func (d *Disk) SetTotal(total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total = total
}

// SetSyncTime makes each sync of a file take that long.
func (d *Disk) SetSyncTime(t time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.syncTime = t
}

// Files returns what a kill would leave.
func (d *Disk) Files() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	files := map[string][]byte{}
	for name, n := range d.names {
		files[name] = bytes.Clone(n.data)
	}
	return files
}

// Cut returns what a power cut might leave. Any of the unsynced changes to names may hold. A file may end anywhere in
// its unsynced part, and any sector of that may be zeros or noise, as if later ones had been written first.
func (d *Disk) Cut(random *rand.Rand) map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	names := maps.Clone(d.durable)
	for _, change := range d.unsynced {
		if random.IntN(2) == 0 {
			change(names)
		}
	}
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		n := names[name]
		ends := []int{n.synced, len(n.data), len(n.data), n.synced + random.IntN(len(n.data)-n.synced+1)}
		data := bytes.Clone(n.data[:ends[random.IntN(len(ends))]])
		for range random.IntN(3) {
			from := n.synced + random.IntN(len(data)-n.synced+1)
			noise := byte(random.IntN(2))
			for i := from; i < min(from+sectorBytes, len(data)); i++ {
				data[i] = noise * byte(random.Uint32())
			}
		}
		files[name] = data
	}
	return files
}

func (d *Disk) change(do func() error) error {
	d.mu.Lock()
	err := do()
	d.mu.Unlock()
	if d.OnChange != nil {
		d.OnChange()
	}
	return err
}

func (d *Disk) changeNames(change func(names map[string]*inode)) {
	change(d.names)
	d.unsynced = append(d.unsynced, change)
}

// List is part of durable.Disk, as are the methods that follow.
func (d *Disk) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// Size includes what is not synced.
func (d *Disk) Size(name string) (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return 0, fs.ErrNotExist
	}
	return int64(len(d.names[name].data)), nil
}

// Open gives a file that outlives its name.
func (d *Disk) Open(name string) (durable.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	return &file{d, name, d.names[name]}, nil
}

// Create puts an empty file in place of any other.
func (d *Disk) Create(name string) (durable.File, error) {
	n := &inode{}
	return &file{d, name, n}, d.change(func() error {
		d.changeNames(func(names map[string]*inode) { names[name] = n })
		return nil
	})
}

// Append creates the file if need be.
func (d *Disk) Append(name string) (durable.File, error) {
	if f, err := d.Open(name); err == nil {
		return f, nil
	}
	return d.Create(name)
}

// Rename holds or is undone as a whole.
func (d *Disk) Rename(from, to string) error {
	return d.change(func() error {
		n := d.names[from]
		if n == nil {
			return fs.ErrNotExist
		}
		d.changeNames(func(names map[string]*inode) {
			delete(names, from)
			names[to] = n
		})
		return nil
	})
}

// Remove makes no room: others are quick to take it.
func (d *Disk) Remove(name string) error {
	return d.change(func() error {
		if d.names[name] == nil {
			return fs.ErrNotExist
		}
		d.changeNames(func(names map[string]*inode) { delete(names, name) })
		return nil
	})
}

// Sync makes the names durable, but not what the files hold.
func (d *Disk) Sync() error {
	return d.change(func() error {
		d.durable = maps.Clone(d.names)
		d.unsynced = nil
		return nil
	})
}

// Space gives the room that is left.
func (d *Disk) Space() (free, total int64, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return int64(d.room), d.total, nil
}

type file struct {
	disk *Disk
	name string
	*inode
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	n := copy(p, f.data[min(offset, int64(len(f.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) Write(p []byte) (n int, err error) {
	err = f.disk.change(func() error {
		n = min(len(p), f.disk.room)
		f.data = append(f.data, p[:n]...)
		f.disk.room -= n
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (f *file) Sync() error {
	f.disk.mu.Lock()
	wait := f.disk.syncTime
	f.disk.mu.Unlock()
	time.Sleep(wait)
	return f.disk.change(func() error {
		f.synced = len(f.data)
		if f.disk.names[f.name] != f.inode {
			return fs.ErrNotExist
		}
		return nil
	})
}

func (f *file) Close() error { return nil }
