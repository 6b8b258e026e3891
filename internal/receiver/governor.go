package receiver

import (
	"math"
	"slices"
	"time"
)

// Demand is what one consumer asks of the receiver's rate.
type Demand struct {
	Slow    bool    // overloaded, and shown to be slow rather than hung or unreachable
	FitsHz  float64 // the highest rate that its measured cost can carry, headroom included; +Inf if no rate matters
	FloorHz float64 // the receiver is never slowed below this, and is raised to it at once
	// UsesHz is the rate that it would lose positions below: +Inf if it takes every fix. It is 0 if it takes none,
	// if its sink is hung or down, or if its user has said with min_rate_hz what is enough.
	UsesHz float64
	// Buffered says that its cost is a wait for room, as in a pipe. That cost vanishes for as long as the pipe's
	// reader keeps up, so FitsHz says "raise" after every lowering.
	Buffered bool
}

// Floor is the demand of something that costs nothing and needs a rate. +Inf holds the normal one.
func Floor(hz float64) Demand { return Demand{FitsHz: math.Inf(1), FloorHz: hz} }

const (
	// A lowered rate is lowered again only once the costs have had time to show the first change.
	settleTime, settleEpochs = 5 * time.Second, 10
	// A shortfall within FitsHz's own headroom may be wobble, and has to last longer.
	slightShortfall, slightTime = 0.9, 2 * time.Minute

	// A raise has held once this has passed with no lowering. Each in a row that does not multiplies the wait.
	probation, backoffFactor = time.Hour, 4
	longestWait              = 55 * time.Minute // so the rate is back within an hour of the load's going

	// A raise that a buffered consumer undoes this soon was made on a hidden cost.
	promptFailure = 10 * time.Minute

	epsilon = 1e-9 // between two ways of working out the same rate
)

// Governor chooses the receiver's rate. It has no clock and does no I/O.
type Governor struct {
	restoreAfter time.Duration

	currentHz    float64
	shortSince   time.Time             // a slow consumer has not fitted the current rate since
	fittedSince  map[float64]time.Time // by higher rate
	raisedAt     time.Time             // of the last raise, until the next lowering
	raisedToHz   float64
	failedRaises int
	failedHz     float64 // where the last of them went
	hiddenCost   bool    // a hidden cost undid it, so FitsHz is no evidence for rates up to failedHz
}

// NewGovernor returns a governor that raises the rate once a higher one has fitted for restoreAfter.
func NewGovernor(restoreAfter time.Duration) *Governor {
	return &Governor{restoreAfter: restoreAfter, fittedSince: map[float64]time.Time{}}
}

// Decide returns the rate that the receiver should have: currentHz, or another of ratesHz. Those are the legal
// rates from the normal one downwards. Call it about once a second.
func (g *Governor) Decide(now time.Time, currentHz float64, demands []Demand, ratesHz []float64) float64 {
	if currentHz != g.currentHz {
		g.currentHz = currentHz
		g.shortSince = time.Time{}
		clear(g.fittedSince)
	}
	normalHz := ratesHz[0]
	if floorHz := floor(demands); currentHz < floorHz-epsilon && currentHz < normalHz {
		return highest(ratesHz, 0, floorHz)
	}
	fitsHz := max(fitsAll(demands), mostUsed(demands))
	higherHz := g.trackHigher(now, fitsHz, ratesHz)

	slowHz, floorHz := lowering(demands, currentHz)
	lowerHz := highest(ratesHz, slowHz, floorHz)
	short := lasted(&g.shortSince, now, lowerHz < currentHz)
	if lowerHz < currentHz && (currentHz == normalHz || short >= g.settling(slowHz)) {
		g.noteLowering(now, slices.ContainsFunc(demands, func(d Demand) bool { return d.Slow && d.Buffered }))
		return lowerHz
	}

	// Only the highest rate that fits is a candidate, so a cost that is still falling gives one raise, not several.
	if higherHz > 0 && now.Sub(g.fittedSince[higherHz]) >= g.waitFor(higherHz, fitsHz) {
		g.raisedAt = now
		g.raisedToHz = higherHz
		return higherHz
	}
	return currentHz
}

