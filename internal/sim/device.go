package sim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Families lists the receivers that can be simulated. The last, plain, obeys nothing.
var Families = []string{"ubx8", "ubx10", "mtk", "airoha", "casic", "sirf", "plain"}

const (
	defaultRateHz = 10
	maxCommand    = 256 // bytes; anything longer is noise
)

// Settings is what commands can change in a Device. It can be compared with ==.
type Settings struct {
	Period   time.Duration
	Dividers [kinds]int // GGA, GLL, GSA, GSV, RMC, VTG: once in how many epochs; 0 is never
	Saved    bool       // something told it to write to its flash
}

// Device is a receiver's firmware, with no clock and no port. It is not safe for concurrent use.
type Device struct {
	Settings
	Faults  Faults
	family  string
	factory Settings
	track   Track
	binary  bool
	epochs  int
	unread  []byte
}

// NewDevice makes a device from the Family, RateHz, Track, Sky and Binary of o.
func NewDevice(o Options) (*Device, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	d := &Device{family: cmp.Or(o.Family, Families[0]), track: o.Track, binary: o.Binary}
	rate := cmp.Or(o.RateHz, defaultRateHz)
	if o.RateHz == 0 && d.family == "sirf" {
		rate = 1
	}
	if d.track == nil {
		d.track = Loop(DefaultSpeedMPS, DefaultRoute()...)
	}
	d.factory = Settings{
		Period:   time.Duration(float64(time.Second) / rate).Round(time.Millisecond),
		Dividers: usualDividers(o.Sky),
	}
	d.Reset()
	return d, nil
}

// Reset forgets every command, as a power cut does.
func (d *Device) Reset() { d.Settings = d.factory }

// Interval is the time between positions, or 0 if every position sentence is off.
func (s Settings) Interval() time.Duration {
	least := 0
	for _, k := range []kind{gga, gll, rmc} {
		if n := s.Dividers[k]; n > 0 && (least == 0 || n < least) {
			least = n
		}
	}
	return s.Period * time.Duration(least)
}

// AppendEpoch appends what the device sends in its next epoch, which is elapsed after start. The caller
// owes it the following one a Period later.
func (d *Device) AppendEpoch(dst []byte, start time.Time, elapsed time.Duration) []byte {
	if d.Faults.Mute {
		return dst
	}
	e := epoch{at: start.Add(elapsed)}
	e.lon, e.lat, e.speedMPS, e.courseDeg = d.track(elapsed)
	e = d.Faults.spoil(e)
	d.epochs++
	if d.binary {
		return e.appendBinary(dst, d.Dividers[gsv] > 0)
	}
	return e.appendDue(dst, d.Dividers, d.epochs-1)
}

// Hear takes bytes from the line, cut anywhere, and returns the replies to the commands that they complete.
func (d *Device) Hear(p []byte) (replies []byte) {
	if d.Faults.Mute {
		return nil
	}
	rest := append(d.unread, p...) //nolint:gocritic // what is left is copied back below
	for len(rest) > 0 {
		size := commandSize(rest)
		if size > len(rest) && size <= maxCommand {
			break
		}
		if size > maxCommand || !sound(rest[:size]) {
			rest = rest[1:]
			continue
		}
		replies = append(replies, d.answer(rest[:size])...)
		rest = rest[size:]
	}
	d.unread = append(d.unread[:0], rest...)
	return replies
}

// commandSize is how long a command that starts p would be; more than len(p) if it has not all come.
func commandSize(p []byte) int {
	switch {
	case p[0] == '$':
		return cmp.Or(bytes.IndexByte(p, '\n')+1, len(p)+1)
	case p[0] != 0xB5 && p[0] != 0xBA:
		return 1
	case len(p) < 6:
		return 6
	case p[0] == 0xB5 && p[1] == 0x62:
		return 8 + int(binary.LittleEndian.Uint16(p[4:]))
	case p[0] == 0xBA && p[1] == 0xCE:
		return 10 + int(binary.LittleEndian.Uint16(p[2:]))
	}
	return 1
}

// sound checks a command by building it again.
func sound(p []byte) bool {
	switch {
	case len(p) < 6:
		return false
	case p[0] == '$':
		return bytes.Equal(p, gnss.Sentence(string(p[1:len(p)-5])))
	case p[0] == 0xB5:
		return bytes.Equal(p, gnss.UBXFrame(p[2], p[3], p[6:len(p)-2]))
	}
	return bytes.Equal(p, gnss.CASICFrame(p[4], p[5], p[6:len(p)-4]))
}

func (d *Device) answer(p []byte) (replies []byte) {
	switch {
	case p[0] == 0xB5 && strings.HasPrefix(d.family, "ubx"):
		return d.answerUBX(p[2], p[3], p[6:len(p)-2])
	case p[0] == 0xBA && d.family == "casic":
		return d.answerCASICBinary(p[4], p[5], p[6:len(p)-4])
	case p[0] == '$':
		for _, body := range d.answerText(strings.Split(string(p[1:len(p)-5]), ",")) {
			replies = append(replies, gnss.Sentence(body)...)
		}
	}
	return replies
}

// setPeriod obeys a legal period, or the one that the device started with, however odd for its family.
func (d *Device) setPeriod(ms int, legal bool) bool {
	period := time.Duration(ms) * time.Millisecond
	if !legal && period != d.factory.Period {
		return false
	}
	d.Period = period
	return true
}

// setDivider obeys a divider from 0 to most.
func (d *Device) setDivider(k kind, n, most int) bool {
	if k < 0 || k >= kinds || n < 0 || n > most {
		return false
	}
	d.Dividers[k] = n
	return true
}
