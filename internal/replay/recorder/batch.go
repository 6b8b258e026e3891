package recorder

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/reader"
)

// A segment file is a row of gzip members, one for each batch. A member holds the receiver's bytes, packed by
// columns. The batch's Context is JSON in the member's extra field.

const (
	// subfieldID names our part of the extra field. A format that this version would misread needs another.
	subfieldID = "G1"
	// maxContextBytes is what fits in a gzip extra field.
	maxContextBytes = 1<<16 - 1 - subfieldHeadLen - sumLen
	// The subfield holds its id and length, a checksum, and the JSON. It needs that checksum because gzip's own
	// leaves the header out.
	subfieldHeadLen = 4
	sumLen          = 4
	// maxBatchBytes is more than a batch ever holds.
	maxBatchBytes = 1 << 20
	// SignatureLen is how many bytes IsSegment needs.
	SignatureLen = 14
)

// Batch is some seconds of the receiver's bytes.
type Batch struct {
	Context
	Bytes []byte
}

// Context is all that decided the daemon's events, apart from the receiver's bytes. Each batch has the whole of it,
// so that any part of a recording can be replayed.
type Context struct {
	Run         string    `json:"run"` // differs after each start
	Number      uint64    `json:"n"`   // counts the run's batches from 0, so a hole shows what is lost
	HostTime    time.Time `json:"host"`
	FixesBefore uint64    `json:"seq"` // in the run
	Gateway     string    `json:"gateway,omitempty"`
	Geofence    Geofence  `json:"geofence"`
	Zones       string    `json:"zones"` // their fingerprint
	// ZonesAfter is how many of the batch's fixes still met the zones of the batch before.
	ZonesAfter int `json:"zones_after,omitempty"`
	// State is what the tracker was restored from. Only a run's first batch has it.
	State map[string][]byte `json:"state,omitempty"`
	Cues  []Cue             `json:"cues,omitempty"`
	// ClockSteps are those that the host's clock showed, by the count of the run's fixes before each.
	ClockSteps map[uint64]int64 `json:"steps_ms,omitempty"`

	Bookmark *Bookmark `json:"bookmark,omitempty"` // Only a segment's first batch has one.
}

// Cue is something that the reader's timers told the decoder, and after how many of the batch's bytes.
type Cue uint32

func newCue(offset int, c reader.Cue) Cue { return Cue(offset)<<4 | Cue(c) }

// Split returns where in the batch's bytes the cue came, and what it was.
func (c Cue) Split() (offset int, cue reader.Cue) { return int(c >> 4), reader.Cue(c & 15) }

// encode writes b to w as one gzip member. It overwrites parts of b.Bytes.
func (b *Batch) encode(w io.Writer, zip *gzip.Writer, c *columns) error {
	context, err := json.Marshal(&b.Context)
	if len(context) > maxContextBytes {
		b.Bookmark = nil // A replay then passes over neither this segment nor the one before.
		context, err = json.Marshal(&b.Context)
	}
	if len(context) > maxContextBytes {
		b.State = nil // A replay then goes on from the state that it has reached itself.
		context, err = json.Marshal(&b.Context)
	}
	if err != nil {
		return err
	}
	zip.Reset(w)
	zip.Extra = binary.LittleEndian.AppendUint16([]byte(subfieldID), uint16(sumLen+len(context)))
	zip.Extra = binary.LittleEndian.AppendUint32(zip.Extra, crc32.ChecksumIEEE(context))
	zip.Extra = append(zip.Extra, context...)
	if _, err := zip.Write(c.pack(b.Bytes)); err != nil {
		return err
	}
	return zip.Close()
}

// IsSegment reports whether head is the beginning of a batch.
func IsSegment(head []byte) bool {
	const gzipWithExtraField = "\x1f\x8b\x08\x04"
	return len(head) >= SignatureLen && string(head[:4]) == gzipWithExtraField && string(head[12:14]) == subfieldID
}

// Scanner reads the batches of a segment. It passes over those that are torn or damaged.
type Scanner struct {
	in      *bufio.Reader
	zip     gzip.Reader
	bytes   bytes.Buffer
	columns columns
	// Damaged counts the places where something was passed over.
	Damaged int
}

// NewScanner returns a Scanner of one segment, or of several that were joined.
func NewScanner(in *bufio.Reader) *Scanner { return &Scanner{in: in} }

// Next returns the next whole batch, whose Bytes are valid until the next call, or io.EOF.
func (s *Scanner) Next() (Batch, error) {
	inDamage := false
	for {
		head, err := s.in.Peek(SignatureLen)
		if err != nil && !errors.Is(err, io.EOF) {
			return Batch{}, err
		}
		if len(head) == 0 {
			return Batch{}, io.EOF
		}
		if !IsSegment(head) {
			_, _ = s.in.Discard(1) // Peek has shown that the byte is there.
		} else if b, ok := s.decode(); ok {
			return b, nil
		}
		if !inDamage {
			inDamage = true
			s.Damaged++
		}
	}
}

// decodeContext reads the header of a gzip member, and reports whether it is that of a batch.
func (s *Scanner) decodeContext() (c Context, ok bool) {
	if err := s.zip.Reset(s.in); err != nil {
		return c, false
	}
	if len(s.zip.Extra) < subfieldHeadLen+sumLen {
		return c, false
	}
	sum := binary.LittleEndian.Uint32(s.zip.Extra[subfieldHeadLen:])
	context := s.zip.Extra[subfieldHeadLen+sumLen:]
	if crc32.ChecksumIEEE(context) != sum {
		return c, false
	}
	err := json.Unmarshal(context, &c)
	return c, err == nil
}

// decode reads one gzip member, and reports whether it is a whole batch.
func (s *Scanner) decode() (b Batch, ok bool) {
	b.Context, ok = s.decodeContext()
	if !ok {
		return b, false
	}
	s.zip.Multistream(false)
	s.bytes.Reset()
	n, err := s.bytes.ReadFrom(io.LimitReader(&s.zip, maxBatchBytes))
	if err != nil || n == maxBatchBytes {
		return b, false
	}
	b.Bytes, err = s.columns.unpack(s.bytes.Bytes())
	return b, err == nil
}
