package store

import (
	"math"
	"slices"

	"github.com/gnssd/gnssd/internal/system/durable"
)

// segmentBytes returns how large a segment may grow. A cursor that passes its bound loses a whole segment at a time, so
// a segment is a sixteenth of the least bound, from 1 KiB up to 1 MiB. Above a bound of 1 GiB it grows on, up to 4 MiB,
// so that the files stay few.
func (l *Log) segmentBytes() int64 {
	leastBound := int64(math.MaxInt64)
	for _, c := range l.cursors {
		leastBound = min(leastBound, c.maxBytes)
	}
	wanted := max(leastBound/16, 1<<10)
	ceiling := min(max(leastBound/1024, 1<<20), 4<<20)
	return min(wanted, ceiling)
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
			l.changed.Send()
		}
	}
}

// tidy deletes the segments that no cursor needs, and thins one that is mostly waste. It goes by the positions of the
// last commit, and syncs them first if that did not, so that a power cut cannot take a cursor back into what is gone.
// It deletes after a failed commit too, since on a full disk that is the only way to make room.
func (l *Log) tidy(positions []position, synced bool) {
	unneeded, sparse := l.findWaste(positions)
	if len(unneeded) == 0 && sparse == nil {
		return
	}
	diskWorks := l.file != nil
	if diskWorks && !synced {
		if err := l.file.Sync(); err != nil {
			return
		}
	}
	l.deleteSegments(unneeded)
	if diskWorks && sparse != nil {
		l.thin(sparse, positions)
	}
}

// findWaste returns the segments that no cursor needs, and the oldest that is worth thinning, if any is.
func (l *Log) findWaste(positions []position) (unneeded []*segment, sparse *segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	closed := len(l.segments) - 1
	for i := range closed {
		s := l.segments[i]
		if s.number >= l.wholeIn {
			break // This one holds the state, since a full disk has left the later ones without it.
		}
		needed, neededBytes := l.needs(i, positions)
		mostlyWaste := 2*neededBytes+pageBytes < s.size
		justClosed := i == closed-1 // Readers that keep up are about to leave it.
		switch {
		case !needed:
			unneeded = append(unneeded, s)
		case sparse == nil && mostlyWaste && !s.thinned && !justClosed:
			sparse = s
		}
	}
	return unneeded, sparse
}

// needs reports whether any cursor needs the segment at index i, and at most how many of its bytes.
func (l *Log) needs(i int, positions []position) (needed bool, size int64) {
	for _, p := range positions {
		start := l.segments[i].starts[p.id]
		end := l.end(i, &p)
		if max(start.seq, p.first()) < end.seq {
			needed = true
			size += int64(end.bytes - start.bytes)
		}
	}
	return needed, size
}

// deleteSegments stops at the first failure, and leaves the rest to the next commit.
func (l *Log) deleteSegments(segments []*segment) {
	for _, s := range segments {
		if err := durable.RemoveIfThere(l.disk, segmentName(l.name, s.number)); err != nil {
			return
		}
		l.mu.Lock()
		l.segments = slices.DeleteFunc(l.segments, func(other *segment) bool { return other == s })
		l.mu.Unlock()
	}
}

// thin rewrites a segment with only the records that are awaited. Without that, a few records for a sink that is away
// would keep all that was written around them for others. It tries only once, since a failure costs nothing but room.
func (l *Log) thin(s *segment, positions []position) {
	data, err := l.awaitedPart(s, positions)
	if err == nil {
		err = durable.WriteFile(l.disk, l.name+draftSuffix, segmentName(l.name, s.number), data)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.thinned = true
	if err == nil {
		s.size = int64(len(data))
	}
}

// awaitedPart returns what a segment's file holds once it is thinned.
func (l *Log) awaitedPart(s *segment, positions []position) ([]byte, error) {
	passedByAll := func(r addressed) bool {
		return !slices.ContainsFunc(positions, func(p position) bool {
			seq, ours := r.seqFor(p.id)
			return ours && seq >= p.first()
		})
	}
	entries, err := l.scan(s.number, s.size)
	if err != nil {
		return nil, err
	}
	defer entries.close()
	var data []byte
	for {
		e, err := entries.next()
		if e == nil {
			return data, err
		}
		kept := entry{kind: recordsEntry, records: slices.DeleteFunc(e.records, passedByAll)}
		isFirst := data == nil
		if isFirst {
			kept.cursors = e.cursors // They say where the segment starts.
		}
		if isFirst || len(kept.records) > 0 {
			data = kept.appendTo(data, s.number, 0)
		}
	}
}
