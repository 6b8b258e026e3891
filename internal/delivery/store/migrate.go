package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store/format1"
	"github.com/gnssd/gnssd/internal/system/durable"
)

// The files of format 1 are not touched until all that they hold is safe in the logs. A marker file says how far the
// conversion has got. It is empty, unless the old state was damaged.
const (
	convertingFile = "converting" // The logs are incomplete, and will be made again.
	convertedFile  = "converted"  // The logs are complete, and the old files can go.
)

const (
	damagedPrefix = format1.File + ".damaged-"
	// convertSyncWithin is generous, since nothing else can start until the conversion is done.
	convertSyncWithin = 10 * time.Minute
	// olderSetAsideFile is where format 1 moved the set-aside file once that was full.
	olderSetAsideFile = SetAsideFile + ".1"
)

// Package delivery uses these names, and a conversion has to fill them.
const (
	// SetAsideFile holds the records that sinks would not take.
	SetAsideFile = "set-aside.jsonl"
	// TrackerPrefix begins the names of the tracker's values. Format 1 had one such value, which is named by the prefix alone.
	TrackerPrefix = "tracker/"
	// DamageValue is set until the sinks have been told of a loss that could not be counted.
	DamageValue = "damage"
)

// migrate converts any state of format 1 in dir, and returns warnings. It reads that state from dir, and does all else
// through disk. It may be cut short at any point.
func migrate(disk durable.Disk, dir string) (warnings []string, err error) {
	names, err := disk.List()
	if err != nil {
		return nil, err
	}
	has := func(name string) bool { return slices.Contains(names, name) }
	hasFormat1 := has(format1.File) || slices.ContainsFunc(format1.Journals, has)
	hasLogs := slices.ContainsFunc(names, isSegment)
	switch {
	case has(convertedFile):
		err = removeFormat1(disk)
	case has(convertingFile), hasFormat1 && !hasLogs:
		err = convert(disk, dir)
		if err == nil {
			err = removeFormat1(disk)
		}
	case hasFormat1:
		warnings = append(warnings, "an older gnssd has run here since the upgrade, and what it stored is not read; move "+
			format1.File+" and journal.* out of the folder and restart gnssd to clear this warning")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot convert the state of an older gnssd, which needs as much free space again as %s takes; "+
			"nothing is lost, and the next start tries again: %w", format1.File, err)
	}
	names, err = disk.List()
	for _, name := range names {
		if strings.HasPrefix(name, damagedPrefix) {
			warnings = append(warnings, "a damaged store was set aside as "+name+
				"; move it out of the folder and restart gnssd to clear this warning")
		}
	}
	return warnings, err
}

// convert makes the logs afresh from format 1, and leaves convertedFile once they are complete.
func convert(disk durable.Disk, dir string) error {
	old, err := format1.Open(dir)
	if err != nil {
		return err
	}
	defer old.Close()
	if err := durable.CreateEmpty(disk, convertingFile); err != nil {
		return err
	}
	if err := removeLogs(disk); err != nil {
		return err
	}
	s, err := OpenDisk(disk, dir)
	if err != nil {
		return err
	}
	err = s.fillFrom(old)
	close(s.stop)
	s.writers.Wait()
	err = cmp.Or(err, s.Events.err, s.Fixes.err)
	if err != nil {
		_ = removeLogs(disk) // They would leave the disk full. The first error is the one that explains the failure.
		return err
	}
	if old.Damaged {
		if err := durable.WriteFile(disk, convertingFile+draftSuffix, convertingFile, []byte("damaged\n")); err != nil {
			return err
		}
	}
	if err := disk.Rename(convertingFile, convertedFile); err != nil {
		return err
	}
	return disk.Sync()
}

func removeLogs(disk durable.Disk) error {
	names, err := disk.List()
	for _, name := range names {
		if isSegment(name) || strings.HasSuffix(name, failedSuffix) {
			err = errors.Join(err, disk.Remove(name))
		}
	}
	return errors.Join(err, disk.Sync())
}

