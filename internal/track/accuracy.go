package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	sumSeconds   = 10  // over which unexplained steps add up
	climbSeconds = 300 // and unexplained changes of height
	peakSeconds  = 90  // for which the greatest sum is remembered
	peakShare    = 0.7 // the RMS error that goes with that sum
	// Reflections move the height most of all. But so does a lift or a crane, so it counts for at most mostPeaks sums.
	climbShare = 0.5
	mostPeaks  = 4
	steepest   = 0.15 // the slope of a steep road
	leapMPS    = 30
	lostPeakM  = 25
	lostClimbM = 140
	// Dead reckoning is out by a few parts in a hundred of the way, and a gyroscope drifts even at a standstill.
	reckoningShare = 0.05
	reckoningMPS   = 0.1
)

// disagreement measures how far the believed positions stray from the receiver's own speed and course.
// Reflections leave HDOP as it is, but they show here.
type disagreement struct {
	sum       vector  // of the latest unexplained steps
	peakM     float64 // the longest of those sums, fading
	climbM    float64 // the sum of the latest changes in height that no slope explains
	climbPeak float64 // the greatest of those, fading
	reckonedM float64 // the error that dead reckoning has gathered
}

// follow takes a believed step. Where no speed is reported only a jump tells, by how far it is from the recent track.
func (d *disagreement) follow(s *step, jumped bool, recent vector) {
	d.sum = d.sum.times(fade(s.seconds, sumSeconds))
	switch {
	case s.from.reckoned(): // the step that ends dead reckoning is a correction, and says nothing against the fixes after it
	case s.hasSpeed():
		d.sum = d.sum.plus(beyondTurning(s))
	case jumped:
		d.sum = d.sum.plus(s.metres.minus(recent.times(s.seconds)))
	}
	d.peakM = max(d.peakM*fade(s.seconds, peakSeconds), d.sum.length())

	d.climbM *= fade(s.seconds, climbSeconds)
	if s.from.altM.Valid && s.to.altM.Valid {
		d.climb(s)
	}
	d.climbPeak = max(d.climbPeak*fade(s.seconds, peakSeconds), math.Abs(d.climbM))

	if s.to.reckoned() {
		d.reckonedM += reckoningShare*s.metres.length() + reckoningMPS*s.seconds
	} else {
		d.reckonedM = 0
	}
}

// beyondTurning returns what is unexplained of a step, less what a turn or a change of speed between its ends could add.
func beyondTurning(s *step) vector {
	miss, turningM := s.unexplained(), accelerationMPS2/8*(s.seconds*s.seconds-1)
	if turningM <= 0 {
		return miss
	}
	return miss.times(1 - turningM/max(miss.length(), turningM))
}

func (d *disagreement) climb(s *step) {
	climb := s.to.altM.Value - s.from.altM.Value
	sum := d.climbM + math.Copysign(max(0, math.Abs(climb)-steepest*s.metres.length()), climb)
	// A leap is the receiver finding its height, as with its first three-dimensional fix, so it cannot make it lost.
	if math.Abs(climb) > leapMPS*max(s.seconds, 1) {
		sum = math.Copysign(min(math.Abs(sum), max(math.Abs(d.climbM), lostClimbM/2)), sum)
	}
	d.climbM = sum
}

// resume lets time pass over a gap.
func (d *disagreement) resume(s *step) {
	left := fade(max(0, s.seconds), peakSeconds)
	*d = disagreement{peakM: d.peakM * left, climbPeak: d.climbPeak * left}
}

// metres returns the RMS error that the disagreement suggests.
func (d *disagreement) metres(s *sample) float64 {
	if s.quality == gnss.QualityRTKFixed {
		return 0 // its positions are better than its speeds
	}
	return max(peakShare*d.peakM, min(climbShare*d.climbPeak, mostPeaks*d.peakM))
}

// hasLostItsWay says whether the height has run off while the positions disagree with the speed. Such fixes are hundreds
// of metres out, however well they follow each other.
func (d *disagreement) hasLostItsWay() bool {
	return d.peakM > lostPeakM && math.Abs(d.climbM) > lostClimbM
}
