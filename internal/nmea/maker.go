package nmea

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// ownLasts is how long a receiver is taken to send a sentence itself after the last one. It may send it only every
// few epochs.
const ownLasts = 5 * time.Second

var made = [...]struct {
	name   string
	encode func(*gnss.Fix) []byte
}{{"RMC", RMC}, {"GGA", GGA}}

// Maker supplies the RMC and GGA that a binary receiver does not send itself. The zero value is ready, and is for
// one goroutine.
type Maker struct {
	fix     gnss.Fix             // the latest binary one
	heard   [len(made)]bool      // since the last fix
	heardAt [len(made)]time.Time // by the receiver's clock
}

// Frame takes every good frame.
func (m *Maker) Frame(f gnss.Frame) {
	if f.Protocol != gnss.NMEA || len(f.Bytes) < len("$GPRMC") || f.Bytes[1] == 'P' {
		return
	}
	for i := range made {
		m.heard[i] = m.heard[i] || string(f.Bytes[3:6]) == made[i].name
	}
}

// Fix takes every fix, and reports whether it came from a binary message.
func (m *Maker) Fix(f *gnss.Fix) bool {
	for i := range made {
		if m.heard[i] {
			m.heard[i], m.heardAt[i] = false, f.Time
		}
	}
	if f.Protocol == gnss.NMEA {
		return false
	}
	m.fix = *f
	return true
}

// Append appends the sentences that are missing for the latest binary fix.
func (m *Maker) Append(dst []byte) []byte {
	for i := range made {
		if m.fix.Time.Sub(m.heardAt[i]).Abs() > ownLasts {
			dst = append(dst, made[i].encode(&m.fix)...)
		}
	}
	return dst
}
