package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/sentence"
)

// errorAtUnitHDOP is the usual horizontal RMS error of each quality, in metres.
var errorAtUnitHDOP = [...]float64{
	gnss.QualityGPS:       3.3,
	gnss.QualityDGPS:      2,
	gnss.QualityPPS:       3.3,
	gnss.QualityRTKFixed:  0.03,
	gnss.QualityRTKFloat:  0.5,
	gnss.QualityEstimated: 15,
}

const (
	// deviationLasts covers two epochs of a receiver slowed to 0.2 Hz.
	deviationLasts = 10 * time.Second
	// Past these, HDOP is a placeholder such as 99.99, or promises more than multipath allows.
	leastHDOP, mostHDOP = 0.5, 20
)

// accuracy holds the latest GST. Most receivers send it after the satellites, too late for its own fix.
type accuracy struct {
	metres    float64
	timeOfDay time.Duration
	quality   gnss.Quality // of the fix before it
}

func (a *accuracy) hear(d *sentence.Deviation, quality gnss.Quality) {
	if d.TimeOfDay != sentence.NoTime {
		*a = accuracy{metres: d.HorizontalM, timeOfDay: d.TimeOfDay, quality: quality}
	}
}

// of estimates a fix's horizontal RMS error. An RTK epoch's GST says nothing about the plain fix that follows it.
func (a *accuracy) of(f *gnss.Fix, timeOfDay time.Duration) float64 {
	age := between(a.timeOfDay, timeOfDay).Abs()
	if a.metres > 0 && (age == 0 || (age <= deviationLasts && a.quality == f.Quality)) {
		return a.metres
	}
	metres := errorAtUnitHDOP[f.Quality]
	if f.HDOP.Value > 0 && f.Quality != gnss.QualityEstimated {
		metres *= min(max(f.HDOP.Value, leastHDOP), mostHDOP)
	}
	return metres
}
