package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// What a step between two fixes may be, and still be believed.
const (
	speedTolerance   = 0.25           // of the distance that the speed predicts
	accelerationMPS2 = 2.5            // brisk, for a road vehicle
	maxSpeedRiseMPS  = 50             // a stray fix may bring a stray speed with it
	noiseAccuracies  = 3 * math.Sqrt2 // three times the RMS difference between two fixes
	minNoiseM        = 0.5            // some RTK receivers round positions to 0.2 m
)

// plainAccuracyM is the best that a fix without corrections does on a road, whatever its HDOP.
const plainAccuracyM = 3.3

// sample is a fix as the judge works with it.
type sample struct {
	gnss.Place
	scale     vector // metres in a degree
	unixMilli int64
	accuracyM float64 // as the receiver states it
	altM      gnss.Optional
	quality   gnss.Quality
	afterHole bool // fixes are missing before it

	hasSpeed, hasCourse bool
	speedMPS            float64
	velocity            vector
}

// read fills in an empty sample.
func (s *sample) read(f *gnss.Fix, ruler *gnss.Ruler) {
	s.Place = f.Place()
	s.unixMilli = f.Time.UnixMilli()
	s.scale.east, s.scale.north = ruler.MetresPerDegree(f.Lat)
	s.accuracyM = f.AccuracyM
	s.altM = f.AltM
	s.quality = f.Quality
	s.hasSpeed = f.SpeedMPS.Valid
	s.speedMPS = f.SpeedMPS.Value
	if f.Quality == gnss.QualityGPS {
		s.accuracyM = max(s.accuracyM, plainAccuracyM)
	}
	// Many receivers write a course of 0 when they have none.
	if s.hasSpeed && f.CourseDeg.Valid && f.CourseDeg.Value != 0 {
		sin, cos := math.Sincos(f.CourseDeg.Value * gnss.Radian)
		s.hasCourse = true
		s.velocity = vector{sin, cos}.times(s.speedMPS)
	}
}

// reckoned says whether the receiver made the position up, for want of satellites.
func (s *sample) reckoned() bool { return s.quality == gnss.QualityEstimated }

// noise returns how far apart two fixes of one place may be.
func noise(accuracyM float64) float64 { return max(noiseAccuracies*accuracyM, minNoiseM) }

// step is the way from one fix to a later one.
type step struct {
	from, to *sample
	seconds  float64
	metres   vector
}

func newStep(from, to *sample) step {
	return step{from, to, float64(to.unixMilli-from.unixMilli) / 1000, offset(from.Place, to.Place, from.scale.plus(to.scale).times(0.5))}
}

func (s *step) hasSpeed() bool { return s.from.hasSpeed && s.to.hasSpeed }

func (s *step) velocity() vector {
	if s.seconds <= 0 {
		return vector{}
	}
	return s.metres.times(1 / s.seconds)
}

// isEven says whether the step keeps to the velocity of the one before, whatever speed is reported.
func (s *step) isEven(before vector, accuracyM float64) bool {
	return s.metres.minus(before.times(s.seconds)).length() <= s.leeway(accuracyM)
}

// speeds returns the best guess of the speed at each end, given the velocity of the recent track.
func (s *step) speeds(recent vector) (before, after float64) {
	before = s.from.speedMPS
	if !s.from.hasSpeed {
		before = recent.length()
	}
	if !s.to.hasSpeed {
		return before, before
	}
	return before, min(s.to.speedMPS, before+maxSpeedRiseMPS)
}

// unexplained returns the part of the step that the reported speeds and courses do not account for.
func (s *step) unexplained() vector {
	if s.from.hasCourse && s.to.hasCourse {
		return s.metres.minus(s.from.velocity.plus(s.to.velocity).times(s.seconds / 2))
	}
	length := s.metres.length()
	if length == 0 {
		return vector{}
	}
	return s.metres.times(1 - (s.from.speedMPS+s.to.speedMPS)/2*s.seconds/length)
}

// misfit returns by how many metres the step differs from the nearer of two predictions: the receiver's, and that of
// the recent track. Either alone fails too often, the first by a bad course and the second in a turn.
func (s *step) misfit(recent vector) float64 {
	byTrack := s.metres.minus(recent.times(s.seconds)).length()
	if !s.hasSpeed() || s.to.speedMPS > s.from.speedMPS+maxSpeedRiseMPS {
		return byTrack
	}
	return min(byTrack, s.unexplained().length())
}

// leeway returns how far noise and acceleration may put a fix from where steady motion would.
func (s *step) leeway(accuracyM float64) float64 {
	gained := accelerationMPS2 * s.seconds * s.seconds / 2
	if s.to.hasSpeed {
		gained /= 2 // whatever speed was gained had to be lost again
	}
	return gained + noise(accuracyM)
}

// fits says whether the step went where it was expected to.
func (s *step) fits(recent vector, accuracyM float64) bool {
	return s.misfit(recent) <= speedTolerance*max(s.speeds(recent))*s.seconds+s.leeway(accuracyM)
}

// inReach says whether the speed could have covered the step, in whatever direction.
func (s *step) inReach(recent vector, accuracyM float64) bool {
	return s.metres.length() <= (1+speedTolerance)*max(s.speeds(recent))*s.seconds+s.leeway(accuracyM)
}

// carriesOn says whether the step goes much the way of the one before, at 0.5 to 3.5 times its speed.
// Pulling away from a standstill triples the first step.
func (s *step) carriesOn(before *step) bool {
	if before.seconds <= 0 {
		return false
	}
	expected := before.metres.times(s.seconds / before.seconds)
	return s.metres.minus(expected.times(2)).length() < 1.5*expected.length()
}
