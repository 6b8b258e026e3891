// Package input reads what people have of a drive: a receiver's bytes, GPX, gnssd's own records or a recorder's
// folder, gzipped or not. It tells them apart by content, and hands on fixes and events without keeping them.
// What it cannot use is either an error or is told through Note.
package input

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/recorder"
)

// Handler receives what is read, and must keep no pointer or slice.
type Handler struct {
	Fixes func([]gnss.Fix)    // one or more, which it may change
	Event func(*record.Event) // one that a file of records holds
	Note  func(format string, args ...any)
	// Progress is called before each read, with the size of the one before. An error ends the reading.
	Progress func(bytes int) error

	// Bytes gets a receiver's bytes after the fixes that they complete. It alone may be nil.
	Bytes func([]byte)

	// The rest are for a recorder's folder.
	Start   func(s Setup, trackerState map[string][]byte) // the recording begins, or the daemon started again
	Rezone  func(Setup)                                   // the zones changed
	Dropped func(fixes uint64)                            // the daemon had fixes that the recording lacks
}

// Kind is what a file holds.
type Kind uint8

// The kinds of recording.
const (
	Raw Kind = iota // a receiver's bytes, and whatever is not recognised
	GPX
	Records
	Segment // of a recorder's folder
)

// bufferBytes is the most that is read at once, and that is looked at to tell the kind.
const bufferBytes = 64 << 10

// Player reads files, one after another, as one drive.
type Player struct {
	// IgnoreFixRecords passes over the fixes among gnssd's own records, for a caller that wants their events.
	IgnoreFixRecords bool

	gathered gathered
	decoder  *reader.Decoder
	previous Kind
	fixes    uint64
	segments segments
	records  records
	overlap  overlap
}

// NewPlayer returns a Player. A receiver's bytes that carry no date begin on date, which may be zero.
func NewPlayer(date time.Time, h Handler) *Player {
	p := &Player{gathered: gathered{to: h}}
	p.decoder = reader.NewDecoder(date, reader.Handler{Fix: p.decoded, Bytes: p.gathered.bytes})
	return p
}

// Play reads one file to its end.
func (p *Player) Play(file *File, content io.Reader) error {
	name := file.Name()
	p.overlap.begin(file)
	in, kind, err := open(name, &progressReader{from: content, report: p.gathered.progress})
	if err == nil {
		err = p.play(name, in, kind)
	}
	if p.overlap.skipped > 0 {
		p.gathered.flushed().Note("%s: fixes skipped, as the files before it cover their time: %d. If it is another vehicle's, give it by itself", name, p.overlap.skipped)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		p.gathered.flushed().Note("%s is cut short; it was read as far as it goes", name)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (p *Player) play(name string, in *bufio.Reader, kind Kind) error {
	defer p.gathered.flush()
	if kind != p.previous {
		p.Flush()
		p.previous = kind
	}
	switch kind {
	case GPX:
		return p.playGPX(name, in)
	case Records:
		return p.playRecords(name, in)
	case Segment:
		return p.playSegment(name, in)
	default:
		_, err := in.WriteTo(p.decoder)
		return err
	}
}

// Flush hands on the fixes that were waiting for more input.
func (p *Player) Flush() {
	p.decoder.Flush()
	p.gathered.flush()
	p.segments = segments{}
}

// Decoder returns the decoder of the receiver's bytes, for its counters.
func (p *Player) Decoder() *reader.Decoder { return p.decoder }

// Fixes is how many have been handed on.
func (p *Player) Fixes() uint64 { return p.fixes }

// FixRecords is how many of gnssd's own fix records have been met, whether or not they were handed on.
func (p *Player) FixRecords() uint64 { return p.records.fixes }

func (p *Player) decoded(f *gnss.Fix) {
	if p.previous == Segment && !p.admitRecorded() {
		return
	}
	f.Read = time.Time{}
	p.emit(f)
}

func (p *Player) emit(f *gnss.Fix) {
	if p.overlap.skips(f) {
		return
	}
	if p.fixes++; f.Seq == 0 {
		f.Seq = p.fixes
	}
	p.gathered.add(f)
}

var (
	gpxStart    = regexp.MustCompile(`^\s*(?s:<[?!].*?)?<(\w+:)?gpx[\s>]`)
	recordStart = regexp.MustCompile(`"type"\s*:\s*"(\w+)"`)
)

// open unpacks a file and tells its kind.
func open(path string, file io.Reader) (*bufio.Reader, Kind, error) {
	in := bufio.NewReaderSize(file, bufferBytes)
	head, _ := in.Peek(recorder.SignatureLen) // an error comes again at the next read
	if recorder.IsSegment(head) || recorder.IsSegmentName(filepath.Base(path)) {
		return in, Segment, nil
	}
	file = in
	if len(head) >= 3 && string(head[:3]) == "\x1f\x8b\x08" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, Raw, err
		}
		file = unzipped
	}
	in = bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), bufferBytes)
	return in, kindOf(in), nil
}

// kindOf looks no further than it must, so that a pipe is answered as it fills.
func kindOf(in *bufio.Reader) Kind {
	for {
		_, err := in.Peek(in.Buffered() + 1)
		head, _ := in.Peek(in.Buffered())
		switch {
		case gpxStart.Match(head):
			return GPX
		case holdsRecord(head):
			return Records
		case err != nil || rawStart.Match(head):
			return Raw
		}
	}
}

// rawStart is a whole NMEA sentence, or a byte that no text has.
var rawStart = regexp.MustCompile(`(?m)^\$[A-Z]{4,}\w*,.*[\r\n]|\x00`)

func holdsRecord(head []byte) bool {
	for _, match := range recordStart.FindAllSubmatch(head, 16) {
		if record.TypesOf(record.Type(match[1])) != 0 {
			return true
		}
	}
	return false
}

// progressReader reports each read. It keeps its first error, which a look ahead would otherwise swallow.
type progressReader struct {
	from   io.Reader
	report func(bytes int) error
	last   int
	err    error
}

func (r *progressReader) Read(p []byte) (int, error) {
	if r.err == nil {
		r.err = r.report(r.last)
	}
	if r.err != nil {
		return 0, r.err
	}
	r.last, r.err = r.from.Read(p)
	return r.last, r.err
}
