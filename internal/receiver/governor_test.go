package receiver

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const day = 24 * time.Hour

// course drives a governor second by second, for a u-blox whose normal rate is 20 Hz.
type course struct {
	*Governor
	elapsed time.Duration
	hz      float64
	rates   []float64
	changes []float64
}

func newCourse() *course {
	return &course{Governor: NewGovernor(restoreAfter), hz: 20, rates: ubxLegacy.ratesFrom(setting{PeriodMS: 50, Stride: 1})}
}

func (c *course) run(d time.Duration, demands func() []Demand) {
	for end := c.elapsed + d; c.elapsed < end; c.elapsed += time.Second {
		if hz := c.Decide(time.Unix(0, 0).Add(c.elapsed), c.hz, demands(), c.rates); hz != c.hz {
			c.hz, c.changes = hz, append(c.changes, hz)
		}
	}
}

func (c *course) want(t *testing.T, changes ...float64) {
	t.Helper()
	if !slices.Equal(c.changes, changes) {
		t.Fatalf("after %v the rate has gone through %v, want %v", c.elapsed, c.changes, changes)
	}
}

func always(demands ...Demand) func() []Demand { return func() []Demand { return demands } }

// honest is a consumer whose cost always shows. It is slow as soon as the rate exceeds what it fits.
func (c *course) honest(fitsHz func() float64) func() []Demand {
	return func() []Demand {
		hz := fitsHz()
		return []Demand{{Slow: hz < c.hz, FitsHz: hz, FloorHz: 0.2, UsesHz: unlimited}}
	}
}

func (c *course) costing(fitsHz float64) func() []Demand {
	return c.honest(func() float64 { return fitsHz })
}

// pipe is a consumer whose cost shows only while its buffer of records is full.
func (c *course) pipe(drainHz, buffer float64) func() []Demand {
	var queued, fullFor float64
	return func() []Demand {
		if queued = min(max(queued+c.hz-drainHz, 0), buffer); queued < buffer-16 {
			fullFor = 0
			return []Demand{{FitsHz: 50_000 + 40_000*math.Sin(c.elapsed.Seconds()), FloorHz: 0.2, UsesHz: unlimited}}
		}
		fullFor++
		return []Demand{{Slow: fullFor > 30, FitsHz: 0.8 * drainHz, FloorHz: 0.2, UsesHz: unlimited, Buffered: true}}
	}
}

func TestGovernorPicksTheHighestRateThatFits(t *testing.T) {
	for name, c := range map[string]struct {
		demands []Demand
		want    []float64
	}{
		"between two rates":        {[]Demand{{Slow: true, FitsHz: 5.4}}, []float64{5}},
		"exactly a rate":           {[]Demand{{Slow: true, FitsHz: 8}}, []float64{8}},
		"the slower of two":        {[]Demand{{Slow: true, FitsHz: 9}, {Slow: true, FitsHz: 2.2}}, []float64{2}},
		"under the slowest rate":   {[]Demand{{Slow: true, FitsHz: 0.01}}, []float64{0.2}},
		"another's floor":          {[]Demand{{Slow: true, FitsHz: 1}, {FitsHz: unlimited, FloorHz: 10}}, []float64{10}},
		"a floor between rates":    {[]Demand{{Slow: true, FitsHz: 1, FloorHz: 6.67}}, []float64{8}},
		"a floor above the normal": {[]Demand{{Slow: true, FitsHz: 1, FloorHz: 50}}, nil},
		"costly but not slow":      {[]Demand{{FitsHz: 1}}, nil},
		"slow but fitting":         {[]Demand{{Slow: true, FitsHz: 25}}, nil},
		"another keeps up":         {[]Demand{{Slow: true, FitsHz: 1}, {FitsHz: 19, UsesHz: unlimited}}, nil},
		"another samples":          {[]Demand{{Slow: true, FitsHz: 1}, {FitsHz: unlimited, UsesHz: 3}}, []float64{3.125}},
		"it uses every fix itself": {[]Demand{{Slow: true, FitsHz: 5.4, UsesHz: unlimited}}, []float64{5}},
		"the less slow uses more":  {[]Demand{{Slow: true, FitsHz: 9, UsesHz: unlimited}, {Slow: true, FitsHz: 2.2}}, []float64{8}},
		"a client is connected":    {[]Demand{{Slow: true, FitsHz: 1}, Floor(unlimited)}, nil},
		"no consumer":              {nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			course := newCourse()
			course.run(time.Hour, always(c.demands...))
			course.want(t, c.want...)
		})
	}
}

func TestGovernorRaisesOnceEveryConsumerHasFitted(t *testing.T) {
	c := newCourse()
	c.run(time.Minute, always(Demand{Slow: true, FitsHz: 2}, Demand{FitsHz: unlimited}))
	c.run(restoreAfter-time.Second, always(Demand{FitsHz: unlimited}, Demand{FitsHz: unlimited}))
	c.run(time.Second, always(Demand{FitsHz: unlimited}, Demand{FitsHz: 2.1}))
	c.run(restoreAfter, always(Demand{FitsHz: unlimited}, Demand{FitsHz: 11}))
	c.want(t, 2)
	c.run(time.Second, always(Demand{FitsHz: unlimited}, Demand{FitsHz: 11}))
	c.want(t, 2, 10)
}

