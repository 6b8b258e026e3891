package store

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
)

// An entry is stored as a header and a payload. The header is the magic, the payload's length and the payload's checksum,
// at 4 bytes each, big-endian. The checksum is a CRC-32 begun from the segment's number.
//
// The payload is the format and the kind, then the cursors, the values and the records, and then any padding of zeros.
// Numbers are varints, and a list or a string begins with its length. appendPayload shows each field. An event is
// stored as its JSON line, and a fix in binary.
const (
	format = 2
	// magic begins each entry, so that the one after damage can be found. No text holds these bytes.
	magic       = "\xff\x00gn"
	lengthAt    = 4
	checksumAt  = 8
	headerBytes = 12

	pageBytes = 4096
)

// Stamp is when the fix behind a record was read, or else when the record was queued, by two clocks.
type Stamp struct {
	UnixMicro int64 `json:"unix_us"`
	Boot      int64 `json:"boot"`  // tells one boot of the machine from another; 0 if unknown
	UpMicro   int64 `json:"up_us"` // since that boot
}

type entryKind uint64

const (
	changesEntry entryKind = iota // Its values are those that changed.
	wholeEntry                    // Its values are all that there are.
	recordsEntry                  // Thinning has removed all but its records.
)

// entry is what one write adds to a log. After a crash, all of it is there or none is.
type entry struct {
	kind    entryKind
	cursors []position        // all of them, after this entry
	values  map[string][]byte // an empty one is deleted
	records []addressed
}

// addressed is a record with the number that it has for each of the cursors that will read it.
type addressed struct {
	stamp Stamp
	to    []address
	data  []byte
}

type address struct{ cursor, seq uint64 }

// seqFor returns the number that the record has for a cursor, if it is addressed to that one.
func (r addressed) seqFor(cursor uint64) (seq uint64, ok bool) {
	for _, a := range r.to {
		if a.cursor == cursor {
			return a.seq, true
		}
	}
	return 0, false
}

// appendTo appends the entry to dst, which will be written at offset in the numbered segment.
func (e *entry) appendTo(dst []byte, segment uint64, offset int64) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, headerBytes)...)
	dst = e.appendPayload(dst)
	size := int64(len(dst) - start)
	end := offset + int64(len(dst))
	dst = append(dst, make([]byte, e.padding(end, size))...)

	header := dst[start : start+headerBytes]
	payload := dst[start+headerBytes:]
	copy(header, magic)
	binary.BigEndian.PutUint32(header[lengthAt:], uint32(len(payload)))
	binary.BigEndian.PutUint32(header[checksumAt:], checksum(segment, payload))
	return dst
}

func (e *entry) appendPayload(dst []byte) []byte {
	dst = codec.AppendUints(dst, format, uint64(e.kind))

	dst = codec.AppendUints(dst, uint64(len(e.cursors)))
	for _, p := range e.cursors {
		dst = codec.AppendUints(dst, p.id, p.stored.seq, p.stored.bytes, p.stored.seq-p.head)
		dst = codec.AppendBytes(dst, p.label)
		dst = codec.AppendBytes(dst, p.note)
		dst = codec.AppendUints(dst, uint64(len(p.lost)))
		for _, s := range p.lost {
			dst = codec.AppendUints(dst, s.from, s.to)
		}
	}

	dst = codec.AppendUints(dst, uint64(len(e.values)))
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		dst = codec.AppendBytes(dst, key)
		dst = codec.AppendBytes(dst, e.values[key])
	}

	dst = codec.AppendUints(dst, uint64(len(e.records)))
	var before Stamp // Each stamp is stored as its difference from the one before.
	for _, r := range e.records {
		dst = binary.AppendVarint(dst, r.stamp.UnixMicro-before.UnixMicro)
		dst = binary.AppendVarint(dst, r.stamp.Boot-before.Boot)
		dst = binary.AppendVarint(dst, r.stamp.UpMicro-before.UpMicro)
		before = r.stamp
		dst = codec.AppendUints(dst, uint64(len(r.to)))
		for _, a := range r.to {
			dst = codec.AppendUints(dst, a.cursor, a.seq)
		}
		dst = codec.AppendBytes(dst, r.data)
	}
	return dst
}

// padding returns how many zeros follow an entry of this size that ends at this offset. They fill the page if the next
// small entry might not fit in it, because one that straddled two pages would have both written to flash.
func (e *entry) padding(end, size int64) int64 {
	const small = pageBytes / 4
	if e.kind == recordsEntry || size > small {
		return 0
	}
	nextSize := size + size/2
	if len(e.records) == 0 {
		nextSize = small // Its own size is no guide to that of an event.
	}
	room := (pageBytes - end%pageBytes) % pageBytes
	if room < nextSize {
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
	d := codec.Decoder{Rest: payload}
	if d.Uint() > format {
		return nil, codec.ErrNewerFormat
	}
	e := &entry{kind: entryKind(d.Uint()), values: map[string][]byte{}}
	for range d.Count() {
		p := position{id: d.Uint(), stored: mark{seq: d.Uint(), bytes: d.Uint()}}
		p.head = p.stored.seq - d.Uint()
		p.label = string(d.Bytes())
		p.note = d.Bytes()
		for range d.Count() {
			p.lost = append(p.lost, span{from: d.Uint(), to: d.Uint()})
		}
		e.cursors = append(e.cursors, p)
	}
	for range d.Count() {
		key := string(d.Bytes())
		e.values[key] = d.Bytes()
	}
	e.records = make([]addressed, d.Count())
	addresses := make([]address, 0, len(e.records)) // The records share this, to spare allocations.
	var stamp Stamp
	for i := range e.records {
		stamp.UnixMicro += d.Int()
		stamp.Boot += d.Int()
		stamp.UpMicro += d.Int()
		first := len(addresses)
		for range d.Count() {
			addresses = append(addresses, address{cursor: d.Uint(), seq: d.Uint()})
		}
		e.records[i] = addressed{stamp: stamp, to: addresses[first:], data: d.Bytes()}
	}
	return e, d.Err
}
