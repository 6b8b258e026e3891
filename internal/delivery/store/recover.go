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
			_ = l.disk.Remove(name) // If it stays, the next thinning writes over it.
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
	l.hasFailedFile = slices.Contains(names, l.name+failedSuffix)
	if l.hasFailedFile {
		l.damaged = true
	}
	for _, c := range l.cursors {
		c.next = c.stored.seq
		c.released = c.stored.seq
		l.completeStarts(c)
	}
	return nil
}

// completeStarts gives a cursor a start in every segment, none of them beyond the next one's. A segment that says nothing
// of the cursor holds nothing for it, and so starts where the next one does.
func (l *Log) completeStarts(c *Cursor) {
	start := c.stored
	for _, s := range slices.Backward(l.segments) {
		stated, known := s.starts[c.id]
		if known && stated.seq <= start.seq {
			start = mark{seq: stated.seq, bytes: min(stated.bytes, start.bytes)}
		}
		s.starts[c.id] = start
	}
}

// loadStarts finds a segment's size, and reads from its first entry where each cursor starts in it.
func (l *Log) loadStarts(s *segment) (err error) {
	s.size, err = l.disk.Size(segmentName(l.name, s.number))
	if err != nil {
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
		s.starts[p.id] = p.stored
		l.lastID = max(l.lastID, p.id)
	}
	// If the opening entry is damaged, this is a later one. Its positions then lie behind its records, so the start is
	// the first of those.
	for _, r := range slices.Backward(first.records) {
		for _, a := range r.to {
			s.starts[a.cursor] = mark{seq: a.seq, bytes: s.starts[a.cursor].bytes}
		}
	}
	return nil
}

// loadState finds the cursors and values. Where a power cut or a full disk has left the last segment without its whole
// entry, it goes back to one that has it.
func (l *Log) loadState() error {
	var later []*segment
	for i, s := range slices.Backward(l.segments) {
		whole, err := l.applySegment(s)
		if err != nil {
			return err
		}
		l.wholeIn = s.number
		later = l.segments[i+1:]
		if whole {
			break
		}
	}
	for _, s := range later {
		if s.size == 0 {
			continue // A kill came between making it and writing to it.
		}
		if _, err := l.applySegment(s); err != nil {
			return err
		}
	}
	return nil
}

// applySegment applies a segment's entries, and reports whether a whole one was among them.
func (l *Log) applySegment(s *segment) (whole bool, err error) {
	entries, err := l.scan(s.number, s.size)
	if err != nil {
		return false, err
	}
	defer entries.close()
	// After a kill, the last entry may be only in the kernel's cache, and it must be durable before it is read.
	// A disk that cannot sync is reported by the first commit.
	_ = entries.file.Sync()
	_ = l.disk.Sync()
	for {
		e, err := entries.next()
		if e == nil {
			l.damaged = entries.skipped || !whole
			return whole, err
		}
		if e.kind == wholeEntry {
			whole = true
			entries.skipped = false // This entry makes up for any damage before it.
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

// restoreCursors replaces the cursors with those of an entry.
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
