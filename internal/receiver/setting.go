package receiver

import (
	"fmt"
	"math"
	"strconv"
)

const secondMS = 1000

// dividers says, for each sentence, once in how many periods it is sent. 0 is off or unknown, and is never written.
type dividers [sentences]int

// setting is all that decides a receiver's rate. It is stored in Memory as it stands.
type setting struct {
	PeriodMS int      `json:"period_ms"`
	Stride   int      `json:"stride"`   // periods from one epoch on the wire to the next
	Dividers dividers `json:"dividers"` // GGA, GLL, RMC, VTG
	Rest     [4]byte  `json:"rest"`     // what else u-blox's CFG-RATE overwrites

	// FixMS is how often a MediaTek works out a position, which some firmware keeps apart from the period of its
	// output. At 0 it is left alone.
	FixMS int `json:"fix_ms,omitempty"`
}

func (s setting) intervalMS() int { return s.PeriodMS * s.Stride }

// parts says which parts of a setting have to be written.
type parts struct {
	Period   bool `json:"period"`
	Dividers bool `json:"dividers"`
}

// widened also covers whatever differs between two settings.
func (r parts) widened(a, b setting) parts {
	return parts{r.Period || a.PeriodMS != b.PeriodMS, r.Dividers || a.Dividers != b.Dividers}
}

// loweredMS are the intervals that overload may lead to, about a quarter apart so that little rate is given away.
// They end at 0.2 Hz: a sudden step to anything slower would look like a dead receiver.
var loweredMS = []int{
	25, 32, 40, 50, 64, 80, 100, 125, 160, 200, 250, 320, 400, 500, 625, 800,
	1000, 1250, 1600, 2000, 2500, 3000, 4000, 5000,
}

// plan returns the setting, as like found as can be, that gives an epoch every intervalMS.
func (d *driver) plan(found setting, intervalMS int) (to setting, legal bool) {
	to = found
	switch {
	case d.maxDivider == 0:
		to.PeriodMS = roundedQuotient(intervalMS, found.Stride)
		if found.FixMS != 0 {
			to.FixMS = max(to.PeriodMS, mtkFastestFixMS)
		}
		return to, d.allows(to.PeriodMS) && near(to.intervalMS(), intervalMS)
	case d.allows(intervalMS):
		to.PeriodMS = intervalMS
		to.Stride = 1
	case intervalMS%secondMS == 0 && intervalMS/secondMS <= d.maxDivider:
		to.PeriodMS = secondMS
		to.Stride = intervalMS / secondMS
	default:
		return to, false
	}
	// Each stays a multiple of the stride, or it would make epochs of its own in between.
	for s, divider := range found.Dividers {
		to.Dividers[s] = min(divider/found.Stride, d.maxDivider/to.Stride) * to.Stride
	}
	return to, true
}

// ratesFrom lists the legal rates from that of normal downwards.
func (d *driver) ratesFrom(normal setting) []float64 {
	ratesHz := []float64{hertz(normal.intervalMS())}
	for _, ms := range loweredMS {
		if _, legal := d.plan(normal, ms); legal && ms > normal.intervalMS() && !near(ms, normal.intervalMS()) {
			ratesHz = append(ratesHz, hertz(ms))
		}
	}
	return ratesHz
}

// CheckRate returns an error if no receiver that speaks protocol can be set to rateHz, which may be 0 for unset.
func CheckRate(protocol string, rateHz float64) error {
	var refusal error
	for _, d := range drivers {
		if d.protocol != protocol || rateHz == 0 {
			continue
		}
		if _, legal := d.plan(setting{Stride: 1}, intervalOf(rateHz)); legal {
			return nil
		}
		refusal = d.illegal(rateHz)
	}
	return refusal
}

func (d *driver) illegal(rateHz float64) error {
	return fmt.Errorf("receiver.rate_hz is %g, but a %s receiver takes %s", rateHz, d.protocol, d.rates)
}

func hertz(intervalMS int) float64 {
	if intervalMS == 0 {
		return 0
	}
	return secondMS / float64(intervalMS)
}

// intervalOf is in whole milliseconds, like the receivers' commands; 0.333 Hz is taken to mean three seconds.
func intervalOf(hz float64) int {
	if hz == 0 {
		return 0
	}
	seconds := min(1/hz, dayMS/secondMS)
	if whole := math.Round(seconds); math.Abs(seconds-whole) <= 0.005*whole {
		seconds = whole
	}
	return max(1, int(math.Round(seconds*secondMS)))
}

// rateText is a rate for a person.
func rateText(intervalMS int) string {
	return strconv.FormatFloat(hertz(intervalMS), 'g', 4, 64) + " Hz"
}

// likelyPeriod is for a receiver that will not say: the plainest legal period that explains the spacing.
func (d *driver) likelyPeriod(spacingMS int) int {
	for _, ms := range loweredMS {
		if d.allows(ms) && near(spacingMS, ms) {
			return ms
		}
	}
	if d.maxDivider > 0 {
		return min(spacingMS, secondMS)
	}
	return spacingMS
}

// dividersSeen leaves out any that the family's command could not put back.
func (d *driver) dividersSeen(seen *cadence, stride int) dividers {
	all := seen.dividers(stride)
	for s, divider := range all {
		if divider > d.maxDivider {
			all[s] = 0
		}
	}
	return all
}
