package receiver

import (
	"math/bits"
	"slices"
	"time"
)

// sentence is a type of sentence that goes into a fix. The satellite sentences are never divided: they make no epoch.
type sentence int

const (
	gga sentence = iota
	gll
	rmc
	vtg
	sentences
)

var sentenceNames = [sentences]string{"GGA", "GLL", "RMC", "VTG"}

// sentenceIDs is how Airoha, CASIC and SiRF all number them.
var sentenceIDs = [sentences]int{0, 1, 4, 5}

const (
	dayMS      = 24 * 60 * 60 * 1000
	stampMS    = 10   // many receivers stamp hundredths, so that steps of 125 ms read 120 and 130
	windowMS   = 2000 // the spacing is worked out from this much of the past...
	leastSteps = 3    // ...and at least this many equal steps
	keptSteps  = 16
)

// cadence is what the receiver is seen to send, which is believed over anything that it says. The zero value has
// seen nothing. A step is the time from one epoch to the next.
type cadence struct {
	lastMS   int
	epochs   int // counts up to keptSteps+1
	stepsMS  [keptSteps]int
	history  [sentences]uint64 // bit n: it was sent n epochs ago
	earlyVTG uint64            // 1 if the next epoch's VTG has come already
}

func (c *cadence) epoch(timeOfDay time.Duration) {
	nowMS := int(timeOfDay.Milliseconds())
	step := (nowMS - c.lastMS + dayMS) % dayMS
	if c.epochs > 0 && step == 0 {
		return
	}
	copy(c.stepsMS[1:], c.stepsMS[:])
	c.stepsMS[0] = step
	c.lastMS = nowMS
	c.epochs = min(c.epochs+1, keptSteps+1)
	for s := range c.history {
		c.history[s] <<= 1
	}
	c.history[vtg] |= c.earlyVTG
	c.earlyVTG = 0
}

func (c *cadence) sentence(line []byte) {
	if len(line) < len("$GPRMC,") || line[1] == 'P' || line[6] != ',' {
		return
	}
	s := sentence(slices.Index(sentenceNames[:], string(line[3:6])))
	if s == vtg {
		c.earlyVTG = c.history[vtg] & 1 // it bears no time, and may come before the sentence that opens its epoch
	}
	if s >= 0 {
		c.history[s] |= 1
	}
}

// spacingMS is the time between epochs, or 0 while it is not steady. A lost epoch only ever lengthens a step, so
// it goes by the shortest.
func (c *cadence) spacingMS() int {
	var recent, spanMS int
	shortest := dayMS
	for ; recent < c.epochs-1 && (recent < leastSteps || spanMS < windowMS); recent++ {
		spanMS += c.stepsMS[recent]
		shortest = min(shortest, c.stepsMS[recent])
	}
	var agreeing, sum int
	for _, step := range c.stepsMS[:recent] {
		if step <= shortest+min(stampMS, shortest/2) {
			agreeing++
			sum += step
		}
	}
	if agreeing < leastSteps {
		return 0
	}
	return roundedQuotient(sum, agreeing)
}

// bearsOut reports whether the receiver is seen to have a setting. The spacing alone does not vouch for the
// dividers: one sentence back at its old rate hides another whose command was lost.
func (c *cadence) bearsOut(to setting, withDividers bool) bool {
	for s, seen := range c.dividers(to.Stride) {
		if withDividers && to.Dividers[s] > 0 && seen != to.Dividers[s] {
			return false
		}
	}
	spacing := c.spacingMS()
	return spacing > 0 && near(spacing, to.intervalMS())
}

// dividers works out each sentence's divider, given that the most frequent has stride. Two of the families cannot
// be asked. A sentence that is off, has stopped or is too rare to tell gets 0, and so is never touched.
func (c *cadence) dividers(stride int) (d dividers) {
	for s, history := range c.history {
		if times := bits.OnesCount64(history); times >= 2 {
			newest, oldest := bits.TrailingZeros64(history), bits.Len64(history)-1
			if every := roundedQuotient(oldest-newest, times-1); newest <= every+2 {
				d[s] = every * stride
			}
		}
	}
	return d
}

// near allows for coarse stamps over leastSteps, and for receivers whose epochs wander.
func near(measuredMS, wantedMS int) bool {
	return max(measuredMS-wantedMS, wantedMS-measuredMS) <= wantedMS/50+stampMS/leastSteps
}

func roundedQuotient(a, b int) int { return (a + b/2) / b }
