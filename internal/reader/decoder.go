package reader

import (
	"bytes"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
	"github.com/gnssd/gnssd/internal/reader/framing"
	"github.com/gnssd/gnssd/internal/reader/sentence"
)

// Handler receives what is read. Its functions run on the reader's goroutine, must never wait, and must keep no
// pointer or slice that they are given. Any may be nil.
type Handler struct {
	Bytes    func([]byte) // each read as it came, after all that it completes; not called by a Decoder
	Fix      func(*gnss.Fix)
	Epoch    func(timeOfDay time.Duration) // once per epoch, with a fix or void, by the receiver's clock
	Frame    func(gnss.Frame)              // every good frame, after any Fix that it completes
	Sky      func(*gnss.Sky)               // once per cycle
	WantsSky func() bool                   // GSV and GSA are parsed only while it is true; nil means always
	// State is called on each change of state or of its cause. A source that has just been opened has no state
	// until its first fix, its first void sentence or expect_within.
	State func(state figures.ReceiverState, detail string)
}

// Decoder turns a receiver's bytes into fixes. It is not safe for concurrent use.
type Decoder struct {
	handler Handler
	framer  *framing.Framer
	parser  *sentence.Parser
	epochs  *epoch.Assembler
	sky     epoch.Sky

	bytes      uint64
	impossible uint64 // sentences with a good checksum that could not be parsed
	voids      uint64
	overflows  uint64
	binary     gnss.Protocol // of the latest binary frame
	fixTime    time.Time     // of the latest fix
}

// NewDecoder returns a Decoder for a recording. Until the recording gives a date, its epochs start on assumedDate,
// or on 1970-01-01 if that is zero.
func NewDecoder(assumedDate time.Time, h Handler) *Decoder {
	return newDecoder(epoch.Options{AssumedDate: assumedDate}, h)
}

func newDecoder(o epoch.Options, h Handler) *Decoder {
	d := &Decoder{handler: h, parser: sentence.NewParser(), sky: epoch.Sky{Emit: h.Sky}}
	o.Begin, o.Emit = d.beginEpoch, d.emitFix
	d.framer, d.epochs = framing.New(d.takeFrame), epoch.NewAssembler(o)
	return d
}

// Write takes the next bytes, split anywhere. It never fails.
func (d *Decoder) Write(p []byte) (int, error) {
	d.feed(p)
	return len(p), nil
}

func (d *Decoder) feed(p []byte) {
	d.bytes += uint64(len(p))
	d.framer.Feed(p)
}

// Flush ends the input, and hands on the last fix if it was still waiting.
func (d *Decoder) Flush() {
	d.framer.Cut()
	d.epochs.Flush()
	d.sky.EndCycle()
}

// Restart flushes, and takes what follows as a recording of its own, as the daemon does at each start. The counters
// go on. Files that are pieces of one stream need no call between them.
func (d *Decoder) Restart(assumedDate time.Time) {
	d.Flush()
	d.epochs.Restart(assumedDate)
}

// Report returns the counters.
func (d *Decoder) Report() figures.Receiver {
	var r figures.Receiver
	d.count(&r)
	return r
}

func (d *Decoder) count(r *figures.Receiver) {
	r.Fixes, r.MissedEpochs = d.epochs.Fixes, d.epochs.Cadence.Missed
	r.Sentences, r.BadSentences = d.framer.Sentences-d.impossible, d.framer.BadSentences+d.impossible
	r.Oversized, r.NoiseBytes, r.BinaryFrames = d.framer.Oversized, d.framer.NoiseBytes, d.framer.BinaryFrames
}

func (d *Decoder) takeFrame(f gnss.Frame) {
	if f.Protocol == gnss.NMEA {
		d.takeSentence(f.Bytes)
	} else {
		d.binary = f.Protocol
	}
	if d.handler.Frame != nil {
		d.handler.Frame(f)
	}
}

func (d *Decoder) takeSentence(line []byte) {
	switch kind := sentence.KindOf(line); {
	case kind == sentence.Other:
		// u-blox's notice that it is dropping output which the line cannot carry.
		if bytes.Contains(line, []byte(",txbuf alloc")) {
			d.overflows++
		}
		return
	case kind.IsSky() && !d.wantsSky():
		d.sky.Forget()
		return
	}
	parsed, err := d.parser.Parse(line)
	if err != nil {
		d.impossible++
		return
	}
	switch s := parsed.(type) {
	case *sentence.Position:
		if s.Status != sentence.Valid {
			d.voids++
		}
		d.epochs.Position(s)
	case *sentence.Motion:
		d.epochs.Motion(s)
	case *sentence.Date:
		d.epochs.Date(s)
	case *sentence.Deviation:
		d.epochs.Deviation(s)
	case *sentence.InUse:
		d.sky.InUse(s)
	case *sentence.InView:
		d.sky.InView(s)
	}
}

func (d *Decoder) wantsSky() bool {
	return d.handler.Sky != nil && (d.handler.WantsSky == nil || d.handler.WantsSky())
}

func (d *Decoder) beginEpoch(timeOfDay time.Duration) {
	d.sky.EndCycle()
	if d.handler.Epoch != nil {
		d.handler.Epoch(timeOfDay)
	}
}

func (d *Decoder) emitFix(f *gnss.Fix) {
	d.fixTime = f.Time
	if d.handler.Fix != nil {
		d.handler.Fix(f)
	}
}
