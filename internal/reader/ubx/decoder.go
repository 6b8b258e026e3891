// Package ubx is the decoder for u-blox's binary navigation messages, from generation 6 on.
//
// Each message names its epoch by GPS time of week, but only some say what that is in UTC, or whether the receiver has
// a fix. The others wait here until both are known. Every figure that leaves this package is finite and in range.
package ubx

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// HNR and NAV2, which are second solutions on timelines of their own, have other classes.
const classNAV, classINF, classMON, classSEC = 0x01, 0x04, 0x0A, 0x27

// These messages open no epoch. NAV-RELPOSNED names one, but may come after the next has begun.
const idRELPOSNED, idHW, idRF, idSIG = 0x3C, 0x09, 0x38, 0x09

// The kinds of part, for the assembler's histories. They follow NMEA's.
const (
	kindPVT = epoch.MaxKinds - 1 - iota
	kindSOL
	kindOther
)

const (
	// maxWaiting is more than an epoch has types of message.
	maxWaiting = 8
	// dopLasts covers a NAV-DOP that is sent in every tenth epoch, in milliseconds.
	dopLasts = 10_000
)

// message is a type of NAV message.
type message struct {
	size  int // the least that its payload has
	towAt int // where its time of week is
	read  func(*Decoder, payload)
}

var messages = [256]message{
	0x02: {28, 0, (*Decoder).readPOSLLH},
	0x03: {16, 0, (*Decoder).readSTATUS},
	0x04: {18, 0, (*Decoder).readDOP},
	0x06: {52, 0, (*Decoder).readSOL},
	0x07: {84, 0, (*Decoder).readPVT},
	0x12: {36, 0, (*Decoder).readVELNED},
	0x14: {36, 4, (*Decoder).readHPPOSLLH},
	0x17: {116, 0, (*Decoder).readPVAT},
	0x20: {16, 0, (*Decoder).readTIMEGPS},
	0x21: {20, 0, (*Decoder).readTIMEUTC},
	0x30: {8, 0, (*Decoder).readSVINFO},
	0x35: {8, 0, (*Decoder).readSAT},
}

// Counts says what the frames have held, other than fixes.
type Counts struct {
	Frames    uint64
	Void      uint64 // messages that said that there is no fix
	Rejected  uint64 // those of them on a position that is outside the receiver's own limits
	NoStatus  uint64 // epochs with a position, but no message that says whether it is a fix
	Untimed   uint64 // epochs with a fix, but no UTC
	Overflows uint64 // notices that the receiver is dropping output which the line cannot carry
}

// Decoder gives what frames say to an assembler, a sky and a radio.
type Decoder struct {
	Counts

	epochs *epoch.Assembler
	sky    *epoch.Sky
	radio  *gnss.Radio
	read   time.Time // of the frame being decoded
	clock  clock
	open   solution
	parts  []epoch.Part // of open, not yet passed on
	view   gnss.Sky     // with the latest DOPs
	dopAt  int64        // their time of week
}

// solution is what is known of the epoch under way.
type solution struct {
	tow     int64 // milliseconds of the GPS week
	arrived time.Time
	grade   grade
	graded  bool
	passed  bool // The assembler has had a part of it.

	timed     bool
	date      time.Time
	timeOfDay time.Duration
}

// NewDecoder returns a Decoder that has seen nothing.
func NewDecoder(epochs *epoch.Assembler, sky *epoch.Sky, radio *gnss.Radio) *Decoder {
	d := &Decoder{epochs: epochs, sky: sky, radio: radio}
	d.Cut()
	return d
}

// Cut forgets the stream, since another receiver may follow.
func (d *Decoder) Cut() {
	*d = Decoder{Counts: d.Counts, epochs: d.epochs, sky: d.sky, radio: d.radio, open: solution{tow: -1}}
}

// Decode takes a frame whose checksum has been verified, and the times at which its first and last bytes were read.
func (d *Decoder) Decode(frame []byte, arrived, read time.Time) {
	d.Frames++
	class, id := frame[2], frame[3]
	p := payload(frame[6 : len(frame)-2])
	d.read = read
	switch {
	case class == classNAV && id == idRELPOSNED:
		d.readRELPOSNED(p)
	case class == classNAV:
		d.readNAV(&messages[id], p, arrived)
	case class == classMON && id == idHW:
		d.readHW(p)
	case class == classMON && id == idRF:
		d.readRF(p)
	case class == classSEC && id == idSIG:
		d.readSIG(p)
	case class == classINF && bytes.Contains(p, []byte("txbuf alloc")):
		d.Overflows++
	}
}

