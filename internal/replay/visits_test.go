package replay

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

// fleetEvents are those of a few vans, with every kind of trouble. Their clocks go back, and some events are missing.
func fleetEvents(random *rand.Rand) (events []record.Event) {
	rarely := func() bool { return random.IntN(12) == 0 }
	for _, gateway := range []string{"a", "b", "c"} {
		now := dayOne
		run := 0
		odometerM := 0.0
		add := func(e record.Event) time.Time {
			now = now.Add(time.Duration(random.IntN(120)-2) * time.Minute)
			if rarely() {
				run++
			}
			e.ID = "run" + strconv.Itoa(run) + "-" + strconv.Itoa(len(events))
			e.Gateway = gateway
			e.Time = now
			e.Lat = 52.5
			e.Resent = rarely()
			e.DateAssumed = rarely()
			e.Properties = []byte(`{"type":"gap","time":"2020-01-01T00:00:00.000Z"}`)
			if rarely() {
				e.Cause = record.CauseGap
			}
			if !rarely() {
				events = append(events, e)
			}
			return now
		}
		for range 200 {
			zone := "site/" + strconv.Itoa(random.IntN(3))
			odometerM += 1000
			entered := add(record.Event{Type: record.TypeEnter, Zone: zone, Cause: record.CauseCrossed})
			stopped := add(record.Event{Type: record.TypeStop, OdometerM: gnss.Some(odometerM)})
			if rarely() {
				add(record.Event{Type: record.TypeGap, Cause: record.CauseNoFix, Since: now, Inside: []string{"site/town"}})
			}
			add(record.Event{Type: record.TypeMove, Since: stopped, OdometerM: gnss.Some(odometerM)})
			add(record.Event{Type: record.TypeExit, Zone: zone, Cause: record.CauseCrossed, Since: entered, Interrupted: rarely()})
		}
	}
	return events
}

// tablesOf pairs whole events, which have been through no file.
func tablesOf(t *testing.T, events []record.Event, period input.Period) map[string]string {
	var visitRows, tripRows strings.Builder
	visitTable := visits.NewTable[visits.Visit](&visitRows, visits.Times{Location: time.UTC})
	visitPairer := visits.NewPairer(func(v visits.Visit) {
		if period.Has(v.Began()) {
			visitTable.Add(v)
		}
	})
	tripTable := visits.NewTable[visits.Trip](&tripRows, visits.Times{Location: time.UTC})
	tripPairer := visits.NewTripPairer(func(trip visits.Trip) {
		if period.Has(trip.FirstKnown()) {
			tripTable.Add(trip)
		}
	})
	for i := range events {
		visitPairer.Add(&events[i])
		tripPairer.Add(&events[i])
	}
	visitPairer.Flush()
	tripPairer.Flush()
	check(t, visitTable.Close())
	check(t, tripTable.Close())
	return map[string]string{"visits": visitRows.String(), "trips": tripRows.String()}
}

func TestATableFromRecordsHasTheRowsOfWholeEvents(t *testing.T) {
	events := fleetEvents(rand.New(rand.NewPCG(3, 4)))
	var lines []byte
	for i := range events {
		lines = events[i].Append(lines)
	}
	path := filepath.Join(t.TempDir(), "fleet.jsonl")
	check(t, os.WriteFile(path, lines, 0o600))

	periods := []input.Period{{}}
	for day := range 20 {
		periods = append(periods, input.Period{From: dayOne.AddDate(0, 0, day), To: dayOne.AddDate(0, 0, day+1)})
	}
	for _, period := range periods {
		for table, want := range tablesOf(t, events, period) {
			got, _ := playPeriod(t, path, table, period, false)
			if got != want || strings.Count(want, "\n") < 5 {
				t.Errorf("the %s from %v are\n%swant\n%s", table, period.From, got, want)
			}
		}
	}
}
