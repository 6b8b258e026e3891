// Package codec owns what both formats of the state are built from: varints, and byte strings that follow their length.
//
// A Decoder takes any input without a panic, and never gives a count that exceeds the bytes that are left.
// The package checks no checksums and touches no files.
package codec

import (
	"encoding/binary"
	"errors"
)

// The reasons why stored bytes cannot be decoded.
var (
	ErrDamaged     = errors.New("the stored bytes are damaged")
	ErrNewerFormat = errors.New("it is in a newer format; run the gnssd that wrote it, or move the folder away to start afresh")
)

// AppendUints appends each value as a varint.
func AppendUints(dst []byte, values ...uint64) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, value)
	}
	return dst
}

// AppendBytes appends the length of data, and then data.
func AppendBytes[T string | []byte](dst []byte, data T) []byte {
	dst = AppendUints(dst, uint64(len(data)))
	return append(dst, data...)
}

// Decoder reads from the front of Rest. From the first fault on, it gives zeros and Err is ErrDamaged.
type Decoder struct {
	Rest []byte
	Err  error
}

func (d *Decoder) fail() {
	d.Rest = nil
	d.Err = ErrDamaged
}

// skipVarint takes the length that package binary reports, which is not positive for a bad varint.
func (d *Decoder) skipVarint(length int) {
	if length <= 0 {
		d.fail()
		return
	}
	d.Rest = d.Rest[length:]
}

// Uint reads an unsigned varint.
func (d *Decoder) Uint() uint64 {
	value, length := binary.Uvarint(d.Rest)
	d.skipVarint(length)
	return value
}

// Int reads a signed varint.
func (d *Decoder) Int() int64 {
	value, length := binary.Varint(d.Rest)
	d.skipVarint(length)
	return value
}

// Count reads how many things follow, each of which takes at least a byte.
func (d *Decoder) Count() int {
	n := d.Uint()
	if n > uint64(len(d.Rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

// Bytes reads a byte string. The result is a part of the input, not a copy.
func (d *Decoder) Bytes() []byte {
	n := d.Count()
	data := d.Rest[:n:n]
	d.Rest = d.Rest[n:]
	return data
}
