package tracker

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/spatialtest"
)

func withProperties(z spatial.Zone, properties string) spatial.Zone {
	z.Properties = []byte(properties)
	return z
}

// eachWayToChangeZones runs a test with a reload, and with a restart, which gives a gap first.
func eachWayToChangeZones(t *testing.T, test func(d *drive, change func(...spatial.Zone), gap []string)) {
	t.Run("reload", func(t *testing.T) {
		d := newDrive(t, point{5, 5})
		test(d, func(zones ...spatial.Zone) { d.SetIndex(indexOf(t, zones...)) }, nil)
	})
	t.Run("restart", func(t *testing.T) {
		d := newDrive(t, point{5, 5})
		test(d, d.restart, []string{"gap restart"})
	})
}

func TestChangedZones(t *testing.T) {
	eachWayToChangeZones(t, func(d *drive, change func(...spatial.Zone), gap []string) {
		d.begin(withProperties(d.zone("removed", -9, 9), `{"was":"<é>"}`), d.zone("same", -9, 9),
			withProperties(d.zone("shrunk", -9, 9), `{"v":1}`), d.zone("grown", -9, 9))
		d.fix(0, 0, 0, 0)
		d.events = nil
		change(d.zone("added", -9, 9), d.zone("same", -9, 9),
			withProperties(d.zone("shrunk", 1, 9), `{"v":2}`), withProperties(d.zone("grown", -20, 20), `{"v":2}`))
		d.steady(1, 3, 1, 0, 0)
		events := d.expect(append(gap, "exit removed zones", "exit shrunk zones", "enter added zones")...)[len(gap):]
		d.fix(10, -70, 0, 10)
		grown := d.expect("exit added crossed", "exit same crossed", "exit grown crossed")
		if got := fmt.Sprintf("%s %s", events[0].Properties, events[1].Properties); got != `{"was":"<é>"} {"v":1}` {
			t.Errorf("the exits had %s, not the old properties", got)
		}
		if got := string(grown[2].Properties); got != `{"v":2}` {
			t.Errorf("a later exit had %s, not the new properties", got)
		}
	})
}

func TestVisitWithinItsMarginOutlastsAChangeToOtherZones(t *testing.T) {
	eachWayToChangeZones(t, func(d *drive, change func(...spatial.Zone), gap []string) {
		d.begin(d.zone("moved", -50, 0), d.zone("same", -50, 0))
		d.steady(0, 1, 1, -5, 10)
		d.expect("enter moved start", "enter same start")
		change(d.zone("another", 500, 600), d.zone("moved", -90, -50), d.zone("same", -50, 0))
		d.steady(2, 4, 1, 5, 0)
		d.expect(append(gap, "exit moved zones")...)
		d.fix(5, 15, 0, 10)
		d.expectAt(d.expect("exit same crossed")[0], 0.5, 0)
	})
}

func TestPendingExitOfAParkedReceiverOutlastsAChangeToOtherZones(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("same", -50, 0))
	d.steady(0, 1, 1, -5, 10)
	d.expect("enter same start")
	park := func(seconds, x float64) {
		p := d.point(seconds, x, 0, 0)
		p.Fix.Stance = gnss.Standing
		d.events = d.Step(&p, d.events)
	}
	park(2, 5)
	park(3, 15)
	d.SetIndex(indexOf(t, d.zone("another", 500, 600), d.zone("same", -50, 0)))
	park(4, 15)
	d.expect()
	d.fix(5, 40, 0, 10)
	d.expectAt(d.expect("exit same crossed")[0], 0.5, 0)
}

func TestDwellCarriesOnAndIsNotRepeated(t *testing.T) {
	eachWayToChangeZones(t, func(d *drive, change func(...spatial.Zone), gap []string) {
		d.settings.Dwell = time.Minute
		yard := d.zone("yard", -50, 50)
		d.begin(yard)
		d.steady(0, 30, 1, 0, 0)
		d.expect("enter yard start")
		change(yard)
		d.steady(40, 70, 1, 0, 0)
		d.expectAt(d.expect(append(gap, "dwell yard")...)[len(gap)], 60, 0)
		change(yard)
		d.steady(71, 200, 1, 0, 0)
		d.expect(gap...)
	})
}

func TestMovedWhileStopped(t *testing.T) {
	d := newDrive(t, point{5, 5})
	here, there := d.zone("here", -50, 50), d.zone("there", 400, 500)
	d.begin(here, there)
	d.fix(0, 0, 0, 0)
	d.restart(here, there, d.zone("left behind", -9, 9))
	d.restart(here, there, d.zone("left behind", -9, 9)) // stopped again before any fix
	d.events = d.Standing(nil)
	d.fix(2, 450, 0, 0)
	d.expect("enter here start", "gap restart", "exit here gap", "enter there gap")
}

