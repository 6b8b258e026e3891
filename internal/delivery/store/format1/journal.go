package format1

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
)

// Journals names the files that hold what had yet to reach the bbolt file.
var Journals = []string{"journal.0", "journal.1"}

// journalEntry is stored as its length, its two serials, a cell's name and value, and any number of new records.
type journalEntry struct {
	serial     uint64
	fileSerial uint64         // the last entry that the bbolt file included when this one was written
	changes    *codec.Decoder // the cell and the records
}

// readJournals returns the entries of both journals in the order of their serials.
func readJournals(dir string) ([]journalEntry, error) {
	var entries []journalEntry
	for _, name := range Journals {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		entries = append(entries, decodeJournal(data)...)
	}
	slices.SortFunc(entries, func(a, b journalEntry) int { return cmp.Compare(a.serial, b.serial) })
	return entries, nil
}

// decodeJournal returns the entries before the first that is torn.
func decodeJournal(data []byte) (entries []journalEntry) {
	file := codec.Decoder{Rest: data}
	for len(file.Rest) > 0 {
		d := unseal(file.Bytes())
		if d.Err != nil {
			break
		}
		entries = append(entries, journalEntry{serial: d.Uint(), fileSerial: d.Uint(), changes: d})
	}
	return entries
}

// applyJournal adds what a kill kept from reaching the bbolt file.
func (s *State) applyJournal(entries []journalEntry) {
	if len(entries) > 0 {
		// If the bbolt file is gone, this keeps events that were dealt with long ago from being delivered again.
		s.serial = max(s.serial, entries[len(entries)-1].fileSerial)
	}
	for _, entry := range entries {
		if entry.serial > s.serial {
			s.applyChanges(entry.changes)
		}
	}
}

func (s *State) applyChanges(d *codec.Decoder) {
	cell := string(d.Bytes())
	s.Cells[cell] = d.Bytes()
	for len(d.Rest) > 0 {
		q := s.queue(d.Uint())
		label := string(d.Bytes())
		head := d.Uint()
		r := Record{Seq: d.Uint(), UnixMicro: d.Int(), Data: d.Bytes()}
		if r.Seq < q.Next {
			continue
		}
		q.Label = label
		q.Head = max(q.Head, head)
		q.Next = r.Seq + 1
		q.journaled = append(q.journaled, r)
	}
}

// queue returns the queue with that id, and adds it if need be.
func (s *State) queue(id uint64) *Queue {
	for _, q := range s.Queues {
		if q.id == id {
			return q
		}
	}
	q := &Queue{id: id}
	s.Queues = append(s.Queues, q)
	return q
}
