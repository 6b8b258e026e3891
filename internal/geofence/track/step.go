package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// sample is a fix as the judge works with it.
type sample struct {
	gnss.Place
	scale     vector // metres in a degree
	unixMilli int64
	statedM   float64
	quality   gnss.Quality
	spoofed   bool
	afterGap  bool // no fix at all came for max_gap before it

	hasSpeed, hasCourse bool
	speedMPS            float64
	velocity            vector
}

func newSample(f *gnss.Fix, ruler *gnss.Ruler) sample {
	s := sample{
		Place: f.Place(), unixMilli: f.Time.UnixMilli(), statedM: f.AccuracyM, quality: f.Quality, spoofed: f.Spoofed,
		hasSpeed: f.SpeedMPS.Valid, speedMPS: f.SpeedMPS.Value,
	}
	s.scale.east, s.scale.north = ruler.MetresPerDegree(f.Lat)
	if f.Quality == gnss.QualityGPS {
		s.statedM = max(s.statedM, plainM)
	}
	// Many receivers write a course of 0 when they have none.
	if s.speedMPS >= coarseMPS && f.CourseDeg.Valid && f.CourseDeg.Value != 0 {
		sin, cos := math.Sincos(f.CourseDeg.Value * gnss.Radian)
		s.hasCourse = true
		s.velocity = vector{sin, cos}.times(s.speedMPS)
	}
	return s
}

// from returns the way from a place to the sample.
func (s *sample) from(p gnss.Place) vector {
	return vector{(gnss.Unwrap(s.Lon, p.Lon) - p.Lon) * s.scale.east, (s.Lat - p.Lat) * s.scale.north}
}

// reckoned says whether the receiver made the position up, for want of satellites.
func (s *sample) reckoned() bool { return s.quality == gnss.QualityEstimated }

// saysStill says whether the receiver reports a standstill.
func (s *sample) saysStill() bool { return s.hasSpeed && s.speedMPS < restMPS }

// noise returns how far apart two fixes of one place may be.
func noise(accuracyM float64) float64 { return max(noiseAccuracies*accuracyM, minNoiseM) }

// step is the way from the end of a track to a new fix.
type step struct {
	metres    vector
	lengthM   float64
	seconds   float64 // never negative
	backwards bool    // in time
	sudden    bool    // it did not fit the track, and was believed only because it lasted

	hasSpeed    bool   // at both ends
	unexplained vector // then, the part of it that the reported speeds and courses do not account for
}

func newStep(from, to *sample) step {
	s := step{metres: to.from(from.Place), seconds: math.Abs(float64(to.unixMilli-from.unixMilli)) / 1000}
	s.lengthM = s.metres.length()
	s.backwards = to.unixMilli < from.unixMilli
	// A stray fix may bring a stray speed with it.
	s.hasSpeed = from.hasSpeed && to.hasSpeed && to.speedMPS <= from.speedMPS+unknownMPS
	switch {
	case !s.hasSpeed:
	case from.hasCourse && to.hasCourse:
		s.unexplained = s.metres.minus(from.velocity.plus(to.velocity).times(s.seconds / 2))
	default:
		s.unexplained = s.metres.beyond(max((from.speedMPS+to.speedMPS)/2, coarseMPS) * s.seconds)
	}
	return s
}

// corrects says whether the step is a one-off change of the fixes' error, rather than motion or jitter. Without a speed
// that cannot be told.
func (s *step) corrects() bool { return s.sudden && s.hasSpeed }

func (s *step) velocity() vector {
	if s.seconds == 0 {
		return vector{}
	}
	return s.metres.times(1 / s.seconds)
}

// reachM returns how far turning and accelerating can take the step from its prediction, after a step of periodS.
func (s *step) reachM(periodS float64) float64 {
	metres := accelerationMPS2 / 2.0 * s.seconds * (s.seconds + max(periodS, 2*recentMemory))
	if s.hasSpeed {
		metres /= 2
	}
	return stepShare*s.lengthM + min(metres, fastestMPS*s.seconds)
}
