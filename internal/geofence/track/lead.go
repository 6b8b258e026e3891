package track

import (
	"cmp"

	"github.com/gnssd/gnssd/internal/gnss"
)

// lead is the leading end of a track, with all that the judge knows of that track. A rival begins as a copy of the
// believed one, so each fix is gauged as it comes, and nothing is worked out again when a rival prevails.
type lead struct {
	last    sample
	periodS float64 // of the latest step along a line
	usualS  float64 // the same, but for a hole, after which it grows only by steps
	ageS    float64 // for how long its fixes have borne each other out

	recent    vector // the velocity of the last second
	hasRecent bool
	leap      vector // of the latest jump, until that is undone

	gauge gauge
	rest  rest
}

// fit says how well a fix continues a track.
type fit struct {
	step
	misfitM float64 // from the nearer of two predictions
	worse   bool    // it strays a little, and states a much poorer accuracy than the track has stated or shown
	excessM float64 // beyond what noise, turning and accelerating allow; not positive if it is within that
	leapM   float64 // beyond what accelerating allows: without the noise, or a share of its own length, to excuse it
}

// fit goes by the accuracy of the track alone, as a stray fix must not excuse itself with a poor one.
func (l *lead) fit(next *sample) fit {
	f := fit{step: newStep(&l.last, next)}
	// Either prediction alone fails too often: the track's in a turn, and the receiver's by a bad speed or course.
	f.misfitM = l.miss(&f.step).length()
	if f.hasSpeed {
		f.misfitM = min(f.misfitM, f.unexplained.length())
	} else {
		f.misfitM = min(f.misfitM, f.lengthM) // The last velocity may have been all noise.
	}
	reachM := f.reachM(l.periodS)
	if !l.hasRecent && !f.hasSpeed {
		reachM = max(reachM, unknownMPS*f.seconds)
	}
	f.excessM = f.misfitM - l.noiseM() - reachM
	f.leapM = f.misfitM - reachM + stepShare*f.lengthM
	strays := f.misfitM > l.noiseM()/2 && (f.hasSpeed || f.misfitM > reachM)
	f.worse = strays && next.statedM > max(worseTimes*l.last.statedM, l.gauge.errorM())
	return f
}

// noiseM returns how far apart two of the track's fixes of one place may be. Jitter shows where RTK claims too much.
func (l *lead) noiseM() float64 {
	return noise(max(l.last.statedM, min(l.gauge.jitterM(), plainM)))
}

// isFrozen says whether a fix repeats the position exactly, though the receiver was under way.
func (l *lead) isFrozen(next *sample) bool {
	return next.Place == l.last.Place && !next.saysStill() && l.recent.length() > restMPS
}

// miss returns where a step ends, from where the track's velocity would have taken it.
func (l *lead) miss(s *step) vector { return s.metres.minus(l.recent.times(s.seconds)) }

// leapsBack says whether a step undoes the track's latest jump.
func (l *lead) leapsBack(s *step) bool {
	return l.leap != vector{} && l.miss(s).plus(l.leap).length() <= l.noiseM()
}

func (l *lead) noteLeap(s *step) {
	if l.leapsBack(s) {
		l.leap = vector{}
	} else {
		l.leap = l.miss(s)
	}
}

// extend makes a fix the end of the track, and describes it in out.
func (l *lead) extend(next *sample, s *step, way gnss.Way, out *gnss.Judgement) {
	switch way {
	case gnss.Travelled:
		l.gauge.follow(l, next, s)
		l.follow(s)
	case gnss.Jumped:
		l.gauge.jump(l, next, s)
		l.noteLeap(s)
	default:
		l.leap = vector{}
		l.gauge.resume(next, s)
		l.recent = next.velocity
		l.hasRecent = next.hasCourse || next.saysStill()
	}
	out.Way = way
	out.Gauge = l.gauge.read(next)
	l.rest.follow(l.last.Place, next, s, out)
	l.last = *next
}

func (l *lead) follow(s *step) {
	l.ageS += s.seconds
	if s.seconds == 0 {
		return
	}
	l.usualS = min(s.seconds, cmp.Or(2*l.usualS, s.seconds))
	l.periodS = s.seconds
	l.recent = l.recent.follow(s, recentMemory)
	if !l.hasRecent {
		l.recent = s.velocity()
		l.hasRecent = true
	}
}
