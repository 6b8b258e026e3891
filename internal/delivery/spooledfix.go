package delivery

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
	"github.com/gnssd/gnssd/internal/gnss"
)

// A spooled fix is part of the store's format: a byte of flags, the quality, the position as two float64s, and
// then varints. The position is exact, because the zones are worked out later. Other figures keep the decimals
// that a record shows, so the record is the one that the live fix would have given.
// Bit 6 of the flags stays clear, which tells it from a resent fix, stored as JSON. So a heading has no flag:
// it is there if anything follows the other figures.
const (
	dateAssumedFlag = 1 << 7 // The bits from 0 up say which optional figures follow.
	accuracyUnit    = 1e3
	optionalUnit    = 1e4
)

func optionals(f *gnss.Fix) [6]*gnss.Optional {
	return [...]*gnss.Optional{&f.AltM, &f.GeoidM, &f.SpeedMPS, &f.CourseDeg, &f.HDOP, &f.Satellites}
}

func encodeFix(f *gnss.Fix) []byte {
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
	if f.HeadingDeg.Valid {
		b = binary.AppendVarint(b, int64(math.Round(f.HeadingDeg.Value*optionalUnit)))
	}
	return bytes.Clone(b) // The copy has no spare room, since thousands may wait in memory.
}

// decodeFix trusts its input, which the store has checked against a checksum.
func decodeFix(b []byte) *gnss.Fix {
	const latAt, lonAt, varintsAt = 2, 10, 18
	flags := b[0]
	varints := codec.Decoder{Rest: b[varintsAt:]}
	f := &gnss.Fix{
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
	if len(varints.Rest) > 0 {
		f.HeadingDeg = gnss.Some(float64(varints.Int()) / optionalUnit)
	}
	return f
}
