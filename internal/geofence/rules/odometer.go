package rules

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// The track is measured in chords this many accuracies long, so that noise adds next to nothing.
	chordAccuracies = 6
	minChordM       = 2
	maxChordM       = 100
	noiseShare      = 0.3 // of what a chord has over the reported way, as found on a city drive
	// With no reported speed to make up for the corners that long chords cut, a widened accuracy counts only so far.
	mostWidening = 1.5
	// minRunM is how far the receiver must go without a rest to have left its place. A blip of speed is less.
	minRunM = 5
	// unseenM is how far from its place a receiver at rest must turn up to have been moved. Reflections do less.
	unseenM = 100
)

// odometer measures the way travelled, and so knows when the receiver has left a place of rest.
type odometer struct {
	TotalM   float64    `json:"m"`
	Mark     gnss.Place `json:"mark"` // where TotalM was reached
	UnderWay bool       `json:"under_way,omitempty"`

	runM      float64 // since the last rest or the mark, by the judged speed
	reportedM float64 // the same, by the receiver's own speed
	ruler     gnss.Ruler
}

func (o *odometer) moving() bool { return o.UnderWay || o.runM >= minRunM }

// step reports whether the receiver has just left its place of rest.
func (o *odometer) step(l *leg) (left bool) {
	if l.first {
		*o = odometer{TotalM: o.TotalM, Mark: l.to.Place, UnderWay: !l.AtRest}
		return false
	}
	if !l.unseen() && (o.UnderWay || !l.AtRest) {
		o.run(l)
	}
	if l.AtRest && !o.UnderWay && !l.unseen() {
		o.runM = 0
		o.reportedM = 0
		return false
	}
	accuracyM := l.to.AccuracyM
	if l.to.SpeedMPS < 0 {
		accuracyM = min(accuracyM, mostWidening*l.StatedAccuracyM)
	}
	chordM := min(max(chordAccuracies*float64(accuracyM), minChordM), maxChordM)
	if o.UnderWay && !l.AtRest && !l.unseen() && o.runM < chordM/2 {
		return false // not worth measuring yet
	}
	awayM := o.ruler.Metres(o.Mark, l.to.Place)
	far := max(awayM, o.reportedM) >= chordM
	switch {
	case o.UnderWay && l.unseen():
		o.advance(l.from.Place)
		o.advance(l.to.Place)
	case o.UnderWay:
		if far || l.AtRest {
			o.advance(l.to.Place)
		}
	case l.AtRest && awayM < unseenM:
		return false
	case far && (l.unseen() || o.runM >= min(minRunM, chordM)), min(awayM, o.reportedM) >= chordM/2:
		o.advance(l.to.Place)
		left = true
	default:
		return false
	}
	o.UnderWay = !l.AtRest
	return left
}

func (o *odometer) run(l *leg) {
	o.runM += float64(l.GroundSpeedMPS) * l.seconds()
	if l.from.SpeedMPS >= 0 && l.to.SpeedMPS >= 0 {
		o.reportedM += float64(l.from.SpeedMPS+l.to.SpeedMPS) / 2 * l.seconds()
	}
}

// advance counts the way to a place. A chord that is shorter than the reported way has cut a corner. One that is longer
// has caught noise, or else the speed has lagged.
func (o *odometer) advance(to gnss.Place) {
	metres := max(o.Mark.MetresTo(to), o.reportedM)
	if o.reportedM > 0 {
		metres -= noiseShare * (metres - o.reportedM)
	}
	o.TotalM = math.Round((o.TotalM+metres)*1000) / 1000 // which keeps the stored state short
	o.Mark = to
	o.runM = 0
	o.reportedM = 0
}
