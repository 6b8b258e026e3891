package recorder

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/gnssd/gnssd/internal/gnss"
)

// NMEA compresses almost twice as well by columns, since most fields repeat from one epoch to the next while few
// whole sentences do. Any bytes at all come back as they were.
//
// Lines are put in groups: a sentence with those of the same address and the same place in a run of that address,
// such as every second GPGSV. The packed form is the count of lines, a byte for each line's group, and then each
// group's first fields, its second fields, and so on. A field keeps the comma or newline that ends it.

const (
	groups = 256
	// unsplit is the group of all that is no sentence. Its lines are one field each.
	unsplit = 0
	// rightSum stands for a checksum that is right, which would otherwise not compress at all.
	rightSum = "zz"
)

// columns packs and unpacks, and keeps its memory between batches.
type columns struct {
	order   []byte           // when packing: the group of each line
	lines   [groups][][]byte // when packing: what is left of each line
	fields  [groups][][]byte // when unpacking: what is left of each column
	scratch []byte
}

// groupKey is what the sentences of one group have in common.
type groupKey struct {
	address [6]byte
	place   int // in a run of that address
}

// next returns the key of the sentence that follows, which has this address.
func (k groupKey) next(address [6]byte) groupKey {
	if address == k.address {
		return groupKey{address: address, place: k.place + 1}
	}
	return groupKey{address: address}
}

// pack returns the packed form of raw, which is valid until the next call. It overwrites the checksums in raw.
func (c *columns) pack(raw []byte) []byte {
	c.groupLines(raw)
	packed := binary.AppendUvarint(c.scratch[:0], uint64(len(c.order)))
	packed = append(packed, c.order...)
	for group := range groups {
		packed = c.appendColumns(packed, group)
	}
	c.scratch = packed
	return packed
}

// groupLines puts each line of raw in its group. It adds a newline, so that the last line has one too.
func (c *columns) groupLines(raw []byte) {
	c.order = c.order[:0]
	known := map[groupKey]byte{}
	var key groupKey
	for line := range bytes.Lines(append(raw, '\n')) {
		group := byte(unsplit)
		if line[0] == '$' && len(line) > len(key.address) {
			key = key.next([6]byte(line))
			group = known[key]
			if group == unsplit && len(known) < groups-1 {
				group = byte(len(known) + 1)
				known[key] = group
			}
		}
		if group != unsplit {
			swapSum(line)
		}
		c.order = append(c.order, group)
		c.lines[group] = append(c.lines[group], line)
	}
}

// appendColumns appends the first field of each of a group's lines, then the second, and so on. It empties the group.
func (c *columns) appendColumns(packed []byte, group int) []byte {
	lines := c.lines[group]
	for len(lines) > 0 {
		unfinished := lines[:0]
		for _, line := range lines {
			n := fieldLength(line, group)
			packed = append(packed, line[:n]...)
			if n < len(line) {
				unfinished = append(unfinished, line[n:])
			}
		}
		lines = unfinished
	}
	clear(c.lines[group]) // A group that is seldom used would otherwise keep the whole of this batch in memory.
	c.lines[group] = lines
	return packed
}

var errNotPacked = errors.New("not a packed batch")

// unpack returns what was packed, which is valid until the next call.
func (c *columns) unpack(packed []byte) ([]byte, error) {
	count, n := binary.Uvarint(packed)
	if n <= 0 || count == 0 || count > uint64(len(packed)-n) {
		return nil, errNotPacked
	}
	order := packed[n : n+int(count)]
	if err := c.findColumns(order, packed[n+len(order):]); err != nil {
		return nil, err
	}
	raw := c.scratch[:0]
	for _, group := range order {
		start := len(raw)
		fields := c.fields[group]
		for i := range fields {
			n := fieldLength(fields[i], int(group))
			raw = append(raw, fields[i][:n]...)
			fields[i] = fields[i][n:]
			if raw[len(raw)-1] == '\n' {
				break
			}
		}
		if group != unsplit {
			swapSum(raw[start:])
		}
	}
	c.scratch = raw
	return raw[:len(raw)-1], nil
}

// findColumns finds where each column begins. A column has a field for each comma in the column before.
func (c *columns) findColumns(order, text []byte) error {
	var lines [groups]int
	for _, group := range order {
		lines[group]++
	}
	for group, fields := range lines {
		c.fields[group] = c.fields[group][:0]
		for fields > 0 {
			c.fields[group] = append(c.fields[group], text)
			for range fields {
				n := fieldLength(text, group)
				if n == 0 {
					return errNotPacked
				}
				if text[n-1] == '\n' {
					fields--
				}
				text = text[n:]
			}
		}
	}
	return nil
}

// fieldLength returns the length of text's first field, with the byte that ends it. It returns 0 if no byte does.
func fieldLength(text []byte, group int) int {
	for i, b := range text {
		if b == '\n' || b == ',' && group != unsplit {
			return i + 1
		}
	}
	return 0
}

// swapSum exchanges a sentence's right checksum for rightSum, and the other way round. A second call undoes the first.
func swapSum(line []byte) {
	star := bytes.LastIndexByte(line, '*')
	if star < 1 || star+3 > len(line) {
		return
	}
	const hex = "0123456789ABCDEF"
	sum := gnss.NMEASum(line[1:star])
	right := [2]byte{hex[sum>>4], hex[sum&15]}
	given := (*[2]byte)(line[star+1:])
	switch *given {
	case right:
		copy(given[:], rightSum)
	case [2]byte{rightSum[0], rightSum[1]}:
		*given = right
	}
}
