package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// load recovers the log from the named files. It reads the first entry of each segment and the whole of the last,
// so a long backlog takes little longer than a short one.
func (l *Log) load(names []string) error {
	for _, name := range names {
		if number, ok := segmentNumber(l.name, name); ok {
			l.segments = append(l.segments, &segment{number: number, starts: map[uint64]mark{}})
		} else if name == l.name+draftSuffix {
			_ = l.disk.Remove(name) // the next thinning would write over it
		}
	}
	slices.SortFunc(l.segments, func(a, b *segment) int { return cmp.Compare(a.number, b.number) })
	for _, s := range l.segments {
		if err := l.loadStarts(s); err != nil {
			return fmt.Errorf("%s: %w", segmentName(l.name, s.number), err)
		}
	}
	if err := l.loadState(); err != nil {
		return err
	}
	l.markedFailed = slices.Contains(names, l.name+failedSuffix)
	l.damaged = l.damaged || l.markedFailed
	for _, c := range l.cursors {
		c.next, c.released = c.stored.seq, c.stored.seq
		// A segment that says nothing of a cursor holds nothing for it.
		end := c.stored
		for _, s := range slices.Backward(l.segments) {
			if start, known := s.starts[c.id]; known && start.seq <= end.seq {
				end = mark{start.seq, min(start.bytes, end.bytes)}
			}
			s.starts[c.id] = end
		}
	}
	return nil
}

func (l *Log) loadStarts(s *segment) (err error) {
	if s.size, err = l.disk.Size(segmentName(l.name, s.number)); err != nil {
		return err
	}
	entries, err := l.scan(s.number, s.size)
	if err != nil {
		return err
	}
	defer entries.close()
	first, err := entries.next()
	if first == nil {
		return err
	}
	for _, p := range first.cursors {
		s.starts[p.id], l.lastID = p.stored, max(l.lastID, p.id)
	}
	// It has records only if the opening entry is damaged.
	for _, r := range slices.Backward(first.records) {
		for _, a := range r.to {
			s.starts[a.cursor] = mark{a.seq, s.starts[a.cursor].bytes}
		}
	}
	return nil
}

// loadState finds the cursors and values. Where a power cut or a full disk has left the last segment without its whole
// entry, it goes back to one that has it.
func (l *Log) loadState() error {
	from := len(l.segments)
	for whole := false; !whole && from > 0; {
		from--
		var err error
		if whole, err = l.replay(l.segments[from]); err != nil {
			return err
		}
		l.wholeIn = l.segments[from].number
	}
	for _, s := range l.segments[min(from+1, len(l.segments)):] {
		if s.size == 0 {
			continue // a kill came between making it and writing to it
		}
		if _, err := l.replay(s); err != nil {
			return err
		}
	}
	return nil
}

// replay applies a segment's entries, and reports whether a whole one was among them.
func (l *Log) replay(s *segment) (whole bool, err error) {
	entries, err := l.scan(s.number, s.size)
	if err != nil {
		return false, err
	}
	defer entries.close()
	// After a kill, the last entry may be only in the kernel's cache. A disk that cannot sync fails the first write too.
	_, _ = entries.file.Sync(), l.disk.Sync()
	for {
		e, err := entries.next()
		if e == nil {
			l.damaged = entries.skipped || !whole
			return whole, err
		}
		if e.kind == wholeEntry {
			whole, entries.skipped = true, false
			clear(l.values)
		}
		for key, value := range e.values {
			l.setValue(key, bytes.Clone(value))
		}
		if e.kind != recordsEntry {
			l.restoreCursors(e.cursors)
		}
	}
}

func (l *Log) restoreCursors(positions []position) {
	var cursors []*Cursor
	for _, p := range positions {
		if known := l.cursor(p.id); known != nil {
			p.label = cmp.Or(p.label, known.label)
		}
		p.note = bytes.Clone(p.note)
		cursors = append(cursors, l.newCursor(p))
	}
	l.cursors = cursors
}
