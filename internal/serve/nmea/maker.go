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

// made holds the sentences that a Maker supplies, with a fix and without.
var made = [...]struct {
	name string
	fix  func(*gnss.Fix) []byte
	void func(time.Time) []byte
}{{"RMC", RMC, voidRMC}, {"GGA", GGA, voidGGA}}

// Maker supplies the RMC and GGA that a binary receiver does not send itself. It is for one goroutine.
type Maker struct {
	send   func(encode func(dst []byte) []byte)
	ownFor [len(made)]time.Duration // how much longer each is left to the receiver, by its clock

	// These are appendFix and appendVoid, bound once so that an epoch allocates nothing while there is no client.
	encodeFix, encodeVoid func(dst []byte) []byte

	// These are of the epoch under way.
	timeOfDay time.Duration // negative before the first
	binary    bool          // It has had a UBX frame.
	fix       gnss.Fix
}

// NewMaker returns a Maker that calls send for each epoch that it has sentences for.
func NewMaker(send func(encode func(dst []byte) []byte)) *Maker {
	m := &Maker{send: send, timeOfDay: -1}
	m.encodeFix = m.appendFix
	m.encodeVoid = m.appendVoid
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

// Epoch takes the start of every epoch.
func (m *Maker) Epoch(timeOfDay time.Duration) {
	if m.timeOfDay >= 0 {
		elapsed := (timeOfDay - m.timeOfDay + day) % day
		for i := range made {
			m.ownFor[i] = max(m.ownFor[i]-elapsed, 0)
		}
	}
	m.timeOfDay = timeOfDay
	m.binary = false
}

// Fix takes every fix.
func (m *Maker) Fix(f *gnss.Fix) {
	if f.Protocol != gnss.NMEA {
		m.fix = *f
		m.send(m.encodeFix)
	}
}

// NoFix takes each epoch that gave no fix, before the next one starts. Clients must be told of it, or they go on
// showing the last position.
func (m *Maker) NoFix() {
	if m.binary {
		m.send(m.encodeVoid)
	}
}

func (m *Maker) appendFix(dst []byte) []byte {
	for i := range made {
		if m.ownFor[i] == 0 {
			dst = append(dst, made[i].fix(&m.fix)...)
		}
	}
	return dst
}

func (m *Maker) appendVoid(dst []byte) []byte {
	for i := range made {
		if m.ownFor[i] == 0 {
			dst = append(dst, made[i].void(time.Time{}.Add(m.timeOfDay))...)
		}
	}
	return dst
}
