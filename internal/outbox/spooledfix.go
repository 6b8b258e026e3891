package outbox

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// A spooled fix is part of the store's format: a byte of flags, the quality, the position as two float64s, and
// then varints. The position is exact, because the zones are worked out later. Other figures keep the decimals
// that a record shows, so the record is the one that the live fix would have given.
const (
	dateAssumedFlag = 1 << 7 // the bits from 0 up say which optional figures follow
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
	return bytes.Clone(b) // at its own size, since thousands may wait in memory
}

// decodeFix trusts its input, which the store has checked against a checksum.
func decodeFix(b []byte) gnss.Fix {
	flags, rest := b[0], b[18:]
	next := func() int64 {
		value, n := binary.Varint(rest)
		rest = rest[n:]
		return value
	}
	f := gnss.Fix{
		DateAssumed: flags&dateAssumedFlag != 0,
		Quality:     gnss.Quality(b[1]),
		Lat:         math.Float64frombits(binary.BigEndian.Uint64(b[2:])),
		Lon:         math.Float64frombits(binary.BigEndian.Uint64(b[10:])),
		Seq:         uint64(next()),
		Time:        time.UnixMilli(next()).UTC(),
		AccuracyM:   float64(next()) / accuracyUnit,
	}
	for i, figure := range optionals(&f) {
		if flags&(1<<i) != 0 {
			*figure = gnss.Some(float64(next()) / optionalUnit)
		}
	}
	return f
}
