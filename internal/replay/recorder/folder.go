package recorder

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	// A segment is ended at a sixteenth of the bound, or at maxSegmentBytes: that much is deleted at a time.
	segmentsInBound = 16
	maxSegmentBytes = 4 << 20
	// maxSegmentFixes ends it too, after some five hours at 1 Hz, since a replay can begin only where a segment does.
	maxSegmentFixes = 20_000
	// diskReserve is left free for the event log, which grows far less than that between two syncs.
	// On a very small disk, a quarter of it is left.
	diskReserve = 32 << 20
	// blockBytes is what each file's size is rounded up to, so that many short runs keep to the bound too.
	blockBytes = 4096
	// compression is the last level before the time grows much faster than the saving.
	compression = 6
	// fileMode lets the daemon's group read a recording.
	fileMode = 0o640
)

// A segment's name holds its number, the host's time, and the fingerprint of the zones that all its batches share.
var segmentName = regexp.MustCompile(`^(\d{8})-\d{8}T\d{6}Z-([0-9a-f]{16})\.rec$`)

// IsSegmentName reports whether the recorder gave a file this name. That holds even if its beginning is damaged.
func IsSegmentName(name string) bool { return segmentName.MatchString(name) }

type segment struct {
	name  string
	zones string
	bytes int64

	fixesBefore uint64 // in its run; known only for the segments of this run
}

// folder holds the files of a recording, and keeps them within their bound. One goroutine uses it.
type folder struct {
	path     string
	maxBytes int64
	space    func(dir *os.File) (free, total int64, err error)
	follower Follower
	caughtUp bool // the follower knows the runs before this one

	dir      *os.File         // locked; nil until opened, and after a failure
	segments []segment        // oldest first
	copies   map[string]int64 // the size of each copy of the zones, by fingerprint
	used     int64            // bytes on the disk
	number   uint64           // of the newest segment
	file     *os.File         // the newest segment, while it is being written

	deletedForDisk uint64 // segments that the bound alone would have kept

	index       *spatial.Index // the zones in force
	fingerprint string         // of those zones
	zip         *gzip.Writer
	columns     columns
	member      bytes.Buffer
}

func newFolder(path string, maxBytes int64, follower Follower) *folder {
	zip, _ := gzip.NewWriterLevel(nil, compression) // It fails only on a bad level.
	return &folder{path: path, maxBytes: maxBytes, space: durable.SpaceOf, follower: follower, zip: zip}
}

// open locks the folder and takes stock of it.
func (f *folder) open() error {
	if err := os.MkdirAll(f.path, 0o750); err != nil {
		return err
	}
	dir, err := os.Open(f.path)
	if err != nil {
		return err
	}
	f.dir = dir
	// A file system that has no locks is used without one.
	err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		f.close()
		return fmt.Errorf("another gnssd records in %s; give each its own recorder.dir", f.path)
	}
	if err := f.list(); err != nil {
		f.close()
		return err
	}
	return nil
}

func (f *folder) list() error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	f.segments = nil
	f.copies = map[string]int64{}
	f.used = 0
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue // The file has been deleted meanwhile.
		}
		if m := segmentName.FindStringSubmatch(entry.Name()); m != nil {
			number, _ := segmentNumber(entry.Name())
			f.number = max(f.number, number)
			f.segments = append(f.segments, segment{name: entry.Name(), zones: m[2], bytes: info.Size()})
			f.used += onDisk(info.Size())
		} else if m := copyName.FindStringSubmatch(entry.Name()); m != nil {
			f.copies[m[1]] = info.Size()
			f.used += onDisk(info.Size())
		}
	}
	return nil
}

// prepare gets the folder ready for batches whose fixes were checked against these zones.
func (f *folder) prepare(index *spatial.Index) error {
	if index != f.index {
		f.index = index
		f.fingerprint = Fingerprint(index)
	}
	if f.isRemoved() {
		f.close()
	}
	if f.dir == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	if f.follower != nil && !f.caughtUp {
		f.caughtUp = true
		f.catchUp()
	}
	return f.copyZones()
}

// write appends a batch. After a failure it starts afresh, so that nothing follows a torn write in its file.
func (f *folder) write(b *Batch, index *spatial.Index) (err error) {
	defer func() {
		if err != nil {
			f.close()
		}
	}()
	if err := f.prepare(index); err != nil {
		return err
	}
	b.Zones = f.fingerprint
	begins := f.needsNewSegment(b)
	if begins && f.follower != nil {
		b.Bookmark = f.follower.Bookmark()
	}
	raw := slices.Clone(b.Bytes) // Encoding overwrites them.
	f.member.Reset()
	if err := b.encode(&f.member, f.zip, &f.columns); err != nil {
		return err
	}
	if begins {
		if err := f.beginSegment(b, int64(f.member.Len())); err != nil {
			return err
		}
	}
	size := f.newest().bytes + int64(f.member.Len())
	growth := onDisk(size) - onDisk(f.newest().bytes)
	if err := f.makeRoom(growth); err != nil {
		return err
	}
	f.newest().bytes = size
	f.used += growth
	if _, err := f.file.Write(f.member.Bytes()); err != nil {
		return err
	}
	if f.follower != nil {
		f.follower.Follow(&Batch{Context: b.Context, Bytes: raw}, index)
	}
	return nil
}

