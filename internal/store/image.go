package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// format is the version of the layout below and of the journal's. Every value is sealed with a checksum.
//
//	meta     format -> uvarint; serial -> uvarint, the last post that the store holds
//	cells    name -> value
//	queues   id -> header
//	ID       one bucket a queue: number after the chunk -> chunk; its sequence is the bytes that they take
const format = 1

var (
	metaBucket   = []byte("meta")
	cellsBucket  = []byte("cells")
	queuesBucket = []byte("queues")
	formatKey    = []byte("format")
	serialKey    = []byte("serial")
)

const (
	chunkBytes    = 8000 // bbolt puts at least two in a leaf, which then just fits four pages
	chunkOverhead = 24   // its key and bbolt's element
	// readAheadBytes and deleteBytes bound the memory that one transaction touches.
	readAheadBytes = 64 << 10
	deleteBytes    = 1 << 20
)

// image is the whole state as one transaction loads or saves it.
type image struct {
	serial uint64
	cells  map[string][]byte
	queues []*queueImage

	written    bool // there was something to commit
	unfinished bool // there is more to delete than one transaction should
	fileBytes  int64
}

type queueImage struct {
	id uint64
	header
	added    []Entry
	maxBytes int64

	bytes        int64  // on disk
	deletedBelow uint64 // the chunks below this number are gone
}

func sealUint(n uint64) []byte { return seal(binary.AppendUvarint(nil, n)) }

