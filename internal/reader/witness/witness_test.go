package witness

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const s = time.Second

// line is a receiver at 1 Hz, whose fixes arrive with some jitter.
type line struct {
	Witness
	receiver time.Time
	host     time.Duration
	assumed  bool
	random   *rand.Rand
	steps    []time.Duration // to the second
	last     gnss.Fix
}

// fixes sends n of them, which arrive so far apart.
func (l *line) fixes(n int, apart time.Duration) {
	for range n {
		l.receiver = l.receiver.Add(s)
		l.host += apart
		l.last = gnss.Fix{Time: l.receiver, DateAssumed: l.assumed, TimeSure: true}
		l.Hear(&l.last, l.host+time.Duration(l.random.IntN(40))*time.Millisecond)
		if l.last.ClockStep != 0 {
			l.steps = append(l.steps, l.last.ClockStep.Round(s))
		}
	}
}

func (l *line) run(n int)             { l.fixes(n, s) }
func (l *line) step(by time.Duration) { l.receiver = l.receiver.Add(by) }

func TestSteps(t *testing.T) {
	stepAfter := func(fixes int, by time.Duration) func(*line) {
		return func(l *line) { l.run(fixes); l.step(by); l.run(5) }
	}
	type steps = []time.Duration
	for name, test := range map[string]struct {
		story func(*line)
		want  steps
	}{
		"forward":                 {stepAfter(12, time.Hour), steps{time.Hour}},
		"back":                    {stepAfter(12, -time.Hour), steps{-time.Hour}},
		"whole days":              {stepAfter(12, 2*day), steps{2 * day}},
		"within the tolerance":    {stepAfter(12, 2*s), nil},
		"before it has kept pace": {stepAfter(8, time.Hour), nil},
		"leap seconds":            {stepAfter(700, -18*s), nil},
		"too late for those":      {stepAfter(1000, -18*s), steps{-18 * s}},
		"too many for those":      {stepAfter(700, -19*s), steps{-19 * s}},
		"not whole seconds":       {stepAfter(700, -10400*time.Millisecond), steps{-10 * s}},
		"one odd fix":             {func(l *line) { l.run(12); l.step(time.Hour); l.run(1); l.step(-time.Hour); l.run(5) }, nil},
		"undone at once":          {func(l *line) { l.run(12); l.step(9 * s); l.run(2); l.step(-9 * s); l.run(2) }, steps{9 * s, -9 * s}},
		"a stall and a burst":     {func(l *line) { l.run(12); l.host += 40 * s; l.fixes(40, 0); l.run(9) }, nil},
		"a stall on a slow line":  {func(l *line) { l.run(12); l.host += 40 * s; l.fixes(200, 800*time.Millisecond); l.run(9) }, nil},
		"late for good":           {func(l *line) { l.run(12); l.host += 40 * s; l.run(5) }, steps{-40 * s}},
		"a suspend, with drift":   {func(l *line) { l.run(12); l.host += day; l.step(day + 15*s); l.run(5) }, nil},
		"played fast":             {func(l *line) { l.fixes(900, s/10); l.step(time.Hour); l.fixes(9, s/10) }, nil},
		"another connection":      {func(l *line) { l.run(12); l.Cut(); l.step(time.Hour); l.run(20) }, nil},
		"undone by a restart": {func(l *line) {
			stepAfter(12, time.Hour)(l)
			l.Cut()
			stepAfter(0, -time.Hour)(l)
		}, steps{time.Hour, -time.Hour}},
		"learning the date": {func(l *line) {
			l.assumed = true
			l.run(12)
			l.assumed = false
			stepAfter(0, 400*day)(l)
		}, nil},
		"after one too old": {func(l *line) { l.step(-7168*day - 77*s); stepAfter(12, 7168*day+77*s)(l) }, nil},
		"to one too old and back": {func(l *line) {
			stepAfter(12, -900*day)(l)
			stepAfter(0, 900*day)(l)
		}, steps{-900 * day, 900 * day}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				l := &line{receiver: time.Date(2027, 6, 1, 12, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(seed, 1))}
				test.story(l)
				if !slices.Equal(l.steps, test.want) || !l.last.TimeSure {
					t.Fatalf("seed %d: steps %v, want %v; the last time is sure: %v", seed, l.steps, test.want, l.last.TimeSure)
				}
			}
		})
	}
}

func TestALateFixSetsNoClock(t *testing.T) {
	l := &line{receiver: time.Date(2027, 6, 1, 12, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(1, 1))}
	l.run(12)
	l.host += 40 * s
	for l.steps == nil {
		l.run(1)
		if l.last.TimeSure && l.last.ClockStep == 0 {
			t.Fatal("a fix that is 40 s late passed for sure")
		}
	}
}