func TestGovernorRaisesForWhoeverBeginsToLose(t *testing.T) {
	slow := Demand{Slow: true, FitsHz: 2, UsesHz: unlimited}
	c := newCourse()
	c.run(time.Minute, always(slow))
	c.run(time.Second, always(slow, Floor(unlimited)))
	c.want(t, 2, 20)

	c = newCourse()
	c.run(time.Minute, always(slow, Demand{FitsHz: unlimited})) // its sink is down
	c.run(day, always(slow, Demand{FitsHz: unlimited, UsesHz: unlimited}))
	c.want(t, 2, 20)
}

func TestGovernorRaisesInOneStepWhileACostFades(t *testing.T) {
	c := newCourse()
	fitsHz := 2.0
	c.run(time.Minute, c.costing(fitsHz))
	c.run(2*restoreAfter, c.honest(func() float64 { fitsHz *= 1.1; return fitsHz }))
	c.want(t, 2, 20)
}

func TestTwoShortOverloadsAreNotTakenForAHiddenCost(t *testing.T) {
	c := newCourse()
	for range 2 {
		c.run(5*time.Second, c.costing(2))
		c.run(5*restoreAfter, c.costing(unlimited))
	}
	c.want(t, 2, 20, 2, 20)
}

func TestGovernorLetsAChangeSettle(t *testing.T) {
	c := newCourse()
	c.run(time.Second, c.costing(5))
	c.run(settleTime-time.Second, c.costing(2))
	c.run(time.Minute, c.costing(5))
	c.want(t, 5)
	c.run(2*settleTime, c.costing(2))
	c.want(t, 5, 2)
}

func TestGovernorDoesNotHuntWhenTheCostWobbles(t *testing.T) {
	for _, cycle := range []time.Duration{7 * time.Second, time.Minute, 3 * time.Minute, 10 * time.Minute, time.Hour} {
		c := newCourse()
		c.run(day, c.honest(func() float64 { return 5 + 0.3*math.Sin(2*math.Pi*float64(c.elapsed)/float64(cycle)) }))
		if len(c.changes) > 4 || cycle <= 3*time.Minute && len(c.changes) > 1 {
			t.Errorf("a wobble every %v took the rate through %v", cycle, c.changes)
		}
	}
}

func TestSteadyOverloadTriesAHigherRateAboutOnceAnHour(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates hours of epochs")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for _, drainHz := range []float64{0.4, 1.3, 6.7, 18} {
		for name, consumer := range map[string]func(*course) func() []Demand{
			"noisy": func(c *course) func() []Demand {
				return c.honest(func() float64 { return 0.8 * drainHz * (0.95 + 0.1*random.Float64()) })
			},
			"small pipe": func(c *course) func() []Demand { return c.pipe(drainHz, 17) },
			"large pipe": func(c *course) func() []Demand { return c.pipe(drainHz, 260) },
		} {
			c := newCourse()
			c.run(day, consumer(c))
			lowHz := slices.Min(c.changes)
			if len(c.changes) > 3+2*int(day/longestWait) || lowHz > drainHz || lowHz < drainHz/2 {
				t.Errorf("%s draining %v a second: the rate went through %v", name, drainHz, c.changes)
			}
		}
	}
}

func TestGovernorTriesAHiddenCostAgainWithinAnHour(t *testing.T) {
	c := newCourse()
	c.run(10*time.Minute, c.pipe(6.7, 260))
	c.want(t, 5, 20, 5)
	c.run(time.Hour, c.costing(unlimited))
	c.want(t, 5, 20, 5, 20)
}

func TestGovernorBacksOffUntilARaiseHolds(t *testing.T) {
	c := newCourse()
	episode := func(wait time.Duration) {
		t.Helper()
		c.changes = nil
		c.run(2*time.Minute, c.costing(5))
		c.run(wait, c.costing(unlimited))
		c.want(t, 5)
		c.run(time.Minute, c.costing(unlimited))
		c.want(t, 5, 20)
	}
	episode(restoreAfter)
	episode(4 * restoreAfter)
	episode(16 * restoreAfter)
	c.run(probation, c.costing(unlimited))
	episode(restoreAfter)
}

func TestGovernorNeverLeavesTheLegalRatesOrAFloor(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 50 {
		c, floorHz := newCourse(), 12*random.Float64()*random.Float64()
		for range 40 {
			demands := make([]Demand, 2)
			for i := range demands {
				demands[i] = Demand{Slow: random.IntN(2) == 0, FitsHz: max(0, 40*random.Float64()-4), FloorHz: floorHz * float64(i)}
			}
			c.run(time.Duration(random.IntN(200))*time.Second, always(demands...))
		}
		if len(c.changes) == 0 || slices.ContainsFunc(c.changes, func(hz float64) bool { return hz < floorHz || !slices.Contains(c.rates, hz) }) {
			t.Errorf("with a floor of %v Hz the rate went through %v", floorHz, c.changes)
		}
	}
}
