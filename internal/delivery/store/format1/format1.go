package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Format 1 is a bbolt file and two journal files. Numbers are varints, keys are 8 bytes big-endian, and every value ends
// in its CRC-32.
//
//	meta     format -> 1; serial -> the last journal record that the file includes
//	cells    name -> value
//	queues   id -> label, head, next, a time, and the spans of numbers that remain
//	ID       the number after a chunk -> its first number, then each record's time and bytes
//
// A journal record is its length, its serial, the file's serial then, a cell's name and value, and new records.
const format1File = "gnssd.db"

var format1Journals = []string{"journal.0", "journal.1"}

// format1 is the state in format 1, but for the records in the bbolt file.
type format1 struct {
	db      *bolt.DB // nil if there is none that can be read
	file    *os.File // beneath db
	damaged bool
	serial  uint64
	cells   map[string][]byte
	queues  []*queue1
}

type queue1 struct {
	id         uint64
	label      string
	head, next uint64
	kept       spans    // the numbers in the bbolt file that remain
	journaled  []Record // those that follow them
}

// readFormat1 changes nothing. The result must be closed.
func readFormat1(dir string) (*format1, error) {
	old := &format1{cells: map[string][]byte{}}
	if err := old.guard(func() error { return old.open(filepath.Join(dir, format1File)) }); err != nil {
		return old, err
	}
	if err := old.view(old.readHeaders); err != nil {
		return old, err
	}
	var journal []journalRecord
	for _, name := range format1Journals {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return old, err
		}
		journal = append(journal, decodeJournal(data)...)
	}
	old.applyJournal(journal)
	return old, nil
}

func (f *format1) close() {
	if f.db != nil {
		_ = f.db.Close() // it was only read
	}
}

// guard turns what bbolt does with a damaged file, which is to panic or fault, into f.damaged.
func (f *format1) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			f.file.Close() // db.Close could wait for ever for a lock that the panic left held
			f.db, err = nil, errDamaged
		}
		if errors.Is(err, errDamaged) {
			f.damaged, err = true, nil
		}
	}()
	return use()
}

func (f *format1) open(path string) (err error) {
	f.db, err = bolt.Open(path, 0, &bolt.Options{
		ReadOnly: true, Timeout: time.Second,
		OpenFile: func(name string, _ int, _ os.FileMode) (_ *os.File, err error) {
			f.file, err = os.Open(name)
			return f.file, err
		},
	})
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another program has locked %s", format1File)
	case fromSystem && errno != syscall.EBADF: // bbolt writes to an empty file even when read-only
		return err
	}
	return errDamaged
}

func (f *format1) view(read func(*bolt.Tx) error) error {
	if f.db == nil {
		return nil
	}
	return f.guard(func() error { return f.db.View(read) })
}

// unseal checks a value's checksum, and returns a decoder of a copy.
func unseal(sealed []byte) *decoder {
	end := len(sealed) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return &decoder{err: errDamaged}
	}
	return &decoder{rest: bytes.Clone(sealed[:end])}
}

func (f *format1) readHeaders(tx *bolt.Tx) error {
	meta, cells, queues := tx.Bucket([]byte("meta")), tx.Bucket([]byte("cells")), tx.Bucket([]byte("queues"))
	if meta == nil || cells == nil || queues == nil {
		return errDamaged
	}
	if unseal(meta.Get([]byte("format"))).uint() > 1 {
		return fmt.Errorf("%s: %w", format1File, errNewerFormat)
	}
	serial := unseal(meta.Get([]byte("serial")))
	f.serial = serial.uint()
	return errors.Join(serial.err, cells.ForEach(func(name, sealed []byte) error {
		d := unseal(sealed)
		if d.err == nil {
			f.cells[string(name)] = d.rest
		}
		return d.err
	}), queues.ForEach(func(id, sealed []byte) error {
		d := unseal(sealed)
		q := &queue1{id: binary.BigEndian.Uint64(id), label: string(d.bytes()), head: d.uint(), next: d.uint()}
		for d.int(); len(d.rest) > 0; {
			q.kept = append(q.kept, span{from: d.uint(), to: d.uint()})
		}
		if d.err == nil {
			f.queues = append(f.queues, q)
		}
		return d.err
	}))
}

// eachRecord calls use with the queue's remaining records that can be read, in order.
func (f *format1) eachRecord(q *queue1, use func(Record) error) error {
	err := f.view(func(tx *bolt.Tx) error {
		chunks := tx.Bucket(binary.BigEndian.AppendUint64(nil, q.id))
		if chunks == nil {
			return nil
		}
		return chunks.ForEach(func(_, sealed []byte) error {
			d := unseal(sealed)
			for r := (Record{Seq: d.uint()}); len(d.rest) > 0; r.Seq++ {
				r.Stamp.UnixMicro += d.int()
				r.Data = d.bytes()
				if r.Seq < q.head || len(q.kept.within(r.Seq, r.Seq+1)) == 0 {
					continue
				}
				if err := use(r); err != nil {
					return err
				}
			}
			f.damaged = f.damaged || d.err != nil
			return nil
		})
	})
	for _, r := range q.journaled {
		if err == nil && r.Seq >= q.head {
			err = use(r)
		}
	}
	return err
}

type journalRecord struct {
	serial, stored uint64
	rest           *decoder
}

// decodeJournal returns the records up to the first that is torn.
func decodeJournal(data []byte) (records []journalRecord) {
	for file := (decoder{rest: data}); len(file.rest) > 0; {
		d := unseal(file.bytes())
		if d.err != nil {
			break
		}
		records = append(records, journalRecord{serial: d.uint(), stored: d.uint(), rest: d})
	}
	return records
}

// applyJournal adds what a kill kept from reaching the bbolt file.
func (f *format1) applyJournal(records []journalRecord) {
	slices.SortFunc(records, func(a, b journalRecord) int { return cmp.Compare(a.serial, b.serial) })
	if len(records) > 0 {
		// If the file is gone, this keeps events that were dealt with long ago from being delivered again.
		f.serial = max(f.serial, records[len(records)-1].stored)
	}
	for _, record := range records {
		if record.serial <= f.serial {
			continue
		}
		d := record.rest
		cell := string(d.bytes())
		f.cells[cell] = d.bytes()
		for len(d.rest) > 0 {
			q, label, head := f.queue(d.uint()), string(d.bytes()), d.uint()
			r := Record{Seq: d.uint(), Stamp: Stamp{UnixMicro: d.int()}, Data: d.bytes()}
			if r.Seq >= q.next {
				q.label, q.head, q.next, q.journaled = label, max(q.head, head), r.Seq+1, append(q.journaled, r)
			}
		}
	}
}

// queue returns the queue with that id, adding it if need be.
func (f *format1) queue(id uint64) *queue1 {
	if i := slices.IndexFunc(f.queues, func(q *queue1) bool { return q.id == id }); i >= 0 {
		return f.queues[i]
	}
	f.queues = append(f.queues, &queue1{id: id})
	return f.queues[len(f.queues)-1]
}
