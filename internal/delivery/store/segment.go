package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const readAheadBytes = 64 << 10

// segment is one file of a log. Its opening entry holds only the cursors, and a whole entry follows that.
type segment struct {
	number  uint64
	size    int64           // up to the end of its last finished write
	starts  map[uint64]mark // by cursor: how much it had been given before this segment
	thinned bool
}

func segmentName(log string, number uint64) string { return fmt.Sprintf("%s-%010d.log", log, number) }

func segmentNumber(log, name string) (number uint64, ok bool) {
	digits := strings.TrimSuffix(strings.TrimPrefix(name, log+"-"), ".log")
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, err == nil && name == segmentName(log, number)
}

func isSegment(name string) bool {
	_, events := segmentNumber(eventsLog, name)
	_, fixes := segmentNumber(fixesLog, name)
	return events || fixes
}

// scanner reads a segment's good entries in order.
type scanner struct {
	file    durable.File
	segment uint64
	limit   int64  // nothing from here on is read
	offset  int64  // where in the file ahead begins
	ahead   []byte // read but not yet used; never written to again, as entries point into it
	skipped bool   // it has passed over bytes that are no entry
}

// scan opens a segment, to read no more than size bytes of it.
func (l *Log) scan(number uint64, size int64) (*scanner, error) {
	file, err := l.disk.Open(segmentName(l.name, number))
	if err != nil {
		return nil, err
	}
	return &scanner{file: file, segment: number, limit: size}, nil
}

// next returns the next entry that passes its checksum, or nil at the end.
func (s *scanner) next() (*entry, error) {
	for s.offset < s.limit {
		e, err := s.entryHere()
		if !errors.Is(err, codec.ErrDamaged) {
			return e, err
		}
		s.skipDamage()
	}
	return nil, nil
}

// skipDamage moves on to the next place where an entry could begin.
func (s *scanner) skipDamage() {
	s.skipped = true
	if len(s.ahead) == 0 { // The page cannot be read at all.
		s.offset += pageBytes - s.offset%pageBytes
		return
	}
	s.use(1)
	untilMagic := bytes.IndexByte(s.ahead, magic[0])
	if untilMagic < 0 {
		untilMagic = len(s.ahead)
	}
	s.use(untilMagic)
}

func (s *scanner) entryHere() (*entry, error) {
	if err := s.need(headerBytes); err != nil {
		return nil, err
	}
	if string(s.ahead[:len(magic)]) != magic {
		return nil, codec.ErrDamaged
	}
	size := headerBytes + int64(binary.BigEndian.Uint32(s.ahead[lengthAt:]))
	if err := s.need(size); err != nil {
		return nil, err
	}
	payload := s.ahead[headerBytes:size]
	if checksum(s.segment, payload) != binary.BigEndian.Uint32(s.ahead[checksumAt:]) {
		return nil, codec.ErrDamaged
	}
	e, err := decodeEntry(payload)
	if err == nil {
		s.use(int(size))
	}
	return e, err
}

// need reads ahead at least size bytes. A file that ends early, or has a bad sector, is damaged there.
func (s *scanner) need(size int64) error {
	if size <= int64(len(s.ahead)) {
		return nil
	}
	if size > s.limit-s.offset {
		return codec.ErrDamaged
	}
	buffer := make([]byte, min(max(size, readAheadBytes), s.limit-s.offset))
	n, err := s.file.ReadAt(buffer, s.offset)
	s.ahead = buffer[:n]
	switch {
	case int64(n) >= size:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, syscall.EIO):
		return codec.ErrDamaged
	}
	return err
}

// use moves past n bytes that have been read ahead.
func (s *scanner) use(n int) {
	s.ahead = s.ahead[n:]
	s.offset += int64(n)
	if len(s.ahead) == 0 {
		s.ahead = nil // This lets a huge entry be collected.
	}
}

func (s *scanner) close() {
	_ = s.file.Close() // It was only read.
}
