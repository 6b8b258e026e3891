package gpsd

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// libgps needs each report to be compact, on one line, and to start with its class.
const lineEnd = "\r\n"

// versionLine names the release of gpsd whose protocol this is: cgps warns of any release but its own.
const versionLine = `{"class":"VERSION","release":"3.22","rev":"gnssd","proto_major":3,"proto_minor":14}` + lineEnd

// statusOf is TPV's "status". gpsd leaves it out for a plain fix.
var statusOf = map[gnss.Quality]int{
	gnss.QualityDGPS: 2, gnss.QualityRTKFixed: 3, gnss.QualityRTKFloat: 4, gnss.QualityEstimated: 5, gnss.QualityPPS: 9,
}

// gpsd's errors are 95% bounds, and gnssd's are RMS. These factors convert an error along one line, a horizontal error to
// that of the position, and a horizontal error to that of one axis.
const (
	error95         = 1.96
	positionError95 = 1.7308
	axisError95     = error95 / math.Sqrt2
)

func (d *device) appendTPV(dst []byte) []byte {
	dst = append(append(dst, `{"class":"TPV","device":`...), d.quotedPath...)
	if !d.hasFix {
		return append(dst, `,"mode":1}`+lineEnd...)
	}
	f := &d.fix
	mode := modeOf(f)
	dst = appendInt(dst, "mode", int(mode))
	if status, ok := statusOf[f.Quality]; ok {
		dst = appendInt(dst, "status", status)
	}
	dst = appendTime(dst, "time", f.Time)
	dst = appendFigure(dst, "lat", gnss.Some(f.Lat), 9)
	dst = appendFigure(dst, "lon", gnss.Some(f.Lon), 9)
	dst = appendFigure(dst, "altHAE", ellipsoidHeight(f), 4)
	dst = appendFigure(dst, "altMSL", f.AltM, 4)
	dst = appendFigure(dst, "alt", f.AltM, 4) // its name before gpsd 3.20
	dst = appendFigure(dst, "geoidSep", f.GeoidM, 4)
	dst = appendFigure(dst, "track", f.CourseDeg, 4)
	dst = appendFigure(dst, "speed", f.SpeedMPS, 3)
	if f.AccuracyM > 0 {
		dst = appendFigure(dst, "epx", gnss.Some(axisError95*f.AccuracyM), 3)
		dst = appendFigure(dst, "epy", gnss.Some(axisError95*f.AccuracyM), 3)
		dst = appendFigure(dst, "eph", gnss.Some(positionError95*f.AccuracyM), 3)
	}
	dst = appendFigure(dst, "eps", bound95(speedAccuracy(f)), 3)
	if mode == gnss.Mode3D {
		dst = appendFigure(dst, "epv", bound95(altAccuracy(f)), 3)
		dst = appendFigure(dst, "climb", cmp.Or(f.ClimbMPS, d.climb.mps), 3)
	}
	return append(dst, "}"+lineEnd...)
}

func (d *device) appendATT(dst []byte) []byte {
	dst = append(append(dst, `{"class":"ATT","device":`...), d.quotedPath...)
	dst = appendTime(dst, "time", d.fix.Time)
	dst = appendFigure(dst, "heading", d.fix.HeadingDeg, 4)
	return append(dst, "}"+lineEnd...)
}

func ellipsoidHeight(f *gnss.Fix) gnss.Optional {
	if f.AltM.Valid && f.GeoidM.Valid {
		return gnss.Some(f.AltM.Value + f.GeoidM.Value)
	}
	return f.EllipsoidM
}

func bound95(rms gnss.Optional) gnss.Optional {
	return gnss.Optional{Value: error95 * rms.Value, Valid: rms.Valid}
}

// altAccuracy is the receiver's own estimate or, failing that, the horizontal one scaled by the satellites' geometry.
func altAccuracy(f *gnss.Fix) gnss.Optional {
	if f.AltAccuracyM.Valid || f.VDOP.Value <= 0 || f.AccuracyM <= 0 {
		return f.AltAccuracyM
	}
	return gnss.Some(f.AccuracyM * f.VDOP.Value / cmp.Or(f.HDOP.Value, 1))
}

// speedAccuracy is the receiver's own estimate or, failing that, gpsd's cautious one: the errors along the track of two
// positions a second apart, added.
func speedAccuracy(f *gnss.Fix) gnss.Optional {
	if f.SpeedAccuracyMPS.Valid || !f.SpeedMPS.Valid || f.AccuracyM <= 0 {
		return f.SpeedAccuracyMPS
	}
	return gnss.Some(2 * f.AccuracyM / math.Sqrt2)
}

func (d *device) appendSKY(dst []byte) []byte { return d.appendSatellites(dst, &d.sky) }

