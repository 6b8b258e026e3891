package reader

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
	"github.com/gnssd/gnssd/internal/reader/framing"
	"github.com/gnssd/gnssd/internal/reader/nmea"
	"github.com/gnssd/gnssd/internal/reader/ubx"
	"github.com/gnssd/gnssd/internal/status"
)

// Handler receives what is read. Its functions run on the reader's goroutine, must never wait, and must keep no
// pointer or slice that they are given. Any may be nil.
type Handler struct {
	Bytes func([]byte)                  // each read as it came, after all that it completes
	Cue   func(Cue)                     // each cue, after all that it causes; with Bytes, enough to decode the same again
	Epoch func(timeOfDay time.Duration) // the start of each epoch, with a fix or void, by the receiver's clock
	Fix   func(*gnss.Fix)
	// NoFix is called for each epoch that gave no fix, just before the next Epoch. Its time is the receiver's, or zero
	// if nothing has told the date.
	NoFix func(at time.Time)
	Radio func(gnss.Radio) // each change in the receiver's word on its antenna and on jamming
	Frame func(gnss.Frame) // every good frame, after any Fix that it completes
	Sky   func(*gnss.Sky)  // once per cycle
	// WantsSky says whether satellites, and with them GSA's mode, are to be parsed. If it is nil they always are.
	WantsSky func() bool
	// State is called on each change of state or of its cause. A source that has just been opened has no state
	// until its first fix, its first void message or expect_within.
	State func(state status.ReceiverState, detail string)
}

// Cue is something that a live line shows by its timing, and its bytes do not. Recordings store these numbers.
type Cue uint8

// The cues.
const (
	CuePause   Cue = iota // The line was quiet before the next bytes.
	CueRelease            // A fix has waited long enough for the rest of its epoch.
	CueCut                // The stream ends here: the source was lost, or its baud changed.
	CueOverdue            // The next epoch should have come by now.
)

// Decoder turns a receiver's bytes into fixes. It is not safe for concurrent use.
type Decoder struct {
	handler Handler
	clock   func() time.Time // nil for a recording that has none
	framer  *framing.Framer
	nmea    *nmea.Decoder
	ubx     *ubx.Decoder
	epochs  *epoch.Assembler
	sky     epoch.Sky
	undated undated
	foreign foreign

	radio     gnss.Radio // The protocols' decoders write to this.
	toldRadio gnss.Radio

	bytes      uint64
	readAt     time.Time // of the bytes being decoded
	frameAt    time.Time // when the frame under way began
	fixTime    time.Time // of the latest fix
	fixArrived time.Time
}

// NewDecoder returns a Decoder for a recording. Until the recording gives a date, its epochs start on assumedDate. If
// that is zero, they are held until it does, and take that date; failing one, they start on 1970-01-01.
func NewDecoder(assumedDate time.Time, h Handler) *Decoder {
	d := &Decoder{handler: h, undated: undated{holding: assumedDate.IsZero()}}
	d.sky = epoch.Sky{Emit: h.Sky, Wanted: d.skyWanted}
	d.epochs = epoch.NewAssembler(epoch.Options{AssumedDate: assumedDate, Begin: d.beginEpoch, Emit: d.emitFix, NoFix: d.noFix})
	d.framer = framing.New(d.takeFrame)
	d.nmea = nmea.NewDecoder(d.epochs, &d.sky, &d.radio)
	d.ubx = ubx.NewDecoder(d.epochs, &d.sky, &d.radio)
	return d
}

// SetClock gives the host's clock, which is read at each Write. It stamps fixes, and dates those that have no date.
func (d *Decoder) SetClock(now func() time.Time) {
	d.clock = now
	d.undated.holding = false
}

// Write takes the next bytes, split anywhere. It never fails.
func (d *Decoder) Write(p []byte) (int, error) {
	var now time.Time
	if d.clock != nil {
		now = d.clock()
	}
	d.feed(p, now)
	return len(p), nil
}

func (d *Decoder) feed(p []byte, now time.Time) {
	d.readAt = now
	if !d.framer.Midway() {
		d.frameAt = now
	}
	d.bytes += uint64(len(p))
	frames := d.framer.Sentences + d.framer.BinaryFrames
	d.framer.Feed(p)
	if frames == d.framer.Sentences+d.framer.BinaryFrames {
		d.foreign.hearNoise(p)
	}
	if d.handler.Bytes != nil {
		d.handler.Bytes(p)
	}
}

// Cue acts on a cue. One that it does not know does nothing.
func (d *Decoder) Cue(c Cue) {
	switch c {
	case CuePause:
		d.epochs.Pause()
	case CueRelease:
		d.epochs.Release()
	case CueOverdue:
		d.epochs.Overdue()
	case CueCut:
		d.framer.Cut()
		d.ubx.Cut()
		d.epochs.Cut()
		d.sky.EndCycle()
		d.radio = gnss.Radio{}
		d.tellRadio()
	}
	if d.handler.Cue != nil {
		d.handler.Cue(c)
	}
}

// Flush ends the input, and hands on every fix that was still waiting.
func (d *Decoder) Flush() {
	d.Cue(CueCut)
	d.undated.release(d.epochs.LastDate())
}

// Restart flushes, and takes what follows as a recording of its own, as the daemon does at each start. The counters
// go on. Files that are pieces of one stream need no call between them.
func (d *Decoder) Restart(assumedDate time.Time) {
	d.Flush()
	d.epochs.Restart(assumedDate)
	d.undated.holding = assumedDate.IsZero() && d.clock == nil
}

// Report returns the counters. Its Detail says why there was no fix, or why much was lost.
func (d *Decoder) Report() status.Receiver {
	var r status.Receiver
	all := d.tally()
	all.fill(&r)
	if r.Fixes == 0 {
		r.Detail = whyNoFix(&all, d.foreign.name())
	} else {
		r.Detail = whyDamaged(&all)
	}
	return r
}

func (d *Decoder) takeFrame(f gnss.Frame) {
	switch f.Protocol {
	case gnss.NMEA:
		d.nmea.Decode(f.Bytes, d.frameAt, d.readAt)
	case gnss.UBX:
		d.ubx.Decode(f.Bytes, d.frameAt, d.readAt)
	}
	d.tellRadio()
	d.foreign.hearFrame(f.Protocol)
	d.frameAt = d.readAt
	if d.handler.Frame != nil {
		d.handler.Frame(f)
	}
}

func (d *Decoder) beginEpoch(timeOfDay time.Duration) {
	d.sky.EndCycle()
	if d.handler.Epoch != nil {
		d.handler.Epoch(timeOfDay)
	}
}

func (d *Decoder) skyWanted() bool {
	h := &d.handler
	return h.Sky != nil && (h.WantsSky == nil || h.WantsSky())
}

func (d *Decoder) noFix(at time.Time) {
	d.sky.EndCycle() // An epoch's sky comes before the news that it gave no fix.
	if d.handler.NoFix != nil {
		d.undated.inTurn(func(shift time.Duration) { d.handler.NoFix(at.Add(shift)) })
	}
}

func (d *Decoder) tellRadio() {
	radio := d.radio
	if radio == d.toldRadio || d.handler.Radio == nil {
		return
	}
	d.toldRadio = radio
	d.undated.inTurn(func(time.Duration) { d.handler.Radio(radio) })
}

func (d *Decoder) emitFix(f *gnss.Fix) {
	d.fixTime = f.Time
	d.fixArrived = f.Arrived
	d.undated.takeFix(f, d.handOver)
}

func (d *Decoder) handOver(f *gnss.Fix) {
	if d.handler.Fix != nil {
		d.handler.Fix(f)
	}
}
