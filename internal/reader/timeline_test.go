package reader

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

func clock(second float64) string {
	return time.Time{}.Add(10*time.Hour + seconds(second)).Format("150405.000")
}

// epochOf is a receiver's epoch, so many seconds after 10:00.
func epochOf(second float64) string { return fmt.Sprintf(" rmc:%[1]s gga:%[1]s ", clock(second)) }

// plotter is another talker's RMC, a degree further north.
func plotter(second float64) string {
	return " ECRMC," + clock(second) + ",A,4812.3,N,00824.6,E,1,2,140325,, "
}

func run(from, to float64, cycle func(float64) string) (script string) {
	for second := from; second < to; second++ {
		script += cycle(second)
	}
	return script
}

// runsOf words the fixes' seconds after 10:00, as in "0-4 100-102".
func runsOf(fixes []gnss.Fix) string {
	var runs []string
	second := func(i int) float64 {
		return fixes[i].Time.Sub(fixes[i].Time.Truncate(24*time.Hour)).Seconds() - 36000
	}
	for first, i := 0, 0; i < len(fixes); i++ {
		if i+1 == len(fixes) || second(i+1) != second(i)+1 {
			runs, first = append(runs, fmt.Sprint(second(first), "-", second(i))), i+1
		}
	}
	return strings.Join(runs, " ")
}

func TestOneTimeline(t *testing.T) {
	with := func(other func(float64) string, ahead float64) func(float64) string {
		return func(s float64) string { return epochOf(s) + other(s+ahead) }
	}
	gll := func(s float64) string { return " gll:" + clock(s) + " " }
	void := func(s float64) string { return " void:" + clock(s) + " " }
	for _, c := range []struct {
		name, script, want string
		strays             uint64
	}{
		{"echoed two seconds late", run(0, 9, with(plotter, -2)), "0-8", 9},
		{"one epoch comes again", run(0, 9, epochOf) + epochOf(2) + run(9, 12, epochOf), "0-11", 1},
		{"a buffer comes again", run(0, 20, epochOf) + run(12, 19, epochOf) + run(20, 22, epochOf), "0-21", 7},
		{"a second talker", run(0, 9, with(plotter, 41.4)), "0-8", 9},
		{"a second talker, just ahead", run(0, 9, with(plotter, 0.4)), "0-8", 9},
		{"a second clock under the same talker", run(0, 9, with(epochOf, 41)), "0-8", 9},
		{"which goes on while the first pauses", run(0, 5, with(epochOf, 41)) + run(46, 50, epochOf) + run(9, 12, with(epochOf, 41)), "0-4 9-11", 12},
		{"GLL in local time", run(0, 9, with(gll, 7200)), "0-8", 9},
		{"the stream begins at such a GLL", gll(-18001) + run(0, 9, with(gll, -18000)), "0-8", 10},
		{"an outage among strays", run(0, 5, with(gll, 7200)) + run(100, 105, with(gll, 7200)), "0-4 100-104", 10},
		{"an outage beside a second talker", run(0, 5, with(plotter, 41)) + run(100, 105, with(plotter, 41)), "0-4 100-104", 10},
		{"an outage", run(0, 5, epochOf) + run(100, 102, epochOf), "0-4 100-101", 0},
		{"an outage at the very end", run(0, 5, epochOf) + epochOf(100), "0-4 100-100", 0},
		{"one wrong time", run(0, 5, epochOf) + epochOf(900) + run(5, 9, epochOf), "0-8", 1},
		{"the clock is set back", run(900, 905, epochOf) + run(0, 5, epochOf), "900-904 0-4", 0},
		{"by the leap seconds", run(20, 25, epochOf) + run(7, 30, epochOf), "20-24 7-29", 0},
		{"by less than can be told from an echo", run(0, 5, epochOf) + run(2, 9, epochOf), "0-8", 2},
		{"the first talker dies", run(0, 5, with(plotter, 41)) + run(46, 58, plotter), "0-4 45-57", 4},
		{"the talker changes", run(0, 5, epochOf) + run(5, 7, plotter), "0-6", 0},
		{"a talker without a position", run(0, 5, func(s float64) string { return void(s) + plotter(s+41) }), "41-45", 0},
		{"void epochs ran ahead", run(0, 3, epochOf) + run(4, 8, void) + run(6, 9, epochOf), "0-2 6-8", 0},
		{"a sparse log", epochOf(0) + epochOf(300) + epochOf(7000) + epochOf(7600), "0-0 300-300 7000-7000 7600-7600", 0},
	} {
		fixes, d := decode(wire(c.script))
		if got := runsOf(fixes); got != c.want || d.Report().StrayEpochs != c.strays {
			t.Errorf("%s: got %s and %d strays, want %s and %d", c.name, got, d.Report().StrayEpochs, c.want, c.strays)
		}
	}
}