// appendSatellites appends a SKY report of any sky.
func (d *device) appendSatellites(dst []byte, sky *gnss.Sky) []byte {
	dst = append(append(dst, `{"class":"SKY","device":`...), d.quotedPath...)
	dst = appendFigure(dst, "hdop", sky.HDOP, 2)
	dst = appendFigure(dst, "vdop", sky.VDOP, 2)
	dst = appendFigure(dst, "pdop", sky.PDOP, 2)
	dst = appendInt(dst, "nSat", len(sky.Satellites))
	dst = append(dst, `,"satellites":[`...)
	used := 0
	for i, satellite := range sky.Satellites {
		if i > 0 {
			dst = append(dst, ',')
		}
		if satellite.Used {
			used++
		}
		prn, svid := numbers(satellite)
		dst = strconv.AppendInt(append(dst, `{"PRN":`...), int64(prn), 10)
		dst = appendFigure(dst, "el", satellite.ElevationDeg, 1)
		dst = appendFigure(dst, "az", satellite.AzimuthDeg, 1)
		dst = appendFigure(dst, "ss", gnss.Some(satellite.SignalDBHz.Value), 1) // gpsd's 0 is "not tracked"
		dst = strconv.AppendBool(appendKey(dst, "used"), satellite.Used)
		dst = appendInt(dst, "gnssid", int(satellite.System))
		dst = appendInt(dst, "svid", svid)
		dst = append(dst, '}')
	}
	dst = append(dst, ']')
	dst = appendInt(dst, "uSat", used)
	return append(dst, "}"+lineEnd...)
}

// numbers gives gpsd's two numbers for a satellite: PRN, which is unique among all systems, and svid, its own system's.
// Receivers send either one, or put a system in another hundred.
func numbers(s gnss.Satellite) (prn, svid int) {
	switch n := s.PRN; {
	case s.System == gnss.SBAS && n <= 64:
		return n, n + 87
	case s.System == gnss.SBAS && n >= 120 && n <= 151:
		return n - 87, n
	case s.System == gnss.GLONASS:
		return 64 + n%64, n % 64
	case s.System == gnss.QZSS:
		return 192 + n%192, n % 192
	case s.System == gnss.Galileo:
		return 300 + n%100, n % 100
	case s.System == gnss.BeiDou:
		return 400 + n%100, n % 100
	case s.System == gnss.NavIC:
		return 800 + n%100, n % 100
	}
	return s.PRN, s.PRN
}

func (d *device) appendDEVICE(dst []byte) []byte {
	dst = append(append(dst, `{"class":"DEVICE","path":`...), d.quotedPath...)
	if !d.active() {
		return append(dst, `,"activated":0}`+lineEnd...)
	}
	driver := `,"driver":"NMEA0183","native":0`
	if d.protocol == gnss.UBX {
		driver = `,"driver":"u-blox","native":1`
	}
	dst = appendTime(append(dst, driver...), "activated", d.activated)
	dst = appendInt(dst, "bps", d.baud()) // gpsd-py3 fails without this, so it is sent even if it is 0.
	return append(dst, `,"flags":1}`+lineEnd...)
}

func (d *device) appendDEVICES(dst []byte) []byte {
	dst = append(dst, `{"class":"DEVICES","devices":[`...)
	if d.active() {
		dst = nested(d.appendDEVICE(dst))
	}
	return append(dst, "]}"+lineEnd...)
}

// appendPOLL gives an active receiver one TPV and one SKY, even if empty: clients index them without looking.
func (d *device) appendPOLL(dst []byte, now time.Time) []byte {
	dst = appendTime(append(dst, `{"class":"POLL"`...), "time", now)
	if !d.active() {
		return append(dst, `,"active":0,"tpv":[],"gst":[],"sky":[]}`+lineEnd...)
	}
	sky := &d.sky
	if now.Sub(d.skyAt) > skyLifetime {
		sky = &gnss.Sky{}
	}
	dst = append(dst, `,"active":1,"tpv":[`...)
	dst = nested(d.appendTPV(dst))
	dst = append(dst, `],"gst":[],"sky":[`...)
	dst = nested(d.appendSatellites(dst, sky))
	return append(dst, "]}"+lineEnd...)
}

// nested makes the report just appended a part of another.
func nested(dst []byte) []byte { return bytes.TrimSuffix(dst, []byte(lineEnd)) }

func appendError(dst []byte, message string) []byte {
	dst = append(dst, `{"class":"ERROR","message":`...)
	dst = appendString(dst, message)
	return append(dst, "}"+lineEnd...)
}

func appendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // The error only says that bytes which are not UTF-8 were replaced.
	return dst
}

func appendKey(dst []byte, key string) []byte {
	return append(append(append(dst, `,"`...), key...), `":`...)
}

func appendInt(dst []byte, key string, n int) []byte {
	return strconv.AppendInt(appendKey(dst, key), int64(n), 10)
}

// appendFigure always writes a decimal point, as gpsd does, since clients in typed languages rely on it.
func appendFigure(dst []byte, key string, figure gnss.Optional, places int) []byte {
	if !figure.Valid {
		return dst
	}
	start := len(dst)
	dst = record.AppendDecimal(appendKey(dst, key), figure.Value, places)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendTime(dst []byte, key string, t time.Time) []byte {
	dst = append(appendKey(dst, key), '"')
	dst = record.AppendTime(dst, t)
	return append(dst, '"')
}
