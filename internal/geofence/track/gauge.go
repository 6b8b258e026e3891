package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// gauge says how good a track's fixes are. Reflections leave HDOP as it is, but they show in positions that stray from
// the receiver's own speed and course, or that swerve as no vehicle could.
type gauge struct {
	strays    tally   // steps that the speed does not explain
	swerves   tally   // the same with no speed to go by: changes of velocity that no vehicle makes
	reckonedM float64 // the error that dead reckoning has gathered

	settled       bool   // there has been a step since the last gap
	lastVelocity  vector // of that step
	jitterSquared float64

	velocity    vector  // of the positions
	reportedMPS float64 // the reported speed, smoothed alike
	aheadS      float64 // for how long the positions have outrun it
	deniedS     float64 // for how much longer the positions' speed stands in for it
}

// tally adds up the latest errors.
type tally struct {
	sum   vector
	peakM float64 // the longest sum, fading
}

func (t *tally) add(miss vector, seconds float64) {
	t.sum = t.sum.times(fade(seconds, straySumMemory)).plus(miss)
	t.peakM = max(t.peakM*fade(seconds, strayPeakMemory), t.sum.length())
}

// follow takes a step along a line, and the track as it was before that.
func (g *gauge) follow(l *lead, next *sample, s *step) {
	if s.seconds == 0 {
		return
	}
	if !g.settled {
		g.settled = true
		g.lastVelocity = s.velocity()
		g.velocity = s.velocity()
	}
	g.followSpeed(next, s, l.recent.length())

	var stray, swerve vector
	switch {
	case l.last.reckoned(): // The step that ends dead reckoning is a correction.
	case l.periodS > 0 && s.seconds > 2*l.periodS:
		g.settled = !s.hasSpeed // The road may have turned any way while fixes were missing.
	default:
		if !s.corrects() {
			g.followJitter(s)
		}
		if s.hasSpeed && g.deniedS == 0 {
			// A turn or a change of speed between the ends of a long step is no error.
			stray = s.unexplained.beyond(accelerationMPS2 / 8.0 * (s.seconds*s.seconds - 1))
		} else if l.hasRecent {
			swerve = l.miss(s).beyond(swerveMPS2 * s.seconds * max(s.seconds, recentMemory))
		}
	}
	if !s.corrects() {
		g.lastVelocity = s.velocity()
	}
	g.strays.add(stray, s.seconds)
	g.swerves.add(swerve, s.seconds)

	g.reckonedM += reckoningShare*s.lengthM + reckoningMPS*s.seconds
	if !next.reckoned() {
		g.reckonedM = 0
	}
}

func (g *gauge) followJitter(s *step) {
	missM := s.metres.minus(g.lastVelocity.times(s.seconds)).length() - accelerationMPS2*s.seconds*s.seconds
	missM = clamp(missM, 0, jitterCutM+3*g.jitterM())
	g.jitterSquared = blend(g.jitterSquared, missM*missM, s.seconds, jitterMemory)
}

func (g *gauge) jitterM() float64 { return math.Sqrt(g.jitterSquared) }

// followSpeed lets the positions win where they disagree with the reported speed.
func (g *gauge) followSpeed(next *sample, s *step, recentMPS float64) {
	if !s.corrects() {
		g.velocity = g.velocity.follow(s, speedMemory)
	}
	g.reportedMPS = blend(g.reportedMPS, next.speedMPS, s.seconds, speedMemory)
	g.deniedS = max(0, g.deniedS-s.seconds)

	shownMPS := g.velocity.length()
	// A tight turn shortens a mean velocity, and so that of the last second least.
	turningMPS := max(shownMPS, recentMPS)
	leewayMPS := deniedShare*min(shownMPS, g.reportedMPS) + 2*g.jitterM()/speedBaseS + coarseMPS
	// A long step shows only the mean speed, and the receiver tells that at its end.
	leewayMPS += accelerationMPS2 / 2.0 * max(0, s.seconds-speedMemory)
	g.aheadS += s.seconds
	if shownMPS <= g.reportedMPS+leewayMPS {
		g.aheadS = 0
	}
	// Reflections can move the positions for a moment, but cannot hold them still.
	if next.hasSpeed && (g.aheadS >= speedBaseS || g.reportedMPS > turningMPS+leewayMPS) {
		g.deniedS = deniedForS
	}
}

// jump takes a step that no line can follow.
func (g *gauge) jump(l *lead, next *sample, s *step) {
	if s.lengthM < reflectionM && !l.last.reckoned() {
		g.strays.add(l.miss(s), s.seconds)
	}
	if !next.reckoned() {
		g.reckonedM = 0
	}
}

// resume lets time pass over a gap.
func (g *gauge) resume(next *sample, s *step) {
	left := fade(s.seconds, strayPeakMemory)
	*g = gauge{
		strays: tally{peakM: g.strays.peakM * left}, swerves: tally{peakM: g.swerves.peakM * left},
		jitterSquared: g.jitterSquared * left, reportedMPS: next.speedMPS, velocity: s.velocity(),
	}
}

// errorM returns the accuracy that the track has shown, where that is poor.
func (g *gauge) errorM() float64 {
	return strayShare * max(g.strays.peakM, swerveTimes*g.swerves.peakM)
}

func (g *gauge) read(next *sample) gnss.Gauge {
	statedM := next.statedM + g.reckonedM
	shownM := max(statedM, g.errorM())
	if next.quality == gnss.QualityRTKFixed {
		shownM = statedM // Its positions are better than its speeds.
	}
	r := gnss.Gauge{StatedAccuracyM: float32(statedM), ShownAccuracyM: float32(shownM), JitterM: float32(g.jitterM())}
	if next.hasSpeed && g.deniedS == 0 {
		r.SpeedReported = true
		r.GroundSpeedMPS = float32(next.speedMPS)
		return r
	}
	r.GroundSpeedMPS = float32(g.velocity.length())
	r.SpeedErrorMPS = float32((g.jitterM()/3 + next.statedM/10) / speedBaseS)
	if next.hasSpeed {
		r.SpeedErrorMPS += float32(shownM / 10) // One of the two is wrong, and it may be the positions.
	}
	return r
}