func createBuckets(tx *bolt.Tx) error {
	for _, name := range [][]byte{metaBucket, cellsBucket, queuesBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(metaBucket)
	return errors.Join(meta.Put(formatKey, sealUint(format)), meta.Put(serialKey, sealUint(0)))
}

// load reads all but the entries, so it takes no longer for a long backlog.
func (m *image) load(tx *bolt.Tx) error {
	meta, cells, queues := tx.Bucket(metaBucket), tx.Bucket(cellsBucket), tx.Bucket(queuesBucket)
	if meta == nil {
		return errDamaged
	}
	found := decodeSealed(meta.Get(formatKey)).uint()
	if found > format {
		return fmt.Errorf("%s has format %d, and this gnssd reads up to %d; run the newer gnssd that wrote it, "+
			"or move the folder away to start afresh", storeFile, found, format)
	}
	serial := decodeSealed(meta.Get(serialKey))
	if m.serial = serial.uint(); found != format || serial.err != nil || cells == nil || queues == nil {
		return errDamaged
	}
	err := cells.ForEach(func(name, sealed []byte) error {
		value, err := unseal(sealed)
		if err == nil {
			m.cells[string(name)] = bytes.Clone(value)
		}
		return err
	})
	return errors.Join(err, queues.ForEach(func(id, sealed []byte) error {
		h, err := decodeHeader(sealed)
		chunks := tx.Bucket(id)
		if err != nil || chunks == nil {
			return errDamaged
		}
		m.queues = append(m.queues, &queueImage{id: binary.BigEndian.Uint64(id), header: h, bytes: int64(chunks.Sequence())})
		return nil
	}))
}

func (m *image) measure(tx *bolt.Tx) error {
	m.fileBytes = tx.Size()
	return nil
}

// save makes the store equal to the image. None of this does I/O, so any error is a sign of damage.
func (m *image) save(tx *bolt.Tx) error {
	cells, headers := map[string][]byte{}, map[string][]byte{}
	for name, value := range m.cells {
		cells[name] = seal(slices.Clip(value))
	}
	errs := []error{tx.Bucket(metaBucket).Put(serialKey, sealUint(m.serial))}
	for _, q := range m.queues {
		unfinished, err := q.save(tx)
		m.unfinished = m.unfinished || unfinished
		errs = append(errs, err)
		headers[string(key(q.id))] = q.encode()
	}
	_, cellsErr := mirror(tx.Bucket(cellsBucket), cells)
	deleted, queuesErr := mirror(tx.Bucket(queuesBucket), headers)
	for _, id := range deleted {
		errs = append(errs, tx.DeleteBucket(id))
	}
	if err := errors.Join(append(errs, cellsErr, queuesErr)...); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}

// mirror makes b hold just values, touching only what differs, and returns the keys that it deleted.
func mirror(b *bolt.Bucket, values map[string][]byte) (deleted [][]byte, err error) {
	err = b.ForEach(func(name, _ []byte) error {
		if values[string(name)] == nil {
			deleted = append(deleted, name)
		}
		return nil
	})
	for _, name := range deleted {
		err = errors.Join(err, b.Delete(name))
	}
	for name, value := range values {
		if !bytes.Equal(b.Get([]byte(name)), value) {
			err = errors.Join(err, b.Put([]byte(name), value))
		}
	}
	return deleted, err
}

// footprint is what a chunk, or the lack of one, counts for against its queue's bound.
func footprint(chunk []byte) int64 {
	if chunk == nil {
		return 0
	}
	return int64(len(chunk)) + chunkOverhead
}

// save stores the added entries, then deletes chunks from the front: those done with, and those past the bound.
func (q *queueImage) save(tx *bolt.Tx) (unfinished bool, err error) {
	chunks, err := tx.CreateBucketIfNotExists(key(q.id))
	if err != nil {
		return false, err
	}
	chunks.FillPercent = 1 // keys only ever rise
	before := int64(chunks.Sequence())
	q.bytes = before
	for rest := q.added; len(rest) > 0; {
		chunk, n := encodeChunk(rest, int(min(chunkBytes, q.maxBytes/8)))
		end := key(rest[n-1].Seq + 1)
		// The key is taken if a commit that was reported as failed reached the disk after all.
		q.bytes += footprint(chunk) - footprint(chunks.Get(end))
		if err := chunks.Put(end, chunk); err != nil {
			return false, err
		}
		rest = rest[n:]
	}

	var doomed [][]byte
	cursor, floor := chunks.Cursor(), before-deleteBytes
	for end, chunk := cursor.First(); end != nil; end, chunk = cursor.Next() {
		below := binary.BigEndian.Uint64(end)
		if below > q.next {
			return false, errDamaged
		}
		if len(q.kept) > 0 && below > q.kept[0].from && q.bytes <= q.maxBytes {
			break
		}
		if unfinished = q.bytes <= floor; unfinished {
			break
		}
		doomed = append(doomed, end)
		q.bytes -= footprint(chunk)
		q.deletedBelow = below
		q.kept.remove(0, below)
	}
	for _, end := range doomed {
		if err := chunks.Delete(end); err != nil {
			return false, err
		}
	}
	if q.bytes == before {
		return unfinished, nil
	}
	return unfinished, chunks.SetSequence(uint64(max(q.bytes, 0)))
}

// stretch is what the disk holds of a queue from a given number on.
type stretch struct {
	first   uint64  // nothing from the given number up to this one can be read
	entries []Entry // consecutive; they may begin before the given number
	damaged []byte  // the chunk that should have held the given number
}

// read finds the entry numbered seq and some that follow. A store that is damaged or gone holds nothing.
func (d *disk) read(id, seq uint64) (stretch, error) {
	nothing := stretch{first: math.MaxUint64}
	found := nothing
	err := d.view(func(tx *bolt.Tx) error {
		chunks := tx.Bucket(key(id))
		if chunks == nil {
			return nil
		}
		cursor, size := chunks.Cursor(), 0
		for end, chunk := cursor.Seek(key(seq + 1)); end != nil && size < readAheadBytes; end, chunk = cursor.Next() {
			below := binary.BigEndian.Uint64(end)
			if below <= seq || int64(len(chunk)) > tx.Size() {
				return errDamaged
			}
			chunk = bytes.Clone(chunk)
			entries, err := decodeChunk(chunk)
			good := err == nil && entries[len(entries)-1].Seq+1 == below
			switch {
			case size == 0 && !good:
				found = stretch{first: below, damaged: chunk}
				return nil
			case size == 0:
				found.first = entries[0].Seq
			case !good || entries[0].Seq != found.first+uint64(len(found.entries)):
				return nil
			}
			found.entries = append(found.entries, entries...)
			size += len(chunk)
		}
		return nil
	})
	if errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist) {
		return nothing, nil
	}
	return found, err
}
