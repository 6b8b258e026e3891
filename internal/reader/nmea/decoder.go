package nmea

import (
	"errors"
	"time"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// Counts says why sentences with a good checksum gave no position.
type Counts struct {
	Void       uint64 // The receiver had none.
	Untimed    uint64 // It came with no time.
	Invented   uint64 // It was entered by hand, or simulated.
	Signed     uint64 // It had a minus sign.
	Impossible uint64 // Its time, latitude or longitude was out of range.
	Overflows  uint64 // The receiver said that it is dropping output which the line cannot carry.
}

// Decoder gives what sentences say to an assembler, a sky and a radio.
type Decoder struct {
	Counts

	parser *gonmea.SentenceParser
	epochs *epoch.Assembler
	sky    *epoch.Sky
	radio  *gnss.Radio
}

// NewDecoder returns a Decoder that has seen nothing.
func NewDecoder(epochs *epoch.Assembler, sky *epoch.Sky, radio *gnss.Radio) *Decoder {
	return &Decoder{parser: newParser(), epochs: epochs, sky: sky, radio: radio}
}

// Decode takes a sentence whose checksum has been verified, and the times at which its first and last bytes were read.
func (d *Decoder) Decode(line []byte, arrived, read time.Time) {
	kind := KindOf(line)
	if kind == Other {
		d.readNotice(line)
		return
	}
	if kind.IsSky() && !d.sky.Wanted() {
		d.sky.Forget()
		return
	}
	if kind == VTG && !d.epochs.WantsMotion() {
		return
	}
	sentence, err := d.parser.Parse(string(line))
	switch {
	case err != nil && kind.isHeading(): // It says nothing against the positions.
	case errors.Is(err, errSigned):
		d.Signed++
	case err != nil:
		d.Impossible++
	default:
		d.take(sentence, arrived, read)
	}
}

func (d *Decoder) take(sentence gonmea.Sentence, arrived, read time.Time) {
	switch s := sentence.(type) {
	case *Position:
		d.count(s)
		s.Part.Arrived = arrived
		s.Part.Read = read
		d.epochs.Take(&s.Part)
	case *Motion:
		d.epochs.Motion(&s.Motion, read)
	case gonmea.HDT:
		d.takeHeading(s.BaseSentence, true, read)
	case gonmea.THS:
		d.takeHeading(s.BaseSentence, s.Status == gonmea.AutonomousTHS || s.Status == gonmea.EstimatedTHS, read)
	case *Date:
		d.epochs.Date(s.Date, s.TimeOfDay)
	case *Deviation:
		d.epochs.Deviation(s.Deviation)
	case *InUse:
		// The GSA of a constellation that is not in use may say that there is no fix.
		if s.Mode != gnss.ModeUnknown && len(s.Satellites) > 0 {
			d.epochs.Geometry(s.Mode, s.VDOP)
		}
		d.sky.InUse(&s.InUse)
	case *InView:
		d.sky.InView(&s.InView)
	}
}

// takeHeading takes an HDT or THS. Its figure is read again, as go-nmea gives an empty one as due north.
func (d *Decoder) takeHeading(s gonmea.BaseSentence, measured bool, read time.Time) {
	var degrees gnss.Optional
	if measured {
		degrees = fields{gonmea.NewParser(s)}.number(0, 0, 360)
	}
	d.epochs.Heading(degrees, epoch.Aside{From: s.Talker, Read: read, Trails: true})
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
