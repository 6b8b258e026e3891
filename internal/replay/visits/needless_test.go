package visits

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestNeedlessEventsChangeNoVisitOfThePeriod(t *testing.T) {
	const day = 86400
	random := rand.New(rand.NewPCG(3, 4))
	passedOver := 0
	for range 300 {
		var events []record.Event
		now := 0
		later := func() int {
			now += random.IntN(2 * day)
			return now
		}
		for range 12 {
			entered := later()
			visit := []record.Event{enter(entered, record.CauseCrossed)}
			switch random.IntN(6) {
			case 0:
				visit = []record.Event{enter(later(), record.CauseStart)}
			case 1:
				visit = append(visit, gap(entered+1, later(), record.CauseNoFix))
			case 2:
				visit[0] = resent(visit[0])
			}
			left := later()
			if visit[0].Cause == record.CauseCrossed && random.IntN(10) == 0 {
				left = entered - day // The clock went back.
			}
			visit = append(visit, exit(entered, left, record.CauseCrossed))
			for _, e := range visit {
				e.Properties = []byte(`{"time":"2020-01-01T00:00:00.000Z","type":"stop"}`)
				if random.IntN(10) > 0 {
					events = append(events, e)
				}
			}
		}
		from := at(random.IntN(20 * day))
		to := from.Add(time.Duration(random.IntN(3*day)) * time.Second)
		inPeriod := func(events []record.Event) (found []Visit) {
			pairer := NewPairer(func(v Visit) {
				if !v.Began().Before(from) && !v.Began().After(to) {
					found = append(found, v)
				}
			})
			for i := range events {
				pairer.Add(&events[i])
			}
			pairer.Flush()
			slices.SortStableFunc(found, Compare)
			return found
		}
		needed := slices.DeleteFunc(slices.Clone(events), func(e record.Event) bool { return DaysOf(from, to).Needless(e.Append(nil)) })
		passedOver += len(events) - len(needed)
		if got, want := inPeriod(needed), inPeriod(events); !slices.Equal(got, want) {
			t.Fatalf("from %v to %v: got %v, want %v", from, to, got, want)
		}
	}
	if passedOver < 300*12 {
		t.Errorf("only %d events were passed over", passedOver)
	}
}

func TestARecordInAnotherFormIsNeeded(t *testing.T) {
	for _, line := range []string{
		`{"type":"enter","time":"2027-03-27T23:30:00-01:00"}`,
		`{"type":"enter","time":"1970-01-01T00:00:00.000Z","date_assumed":true}`,
		`{"properties":{"time":"2020-01-01T00:00:00.000Z"},"time":"2027-03-28T00:00:00.000Z","type":"enter"}`,
		`{"type":"exit","time":"2027-04-01T00:00:00.000Z","properties":{},"since":"2027-03-28T00:00:00.000Z"}`,
		`{"type":"enter","time":"2020-01`,
	} {
		if DaysOf(at(0), at(10)).Needless([]byte(line)) {
			t.Errorf("passed over %s", line)
		}
	}
}
