package delivery

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
	"github.com/gnssd/gnssd/internal/status"
)

// ledger returns the report on the spool of "main", which must balance.
func (r *rig) ledger() (status.Ledger, status.Spool) {
	r.t.Helper()
	l, s := r.Spool("main").Report(time.Now())
	if l.Offered != l.Full+l.Shed+l.Pending || l.Pending > l.Offered || l.Full > l.Offered || l.Refused > l.Shed {
		r.t.Fatalf("%+v does not balance", l)
	}
	return l, s
}

func TestSpoolResumesEachSinkWhereItWas(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "away", "well"))
		r.sink("away").set(behaviour{writeErr: errRefused})
		r.start(main)
		r.offer(500)
		pass(time.Second)
		r.wantGot("well", record.TypeFix, series(1, 500))

		r.start(main)
		pass(time.Minute - time.Second)
		if l, s := r.ledger(); l.Offered != 500 || l.Pending != 500 || s.Backlog != 500 || s.BacklogAgeS != 60 || s.Bytes > 500*70 {
			t.Errorf("%+v %+v", l, s)
		}
		r.offer(10)
		r.sink("away").set(behaviour{takes: 3})
		pass(10 * time.Second)
		r.wantGot("away", record.TypeFix, series(1, 510))
		r.wantGot("well", record.TypeFix, series(1, 510))
		if l, s := r.ledger(); l.Full != 510 || s.Backlog != 0 || s.Bytes != 0 {
			t.Errorf("%+v %+v", l, s)
		}
		if age := *r.sink("away").records(record.TypeFix)[0].AgeMS; age < 60_000 || age > 65_000 {
			t.Errorf("age_ms is %v", age)
		}
	})
}

func TestSpoolShedsTheOldestPastItsBound(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "a"))
		main.MaxBytes = 64 << 10
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.start(main)
		for range 20 {
			r.offer(300)
			pass(time.Second)
			if _, s := r.ledger(); s.Bytes > s.MaxBytes {
				t.Fatalf("%+v", s)
			}
		}
		r.wantSaid(record.WhatShedding, "shedding")
		r.sink("a").set(behaviour{rejects: `"seq":5990,`})
		pass(10 * time.Second)
		l, _ := r.ledger()
		if l.Pending != 0 || l.Full < 800 || l.Refused != 1 {
			t.Errorf("%+v", l)
		}
		r.wantGot("a", record.TypeFix, append(series(int(l.Shed), 5989), series(5991, 6000)...))
		r.wantSaid(record.WhatShedding, "shedding", "ok")
	})
}

func TestEventsOvertakeASpoolButDoNotStarveIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{cost: 10 * time.Millisecond, takes: 1})
		r.start(spooling(consumerOf("main", noStatuses, "a")))
		r.offer(1000)
		pass(time.Second)
		before := len(r.sink("a").lines())
		r.publish(1000)
		pass(5 * time.Second)
		if fixes := len(r.sink("a").records(record.TypeFix)) - before; fixes < 90 || fixes > 110 {
			t.Errorf("%d of 500 records were fixes", fixes)
		}
	})
}

func TestASpoolThatEmitsNoFixesKeepsNone(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start(spooling(consumerOf("main", onlyEvents, "a")))
		pass(time.Minute)
		commits := r.store.Report().Commits
		r.offer(10)
		pass(time.Minute)
		if l, _ := r.ledger(); l.Offered != 0 || r.store.Report().Commits != commits || len(r.sink("a").lines()) != 0 {
			t.Errorf("%+v %+v", l, r.store.Report())
		}
	})
}

func TestASpooledFixGivesTheSameRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		f := gnss.Fix{
			Seq: random.Uint64() >> random.IntN(64), Time: time.UnixMilli(random.Int64N(4e12)),
			Lat: random.Float64()*180 - 90, Lon: random.Float64()*360 - 180, AccuracyM: random.ExpFloat64() * 3,
			Quality: gnss.Quality(random.IntN(6)), DateAssumed: random.IntN(2) == 0,
		}
		for _, figure := range optionals(&f) {
			if random.IntN(3) > 0 {
				*figure = gnss.Some(float64(random.IntN(2e9)-1e9) / [...]float64{1, 1e3, 1e5, 3e7}[random.IntN(4)])
			}
		}
		if random.IntN(2) == 0 {
			f.HeadingDeg = gnss.Some(float64(random.IntN(36_000)) / 100)
		}
		got, _ := decodeFix(encodeFix(&f, nil))
		if want, line := fixLine(&f).JSON, fixLine(got).JSON; string(line) != string(want) || got.Lat != f.Lat || got.Lon != f.Lon {
			t.Fatalf("%s became %s", want, line)
		}
	}
}