func TestTwoOtherClocksDoNotKeepEachOtherOut(t *testing.T) {
	both := func(s float64) string { return plotter(s+500) + " glrm:" + clock(s+900) + " " }
	fixes, _ := decode(wire(run(0, 5, func(s float64) string { return epochOf(s) + both(s) }) + run(5, 200, both)))
	if runs := strings.Fields(runsOf(fixes)); len(runs) != 2 || len(fixes) < 100 {
		t.Errorf("got %v", runs)
	}
}

func TestStraysOfAnyKindLeaveTheTrueEpochs(t *testing.T) {
	seeds := uint64(200)
	if testing.Short() {
		seeds = 16
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 12))
		period := []float64{0.1, 0.2, 1, 2}[random.IntN(4)]
		lag, ahead, zone := float64(1+random.IntN(8))*period, 7+random.Float64()*3000, float64(1+random.IntN(9))*3600
		var clean, mixed strings.Builder
		second := 0.0
		for n := range 150 {
			if second += period; n > 20 && n%30 == 0 && random.IntN(2) == 0 {
				second += float64(20 + random.IntN(300))
			}
			epoch := epochOf(second)
			clean.WriteString(epoch)
			mixed.WriteString(epoch)
			for kind, stray := range []string{plotter(second + ahead), " glrm:" + clock(second-lag), " gll:" + clock(second+zone)} {
				if seed>>kind&1 != 0 && random.IntN(10) > 0 {
					mixed.WriteString(stray + " ")
				}
			}
		}
		want, _ := decode(wire(clean.String()))
		if got, _ := decode(wire(mixed.String())); len(want) != 150 || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %d fixes of %d", seed, len(got), len(want))
		}
	}
}

func TestLiveJumpsWaitOnlyForTheTimeline(t *testing.T) {
	at := func(host float64, script string) cue { return cue{seconds(host), wire(script)} }
	for name, c := range map[string]struct {
		after []cue
		want  string
	}{
		"an outage":               {[]cue{at(60, epochOf(60))}, "[1m0s]"},
		"a clock set forward":     {[]cue{at(3, epochOf(900))}, "[3.5s]"},
		"a stray":                 {[]cue{at(2.5, plotter(900)), at(3, epochOf(3))}, "[3s]"},
		"GLL and then an outage":  {[]cue{at(2.1, "gll:120002"), at(60, epochOf(60))}, "[1m0s]"},
		"a clock set back by 9 s": {[]cue{at(3, epochOf(-6)), at(4, epochOf(-5)), at(5, epochOf(-4)), at(6, epochOf(-3))}, "[5s 5s 5s 6s]"},
	} {
		p := play(t, udp, 61, []cue{at(0, epochOf(0)), at(1, epochOf(1)), at(2, epochOf(2))}, c.after)
		if got := fmt.Sprint(p.fixes[3:]); got != c.want {
			t.Errorf("%s: fixes went out at %s, want %s", name, got, c.want)
		}
	}
}

func TestAgeCountsFromTheLastMessageOfTheFix(t *testing.T) {
	var host time.Duration
	var got []string
	d := NewDecoder(time.Time{}, Handler{Fix: func(f *gnss.Fix) {
		got = append(got, fmt.Sprint(f.Arrived.UnixMilli(), "-", f.Read.UnixMilli()))
	}})
	d.SetClock(func() time.Time { return time.Unix(0, int64(host)) })
	rmc := wire("rmc:000001")
	for _, c := range []cue{{10 * ms, rmc[:9]}, {20 * ms, rmc[9:]}, {30 * ms, wire("gga:000001")}, {1010 * ms, wire("rmc:000002")},
		{1100 * ms, wire("gsv")}, {2010 * ms, wire("rmc:000003")}} {
		host = c.at
		must(d.Write(c.bytes))
	}
	if want := []string{"10-30", "1010-1010"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARecordingWithoutADateIsNotHeldForEver(t *testing.T) {
	fixes := 0
	d := NewDecoder(time.Time{}, Handler{Fix: func(*gnss.Fix) { fixes++ }})
	for second := range maxUndated + 5 {
		feed(d, wire("gga:"+clock(float64(second))))
	}
	if fixes != maxUndated+5 {
		t.Errorf("%d fixes", fixes)
	}
}