func (f *folder) needsNewSegment(next *Batch) bool {
	if f.file == nil {
		return true
	}
	full := f.newest().bytes >= min(f.maxBytes/segmentsInBound, maxSegmentBytes)
	long := next.FixesBefore-f.newest().fixesBefore >= maxSegmentFixes
	return full || long || f.newest().zones != f.fingerprint
}

func (f *folder) isWriting() bool { return f.file != nil }

func (f *folder) newest() *segment { return &f.segments[len(f.segments)-1] }

// isRemoved reports whether someone has moved or deleted the segment that is being written, or the whole folder.
func (f *folder) isRemoved() bool {
	path := f.path
	if f.file != nil {
		path = f.file.Name()
	}
	_, err := os.Stat(path)
	return err != nil
}

func (f *folder) beginSegment(first *Batch, firstBytes int64) error {
	if err := f.endSegment(); err != nil {
		return err
	}
	if err := f.makeRoom(onDisk(firstBytes)); err != nil {
		return err
	}
	f.number++
	name := fmt.Sprintf("%08d-%s-%s.rec", f.number, first.HostTime.UTC().Format("20060102T150405Z"), f.fingerprint)
	file, err := os.OpenFile(filepath.Join(f.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	f.file = file
	f.segments = append(f.segments, segment{name: name, zones: f.fingerprint, fixesBefore: first.FixesBefore})
	return f.dir.Sync()
}

func (f *folder) endSegment() error {
	file := f.file
	if file == nil {
		return nil
	}
	f.file = nil
	return errors.Join(file.Sync(), file.Close())
}

// tend makes what is written safe from a power cut, and gives up room that the disk has come to need.
func (f *folder) tend() error {
	err := errors.Join(f.file.Sync(), f.makeRoom(0))
	if err != nil {
		f.close()
	}
	return err
}

// makeRoom deletes the oldest segments until so many more bytes fit both the bound and the disk. If deleting them all
// would not be enough it deletes none, since whatever has filled the disk may be gone in a moment.
func (f *folder) makeRoom(bytes int64) error {
	free, total, err := f.space(f.dir)
	if err != nil {
		return err
	}
	// Some file systems show freed space only later, so the disk is asked once.
	limit := min(f.maxBytes, f.used+free-min(diskReserve, total/4))
	if f.inUse()+bytes > limit {
		return fmt.Errorf("no room in %s, since the last of the disk is left to the event log; free some space", f.path)
	}
	for f.used+bytes > limit && f.hasOld() {
		withinBound := f.used+bytes <= f.maxBytes
		if err := f.removeOldest(); err != nil {
			return err
		}
		if withinBound {
			f.deletedForDisk++
		}
	}
	return nil
}

// inUse returns the room that cannot be given up: that of the segment being written, and of the zones in force.
func (f *folder) inUse() int64 {
	room := onDisk(f.copies[f.fingerprint])
	if f.file != nil {
		room += onDisk(f.newest().bytes)
	}
	return room
}

// hasOld reports whether there is a segment besides the one being written.
func (f *folder) hasOld() bool { return len(f.segments) > 1 || len(f.segments) == 1 && f.file == nil }

// removeOldest deletes a segment, and the copies of zones that no other needs.
func (f *folder) removeOldest() error {
	if err := f.remove(f.segments[0].name, f.segments[0].bytes); err != nil {
		return err
	}
	f.segments = f.segments[1:]
	for zones, size := range f.copies {
		if zones == f.fingerprint || slices.ContainsFunc(f.segments, func(s segment) bool { return s.zones == zones }) {
			continue
		}
		if err := f.remove(zones+copySuffix, size); err != nil {
			return err
		}
		delete(f.copies, zones)
	}
	return nil
}

func (f *folder) remove(name string, size int64) error {
	if err := os.Remove(filepath.Join(f.path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.used -= onDisk(size)
	return nil
}

func (f *folder) close() {
	_ = f.endSegment() // The caller has failed already, or is stopping.
	if f.dir != nil {
		f.dir.Close()
		f.dir = nil
	}
}

// onDisk returns the room that a file of this size takes.
func onDisk(size int64) int64 { return (size + blockBytes - 1) / blockBytes * blockBytes }