func (d *Decoder) readNAV(m *message, p payload, arrived time.Time) {
	if m.read == nil || len(p) < m.size {
		return
	}
	tow := p.u4(m.towAt)
	if tow > week {
		return
	}
	if tow != d.open.tow {
		d.beginEpoch(tow, arrived)
	}
	m.read(d, p)
	if len(d.parts) > 0 && d.open.graded {
		d.pass()
	}
}

// beginEpoch counts the open epoch if its parts were never passed on, and opens the next.
func (d *Decoder) beginEpoch(tow int64, arrived time.Time) {
	switch {
	case len(d.parts) == 0: // Nothing is lost.
	case !d.open.graded:
		d.NoStatus++
	case d.open.grade.status == epoch.Valid:
		d.Untimed++
	}
	d.clock.advance(d.open.tow, tow)
	d.open = solution{tow: tow, arrived: arrived}
	d.parts = d.parts[:0]
	if max(tow-d.dopAt, d.dopAt-tow) > dopLasts {
		d.view = gnss.Sky{Satellites: d.view.Satellites} // Its DOPs are stale.
	}
}

// add begins a part of the open epoch.
func (d *Decoder) add(kind uint8, rank epoch.Rank, contents epoch.Contents) *epoch.Part {
	if len(d.parts) == maxWaiting {
		d.parts = d.parts[:0]
	}
	d.parts = append(d.parts, epoch.Part{Protocol: gnss.UBX, Kind: kind, Rank: rank, Contents: contents})
	return &d.parts[len(d.parts)-1]
}

// pass hands on the parts of an epoch that has been graded, if its time is known.
func (d *Decoder) pass() {
	s := &d.open
	if !s.timed {
		if !d.clock.known {
			return
		}
		s.setTime(d.clock.utc(s.tow))
	}
	for i := range d.parts {
		p := &d.parts[i]
		p.TimeOfDay = s.timeOfDay
		p.Arrived = s.arrived
		p.Read = d.read
		if s.grade.status == epoch.Valid && possible(p) {
			d.makeValid(p)
		} else {
			p.VoidDate = s.date
		}
		d.epochs.Take(p)
	}
	s.passed = true
	d.parts = d.parts[:0]
}

// makeValid gives a part what the other messages of its epoch have said of the fix.
func (d *Decoder) makeValid(p *epoch.Part) {
	p.Status = epoch.Valid
	p.Quality = d.open.grade.quality
	p.Mode = d.open.grade.mode
	p.Date = d.open.date
	p.Contents |= epoch.HasDate
	p.TimeDoubted = d.clock.doubted()
	// NAV-DOP follows the satellites, which no fix waits for, so this is usually the previous epoch's.
	p.HDOP = d.view.HDOP
	if p.HDOP.Valid {
		p.Contents |= epoch.HasHDOP
	}
}

// setTime keeps the first time that the epoch is given.
func (s *solution) setTime(date time.Time, timeOfDay time.Duration) {
	if !s.timed {
		s.timed = true
		s.date = date
		s.timeOfDay = timeOfDay
	}
}

// payload reads little-endian fields, named as u-blox names their types.
type payload []byte

func (p payload) u2(at int) int64 { return int64(binary.LittleEndian.Uint16(p[at:])) }
func (p payload) u4(at int) int64 { return int64(binary.LittleEndian.Uint32(p[at:])) }
func (p payload) i1(at int) int64 { return int64(int8(p[at])) }
func (p payload) i2(at int) int64 { return int64(int16(p.u2(at))) }
func (p payload) i4(at int) int64 { return int64(int32(p.u4(at))) }

// figure is value/scale, or absent if that is not from least to most.
func figure(value int64, scale, least, most float64) gnss.Optional {
	return within(float64(value)/scale, least, most)
}

func within(value, least, most float64) gnss.Optional {
	if value >= least && value <= most {
		return gnss.Some(value)
	}
	return gnss.Optional{}
}
