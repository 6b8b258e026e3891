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
	// Without a reported speed only the part of an error that comes faster than a vehicle could swerve shows, about a third.
	swerveTimes = 3
)

// disagreement measures how far the believed positions stray from the receiver's own speed and course.
// Reflections leave HDOP as it is, but they show here.
type disagreement struct {
	strays    tally   // steps that the speed does not explain
	swerves   tally   // where there is no speed, changes of velocity that no vehicle makes
	climbM    float64 // the sum of the latest changes in height that no slope explains
	climbPeak float64 // the greatest of those, fading
	reckonedM float64 // the error that dead reckoning has gathered
}

// tally adds up the latest errors.
type tally struct {
	sum   vector
	peakM float64 // the longest sum, fading
}

func (t *tally) add(miss vector, sumLeft, peakLeft float64) {
	t.sum = t.sum.times(sumLeft).plus(miss)
	t.peakM = max(t.peakM*peakLeft, t.sum.length())
}

// follow takes a believed step, and the motion before it. Where no speed is reported, it goes by the recent track.
func (d *disagreement) follow(s *step, jumped bool, m *motion) {
	var stray, swerve vector
	switch {
	case s.from.reckoned(): // the step that ends dead reckoning is a correction, and says nothing against the fixes after it
	case s.to.afterHole && !jumped: // the road may have turned any way unseen
	case s.hasSpeed():
		// A turn or a change of speed between the ends of a long step is no error.
		stray = s.unexplained().beyond(accelerationMPS2 / 8 * (s.seconds*s.seconds - 1))
	case jumped:
		stray = s.metres.minus(m.recent.times(s.seconds))
	case m.settled():
		swerve = s.metres.minus(m.recent.times(s.seconds)).beyond(accelerationMPS2 * s.seconds * max(s.seconds, recentSeconds))
	}
	sumLeft, peakLeft := fade(s.seconds, sumSeconds), fade(s.seconds, peakSeconds)
	d.strays.add(stray, sumLeft, peakLeft)
	d.swerves.add(swerve, sumLeft, peakLeft)

	d.climbM *= fade(s.seconds, climbSeconds)
	if s.from.altM.Valid && s.to.altM.Valid {
		d.climb(s)
	}
	d.climbPeak = max(d.climbPeak*peakLeft, math.Abs(d.climbM))

	if s.to.reckoned() {
		d.reckonedM += reckoningShare*s.metres.length() + reckoningMPS*s.seconds
	} else {
		d.reckonedM = 0
	}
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
	*d = disagreement{
		strays: tally{peakM: d.strays.peakM * left}, swerves: tally{peakM: d.swerves.peakM * left}, climbPeak: d.climbPeak * left,
	}
}

// metres returns the RMS error that the disagreement suggests.
func (d *disagreement) metres(s *sample) float64 {
	if s.quality == gnss.QualityRTKFixed {
		return 0 // its positions are better than its speeds
	}
	peakM := d.strays.peakM
	return max(peakShare*max(peakM, swerveTimes*d.swerves.peakM), min(climbShare*d.climbPeak, mostPeaks*peakM))
}

// hasLostItsWay says whether the height has run off while the positions disagree with the speed. Such fixes are hundreds
// of metres out, however well they follow each other.
func (d *disagreement) hasLostItsWay() bool {
	return d.strays.peakM > lostPeakM && math.Abs(d.climbM) > lostClimbM
}
