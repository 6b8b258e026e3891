package spatial

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// What a step between two fixes may be, and still be believed at once.
const (
	speedTolerance   = 1.25           // times the speed
	accelerationMPS2 = 2.5            // brisk, for a road vehicle
	maxSpeedRiseMPS  = 50             // a stray fix may bring a stray speed with it
	noiseAccuracies  = 3 * math.Sqrt2 // three times the RMS difference between two fixes
	minNoiseM        = 0.5            // some RTK receivers round positions to 0.2 m
	velocitySeconds  = 1              // the recent track is averaged over this long
)

// moment is a time and a place on the track.
type moment struct {
	unixMilli int64
	point
}

// towards returns the moment a fraction of the way from m to next.
func (m moment) towards(next moment, fraction float64) moment {
	if fraction >= 1 {
		return next
	}
	return moment{
		m.unixMilli + int64(math.Round(fraction*float64(next.unixMilli-m.unixMilli))),
		point{unwrap(m.x+fraction*(unwrap(next.x, m.x)-m.x), 0), m.y + fraction*(next.y-m.y)},
	}
}

// fix is a gnss.Point as the tracker works with it.
type fix struct {
	moment
	place     vector
	speedMPS  float64 // negative when the receiver sent none
	accuracyM float64
}

func newFix(p gnss.Point) fix {
	at := point{p.Lon, p.Lat}
	return fix{moment{p.UnixMilli, at}, vectorTo(at), float64(p.SpeedMPS), float64(p.AccuracyM)}
}

func (f *fix) secondsTo(next *fix) float64 { return float64(next.unixMilli-f.unixMilli) / 1000 }
func (f *fix) metresTo(next *fix) float64  { return next.place.minus(f.place).length() }

// motion judges fixes by the speeds that they report and, failing those, by the recent track.
type motion struct {
	velocity vector
}

// follow adds a believed step to the recent track.
func (m *motion) follow(from, to *fix) {
	seconds := from.secondsTo(to)
	surprise := to.place.minus(from.place).minus(m.velocity.times(seconds))
	m.velocity = m.velocity.plus(surprise.times(1 / max(seconds, velocitySeconds)))
}

// speeds returns the best guess of the speed at each end of a step.
func (m *motion) speeds(from, to *fix) (before, after float64) {
	before, after = from.speedMPS, to.speedMPS
	if before < 0 {
		before = m.velocity.length()
	}
	if after < 0 {
		after = before
	}
	return before, min(after, before+maxSpeedRiseMPS)
}

// leeway returns how far noise and acceleration may put a fix from where steady motion would.
// Only the earlier fix's accuracy counts: a stray one must not excuse itself with a poor accuracy.
func leeway(from, to *fix) float64 {
	seconds := from.secondsTo(to)
	gained := accelerationMPS2 * seconds * seconds / 2
	if to.speedMPS >= 0 {
		gained /= 2 // whatever speed was gained had to be lost again
	}
	return gained + max(noiseAccuracies*from.accuracyM, minNoiseM)
}

// plausible reports whether the receiver could have made the step.
func (m *motion) plausible(from, to *fix) bool {
	return from.metresTo(to) <= speedTolerance*max(m.speeds(from, to))*from.secondsTo(to)+leeway(from, to)
}

// misfit returns by how many metres a step differs from what the speed predicts.
func (m *motion) misfit(from, to *fix) float64 {
	before, after := m.speeds(from, to)
	return math.Abs(from.metresTo(to) - (before+after)/2*from.secondsTo(to))
}

// ruling is what the next fix shows an implausible one to have been.
type ruling int

const (
	strayed ruling = iota // an error, to be forgotten
	jumped                // a real place, reached by an unknown way
	spedUp                // a real step, of a receiver that reports no speed
)

// rule judges a doubted fix by the believed one before it and the one after.
func (m *motion) rule(last, doubted, next *fix) ruling {
	if m.plausible(last, next) && m.misfit(last, next) <= m.misfit(doubted, next) {
		return strayed
	}
	onward := carriesOn(last, doubted, next)
	switch {
	case onward && doubted.speedMPS < 0:
		return spedUp
	case onward || m.plausible(doubted, next):
		return jumped
	}
	return strayed
}

// carriesOn reports whether the step from b to c goes much the way of that from a to b, at 0.5 to 3.5 times its
// speed. Pulling away from a standstill triples the first step.
func carriesOn(a, b, c *fix) bool {
	if a.unixMilli == b.unixMilli {
		return false
	}
	expected := b.place.minus(a.place).times(b.secondsTo(c) / a.secondsTo(b))
	return c.place.minus(b.place).minus(expected.times(2)).length() <= 1.5*expected.length()
}
