// Package input reads any file that a replay takes: a receiver's bytes, GPX, gnssd's own records or the segments of a
// recording, gzipped or not. It tells them apart by content, and hands on fixes and events one at a time, without
// keeping them. It never passes over damage in silence: that is either an error or is told through Handler.Note.
package input

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
)

// Handler receives what is read, in the order of the input. It must keep no pointer or slice.
type Handler struct {
	Fix   func(*gnss.Fix)     // may change the fix
	Event func(*record.Event) // one that a file of records holds
	Note  func(format string, args ...any)
	// Progress is called before each read, with the size of the one before. An error ends the reading.
	Progress func(bytes int) error

	// These three come from a receiver's bytes, and may be nil.
	Bytes func([]byte)       // after the fixes that they complete
	NoFix func(at time.Time) // each epoch that gave no fix; at is zero if nothing has told the date
	Radio func(gnss.Radio)   // each change in the receiver's word on its antenna and on jamming

	// The rest are called only for a recording.
	Start   func(s Setup, trackerState map[string][]byte) // the recording begins, or the daemon started again
	Rezone  func(Setup)                                   // the zones changed
	Dropped func(fixes uint64)                            // the daemon had fixes that the recording lacks
}

// Player reads files, one after another, as one drive.
type Player struct {
	// IgnoreFixRecords passes over the fixes among gnssd's own records, for a caller that wants their events.
	IgnoreFixRecords bool

	handler  Handler
	decoder  *reader.Decoder
	kind     kind // of the file being read, or the latest
	fixes    uint64
	segments segments
	records  records
	overlap  overlap

	recordedGateway string // the latest that a recording named
	previewed       bool   // a preview has what it came for, so no more records need parsing
}

// NewPlayer returns a Player. A receiver's bytes that carry no date begin on date, which may be zero.
func NewPlayer(date time.Time, h Handler) *Player {
	p := &Player{handler: h}
	p.decoder = reader.NewDecoder(date, reader.Handler{Fix: p.decoded, NoFix: p.noFix, Radio: h.Radio, Bytes: h.Bytes})
	return p
}

// Play reads one file to its end.
func (p *Player) Play(file *File, content io.Reader) error {
	name := file.Name()
	p.overlap.begin(file)
	in, kind, err := unpack(name, &progressReader{from: content, report: p.handler.Progress})
	if err == nil {
		err = p.play(name, in, kind)
	}
	if p.overlap.skipped > 0 {
		p.handler.Note("%s: fixes skipped, as the files before it cover their time: %d. "+
			"If it is another vehicle's, give it by itself", name, p.overlap.skipped)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		p.handler.Note("%s is cut short; it was read as far as it goes", name)
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (p *Player) play(name string, in *bufio.Reader, k kind) error {
	// An epoch may go on in the next file, but only in one of the same kind.
	if k != p.kind {
		p.Flush()
		p.kind = k
	}
	switch k {
	case gpxKind:
		return p.playGPX(name, in)
	case recordsKind:
		return p.playRecords(name, in)
	case segmentKind:
		return p.playSegment(name, in)
	default:
		_, err := in.WriteTo(p.decoder)
		return err
	}
}

// Gateway returns the name that the input gives its gateway, if any.
func (p *Player) Gateway() string { return cmp.Or(p.recordedGateway, p.records.gateway) }

// Flush hands on the fix that was waiting for more input.
func (p *Player) Flush() {
	p.decoder.Flush()
	p.segments = segments{}
}

// Decoder returns the decoder of the receiver's bytes, for its counters.
func (p *Player) Decoder() *reader.Decoder { return p.decoder }

// Fixes is how many have been handed on.
func (p *Player) Fixes() uint64 { return p.fixes }

// FixRecords is how many of gnssd's own fix records have been met, whether or not they were handed on.
func (p *Player) FixRecords() uint64 { return p.records.fixes }

// decoded takes each fix that the decoder finds in a receiver's bytes.
func (p *Player) decoded(f *gnss.Fix) {
	if p.kind == segmentKind {
		if !p.segments.inBatch {
			// The end of a run or a hole cut this epoch short, so the daemon never had it as a fix.
			return
		}
		p.countRecordedFix(f)
		f.Seq = p.segments.fixes // The daemon's own number holds wherever a replay begins.
	}
	f.Read = time.Time{}
	p.emit(f)
}

// noFix hands on an epoch without a fix, unless an earlier file has covered its time or the daemon never saw its end.
func (p *Player) noFix(at time.Time) {
	cutShort := p.kind == segmentKind && !p.segments.inBatch
	if p.handler.NoFix != nil && !cutShort && !within(p.overlap.earlier, at) {
		p.handler.NoFix(at)
	}
}

// emit hands a fix on, unless an earlier file has covered its time.
func (p *Player) emit(f *gnss.Fix) {
	if p.overlap.repeats(f) {
		p.overlap.skipped++
		return
	}
	p.overlap.cover(f)
	p.fixes++
	if f.Seq == 0 {
		f.Seq = p.fixes
	}
	p.handler.Fix(f)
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
