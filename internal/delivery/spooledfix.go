package delivery

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// A spooled fix is part of the store's format: a byte of flags, the quality, the position as two float64s, and
// then varints. Those keep the decimals that a record shows, so the record is the one that the live fix would have given.
// Bit 6 of the flags stays clear, which tells it from a resent fix, stored as JSON. So what follows has no flag:
// the heading, the number of zones, and their names. An older fix may end before the heading or before the zones.
const (
	dateAssumedFlag = 1 << 7 // The bits from 0 up say which optional figures follow.
	accuracyUnit    = 1e3
	optionalUnit    = 1e4
	absent          = -1 // stands in the place of a heading, or of the number of zones
)

// zoneFields are left out of a fix that was not checked.
var zoneFields = record.FieldsOf("zones", "maybe")

func optionals(f *gnss.Fix) [6]*gnss.Optional {
	return [...]*gnss.Optional{&f.AltM, &f.GeoidM, &f.SpeedMPS, &f.CourseDeg, &f.HDOP, &f.Satellites}
}

// encodeFix encodes a fix with its exact verdict, or with nil if it was not checked.
func encodeFix(f *gnss.Fix, verdict *record.Verdict) []byte {
	b := append(make([]byte, 0, 128), 0, byte(f.Quality))
	if f.DateAssumed {
		b[0] |= dateAssumedFlag
	}
	b = binary.BigEndian.AppendUint64(b, math.Float64bits(f.Lat))
	b = binary.BigEndian.AppendUint64(b, math.Float64bits(f.Lon))
	b = binary.AppendVarint(b, int64(f.Seq))
	b = binary.AppendVarint(b, f.Time.UnixMilli())
	b = binary.AppendVarint(b, int64(math.Round(f.AccuracyM*accuracyUnit)))
	for i, figure := range optionals(f) {
		if figure.Valid {
			b[0] |= 1 << i
			b = binary.AppendVarint(b, int64(math.Round(figure.Value*optionalUnit)))
		}
	}
	heading := int64(absent)
	if f.HeadingDeg.Valid {
		heading = int64(math.Round(f.HeadingDeg.Value * optionalUnit))
	}
	b = binary.AppendVarint(b, heading)
	b = appendZones(b, verdict)
	return bytes.Clone(b) // The copy has no spare room, since thousands may wait in memory.
}

func appendZones(b []byte, verdict *record.Verdict) []byte {
	if verdict == nil {
		return binary.AppendVarint(b, absent)
	}
	b = binary.AppendVarint(b, int64(len(verdict.Zones)))
	for _, name := range verdict.Zones {
		b = codec.AppendBytes(b, name)
	}
	return b
}

// unspool fills in a record from a spooled fix.
func (o *Outbox) unspool(b []byte, r *record.Fix) {
	var rest []byte
	r.Fix, rest = decodeFix(b)
	if len(rest) == 0 {
		r.Verdict = o.options.Locate(r.Fix)
		return
	}
	zones := codec.Decoder{Rest: rest}
	count := zones.Int()
	if count == absent {
		r.Verdict = &record.Verdict{Envelope: true} // No zone is certain.
		r.Omit |= zoneFields
		return
	}
	r.Verdict = new(record.Verdict)
	for range count {
		r.Verdict.Zones = append(r.Verdict.Zones, string(zones.Bytes()))
	}
}

// decodeFix trusts its input, which the store has checked against a checksum.
func decodeFix(b []byte) (f *gnss.Fix, rest []byte) {
	const latAt, lonAt, varintsAt = 2, 10, 18
	flags := b[0]
	varints := codec.Decoder{Rest: b[varintsAt:]}
	f = &gnss.Fix{
		DateAssumed: flags&dateAssumedFlag != 0,
		Quality:     gnss.Quality(b[1]),
		Lat:         math.Float64frombits(binary.BigEndian.Uint64(b[latAt:])),
		Lon:         math.Float64frombits(binary.BigEndian.Uint64(b[lonAt:])),
		Seq:         uint64(varints.Int()),
		Time:        time.UnixMilli(varints.Int()).UTC(),
		AccuracyM:   float64(varints.Int()) / accuracyUnit,
	}
	for i, figure := range optionals(f) {
		if flags&(1<<i) != 0 {
			*figure = gnss.Some(float64(varints.Int()) / optionalUnit)
		}
	}
	if len(varints.Rest) == 0 {
		return f, nil
	}
	if heading := varints.Int(); heading != absent {
		f.HeadingDeg = gnss.Some(float64(heading) / optionalUnit)
	}
	return f, varints.Rest
}
