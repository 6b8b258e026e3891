package visits

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/export"
	"github.com/gnssd/gnssd/internal/system/spill"
)

func at(second int) time.Time { return time.Date(2027, 3, 28, 0, 0, second, 0, time.UTC) }

func enter(second int, cause record.Cause) record.Event {
	return record.Event{Type: record.TypeEnter, Zone: "yard", Time: at(second), Cause: cause}
}

func exit(since, second int, cause record.Cause) record.Event {
	return record.Event{Type: record.TypeExit, Zone: "yard", Time: at(second), Since: at(since), Cause: cause}
}

func gap(since, second int, cause record.Cause) record.Event {
	return record.Event{Type: record.TypeGap, Time: at(second), Since: at(since), Cause: cause}
}

func resent(e record.Event) record.Event {
	e.Resent = true
	return e
}

func withID(id string, e record.Event) record.Event {
	e.ID = id
	return e
}

func of(gateway string, e record.Event) record.Event {
	e.Gateway = gateway
	return e
}

// tableOf returns the header and the rows.
func tableOf(t *testing.T, location *time.Location, events []record.Event) []string {
	t.Helper()
	var out strings.Builder
	table := NewTable[Visit](&out, Times{Location: location})
	pairer, seen := NewPairer(table.Add), Seen{}
	for i := range events {
		if seen.Add(&events[i]) {
			pairer.Add(&events[i])
		}
	}
	pairer.Flush()
	if err := table.Close(); err != nil {
		t.Fatal(err)
	}
	return strings.Fields(strings.TrimPrefix(out.String(), export.ByteOrderMark))
}

func TestPairing(t *testing.T) {
	const crossed = record.CauseCrossed
	for name, c := range map[string]struct {
		events []record.Event
		want   string // entered, left, seconds, certain
	}{
		"seen":               {[]record.Event{enter(10, crossed), exit(10, 20, crossed)}, "10,20,10,yes"},
		"open":               {[]record.Event{enter(10, crossed)}, "10,,,no"},
		"inside at first":    {[]record.Event{enter(10, record.CauseStart), exit(10, 20, crossed)}, "10,20,10,no"},
		"left unseen":        {[]record.Event{enter(10, crossed), exit(10, 20, record.CauseZones)}, "10,20,10,no"},
		"gap within":         {[]record.Event{enter(10, crossed), gap(12, 18, record.CauseNoFix), exit(10, 20, crossed)}, "10,20,10,no"},
		"gap after the exit": {[]record.Event{enter(10, crossed), gap(21, 40, record.CauseNoFix), exit(10, 20, crossed)}, "10,20,10,yes"},
		"events lost":        {[]record.Event{enter(10, crossed), gap(21, 40, record.CauseOutbox), exit(10, 20, crossed)}, "10,20,10,no"},
		"no enter":           {[]record.Event{exit(10, 20, crossed)}, "10,20,10,no"},
		"a new sink":         {[]record.Event{enter(15, record.CauseStart), exit(10, 20, crossed)}, "10,20,10,no"},
		"time went back":     {[]record.Event{enter(10, crossed), exit(10, 5, crossed)}, "10,05,,no"},
		"a lost pair":        {[]record.Event{enter(10, crossed), exit(30, 40, crossed)}, "10,,,no 30,40,10,no"},
		"a restart that no gap tells of": {
			[]record.Event{
				withID("a-1", enter(10, crossed)), withID("b-2", exit(10, 20, crossed)),
				withID("b-3", enter(30, crossed)), withID("b-9", exit(30, 40, crossed)),
			},
			"10,20,10,no 30,40,10,yes",
		},
		"a lost pair after a new sink's enter": {
			[]record.Event{enter(10, record.CauseStart), exit(30, 40, crossed)}, "10,,,no 30,40,10,no",
		},
		"resent exit": {
			[]record.Event{enter(10, crossed), enter(30, crossed), resent(exit(10, 20, crossed)), exit(30, 40, crossed)},
			"10,20,10,no 30,40,10,yes",
		},
		"resent enter": {
			[]record.Event{exit(10, 20, crossed), enter(30, crossed), resent(enter(10, crossed)), exit(30, 40, crossed)},
			"10,20,10,no 30,40,10,yes",
		},
		"overlapping inputs": {
			[]record.Event{
				enter(10, crossed), exit(10, 20, crossed), enter(30, crossed),
				enter(10, crossed), exit(10, 20, crossed), enter(30, crossed), exit(30, 40, crossed),
			},
			"10,20,10,yes 30,40,10,yes",
		},
		"two gateways": {
			[]record.Event{
				of("a", enter(10, crossed)), of("b", enter(11, crossed)), of("b", gap(12, 14, record.CauseNoFix)),
				of("b", exit(11, 15, crossed)), of("a", exit(10, 20, crossed)),
			},
			"10,20,10,yes,a 11,15,4,no,b",
		},
	} {
		rows := strings.Join(tableOf(t, time.UTC, c.events)[1:], " ")
		if got := strings.NewReplacer("yard,", "", "2027-03-28T00:00:", "", ".000Z", "").Replace(rows); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAVisitAcrossTheStartOfSummerTime(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	got := tableOf(t, berlin, []record.Event{enter(3540, record.CauseCrossed), exit(3540, 3660, record.CauseCrossed)})
	want := []string{"zone,entered,left,seconds,certain", "yard,2027-03-28T01:59:00.000+01:00,2027-03-28T03:01:00.000+02:00,120,yes"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestRedeliveryChangesNothingHoweverLongTheTable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const visits = 2*spill.RunRows + 100
	var once []record.Event
	redelivered := []record.Event{of("late", enter(-10, record.CauseCrossed))} // this visit outlasts all others
	for i := range visits {
		for _, e := range []record.Event{enter(10*i, record.CauseCrossed), exit(10*i, 10*i+5, record.CauseCrossed)} {
			e.ID = fmt.Sprint("run", i/1000, "-", len(once))
			once, redelivered = append(once, e), append(redelivered, e)
			if random.IntN(50) == 0 {
				redelivered = append(redelivered, once[max(len(once)-random.IntN(20), 0):]...)
			}
		}
	}
	rows := tableOf(t, time.UTC, redelivered)
	if !strings.HasSuffix(rows[0], ",gateway") || !strings.HasSuffix(rows[1], ",,,no,late") {
		t.Errorf("it begins with %q", rows[:2])
	}
	rows = rows[2:]
	if len(rows) != visits || !slices.IsSorted(rows) || slices.ContainsFunc(rows, func(r string) bool { return !strings.HasSuffix(r, ",5,yes,") }) {
		t.Errorf("%d rows, beginning with %q", len(rows), rows[:2])
	}
}
