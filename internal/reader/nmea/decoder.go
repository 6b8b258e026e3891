package nmea

import (
	"bytes"
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// Counts says why sentences with a good checksum gave no position.
type Counts struct {
	Void       uint64 // the receiver had none
	Untimed    uint64
	Invented   uint64
	Signed     uint64
	Impossible uint64
	Overflows  uint64 // notices that the receiver is dropping output which the line cannot carry
}

// Decoder gives what sentences say to an assembler and a sky.
type Decoder struct {
	Counts

	parser  *Parser
	repeats repeats
	epochs  *epoch.Assembler
	sky     *epoch.Sky
}

// NewDecoder returns a Decoder that has seen nothing.
func NewDecoder(epochs *epoch.Assembler, sky *epoch.Sky) *Decoder {
	return &Decoder{parser: NewParser(), epochs: epochs, sky: sky}
}

// Decode takes a sentence whose checksum has been verified, and the times at which its first and last bytes were read.
func (d *Decoder) Decode(line []byte, arrived, read time.Time) {
	kind := KindOf(line)
	switch {
	case kind == Other:
		if bytes.Contains(line, []byte(",txbuf alloc")) { // u-blox's
			d.Overflows++
		}
		return
	case kind.IsSky() && !d.sky.Wanted():
		d.sky.Forget()
		return
	case kind.IsSky():
		if known := d.repeats.find(line); known != nil {
			d.takeSky(known)
			return
		}
	case kind == VTG && !d.epochs.WantsMotion():
		return
	}
	parsed, err := d.parser.Parse(kind, line)
	if err != nil {
		if errors.Is(err, errSigned) {
			d.Signed++
		} else {
			d.Impossible++
		}
		return
	}
	switch s := parsed.(type) {
	case *Position:
		d.count(s)
		s.Part.Arrived, s.Part.Read = arrived, read
		d.epochs.Take(&s.Part)
	case *Motion:
		d.epochs.Motion(&s.Motion, read)
	case *Date:
		d.epochs.Date(s.Date, s.TimeOfDay)
	case *Deviation:
		d.epochs.Deviation(s.Deviation)
	case *InUse:
		d.takeSky(d.repeats.addInUse(line, s))
	case *InView:
		d.takeSky(d.repeats.addInView(line, s))
	}
}

func (d *Decoder) takeSky(s *skySentence) {
	if s.kind == GSV {
		d.sky.InView(&s.inView)
		return
	}
	// The GSA of a constellation that is not in use may say that there is no fix.
	if s.mode != gnss.ModeUnknown && len(s.inUse.Satellites) > 0 {
		d.epochs.Geometry(s.mode, s.inUse.VDOP)
	}
	d.sky.InUse(&s.inUse)
}

func (d *Decoder) count(p *Position) {
	switch {
	case p.untimed:
		d.Untimed++
	case p.Part.Status == epoch.Invented:
		d.Invented++
	case p.Part.Status == epoch.Void:
		d.Void++
	}
}
