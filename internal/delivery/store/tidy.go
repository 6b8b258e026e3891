package store

import (
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/gnssd/gnssd/internal/system/durable"
)

// segmentBytes is small beside the least bound, which is kept a segment at a time. It grows with a large bound, so that
// the files stay few.
func (l *Log) segmentBytes() int64 {
	least := int64(math.MaxInt64)
	for _, c := range l.cursors {
		least = min(least, c.maxBytes)
	}
	return min(max(least/16, 1<<10), max(least/1024, 1<<20), 4<<20)
}

// applyBounds has each cursor that is over its bound lose its oldest segments, but never its newest.
func (l *Log) applyBounds() {
	for _, c := range l.cursors {
		for c.storedBytes() > c.maxBytes {
			end := l.end(c.segmentOf(c.first()), &c.position).seq
			if end == c.stored.seq {
				break
			}
			c.lose(c.head, end)
			l.wantWrite()
			l.changed()
		}
	}
}

// tidy deletes the segments that no cursor needs, and thins one that is mostly waste. It goes by the positions that were
// last written, and syncs them first, so that a power cut cannot take a cursor back into what is gone.
func (l *Log) tidy(positions []position, synced bool) {
	var unneeded []*segment
	var sparse *segment
	l.mu.Lock()
	for i := range len(l.segments) - 1 {
		s := l.segments[i]
		switch needed, size := l.needs(i, positions); {
		case s.number >= l.wholeIn: // a full disk has left those after it without the state
		case !needed:
			unneeded = append(unneeded, s)
		case sparse == nil && !s.thinned && 2*size+pageBytes < s.size && i < len(l.segments)-2:
			sparse = s // not the latest to be closed, which healthy readers are about to leave
		}
	}
	l.mu.Unlock()
	if len(unneeded) == 0 && sparse == nil || !synced && l.file != nil && l.file.Sync() != nil {
		return
	}
	// After a failed write this goes ahead too: on a full disk it is the only way to make room.
	for _, s := range unneeded {
		if err := l.disk.Remove(segmentName(l.name, s.number)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			break
		}
		l.mu.Lock()
		l.segments = slices.DeleteFunc(l.segments, func(other *segment) bool { return other == s })
		l.mu.Unlock()
	}
	if sparse != nil && l.file != nil {
		size, err := l.thin(sparse, positions)
		l.mu.Lock()
		if sparse.thinned = true; err == nil { // else it only takes more room than it need
			sparse.size = size
		}
		l.mu.Unlock()
	}
}

// needs reports whether any cursor needs the segment at index i, and at most how many of its bytes.
func (l *Log) needs(i int, positions []position) (needed bool, size int64) {
	for _, p := range positions {
		if start, end := l.segments[i].starts[p.id], l.end(i, &p); max(start.seq, p.first()) < end.seq {
			needed, size = true, size+int64(end.bytes-start.bytes)
		}
	}
	return needed, size
}

// thin rewrites a segment with only the records that are awaited. Without that, a few records for a sink that is away
// would keep all that was written around them for others.
func (l *Log) thin(s *segment, positions []position) (size int64, err error) {
	passed := func(r addressed) bool {
		return !slices.ContainsFunc(positions, func(p position) bool {
			seq, ours := r.seqFor(p.id)
			return ours && seq >= p.first()
		})
	}
	entries, err := l.scan(s.number, s.size)
	if err != nil {
		return 0, err
	}
	defer entries.close()
	var data []byte
	for {
		e, err := entries.next()
		switch {
		case err != nil:
			return 0, err
		case e == nil:
			return int64(len(data)), durable.WriteFile(l.disk, l.name+draftSuffix, segmentName(l.name, s.number), data)
		}
		kept := entry{kind: recordsEntry, records: slices.DeleteFunc(e.records, passed)}
		if data == nil {
			kept.cursors = e.cursors // they say where the segment starts
		}
		if data == nil || len(kept.records) > 0 {
			data = kept.appendTo(data, s.number, 0)
		}
	}
}