// fitsAll is the rate that every consumer can carry.
func fitsAll(demands []Demand) float64 {
	fitsHz := math.Inf(1)
	for _, d := range demands {
		fitsHz = min(fitsHz, d.FitsHz)
	}
	return fitsHz
}

// trackHigher notes which higher rates fit, and returns the highest of them, or 0.
func (g *Governor) trackHigher(now time.Time, fitsHz float64, ratesHz []float64) (highestHz float64) {
	for _, hz := range ratesHz {
		if hz <= g.currentHz || hz > fitsHz+epsilon {
			delete(g.fittedSince, hz)
			continue
		}
		if _, ok := g.fittedSince[hz]; !ok {
			g.fittedSince[hz] = now
		}
		highestHz = max(highestHz, hz)
	}
	return highestHz
}

func (g *Governor) settling(slowHz float64) time.Duration {
	wait := max(settleTime, g.epochs(settleEpochs))
	if slowHz >= slightShortfall*g.currentHz {
		return max(wait, slightTime)
	}
	return wait
}

func (g *Governor) epochs(n float64) time.Duration {
	return time.Duration(n / g.currentHz * float64(time.Second))
}

// noteLowering notes whether the raise before this lowering held, if there was one.
func (g *Governor) noteLowering(now time.Time, buffered bool) {
	switch held := now.Sub(g.raisedAt); {
	case g.raisedToHz == 0:
	case held >= probation:
		g.failedRaises = 0
		g.failedHz = 0
		g.hiddenCost = false
	default:
		g.failedRaises++
		g.failedHz = g.raisedToHz
		g.hiddenCost = held < promptFailure && buffered
	}
	g.raisedToHz = 0
}

// waitFor is how long a higher rate must have fitted. One that has just failed needs better evidence than a
// cost that may be hidden, or one that only just fits.
func (g *Governor) waitFor(hz, fitsHz float64) time.Duration {
	doubtful := g.hiddenCost && hz <= g.failedHz || hz == g.failedHz && fitsHz*slightShortfall < hz
	wait := g.restoreAfter.Seconds() * math.Pow(backoffFactor, float64(g.failedRaises))
	if doubtful || wait > longestWait.Seconds() {
		return max(longestWait, g.restoreAfter)
	}
	return time.Duration(wait * float64(time.Second))
}

// lasted keeps the time at which a condition began, and returns how long it has held; 0 if it does not.
func lasted(since *time.Time, now time.Time, holds bool) time.Duration {
	if !holds {
		*since = time.Time{}
		return 0
	}
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since)
}

// highest returns the first of the falling rates that fits or, failing that, the last that the floor allows.
func highest(ratesHz []float64, fitsHz, floorHz float64) float64 {
	chosen := ratesHz[0]
	for _, hz := range ratesHz[1:] {
		if chosen <= fitsHz+epsilon || hz < floorHz-epsilon {
			break
		}
		chosen = hz
	}
	return chosen
}

// lowering returns the rate that the slow consumers ask for, and the least that the others allow. One that keeps up
// holds the rate that it uses, and one that is slow holds as much of it as it can carry.
func lowering(demands []Demand, currentHz float64) (slowHz, floorHz float64) {
	slowHz = math.Inf(1)
	floorHz = floor(demands)
	var heldHz float64
	for _, d := range demands {
		if d.Slow {
			slowHz = min(slowHz, d.FitsHz)
			heldHz = max(heldHz, min(d.UsesHz, d.FitsHz))
		} else {
			floorHz = max(floorHz, min(d.UsesHz, currentHz))
		}
	}
	return max(slowHz, heldHz), floorHz
}

// mostUsed is the highest rate that some consumer both uses and can carry.
func mostUsed(demands []Demand) (hz float64) {
	for _, d := range demands {
		hz = max(hz, min(d.UsesHz, d.FitsHz))
	}
	return hz
}

func floor(demands []Demand) (hz float64) {
	for _, d := range demands {
		hz = max(hz, d.FloorHz)
	}
	return hz
}