func TestVisitsWaitForTheirLayer(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.settings.Dwell = 10 * time.Second
	zones := []spatial.Zone{d.zone("fleet/kept", -50, 500), d.zone("fleet/left", -50, 50), d.zone("fleet/removed", -50, 500), d.zone("site/yard", -50, 50)}
	d.begin(zones...)
	d.fix(0, 0, 0, 0)
	for range 2 {
		d.restart()
		without, err := spatial.NewIndex([]spatial.Zone{d.zone("site/yard", -50, 50)}, "fleet")
		if err != nil {
			t.Fatal(err)
		}
		d.SetIndex(without)
		d.fix(1, 0, 0, 10)
	}
	d.steady(2, 20, 1, 10, 10)
	d.expect("gap restart", "exit site/yard crossed")
	d.SetIndex(indexOf(t, zones[:2]...))
	d.fix(21, 200, 0, 10)
	d.expect("gap no_layer", "exit fleet/removed zones", "exit fleet/left gap", "dwell fleet/kept")
}

func TestAGapStandsForTheWayWithoutALayer(t *testing.T) {
	for name, c := range map[string]struct {
		restart, mended bool
		want            []string
	}{
		"mended":               {mended: true, want: []string{"gap no_layer"}},
		"mended while stopped": {mended: true, restart: true, want: []string{"gap restart", "gap no_layer"}},
		"removed":              {},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrive(t, point{5, 5})
			d.begin()
			without, err := spatial.NewIndex(nil, "fleet")
			if err != nil {
				t.Fatal(err)
			}
			d.SetIndex(without)
			d.steady(0, 20, 1, 0, 10)
			d.expect()
			if c.restart {
				d.restart()
			}
			zones := []spatial.Zone{d.zone("other/far", 900, 950)}
			if c.mended {
				zones = append(zones, d.zone("fleet/passed", 50, 100))
			}
			d.SetIndex(indexOf(t, zones...))
			d.steady(21, 25, 1, 210, 10)
			if events := d.expect(c.want...); c.mended && !events[len(events)-1].Since.Equal(start) {
				t.Errorf("the gap is %+v", events[len(events)-1])
			}
		})
	}
}

func TestRestartBeforeTheFirstFixIsStillAStart(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin()
	d.restart()
	d.SetIndex(indexOf(t, d.zone("yard", -50, 50)))
	d.fix(0, 0, 0, 0)
	d.expect("enter yard start")
}

// Gateways have this on disk: every later gnssd must read it.
const stateVersion1 = `{"version":1,"last":{"unix_ms":1777636802000,"lon":0.00005,"lat":0},"accuracy_m":3.25,"visits":[` +
	`{"zone":"site/dock","properties":"{\"bay\":4}","entered_ms":1777636800000,"dwell_from_ms":1777636800000,"dwelt":true},` +
	`{"zone":"site/gate","entered_ms":1777636800000,"dwell_from_ms":1777636800000,` +
	`"left_cause":"crossed","left":{"unix_ms":1777636801000,"lon":0,"lat":0}}]}`

var stateVersion2 = map[string]string{
	"track":           `{"version":2,"last":{"unix_ms":1777636802000,"lat":0,"lon":0.00005,"speed":-1,"course":-1,"accuracy":3.25}}`,
	"visit/site/dock": `{"properties":"{\"bay\":4}","entered_ms":1777636800000,"dwell_from_ms":1777636800000,"dwelt":true}`,
	"visit/site/gate": `{"entered_ms":1777636800000,"dwell_from_ms":1777636800000,` +
		`"left_cause":"crossed","left":{"unix_ms":1777636801000,"lat":0,"lon":0}}`,
}

func TestStateOfVersion1BecomesVersion2(t *testing.T) {
	d := newDrive(t, point{0.00005, 0})
	gate := zoneOf("site/gate", rectangle(-1, -1, 0, 1))
	d.stored = map[string][]byte{Version1Key: []byte(stateVersion1)}
	d.crash(gate)
	changes := d.store()
	if !maps.EqualFunc(changes, stateVersion2, func(got []byte, want string) bool { return string(got) == want }) {
		t.Errorf("got %s", changes)
	}
	d.crash(gate)
	d.fix(60, 100, 0, 0)
	events := d.expect("gap restart", "exit site/gate crossed", "exit site/dock zones")
	if string(events[2].Properties) != `{"bay":4}` || !events[2].Since.Equal(start) {
		t.Errorf("got %+v", events[2])
	}
}

func TestAStepStoresOnlyTheVisitsThatItChanged(t *testing.T) {
	d := newDrive(t, point{5, 5})
	zones := []spatial.Zone{d.zone("gate", 20, 30)}
	for i := range 1000 {
		zones = append(zones, d.zone(fmt.Sprint(i), -500, 500))
	}
	d.begin(zones...)
	d.fix(0, 0, 0, 25)
	d.restart(zones...)
	for i, wantOpen := range []bool{true, false} {
		d.fix(float64(i+1), 25*float64(i+1), 0, 25)
		changes := d.store()
		if visit, changed := changes["visit/gate"]; len(changes) != 2 || !changed || (visit != nil) != wantOpen {
			t.Errorf("step %d stored %d keys, and for the gate %q", i, len(changes), visit)
		}
	}
}

