package rules

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// The track is measured in chords this many accuracies long, so that noise adds next to nothing.
	chordStated = 6
	chordShown  = 2
	minChordM   = 2
	maxChordM   = 100
	// The reported way counts where the positions bear it out.
	leastReportedShare = 0.7 // of the chord
	mostReportedShare  = 1.5 // of the way from fix to fix
	// leastReportedMPS leaves out the speeds that are largely noise.
	leastReportedMPS = 0.5
)

// odometer measures the way travelled. It adds nothing at rest, nor for a jump.
type odometer struct {
	TotalM   float64    `json:"m"`
	Mark     gnss.Place `json:"mark"` // where TotalM was reached
	UnderWay bool       `json:"under_way,omitempty"`

	// Since the mark.
	reportedM float64 // by the receiver's own speed
	steppedM  float64 // from fix to fix
	ruler     gnss.Ruler
}

// step returns what the odometer read at the beginning of the leg.
func (o *odometer) step(l *leg) (beforeM float64) {
	if l.unseen() && o.UnderWay {
		o.advance(l.from.Place)
	}
	beforeM = o.TotalM
	switch {
	case l.first, l.Way == gnss.Jumped:
		o.Mark = l.to.Place
	case l.AtRest() && !o.UnderWay:
	case l.unseen():
		o.advance(l.to.Place)
	default:
		o.run(l)
	}
	o.UnderWay = !l.AtRest()
	return beforeM
}

func (o *odometer) run(l *leg) {
	o.steppedM += o.ruler.Metres(l.from.Place, l.to.Place)
	if meanMPS := float64(l.from.SpeedMPS+l.to.SpeedMPS) / 2; l.Fix.SpeedReported && meanMPS >= leastReportedMPS {
		o.reportedM += meanMPS * l.seconds()
	}
	chordM := max(chordStated*float64(l.Fix.StatedAccuracyM), chordShown*float64(l.to.AccuracyM))
	if l.AtRest() || max(o.ruler.Metres(o.Mark, l.to.Place), o.reportedM) >= min(max(chordM, minChordM), maxChordM) {
		o.advance(l.to.Place)
	}
}

// advance counts the way to a place. A chord cuts corners and catches noise, and the reported way does neither.
func (o *odometer) advance(to gnss.Place) {
	metres := o.Mark.MetresTo(to)
	if o.reportedM >= leastReportedShare*metres && o.reportedM <= mostReportedShare*o.steppedM {
		metres = max(o.reportedM, (metres+o.reportedM)/2)
	}
	o.TotalM = math.Round((o.TotalM+metres)*1000) / 1000 // which keeps the stored state short
	o.Mark = to
	o.reportedM, o.steppedM = 0, 0
}
