// Package format1 reads the state that gnssd stored in its first format, so that the store can convert it.
//
// It gives all that passes its checksum, and says whether anything did not. No damage makes it panic or invent a record.
// It never writes.
//
// The format is a bbolt file and two journal files. Numbers are varints, numeric keys are 8 bytes big-endian, and every
// value ends in its CRC-32. The bbolt file has these buckets:
//
//	meta          "format" -> 1; "serial" -> the last journal entry that the file includes
//	cells         a name -> its value
//	queues        a queue's id -> its label, head, next, a time, and the spans of numbers that remain
//	a queue's id  the number after a chunk -> the chunk's first number, then each record's time and bytes
package format1

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
)

// File is the name of the bbolt file.
const File = "gnssd.db"

// State is what a folder holds in format 1. The records in the bbolt file stay there until EachRecord reads them.
type State struct {
	Cells  map[string][]byte
	Queues []*Queue
	// Damaged says that something could not be read. EachRecord may yet set it.
	Damaged bool

	db     *bolt.DB // nil if there is none that can be read
	file   *os.File // the file beneath db
	serial uint64   // the last journal entry that db includes
}

// Queue is the events, or the spooled fixes, that wait for one sink.
type Queue struct {
	Label string
	Head  uint64 // the sink is done with the numbers below this
	Next  uint64 // the number that the next record would have got

	id        uint64
	kept      []span   // the numbers in the bbolt file that remain
	journaled []Record // the records that follow those
}

// span is the half-open range of numbers [from, to).
type span struct{ from, to uint64 }

// Record is an event or a spooled fix, in the bytes that the present format also uses for it.
type Record struct {
	Seq       uint64
	UnixMicro int64 // when it was queued
	Data      []byte
}

// HoldsFixes tells a spool from a queue of events.
func (q *Queue) HoldsFixes() bool { return strings.HasPrefix(q.Label, `"fixes"`) }

func (q *Queue) keeps(seq uint64) bool {
	return slices.ContainsFunc(q.kept, func(s span) bool { return s.from <= seq && seq < s.to })
}

// Open reads the state in dir. A file that is missing counts as empty, and damage is no error.
func Open(dir string) (*State, error) {
	s := &State{Cells: map[string][]byte{}}
	if err := s.load(dir); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *State) load(dir string) error {
	if err := s.guard(func() error { return s.openDB(filepath.Join(dir, File)) }); err != nil {
		return err
	}
	if err := s.view(s.readHeaders); err != nil {
		return err
	}
	entries, err := readJournals(dir)
	if err != nil {
		return err
	}
	s.applyJournal(entries)
	return nil
}

// Close releases the bbolt file.
func (s *State) Close() {
	if s.db != nil {
		_ = s.db.Close() // It was only read.
	}
}

// guard calls use, and sets Damaged in place of failing on a damaged file. bbolt answers such a file with a panic or
// a memory fault.
func (s *State) guard(use func() error) (err error) {
	panickedOnFault := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(panickedOnFault)
	defer func() {
		if recover() != nil {
			s.file.Close() // db.Close could wait for ever for a lock that the panic left held.
			s.db = nil
			err = codec.ErrDamaged
		}
		if errors.Is(err, codec.ErrDamaged) {
			s.Damaged = true
			err = nil
		}
	}()
	return use()
}

func (s *State) openDB(path string) (err error) {
	s.db, err = bolt.Open(path, 0, &bolt.Options{
		ReadOnly: true,
		Timeout:  time.Second,
		OpenFile: func(name string, _ int, _ os.FileMode) (*os.File, error) {
			file, err := os.Open(name)
			s.file = file
			return file, err
		},
	})
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil || errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another program has locked %s", File)
	case fromSystem && errno != syscall.EBADF: // EBADF means an empty file, which bbolt tries to write to even when read-only.
		return err
	}
	return codec.ErrDamaged
}

func (s *State) view(read func(*bolt.Tx) error) error {
	if s.db == nil {
		return nil
	}
	return s.guard(func() error { return s.db.View(read) })
}

// unseal checks a value's checksum, and returns a decoder of a copy of the value.
func unseal(sealed []byte) *codec.Decoder {
	end := len(sealed) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return &codec.Decoder{Err: codec.ErrDamaged}
	}
	return &codec.Decoder{Rest: bytes.Clone(sealed[:end])}
}

// readHeaders reads all but the records.
func (s *State) readHeaders(tx *bolt.Tx) error {
	meta := tx.Bucket([]byte("meta"))
	cells := tx.Bucket([]byte("cells"))
	queues := tx.Bucket([]byte("queues"))
	if meta == nil || cells == nil || queues == nil {
		return codec.ErrDamaged
	}
	if unseal(meta.Get([]byte("format"))).Uint() > 1 {
		return fmt.Errorf("%s: %w", File, codec.ErrNewerFormat)
	}
	serial := unseal(meta.Get([]byte("serial")))
	s.serial = serial.Uint()
	cellsErr := cells.ForEach(s.readCell)
	queuesErr := queues.ForEach(s.readQueue)
	return errors.Join(serial.Err, cellsErr, queuesErr)
}

func (s *State) readCell(name, sealed []byte) error {
	d := unseal(sealed)
	if d.Err == nil {
		s.Cells[string(name)] = d.Rest
	}
	return d.Err
}

func (s *State) readQueue(id, sealed []byte) error {
	d := unseal(sealed)
	q := &Queue{id: binary.BigEndian.Uint64(id), Label: string(d.Bytes()), Head: d.Uint(), Next: d.Uint()}
	d.Int() // The queue's time is not needed.
	for len(d.Rest) > 0 {
		q.kept = append(q.kept, span{from: d.Uint(), to: d.Uint()})
	}
	if d.Err == nil {
		s.Queues = append(s.Queues, q)
	}
	return d.Err
}

// EachRecord calls use with each record of the queue that still waits and can be read. The numbers only rise.
// It stops at the first error.
func (s *State) EachRecord(q *Queue, use func(Record) error) error {
	next := q.Head
	give := func(r Record) error {
		if r.Seq < next {
			return nil // It has been delivered, or damage has repeated its number.
		}
		next = r.Seq + 1
		if !q.HoldsFixes() {
			r.Data = r.Data[1+int(r.Data[0]):] // An event was stored behind its type and that type's length.
		}
		return use(r)
	}
	if err := s.view(func(tx *bolt.Tx) error { return s.readChunks(tx, q, give) }); err != nil {
		return err
	}
	for _, r := range q.journaled {
		if err := give(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) readChunks(tx *bolt.Tx, q *Queue, use func(Record) error) error {
	chunks := tx.Bucket(binary.BigEndian.AppendUint64(nil, q.id))
	if chunks == nil {
		return nil
	}
	return chunks.ForEach(func(_, sealed []byte) error {
		d := unseal(sealed)
		var unixMicro int64
		for seq := d.Uint(); len(d.Rest) > 0; seq++ {
			unixMicro += d.Int()
			data := d.Bytes()
			if !q.keeps(seq) {
				continue
			}
			if err := use(Record{Seq: seq, UnixMicro: unixMicro, Data: data}); err != nil {
				return err
			}
		}
		if d.Err != nil {
			s.Damaged = true
		}
		return nil
	})
}
