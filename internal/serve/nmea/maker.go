package nmea

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// ownLasts is how long a receiver is taken to send a sentence itself after the last one. It may send it only every
	// few epochs.
	ownLasts = 5 * time.Second
	day      = 24 * time.Hour
)

var made = [...]struct {
	name string
	fix  func(*gnss.Fix) []byte
	void func(time.Time) []byte
}{{"RMC", RMC, voidRMC}, {"GGA", GGA, voidGGA}}

// Maker supplies the RMC and GGA that a binary receiver does not send itself. It is for one goroutine.
type Maker struct {
	send   func(encode func(dst []byte) []byte)
	encode func(dst []byte) []byte  // appendMissing, bound once so that an epoch allocates nothing
	ownFor [len(made)]time.Duration // how much longer each is left to the receiver, by its clock

	// Of the epoch under way.
	timeOfDay time.Duration
	binary    bool
	hasFix    bool
	fix       gnss.Fix
}

// NewMaker returns a Maker that calls send for each epoch that it has sentences for.
func NewMaker(send func(encode func(dst []byte) []byte)) *Maker {
	m := &Maker{send: send, timeOfDay: -1}
	m.encode = m.appendMissing
	return m
}

// Frame takes every good frame.
func (m *Maker) Frame(f gnss.Frame) {
	m.binary = m.binary || f.Protocol == gnss.UBX
	if f.Protocol != gnss.NMEA || len(f.Bytes) < len("$GPRMC") || f.Bytes[1] == 'P' {
		return
	}
	for i := range made {
		if string(f.Bytes[3:6]) == made[i].name {
			m.ownFor[i] = ownLasts
		}
	}
}

// Epoch takes the start of every epoch. Only that shows that the one before had no fix, which clients must be told,
// or they go on showing the last position.
func (m *Maker) Epoch(timeOfDay time.Duration) {
	if m.timeOfDay >= 0 {
		if m.binary && !m.hasFix {
			m.send(m.encode)
		}
		elapsed := (timeOfDay - m.timeOfDay + day) % day
		for i := range made {
			m.ownFor[i] = max(m.ownFor[i]-elapsed, 0)
		}
	}
	m.timeOfDay, m.binary, m.hasFix = timeOfDay, false, false
}

// Fix takes every fix.
func (m *Maker) Fix(f *gnss.Fix) {
	m.hasFix = true
	if f.Protocol != gnss.NMEA {
		m.fix = *f
		m.send(m.encode)
	}
}

func (m *Maker) appendMissing(dst []byte) []byte {
	for i := range made {
		switch {
		case m.ownFor[i] > 0:
		case m.hasFix:
			dst = append(dst, made[i].fix(&m.fix)...)
		default:
			dst = append(dst, made[i].void(time.Time{}.Add(m.timeOfDay))...)
		}
	}
	return dst
}