func TestAgeAcrossABootGoesByTheWallClockUnlessItWasSet(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for then, want := range map[time.Time]bool{now.AddDate(0, -2, 0): true, now.Add(time.Hour): false, time.Unix(90, 0): false} {
		elapsed, known := likelyAge(store.Stamp{UnixMicro: then.UnixMicro(), Boot: 1}, store.Stamp{UnixMicro: now.UnixMicro(), Boot: 2})
		if known != want || !known && elapsed != 0 {
			t.Errorf("since %v: %v, %v", then, elapsed, known)
		}
	}
}

func TestSpooledFixesHaveTheConsumersFieldsAndGateway(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "a"))
		main.Gateway, main.Omit = "truck7", ^record.FieldsOf("type", "gateway", "lon")
		r.start(main)
		r.offer(1)
		pass(time.Second)
		if got := strings.Join(r.sink("a").lines(), ""); got != `{"type":"fix","gateway":"truck7","lon":13.3777}`+"\n" {
			t.Errorf("got %s", got)
		}
	})
}

func TestFixesLingerUntilTheirTimeAnEventAFullBatchOrAStop(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		main.Sinks[0].Linger = time.Minute
		r.start(main)
		pass(0)
		for range 15 {
			r.offer(1)
			pass(9 * time.Second)
		}
		r.publish(1)
		pass(time.Second)
		r.offer(16)
		pass(time.Second)
		r.offer(3)
		pass(time.Second)
		must(t, r.stop())
		if got := r.sink("a").batches; !slices.Equal(got, []int{7, 7, 2, 16, 3}) {
			t.Errorf("the requests held %v", got)
		}
		r.wantGot("a", record.TypeFix, series(1, 34))
	})
}

func TestASimplifiedTrackIsNoLaterThanLinger(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		main.SimplifyM, main.Sinks[0].Linger = 5, time.Minute
		r.start(main)
		pass(0)
		r.offer(1)
		pass(61 * time.Second)
		r.offer(1) // the end of a long straight
		pass(20 * time.Second)
		r.wantGot("a", record.TypeFix, series(1, 2))
		r.offer(2) // bends
		pass(30 * time.Second)
		r.wantGot("a", record.TypeFix, series(1, 2))
		pass(11 * time.Second)
		r.wantGot("a", record.TypeFix, series(1, 4))
	})
}

func TestEventsAndFixesAreMergedByTimeForASinkThatAsks(t *testing.T) {
	for _, outage := range []error{nil, errRefused} {
		bubble(t, func(_ *testing.T, r *rig) {
			main := spooling(consumerOf("main", noStatuses, "a"))
			main.Sinks[0].Type, main.Sinks[0].Format = config.Webhook, format.Traccar
			r.sink("a").set(behaviour{readyErr: outage})
			r.start(main)
			pass(0)
			r.offer(4)
			var events []record.Event
			for id, afterFix := range []int{2, 2, 3} {
				e := enter(id)
				e.Time = fixOf(afterFix).Time
				events = append(events, e)
			}
			r.Publish(nil, events) // together, or the first could take fixes along before the others exist
			pass(time.Minute)
			r.sink("a").set(behaviour{})
			pass(time.Minute)
			r.wantStory("a", "fix1 fix2 0 1 fix3 2 fix4")
		})
	}
}

func TestAnEventTakesAlongTheFixesThatWereNotYetSynced(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		main.Sinks[0].Linger = time.Minute
		r.start(main)
		pass(0)
		r.offer(2)
		r.publish(1)
		pass(time.Second)
		r.wantStory("a", "1 fix1 fix2")
	})
}

