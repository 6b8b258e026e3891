package epoch

import (
	"cmp"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// deviationLasts covers two epochs of a receiver slowed to 0.2 Hz.
const deviationLasts = 10 * time.Second

// Deviation is the receiver's own estimate of its RMS error.
type Deviation struct {
	TimeOfDay   time.Duration // or NoTime
	HorizontalM float64       // 0 when it gave none
	VerticalM   gnss.Optional
}

// geometry is what a GSA or a NAV-DOP said, and the epoch in which it came.
type geometry struct {
	mode      gnss.Mode
	vdop      gnss.Optional
	timeOfDay time.Duration
}

// accuracy holds what the receiver last said of its errors, apart from a position.
type accuracy struct {
	deviation Deviation
	quality   gnss.Quality // of the fix before the deviation
	geometry  geometry
}

func (a *accuracy) hearDeviation(d Deviation, quality gnss.Quality) {
	if d.TimeOfDay != NoTime {
		a.deviation = d
		a.quality = quality
	}
}

// fill adds what a fix's own messages did not say of its errors.
func (a *accuracy) fill(f *gnss.Fix, timeOfDay time.Duration) {
	if between(a.geometry.timeOfDay, timeOfDay).Abs() <= deviationLasts {
		f.Mode = cmp.Or(f.Mode, a.geometry.mode)
		f.VDOP = a.geometry.vdop
	}
	// An RTK epoch's deviation says nothing about the plain fix that follows it.
	age := between(a.deviation.TimeOfDay, timeOfDay).Abs()
	if age == 0 || (age <= deviationLasts && a.quality == f.Quality) {
		f.AccuracyM = cmp.Or(f.AccuracyM, a.deviation.HorizontalM)
		f.AltAccuracyM = cmp.Or(f.AltAccuracyM, a.deviation.VerticalM)
	}
	if f.AccuracyM == 0 {
		f.AccuracyM = f.Quality.AccuracyM(f.HDOP)
	}
}
