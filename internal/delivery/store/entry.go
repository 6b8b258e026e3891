package store

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
)

const (
	format = 2
	// magic begins each entry, so that the one after damage can be found. No text holds these bytes.
	magic       = "\xff\x00gn"
	headerBytes = 12 // the magic, the payload's length and the checksum
	pageBytes   = 4096
)

var (
	errDamaged     = errors.New("the stored bytes are damaged")
	errNewerFormat = errors.New("it is in a newer format; run the gnssd that wrote it, or move the folder away to start afresh")
)

// Stamp is when a record was queued, by two clocks.
type Stamp struct {
	UnixMicro int64 `json:"unix_us"`
	Boot      int64 `json:"boot"`  // tells one boot of the machine from another; 0 if unknown
	UpMicro   int64 `json:"up_us"` // since that boot
}

type entryKind uint64

const (
	changesEntry entryKind = iota // its values are those that changed
	wholeEntry                    // its values are all that there are
	recordsEntry                  // it has only records: thinning has removed the rest
)

// entry is what one write adds to a log. It holds or fails as a whole.
type entry struct {
	kind    entryKind
	cursors []position        // all of them, after this entry
	values  map[string][]byte // an empty one is deleted
	records []addressed
}

// addressed is a record with the number that it has for each of its addressees.
type addressed struct {
	stamp Stamp
	to    []address
	data  []byte
}

type address struct{ cursor, seq uint64 }

// appendTo appends the entry to dst, which will be written at offset in the numbered segment.
func (e *entry) appendTo(dst []byte, segment uint64, offset int64) []byte {
	start := len(dst)
	dst = append(append(dst, magic...), make([]byte, headerBytes-len(magic))...)
	dst = appendUints(dst, format, uint64(e.kind), uint64(len(e.cursors)))
	for _, p := range e.cursors {
		dst = appendUints(dst, p.id, p.stored.seq, p.stored.bytes, p.stored.seq-p.head)
		dst = appendUints(appendBytes(appendBytes(dst, p.label), p.note), uint64(len(p.lost)))
		for _, s := range p.lost {
			dst = appendUints(dst, s.from, s.to)
		}
	}
	dst = appendUints(dst, uint64(len(e.values)))
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		dst = appendBytes(appendBytes(dst, key), e.values[key])
	}
	dst = appendUints(dst, uint64(len(e.records)))
	var before Stamp
	for _, r := range e.records {
		dst = binary.AppendVarint(dst, r.stamp.UnixMicro-before.UnixMicro)
		dst = binary.AppendVarint(dst, r.stamp.Boot-before.Boot)
		dst = binary.AppendVarint(dst, r.stamp.UpMicro-before.UpMicro)
		before = r.stamp
		dst = appendUints(dst, uint64(len(r.to)))
		for _, a := range r.to {
			dst = appendUints(dst, a.cursor, a.seq)
		}
		dst = appendBytes(dst, r.data)
	}
	dst = append(dst, make([]byte, e.padding(offset+int64(len(dst)), int64(len(dst)-start)))...)
	payload := dst[start+headerBytes:]
	binary.BigEndian.PutUint32(dst[start+4:], uint32(len(payload)))
	binary.BigEndian.PutUint32(dst[start+8:], checksum(segment, payload))
	return dst
}

// padding fills the page if the next small entry might not fit. One that straddled two pages would
// have both written to flash.
func (e *entry) padding(end, size int64) int64 {
	const small = pageBytes / 4
	next := size + size/2
	if len(e.records) == 0 {
		next = small // its own size is no guide to that of an event
	}
	if room := -end & (pageBytes - 1); e.kind != recordsEntry && size <= small && room < next {
		return room
	}
	return 0
}

// checksum depends on the segment, so that blocks which a power cut leaves over from a deleted one do not pass.
func checksum(segment uint64, payload []byte) uint32 {
	return crc32.Update(uint32(segment), crc32.IEEETable, payload)
}

// decodeEntry returns an entry that points into payload.
func decodeEntry(payload []byte) (*entry, error) {
	d := decoder{rest: payload}
	if d.uint() > format {
		return nil, errNewerFormat
	}
	e := &entry{kind: entryKind(d.uint()), values: map[string][]byte{}}
	for range d.count() {
		p := position{id: d.uint(), stored: mark{seq: d.uint(), bytes: d.uint()}}
		p.head, p.label, p.note = p.stored.seq-d.uint(), string(d.bytes()), d.bytes()
		for range d.count() {
			p.lost = append(p.lost, span{from: d.uint(), to: d.uint()})
		}
		e.cursors = append(e.cursors, p)
	}
	for range d.count() {
		key := string(d.bytes())
		e.values[key] = d.bytes()
	}
	e.records = make([]addressed, d.count())
	addresses := make([]address, 0, len(e.records))
	var stamp Stamp
	for i := range e.records {
		stamp = Stamp{stamp.UnixMicro + d.int(), stamp.Boot + d.int(), stamp.UpMicro + d.int()}
		first := len(addresses)
		for range d.count() {
			addresses = append(addresses, address{cursor: d.uint(), seq: d.uint()})
		}
		e.records[i] = addressed{stamp: stamp, to: addresses[first:], data: d.bytes()}
	}
	return e, d.err
}

func appendUints(dst []byte, values ...uint64) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, value)
	}
	return dst
}

func appendBytes[T string | []byte](dst []byte, data T) []byte {
	return append(appendUints(dst, uint64(len(data))), data...)
}

// decoder reads varints and byte strings. Past the first fault it gives zeros, and err is set.
type decoder struct {
	rest []byte
	err  error
}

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

// count reads a number of things that each take at least a byte.
func (d *decoder) count() int {
	n := d.uint()
	if n > uint64(len(d.rest)) {
		d.skip(0)
		return 0
	}
	return int(n)
}

// bytes returns a part of the input, not a copy.
func (d *decoder) bytes() []byte {
	n := d.count()
	data := d.rest[:n:n]
	d.rest = d.rest[n:]
	return data
}
