package sim

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	classNavigation                = 0x01
	navDOP, navPVT, navSAT, navEOE = 0x04, 0x07, 0x35, 0x61
	gpsAhead                       = 18 * time.Second
)

var gpsStart = time.Date(1980, 1, 6, 0, 0, 0, 0, time.UTC)

// binarySky is the sky of the GSV sentences: gnssId, svId, C/N0, elevation and azimuth. The first ten are used.
var binarySky = [...][5]int{
	{0, 1, 47, 68, 112}, {0, 3, 44, 44, 248}, {0, 8, 39, 23, 174}, {0, 14, 41, 31, 302}, {0, 17, 45, 52, 58}, {0, 22, 35, 16, 37},
	{6, 3, 42, 37, 79}, {6, 4, 46, 74, 341}, {6, 13, 38, 27, 196}, {6, 14, 43, 49, 268}, {0, 28, 24, 6, 215}, {0, 32, 0, 4, 131},
}

const satellitesUsed = 10

// AppendBinaryEpoch appends NAV-PVT or, with sky, also the NAV-SAT, NAV-DOP and NAV-EOE that gpsd turns on.
func AppendBinaryEpoch(dst []byte, at time.Time, lon, lat, speedMPS, courseDeg float64, sky bool) []byte {
	return epoch{at: at, lon: lon, lat: lat, speedMPS: speedMPS, courseDeg: courseDeg}.appendBinary(dst, sky)
}

// fields builds a payload.
type fields []byte

func (f fields) u1(values ...int) fields {
	for _, v := range values {
		f = append(f, byte(v))
	}
	return f
}

func (f fields) u2(values ...int) fields {
	for _, v := range values {
		f = binary.LittleEndian.AppendUint16(f, uint16(v))
	}
	return f
}

func (f fields) i4(values ...float64) fields {
	for _, v := range values {
		f = binary.LittleEndian.AppendUint32(f, uint32(int64(math.Round(v))))
	}
	return f
}

func (e epoch) appendBinary(dst []byte, sky bool) []byte {
	at := e.at.UTC().Truncate(time.Millisecond)
	begin := func() fields {
		return make(fields, 0, 160).i4(float64(((at.Sub(gpsStart) + gpsAhead) % (7 * day)).Milliseconds()))
	}
	send := func(id byte, f fields) { dst = append(dst, gnss.UBXFrame(classNavigation, id, f)...) }

	const timeValid, type3D, fixOK = 7, 3, 1
	fix := fields{}.u1(type3D, fixOK, 0, satellitesUsed)
	inView := binarySky[:]
	if e.lost {
		fix = fields{}.u1(0, 0, 0, 0)
		inView = nil
	}
	east, north := math.Sincos(e.courseDeg * math.Pi / 180)
	speed := e.speedMPS * 1000
	pvt := begin().u2(at.Year()).u1(int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), timeValid)
	pvt = append(pvt.i4(30, float64(at.Nanosecond())), fix...)
	pvt = pvt.i4(e.lon*1e7, e.lat*1e7, 73_700, 34_100, 3300, 4600)             // heights and accuracies in mm
	pvt = pvt.i4(north*speed, east*speed, 0, speed, e.courseDeg*1e5, 300, 1e5) // and of speed and course
	send(navPVT, pvt.u2(170, 0).i4(0, 0, 0))
	if !sky {
		return dst
	}
	list := begin().u1(1, len(inView), 0, 0)
	for i, s := range inView {
		flags := 0x14 // healthy, and its code is locked
		if i < satellitesUsed {
			flags |= 8
		}
		list = list.u1(s[:4]...).u2(s[4], 0, flags, 0)
	}
	send(navSAT, list)
	send(navDOP, begin().u2(190, 170, 90, 140, 100, 70, 70))
	send(navEOE, begin())
	return dst
}

// timeOfWeek reads the epoch that a whole NAV frame is of.
func timeOfWeek(frame []byte) (time.Duration, bool) {
	const navHPPOSECEF, navHPPOSLLH = 0x13, 0x14
	if len(frame) < 16 || frame[2] != classNavigation {
		return 0, false
	}
	switch frame[3] {
	case 0x01, 0x02, 0x03, 0x06, navPVT: // POSECEF, POSLLH, STATUS, SOL
		return time.Duration(binary.LittleEndian.Uint32(frame[6:])) * time.Millisecond, true
	case navHPPOSECEF, navHPPOSLLH:
		return time.Duration(binary.LittleEndian.Uint32(frame[10:])) * time.Millisecond, true
	}
	return 0, false
}