var damagedStates = []string{
	`{"version":2}`, `{}`, stateVersion1[:50], `{"version":1,"last":{"lat":91}}`,
	`{"version":1,"last":{},"visits":[{"zone":"a"},{"zone":"a"}]}`,
	`{"version":1,"last":{},"visits":[{"zone":"a","properties":"{"}]}`,
}

func TestDamagedStateChangesNothing(t *testing.T) {
	d := newDrive(t, point{5, 5})
	d.begin(d.zone("yard", -50, 50))
	for _, state := range damagedStates {
		if d.Restore(map[string][]byte{Version1Key: []byte(state)}) == nil {
			t.Errorf("%s was accepted", state)
		}
	}
	if d.Restore(map[string][]byte{trackKey: []byte(stateVersion2[trackKey]), "visit/a": []byte("{")}) == nil {
		t.Error("a damaged visit was accepted")
	}
	if err := d.Restore(nil); err != nil {
		t.Error(err)
	}
	d.fix(0, 0, 0, 0)
	d.expect("enter yard start")
}

// ledger is what a reader of the events believes, and fails the test on any that cannot follow the ones before.
type ledger map[string]record.Type

func (l ledger) read(t *testing.T, events []record.Event) {
	t.Helper()
	for _, e := range events {
		before, inside := l[e.Zone]
		switch {
		case e.Type == record.TypeGap:
		case e.Type == record.TypeEnter && !inside, e.Type == record.TypeDwell && before == record.TypeEnter:
			l[e.Zone] = e.Type
		case e.Type == record.TypeExit && inside:
			delete(l, e.Zone)
		default:
			t.Fatalf("%s of %s after %q", e.Type, e.Zone, before)
		}
	}
}

func FuzzRestore(f *testing.F) {
	for _, state := range append(damagedStates, stateVersion1) {
		f.Add([]byte(state), []byte(nil), []byte(nil))
	}
	f.Add([]byte(nil), []byte(stateVersion2[trackKey]), []byte(stateVersion2["visit/site/gate"]))
	f.Fuzz(func(t *testing.T, whole, last, visit []byte) {
		d := newDrive(t, point{0, 0})
		d.begin(d.zone("site/dock", -50, 50))
		state := map[string][]byte{Version1Key: whole, trackKey: last, "visit/site/dock": visit}
		_ = d.Restore(state) // either way the tracker must go on
		d.events = d.Standing(nil)
		d.steady(0, 10, 1, 0, 10)
		open := ledger{}
		if open.read(t, d.events); len(open) > 0 {
			t.Errorf("still in %v", open)
		}
	})
}

func TestEnterAndExitAlternateWhateverHappens(t *testing.T) {
	for seed := range spatialtest.Seeds(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newScatter(seed)
			s.Reach = 1.0 / 1024
			wander(t, s)
		})
	}
}

// wander also checks that the events account for every zone that holds the last believed fix.
func wander(t *testing.T, s scatter) {
	d, zones, open := newDrive(t, point{s.Centre[0], s.Centre[1]}), s.zones(), ledger{}
	d.settings.Dwell = 3 * time.Second
	d.begin(zones...)
	now := 0.0
	for range 300 {
		switch s.IntN(40) {
		case 0:
			zones = append(zones[:1:1], slices.DeleteFunc(s.zones(), func(z spatial.Zone) bool { return z.Name == zones[0].Name })...)
			d.SetIndex(indexOf(t, zones...))
		case 1:
			d.Break(1)
		case 2:
			d.restart(zones...)
		case 3:
			d.crash(zones...)
		}
		now += pick(s.Rand, 0, 0.04, 1, 1, 1, 5, 5, 5, 14, 60, -7)
		d.origin, d.accuracyM = s.probe(zones), pick[float32](s.Rand, 0.03, 3.3, 30)
		d.fix(now, 0, 0, pick[float64](s.Rand, noSpeed, 0, 50, 50))
		if len(d.events) > 0 {
			d.store()
		}
		open.read(t, d.events)
		d.events = nil
		for _, name := range d.visits.index.Holders(nil, d.last.Place) {
			if open[name] == "" {
				t.Fatalf("in %s without an enter", name)
			}
		}
		if standing := d.Standing(nil); len(standing) != len(open) {
			t.Fatalf("standing in %v, but the events say %v", standing, open)
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func TestVersion1KeepsAnAssumedDate(t *testing.T) {
	s, err := parseVersion1([]byte(`{"version":1,"last":{"unix_ms":2000},"accuracy_m":3.25,"date_assumed":true}`))
	if err != nil || !s.Last.DateAssumed || s.Last.AccuracyM != 3.25 {
		t.Errorf("%+v, %v", s.Last, err)
	}
}
