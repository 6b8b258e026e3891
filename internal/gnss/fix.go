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

// Quality says how a position was obtained.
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

// Fix is the position of one epoch.
type Fix struct {
	Seq  uint64    // counts the reader's fixes from 1
	Time time.Time // the receiver's, UTC, in whole milliseconds
	Read time.Time // when the reader handed it over, with a monotonic reading; zero in replay

	Lat, Lon  float64
	AccuracyM float64 // horizontal RMS error: about 3.3 for a plain fix at HDOP 1, 0.03 for RTK fixed

	AltM       Optional // above mean sea level
	GeoidM     Optional // mean sea level above the ellipsoid
	SpeedMPS   Optional
	CourseDeg  Optional
	HDOP       Optional
	Satellites Optional // in use

	Quality     Quality
	DateAssumed bool

	Judgement
}