func TestTheEndOfALineIsDeliveredOnceAndOnlyAfterACrash(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "a", "b"))
		r.start(main)
		r.offer(1)
		r.Spool("main").StoreEnd(fixOf(50), nil)
		r.offer(1)
		pass(time.Minute)
		r.restartOn(r.disk.Files(), main)
		r.Spool("main").StoreEnd(fixOf(60), nil)
		r.Spool("main").StoreEnd(fixOf(70), nil)
		pass(time.Minute)
		r.wantStory("a", "fix1 fix2")

		main.Name = "renamed"
		for range 2 {
			r.restartOn(r.disk.Files(), main)
			pass(time.Minute)
			r.wantStory("a", "fix1 fix2 fix70")
			r.wantStory("b", "fix1 fix2 fix70")
		}
		if age := *r.sink("a").records(record.TypeFix)[2].AgeMS; age < 60_000 || age > 62_000 {
			t.Errorf("age_ms is %v", age)
		}
	})
}

func TestASpoolLeavesTheLastOfTheDiskToEvents(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		r.disk.SetTotal(1 << 20)
		r.disk.SetRoom(1 << 20)
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main)
		for range 100 {
			r.offer(1000)
			pass(time.Second)
		}
		r.publish(50)
		pass(time.Second)
		if report := r.Store(); report.Unjournaled != 0 || !strings.Contains(report.Error, "left to events") {
			t.Errorf("%+v", report)
		}
		crashed := r.disk.Files()

		r.sink("a").set(behaviour{})
		pass(time.Minute)
		var delivered uint64
		for _, line := range r.sink("a").lines() { // too many to parse
			if strings.HasPrefix(line, `{"type":"fix"`) {
				delivered++
			}
		}
		if l, _ := r.ledger(); l.Full != delivered || l.Shed == 0 || l.Pending != 0 {
			t.Errorf("%d were delivered: %+v", delivered, l)
		}

		main.Sinks[0].Path = "b"
		r.restartOn(crashed, main)
		pass(time.Minute)
		r.wantGot("b", record.TypeEnter, series(1, 50))
	})
}

func TestFixesWaitInMemoryWhileOnlyTheRoomOfEventsIsLeft(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "a"))
		r.disk.SetTotal(1 << 30)
		r.disk.SetRoom(4 << 20)
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main)
		r.offer(100)
		pass(10 * time.Second)
		if r.Store().Error == "" {
			t.Error("the spool took the room of events")
		}
		r.disk.SetRoom(32 << 20) // A recorder leaves this much.
		pass(10 * time.Second)
		r.restartOn(r.disk.Files(), main)
		r.sink("a").set(behaviour{})
		pass(10 * time.Second)
		r.wantGot("a", record.TypeFix, series(1, 100))
	})
}

func TestASpooledFixStatesOnlyTheZonesThatItWasStoredWith(t *testing.T) {
	today := func(*gnss.Fix) *record.Verdict { return &record.Verdict{Zones: []string{"site/new"}} }
	o := &Outbox{options: Options{Locate: today}}
	unchecked := encodeFix(fixOf(1), nil)
	for want, stored := range map[string][]byte{
		`"precision":"exact","zones":["a/b","site/yard"]}`: encodeFix(fixOf(1), &record.Verdict{Zones: []string{"a/b", "site/yard"}}),
		`"precision":"exact","zones":[]}`:                  encodeFix(fixOf(1), &record.Verdict{}),
		`"precision":"envelope"}`:                          unchecked,
		`"precision":"exact","zones":["site/new"]}`:        unchecked[:len(unchecked)-2], // An older fix ends before the heading.
	} {
		var r record.Fix
		o.unspool(stored, &r)
		if got := string(r.Append(nil)); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("%s does not end with %s", got, want)
		}
	}
}

func TestAFixKeepsItsZonesThroughAnOutageAndACrash(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", onlyFixes, "a"))
		main.Omit = ^record.FieldsOf("type", "zones")
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main)
		r.Spool("main").Offer(fixOf(1), &record.Verdict{Zones: []string{"site/yard"}})
		r.Spool("main").Offer(fixOf(2), nil)
		r.Spool("main").StoreEnd(fixOf(3), &record.Verdict{Zones: []string{"site/gate"}})
		pass(time.Minute)
		r.restartOn(r.disk.Files(), main) // The rig's own layers have no zones.
		r.sink("a").set(behaviour{})
		pass(time.Minute)
		want := []string{`{"type":"fix","zones":["site/yard"]}`, `{"type":"fix"}`, `{"type":"fix","zones":["site/gate"]}`}
		if got := strings.Fields(strings.Join(r.sink("a").lines(), "")); !slices.Equal(got, want) {
			t.Errorf("got %s", got)
		}
	})
}
