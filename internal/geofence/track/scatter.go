package track

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

// scatter measures the sky by how the wander at rest bends. How far it goes would not do, as a boat that swings or a
// mower that creeps would then teach it a wide radius.
type scatter struct {
	squared  float64 // the mean square of the bends
	learnedS float64

	haunt  gnss.Place // where this sky is
	hauntS float64    // for how long the receiver has been near there, at rest or not

	places int // how many of the next two are known
	before gnss.Place
	stride vector // that led to before
	sinceS float64
	leapt  vector // since before, in sudden steps

	// These bends count only once their fixes have turned out to be wander.
	pendingSquares float64
	pending        int
}

// restart begins a new row of places, and forgets the bends that were not confirmed.
func (c *scatter) restart() {
	*c = scatter{squared: c.squared, learnedS: c.learnedS, haunt: c.haunt, hauntS: c.hauntS}
}

func (c *scatter) sample(next *sample, seconds float64) {
	c.sinceS += seconds
	if c.places > 0 && c.sinceS < bendS-0.001 || next.quality == gnss.QualityRTKFixed {
		return
	}
	stride := next.from(c.before).minus(c.leapt)
	if c.places == 2 {
		bendM := min(stride.minus(c.stride).length(), bendCut*next.statedM)
		c.pendingSquares += bendM * bendM
		c.pending++
	}
	c.places = min(c.places+1, 2)
	c.before = next.Place
	c.stride = stride
	c.sinceS = 0
	c.leapt = vector{}
}

// skip leaves a sudden step out of the bends. It is no wander, and one alone would widen the radius for an hour.
func (c *scatter) skip(metres vector) { c.leapt = c.leapt.plus(metres) }

func (c *scatter) confirm() {
	if c.pending == 0 {
		return
	}
	seconds := float64(c.pending) * bendS
	c.learnedS += seconds
	c.squared = blend(c.squared, c.pendingSquares/float64(c.pending), seconds, min(scatterPriorS+c.learnedS, scatterMemory))
	c.pendingSquares, c.pending = 0, 0
}

// follow lets what was learnt of one place fade on the way to the next. Wander that is taken for a journey goes nowhere,
// and so unlearns nothing.
func (c *scatter) follow(next *sample, seconds float64) {
	c.hauntS += seconds
	if next.from(c.haunt).length() > hauntM {
		*c = scatter{squared: c.squared / 4, learnedS: c.learnedS / 2, haunt: next.Place}
	}
}

// metres returns the accuracy that the bends suggest.
func (c *scatter) metres() float64 { return scatterTimes * math.Sqrt(c.squared) }
