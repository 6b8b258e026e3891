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

	"github.com/gnssd/gnssd/internal/system/durable"
)

// The old files are not touched until all of them is safe in the logs. One of two empty files says how far that has got.
const (
	convertingFile = "converting" // the logs are incomplete, and will be made again
	convertedFile  = "converted"  // the logs are complete, and the old files can go
	damagedPrefix  = format1File + ".damaged-"
	migrateWithin  = 10 * time.Minute // for one write
)

// Names that format 1 gave, and that the outbox goes on using.
const (
	SetAsideFile = "set-aside.jsonl"
	// TrackerPrefix begins the names of the tracker's values. Format 1 had one, which has nothing after the prefix.
	TrackerPrefix = "tracker/"
	// DamageValue is set until the sinks have been told of a loss that could not be counted.
	DamageValue = "damage"
)

// migrate converts format 1 in dir, writing through disk, and returns warnings. It may be cut short at any point.
func migrate(disk durable.Disk, dir string) (warnings []string, err error) {
	names, err := disk.List()
	if err != nil {
		return nil, err
	}
	has := func(name string) bool { return slices.Contains(names, name) }
	hasOld := has(format1File) || slices.ContainsFunc(format1Journals, has)
	switch {
	case has(convertedFile):
		err = removeFormat1(disk)
	case has(convertingFile) || hasOld && !slices.ContainsFunc(names, isSegment):
		if err = convert(disk, dir); err == nil {
			err = removeFormat1(disk)
		}
	case hasOld:
		warnings = append(warnings, "an older gnssd has run here since the upgrade, and what it stored is not read; move "+
			format1File+" and journal.* out of the folder and restart gnssd to clear this warning")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot convert the state of an older gnssd, which needs as much free space again as %s takes; "+
			"nothing is lost, and the next start tries again: %w", format1File, err)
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

func convert(disk durable.Disk, dir string) error {
	old, err := readFormat1(dir)
	defer old.close()
	if err != nil {
		return err
	}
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
	err = old.copyTo(s)
	close(s.stop)
	s.writers.Wait()
	if err = cmp.Or(err, s.Events.err, s.Fixes.err); err != nil {
		_ = removeLogs(disk) // they would leave the disk full; err says more
		return err
	}
	if old.damaged { // the marker says so, since the file is then kept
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

// copyTo starts s and fills it. Records keep their numbers, so that what was lost before still gets its gap.
func (f *format1) copyTo(s *Store) error {
	s.Events.overhead, s.Fixes.overhead = 0, 0 // so that a backlog which was within its bound still is
	cursors := make([]*Cursor, len(f.queues))
	for i, q := range f.queues {
		l := s.Events
		if strings.HasPrefix(q.label, `"fixes"`) {
			l = s.Fixes
		}
		c := l.AddCursor()
		c.label = q.label
		c.head, c.next, c.released, c.stored.seq = q.head, q.head, q.head, q.head
		cursors[i] = c
	}
	s.Start()
	for i, q := range f.queues {
		if err := f.copyQueue(q, cursors[i]); err != nil {
			return err
		}
	}
	values := map[string][]byte{}
	for name, value := range f.cells {
		if name == "tracker" {
			name = TrackerPrefix
		}
		values[name] = value
	}
	if f.damaged {
		values[DamageValue] = []byte{1}
	}
	s.Events.Append(Stamp{}, values)
	return cmp.Or(s.Events.Sync(migrateWithin), s.Fixes.Sync(migrateWithin))
}

// copyQueue keeps each segment small beside all that came before it, since a bound costs a whole segment at a time
// and is not known here.
func (f *format1) copyQueue(q *queue1, c *Cursor) error {
	const leastSegment, mostSegment = 4 << 10, 1 << 20
	l := c.log
	var copied, unsynced int64
	skipTo := func(seq uint64) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if seq > c.next {
			c.lose(c.next, seq)
			c.next = seq
			l.wantSync()
		}
	}
	err := f.eachRecord(q, func(r Record) error {
		if r.Seq < c.Stats().Next {
			return nil // only damage repeats a number
		}
		skipTo(r.Seq)
		if !strings.HasPrefix(q.label, `"fixes"`) {
			r.Data = r.Data[1+int(r.Data[0]):] // an event began with its type
		}
		l.Append(r.Stamp, nil, Addition{Data: r.Data, To: []*Cursor{c}})
		if unsynced += int64(len(r.Data)); unsynced < min(max(copied/16, leastSegment), mostSegment) {
			return nil
		}
		copied, unsynced = copied+unsynced, 0
		err := l.Sync(migrateWithin)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.fullBytes = 0
		return err
	})
	skipTo(q.next)
	return err
}

// removeFormat1 can be repeated.
func removeFormat1(disk durable.Disk) error {
	damaged, err := durable.ReadFile(disk, convertedFile)
	if err != nil {
		return err
	}
	if err := joinSetAside(disk); err != nil {
		return err
	}
	for n := 1; len(damaged) > 0; n++ {
		name := damagedPrefix + strconv.Itoa(n)
		if _, err := disk.Size(name); err == nil {
			continue
		}
		if err := disk.Rename(format1File, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		break
	}
	for _, name := range append([]string{format1File, format1File + draftSuffix, SetAsideFile + ".1"}, format1Journals...) {
		if err := disk.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := disk.Sync(); err != nil {
		return err
	}
	return disk.Remove(convertedFile)
}

// joinSetAside puts the set-aside file's predecessor before it, unless it is there already.
func joinSetAside(disk durable.Disk) error {
	older, err := durable.ReadFile(disk, SetAsideFile+".1")
	newer, newerErr := durable.ReadFile(disk, SetAsideFile)
	if err := errors.Join(err, newerErr); err != nil || bytes.HasPrefix(newer, older) {
		return err
	}
	return durable.WriteFile(disk, SetAsideFile+draftSuffix, SetAsideFile, append(older, newer...))
}