// fillFrom starts an empty store and copies the old state into it.
// Records keep their numbers, so that what was lost before still gets its gap.
func (s *Store) fillFrom(old *format1.State) error {
	for _, l := range s.logs() {
		l.overhead = 0 // A backlog that was within its bound then still is.
	}
	var cursors []*Cursor
	for _, q := range old.Queues {
		cursors = append(cursors, s.addCursorFor(q))
	}
	s.Start()
	for i, q := range old.Queues {
		if err := copyQueue(old, q, cursors[i]); err != nil {
			return err
		}
	}
	values := map[string][]byte{}
	for name, value := range old.Cells {
		if name == "tracker" {
			name = TrackerPrefix
		}
		values[name] = value
	}
	if old.Damaged {
		values[DamageValue] = []byte{1}
	}
	s.Events.Append(Stamp{}, values)
	return s.Sync(convertSyncWithin)
}

// addCursorFor returns a cursor that has the queue's label and stands at the queue's head.
func (s *Store) addCursorFor(q *format1.Queue) *Cursor {
	l := s.Events
	if q.HoldsFixes() {
		l = s.Fixes
	}
	c := l.AddCursor()
	c.label = q.Label
	c.head = q.Head
	c.next = q.Head
	c.released = q.Head
	c.stored.seq = q.Head
	return c
}

// copyQueue appends a queue's records for its cursor. A cursor that passes its bound loses a whole segment at a time, and
// the bound is not known here. So each segment is kept small beside all that came before it.
func copyQueue(old *format1.State, q *format1.Queue, c *Cursor) error {
	const leastSegment, mostSegment = 4 << 10, 1 << 20
	var inEarlierSegments, inThisSegment int64
	err := old.EachRecord(q, func(r format1.Record) error {
		c.jumpTo(r.Seq)
		c.log.Append(Stamp{UnixMicro: r.UnixMicro}, nil, Addition{Data: r.Data, To: []*Cursor{c}})
		inThisSegment += int64(len(r.Data))
		if inThisSegment < min(max(inEarlierSegments/16, leastSegment), mostSegment) {
			return nil
		}
		inEarlierSegments += inThisSegment
		inThisSegment = 0
		return c.log.endSegment()
	})
	c.jumpTo(q.Next)
	return err
}

// jumpTo has the next record get the number seq, and counts the numbers before it as lost.
func (c *Cursor) jumpTo(seq uint64) {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	if seq > c.next {
		c.lose(c.next, seq)
		c.next = seq
		c.log.wantSync()
	}
}

// endSegment syncs the log, and has its next write begin a new segment.
func (l *Log) endSegment() error {
	err := l.Sync(convertSyncWithin)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fullBytes = 0
	return err
}

// removeFormat1 clears up after a conversion. It can be repeated until it has removed convertedFile.
func removeFormat1(disk durable.Disk) error {
	marker, err := durable.ReadFile(disk, convertedFile)
	if err != nil {
		return err
	}
	if err := joinSetAside(disk); err != nil {
		return err
	}
	if len(marker) > 0 {
		if err := keepDamaged(disk); err != nil {
			return err
		}
	}
	for _, name := range append([]string{format1.File, format1.File + draftSuffix, olderSetAsideFile}, format1.Journals...) {
		if err := durable.RemoveIfThere(disk, name); err != nil {
			return err
		}
	}
	if err := disk.Sync(); err != nil {
		return err
	}
	return disk.Remove(convertedFile)
}

// keepDamaged gives the bbolt file a name that is not in use, since a person may yet get more out of it.
func keepDamaged(disk durable.Disk) error {
	for n := 1; ; n++ {
		name := damagedPrefix + strconv.Itoa(n)
		if _, err := disk.Size(name); err == nil {
			continue
		}
		err := disk.Rename(format1.File, name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // An earlier start has renamed it, or only a journal was left.
		}
		return err
	}
}

// joinSetAside puts the older set-aside records before the newer ones, unless they are there already.
func joinSetAside(disk durable.Disk) error {
	older, olderErr := durable.ReadFile(disk, olderSetAsideFile)
	newer, newerErr := durable.ReadFile(disk, SetAsideFile)
	if err := errors.Join(olderErr, newerErr); err != nil {
		return err
	}
	if bytes.HasPrefix(newer, older) {
		return nil
	}
	return durable.WriteFile(disk, SetAsideFile+draftSuffix, SetAsideFile, append(older, newer...))
}
