package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// errDamaged marks stored bytes that are not what was written.
var errDamaged = errors.New("the store is damaged")

// seal appends a checksum: bbolt has none beyond its first two pages.
func seal(payload []byte) []byte {
	return binary.BigEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload))
}

func unseal(sealed []byte) (payload []byte, err error) {
	end := len(sealed) - crc32.Size
	if end <= 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return nil, errDamaged
	}
	return sealed[:end], nil
}

// key sorts as n does.
func key(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func appendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// decoder reads varints and byte strings. Past the first fault it gives zeros, and err is set.
type decoder struct {
	rest []byte
	err  error
}

func decodeSealed(sealed []byte) *decoder {
	payload, err := unseal(sealed)
	return &decoder{rest: payload, err: err}
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) skip(n int) {
	if n <= 0 {
		d.rest, d.err = nil, errDamaged
		return
	}
	d.rest = d.rest[n:]
}

func (d *decoder) uint() uint64 {
	value, n := binary.Uvarint(d.rest)
	d.skip(n)
	return value
}

func (d *decoder) int() int64 {
	value, n := binary.Varint(d.rest)
	d.skip(n)
	return value
}

// bytes returns a part of the input, not a copy.
func (d *decoder) bytes() []byte {
	n := d.uint()
	if n > uint64(len(d.rest)) {
		d.skip(0)
		return nil
	}
	data := d.rest[:n:n]
	d.rest = d.rest[n:]
	return data
}

// A chunk is a run of entries with consecutive numbers, stored under the number that follows its last.

// encodeChunk encodes leading entries, at least one, until the chunk reaches size, and returns how many.
func encodeChunk(entries []Entry, size int) (chunk []byte, n int) {
	chunk = binary.AppendUvarint(nil, entries[0].Seq)
	var previous int64
	for _, e := range entries {
		if n > 0 && (len(chunk)+len(e.Data) > size || e.Seq != entries[n-1].Seq+1) {
			break
		}
		chunk = appendBytes(binary.AppendVarint(chunk, e.UnixMicro-previous), e.Data)
		previous = e.UnixMicro
		n++
	}
	return seal(chunk), n
}

// decodeChunk returns entries that point into chunk.
func decodeChunk(chunk []byte) ([]Entry, error) {
	var entries []Entry
	d := decodeSealed(chunk)
	for e := (Entry{Seq: d.uint()}); d.more(); e.Seq++ {
		e.UnixMicro += d.int()
		e.Data = d.bytes()
		entries = append(entries, e)
	}
	if d.err != nil || len(entries) == 0 {
		return nil, errDamaged
	}
	return entries, nil
}

// header is all that is stored of a queue but its entries.
type header struct {
	label  string
	head   uint64 // the reader is done with every number below this
	next   uint64 // the number of the next entry
	newest int64  // when the latest entry was added, in microseconds
	kept   spans  // the numbers from head to next that have not been lost
}

func (h *header) encode() []byte {
	b := appendBytes(nil, h.label)
	b = binary.AppendUvarint(binary.AppendUvarint(b, h.head), h.next)
	b = binary.AppendVarint(b, h.newest)
	for _, s := range h.kept {
		b = binary.AppendUvarint(binary.AppendUvarint(b, s.from), s.to)
	}
	return seal(b)
}

func decodeHeader(sealed []byte) (header, error) {
	d := decodeSealed(sealed)
	h := header{label: string(d.bytes()), head: d.uint(), next: d.uint(), newest: d.int()}
	for d.more() {
		h.kept = append(h.kept, span{from: d.uint(), to: d.uint()})
	}
	return h, d.err
}
