// Package gnss holds the values that a receiver gives rise to: fixes, the sky and wire frames.
// It imports no other package of gnssd, and never reads a clock or a port.
package gnss

import "time"

// Optional is a figure that the receiver may have left out of an epoch.
type Optional struct {
	Value float64
	Valid bool
}

// Some returns a figure that the receiver did send.
func Some(value float64) Optional { return Optional{Value: value, Valid: true} }

// Quality says how a position was obtained. Spools store these numbers.
type Quality uint8

// The qualities that count as a fix. Manual and simulated positions do not.
const (
	QualityGPS Quality = iota
	QualityDGPS
	QualityPPS
	QualityRTKFixed
	QualityRTKFloat
	QualityEstimated // dead reckoning
)

var qualityNames = [...]string{"gps", "dgps", "pps", "rtk_fixed", "rtk_float", "estimated"}

func (q Quality) String() string { return qualityNames[q] }

// errorAtUnitHDOP is the usual horizontal RMS error of each quality, in metres.
var errorAtUnitHDOP = [...]float64{
	QualityGPS: 3.3, QualityDGPS: 2, QualityPPS: 3.3, QualityRTKFixed: 0.03, QualityRTKFloat: 0.5, QualityEstimated: 15,
}

// AccuracyM estimates the horizontal RMS error of a position whose receiver gave no estimate of its own.
func (q Quality) AccuracyM(hdop Optional) float64 {
	// Past these, HDOP is a placeholder such as 99.99, or promises more than multipath allows.
	const least, most = 0.5, 20
	if hdop.Value <= 0 || q == QualityEstimated {
		return errorAtUnitHDOP[q]
	}
	return errorAtUnitHDOP[q] * min(max(hdop.Value, least), most)
}

// Mode says whether a position's height was measured. It is numbered as in GSA and in gpsd's TPV.
type Mode uint8

// The modes of a fix.
const (
	ModeUnknown Mode = 0
	Mode2D      Mode = 2 // any altitude is one that the receiver holds from earlier
	Mode3D      Mode = 3
)

// Fix is the position of one epoch.
type Fix struct {
	Seq  uint64    // counts the reader's fixes from 1
	Time time.Time // the receiver's, UTC, in whole milliseconds

	// These two are the host's, with a monotonic reading, and zero in replay.
	Arrived time.Time // when the first byte of its epoch was read
	Read    time.Time // when the last message that it is made of was read; its age counts from here

	// ClockStep is by how much the receiver's clock stepped just before this fix, as the host's clock witnessed.
	ClockStep time.Duration

	Lat, Lon  float64
	AccuracyM float64 // horizontal RMS error: about 3.3 for a plain fix at HDOP 1, 0.03 for RTK fixed

	AltM       Optional // above mean sea level
	GeoidM     Optional // mean sea level above the ellipsoid
	EllipsoidM Optional // height above the ellipsoid, where the receiver gives that and no AltM
	SpeedMPS   Optional
	CourseDeg  Optional
	HeadingDeg Optional // where the vehicle points, from true north; unlike the course, it holds at rest
	HDOP       Optional
	Satellites Optional // in use

	ClimbMPS         Optional // up is positive
	AltAccuracyM     Optional // vertical RMS error, by the receiver's own estimate
	SpeedAccuracyMPS Optional // likewise
	VDOP             Optional

	Quality     Quality
	Mode        Mode
	Protocol    Protocol // of the message that gave the position
	DateAssumed bool
	TimeSure    bool // the receiver stated this date and time and vouches for them, so a clock may be set by them
	Spoofed     bool // the receiver says that its signals are false

	Judgement
}
