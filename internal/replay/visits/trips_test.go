package visits

import (
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/system/spill"
)

func stop(second int, odometerM float64) record.Event {
	return record.Event{Type: record.TypeStop, Time: at(second), OdometerM: gnss.Some(odometerM)}
}

func move(since, second int, odometerM float64) record.Event {
	return record.Event{Type: record.TypeMove, Time: at(second), Since: at(since), OdometerM: gnss.Some(odometerM)}
}

func unseen(e record.Event) record.Event {
	e.Cause = record.CauseGap
	return e
}

func TestTrips(t *testing.T) {
	const crossed = record.CauseCrossed
	listing := gap(2, 4, record.CauseRestart)
	listing.Inside = []string{"town", "=depot"}
	for name, c := range map[string]struct {
		events []record.Event
		want   string // began, ended, seconds, distance_m, from, to, certain
	}{
		"seen":                {[]record.Event{stop(0, 5), move(0, 10, 5), stop(20, 105.4)}, "10,20,10,100,,,yes"},
		"under way":           {[]record.Event{move(0, 10, 5)}, "10,,,,,,no"},
		"began unseen":        {[]record.Event{unseen(move(0, 10, 0)), stop(20, 9)}, "10,20,10,9,,,no"},
		"ended unseen":        {[]record.Event{move(0, 10, 0), unseen(stop(20, 9))}, "10,20,10,9,,,no"},
		"gap within":          {[]record.Event{move(0, 10, 0), gap(12, 18, record.CauseNoFix), stop(20, 9)}, "10,20,10,9,,,no"},
		"gap once parked":     {[]record.Event{move(0, 10, 0), gap(25, 50, record.CauseRestart), stop(20, 9)}, "10,20,10,9,,,yes"},
		"restart with no gap": {[]record.Event{withID("a-1", move(0, 10, 0)), withID("b-1", stop(20, 9))}, "10,20,10,9,,,no"},
		"odometer lost":       {[]record.Event{move(0, 10, 500), gap(12, 18, record.CauseRestart), stop(20, 9)}, "10,20,10,,,,no"},
		"the exit comes before the move": {
			[]record.Event{enter(0, crossed), stop(1, 0), exit(0, 11, crossed), move(1, 10, 0), stop(20, 9)},
			"10,20,10,9,yard,,yes",
		},
		"the enter comes before the move": {[]record.Event{enter(11, crossed), move(1, 10, 0), stop(20, 9)}, "10,20,10,9,,yard,yes"},
		"zones from a gap":                {[]record.Event{listing, move(1, 10, 0)}, `10,,,,"'=depot; town",,no`},
		"resent stop": {
			[]record.Event{move(0, 10, 0), move(20, 30, 9), resent(stop(20, 9)), stop(40, 16)},
			"10,20,10,9,,,no 30,40,10,7,,,yes",
		},
		"resent move": {
			[]record.Event{stop(20, 9), move(20, 30, 9), resent(move(0, 10, 0)), stop(40, 16)},
			"10,,,,,,no 30,40,10,7,,,yes",
		},
		"under way as the input begins": {
			[]record.Event{enter(18, crossed), stop(20, 900), move(20, 30, 900), stop(40, 907)},
			",20,,,,yard,no 30,40,10,7,yard,yard,yes",
		},
		"ordered by its end": {
			[]record.Event{of("a", stop(20, 900)), of("b", move(0, 10, 0))},
			"10,,,,,,no,b ,20,,,,,no,a",
		},
		"never moved":        {[]record.Event{stop(0, 0)}, ""},
		"wandered at rest":   {[]record.Event{stop(0, 80)}, ""},
		"only stops":         {[]record.Event{stop(0, 0), stop(20, 900)}, ""},
		"overlapping inputs": {[]record.Event{move(0, 10, 0), move(0, 10, 0), stop(20, 9)}, "10,20,10,9,,,yes"},
		"two gateways": {
			[]record.Event{of("a", move(0, 10, 0)), of("b", move(0, 11, 50)), of("b", enter(12, crossed)), of("b", stop(15, 53)), of("a", stop(20, 9))},
			"10,20,10,9,,,yes,a 11,15,4,3,,yard,yes,b",
		},
	} {
		var out strings.Builder
		table := NewTable[Trip](&out, Times{Location: time.UTC, Layout: SpreadsheetLayouts["excel"]})
		pairer := NewTripPairer(table.Add)
		for i := range c.events {
			pairer.Add(&c.events[i])
		}
		pairer.Flush()
		if err := table.Close(); err != nil {
			t.Fatal(err)
		}
		_, rows, _ := strings.Cut(strings.TrimSpace(out.String()), "\r\n")
		if got := strings.NewReplacer("2027-03-28 00:00:", "", "\r\n", " ").Replace(rows); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARecappedStopEndsNoTrip(t *testing.T) {
	var trips []Trip
	pairer := NewTripPairer(func(trip Trip) { trips = append(trips, trip) })
	pairer.Recap([]record.Event{enter(0, record.CauseCrossed), stop(1, 900)})
	pairer.Add(new(move(1, 10, 900)))
	pairer.Flush()
	if len(trips) != 1 || !trips[0].Began.Equal(at(10)) || len(trips[0].From) != 1 {
		t.Errorf("the trips are %+v", trips)
	}
}

func TestTripsComeBackWholeFromTheSortersFile(t *testing.T) {
	s := spill.Sorter[Trip]{Compare: CompareTrips}
	for i := spill.RunRows + 5; i > 0; i-- {
		s.Add(Trip{Began: at(i), DistanceM: gnss.Some(float64(i)), To: []string{"a", "b"}[:i%3]})
	}
	i := 0
	err := s.Drain(func(got Trip) {
		i++
		if !got.Began.Equal(at(i)) || got.DistanceM != gnss.Some(float64(i)) || len(got.To) != i%3 {
			t.Fatalf("trip %d is %+v", i, got)
		}
	})
	if err != nil || i != spill.RunRows+5 {
		t.Errorf("%d trips: %v", i, err)
	}
}
