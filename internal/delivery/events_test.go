package delivery

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

func TestAHealthySinkWaitsForNoOtherSink(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("hung").set(behaviour{full: true})
		r.sink("down").set(behaviour{writeErr: errRefused})
		r.start(consumerOf("main", onlyEvents, "hung", "down", "well"))
		pass(time.Minute)
		r.publish(40)
		pass(0)
		r.wantGot("well", record.TypeEnter, series(1, 40))
		want := enter(1)
		if want.Consumer = "main"; r.sink("well").lines()[0] != string(want.Line().JSON) {
			t.Errorf("got %s", r.sink("well").lines()[0])
		}
	})
}

func TestNothingIsDeliveredOrStoredBeforeRun(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main)
		r.publish(1)
		must(t, r.stop())
		before := r.disk.Files()
		r.sink("a").set(behaviour{})
		r.open(main, consumerOf("added", onlyEvents, "b"))
		pass(time.Minute)
		r.Close()
		must(t, r.store.Close())
		if r.wantStory("a", ""); !reflect.DeepEqual(r.disk.Files(), before) || !r.sink("b").closed {
			t.Error("the folder has changed, or a sink is open")
		}
	})
}

func TestAHugeStepArrivesWhole(t *testing.T) {
	for _, room := range []int{math.MaxInt, 0} {
		bubble(t, func(t *testing.T, r *rig) {
			r.disk.SetRoom(room)
			r.start(consumerOf("main", onlyEvents, "a"))
			pass(0)
			var events []record.Event
			for r.published < 2000 {
				r.published++
				e := enter(r.published)
				e.Properties = []byte(`{"note":"` + strings.Repeat("x", 5000) + `"}`)
				events = append(events, e)
			}
			r.Publish(nil, events)
			r.publish(1)
			pass(0)
			if s := r.sinkReport(0); s.Delivered != 2001 || s.Lost != 0 {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestEventsOutlastAnOutageAndARestart(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		r.start(main)
		if len(r.TrackerState()) > 0 {
			t.Errorf("the first start has the state %q", r.TrackerState())
		}
		r.publish(3)
		pass(0)
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.publish(1000)
		pass(time.Hour)
		r.wantSaid(record.WhatSink, "down")

		r.start(main)
		pass(time.Hour)
		if s := r.sinkReport(0); !s.Down || s.Error != errRefused.Error() || s.Backlog != 1000 || s.BacklogAgeS != 7200 {
			t.Errorf("%+v", s)
		}
		if string(r.TrackerState()["count"]) != "1003" {
			t.Errorf("the state is %q", r.TrackerState())
		}
		r.sink("a").set(behaviour{takes: 7})
		r.publish(2)
		pass(lastDelay)
		r.wantSaid(record.WhatSink, "down", "down", "ok")
		if s := r.sinkReport(0); s.Down || s.Backlog != 0 || s.BacklogAgeS != 0 || s.Delivered != 1002 {
			t.Errorf("%+v", s)
		}
		r.start(main)
		pass(time.Minute)
		r.wantGot("a", record.TypeEnter, series(1, 1005))
	})
}

func TestRetriesBackOffAndResumeWithinTenSeconds(t *testing.T) {
	for _, timeout := range []time.Duration{0, 4 * time.Second, 10 * time.Second} {
		bubble(t, func(t *testing.T, r *rig) {
			r.start(consumerOf("main", onlyEvents, "a"))
			for outage := range 8 {
				_, before := r.sink("a").calls()
				r.sink("a").set(behaviour{writeErr: errRefused, cost: timeout})
				r.publish(1)
				pass(2*time.Minute + time.Duration(outage)*1300*time.Millisecond)
				if _, writes := r.sink("a").calls(); writes-before > 45 {
					t.Errorf("%d attempts in two minutes", writes-before)
				}
				r.sink("a").set(behaviour{})
				pass(10 * time.Second)
				r.wantGot("a", record.TypeEnter, series(1, r.published))
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{writeErr: &sink.WriteError{Reason: "429", RetryAfter: time.Minute}})
		r.start(consumerOf("main", everything, "a"))
		r.publish(1)
		pass(0)
		r.sink("a").set(behaviour{})
		r.publish(1)
		r.drive(59 * time.Second)
		if _, writes := r.sink("a").calls(); writes != 1 {
			t.Errorf("%d attempts", writes)
		}
		pass(time.Second)
		r.wantGot("a", record.TypeEnter, series(1, 2))
	})
}

func TestPastTheBoundAGapTakesThePlaceOfTheOldest(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxBytes = 64 << 10
		r.sink("a").set(behaviour{writeErr: errRefused})
		main := consumerOf("main", onlyEvents, "a", "well")
		r.start(main)
		for range 10 {
			r.publish(100)
			pass(time.Second)
		}
		s := r.sinkReport(0)
		if s.Lost == 0 || s.Lost+s.Backlog != 1000 || s.Backlog < 250 {
			t.Fatalf("%+v", s)
		}
		r.wantSaid(record.WhatSink, "down", "overflowing")
		r.wantGot("well", record.TypeEnter, series(1, 1000))

		must(t, r.stop())
		before := r.disk.Files()
		r.sink("a").set(behaviour{})
		r.start(main)
		pass(time.Minute)
		told := 0
		for _, gap := range r.sink("a").records("")[:len(r.sink("a").records(record.TypeGap))] {
			if gap.Cause == "outbox" && gap.ID != "" {
				told += gap.Lost
			}
		}
		if told != int(s.Lost) {
			t.Errorf("the gaps that came first tell of %d, and %d were lost", told, s.Lost)
		}
		r.wantGot("a", record.TypeEnter, series(int(s.Lost)+1, 1000))

		first := r.sink("a").lines()
		r.restartOn(before, main) // as if the acknowledgements had been lost
		pass(time.Minute)
		if !slices.Equal(r.sink("a").lines()[len(first):], first) {
			t.Error("the redelivery differs")
		}
	})
}

func TestASinkIsKeptConnectedWithNoRecordToSend(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		a := r.sink("a")
		r.start(consumerOf("main", onlyEvents, "a"))
		pass(time.Hour)
		if readies, _ := a.calls(); readies != 1 {
			t.Errorf("Ready was called %d times", readies)
		}
		a.set(behaviour{readyErr: errRefused})
		a.lost <- struct{}{}
		pass(time.Minute)
		r.wantSaid(record.WhatSink, "down")
		a.set(behaviour{})
		pass(lastDelay)
		r.wantSaid(record.WhatSink, "down", "ok")
	})
}

func TestAFullPipeIsTroubleOnlyOnceARecordHasWaited(t *testing.T) {
	for _, send := range []func(*rig){func(r *rig) { r.publish(1) }, func(r *rig) { _, _ = r.send(1) }} {
		bubble(t, func(t *testing.T, r *rig) {
			r.sink("a").set(behaviour{full: true})
			r.start(consumerOf("main", noStatuses, "a"))
			pass(time.Hour)
			go send(r)
			pass(overdueAfter - time.Millisecond)
			r.wantSaid(record.WhatSink)
			pass(time.Millisecond)
			r.wantSaid(record.WhatSink, "down")
			pass(time.Hour)
			r.sink("a").set(behaviour{})
			pass(0)
			r.wantSaid(record.WhatSink, "down", "ok")
			if got := r.sink("a").lines(); len(got) != 1 {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestStatusesKeepTheirPlaceAmongEventsAndAreBounded(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{full: true})
		r.start(consumerOf("main", everything, "a"))
		var want []string
		for n := 1; n <= 100; n++ {
			r.publish(1)
			r.Announce(record.Status{What: record.WhatLadder, State: "after " + strconv.Itoa(n)})
			if want = append(want, strconv.Itoa(n)); n > 100-maxStatuses {
				want = append(want, "after "+strconv.Itoa(n))
			}
			pass(0)
		}
		r.sink("a").set(behaviour{})
		pass(0)
		var got []string
		for _, each := range r.sink("a").records("") {
			got = append(got, each.ID+each.State)
		}
		if !slices.Equal(got, want) || r.sinkReport(0).Missed != 100-maxStatuses {
			t.Errorf("got %q with %+v", got, r.sinkReport(0))
		}
	})
}

func TestASinkThatRefusesStatusesDoesNotFeedOnItsOwn(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{rejects: `"status"`})
		r.start(consumerOf("main", everything, "a"))
		r.Announce(record.Status{What: record.WhatReceiver, State: "ok"})
		pass(0)
		if sent, _ := r.drive(time.Minute); sent != 600 {
			t.Errorf("%d positions were taken", sent)
		}
		r.wantSaid(record.WhatSink, "down", "ok")
	})
}

func TestStopDrainsWhatItCanInTime(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("slow").set(behaviour{cost: 400 * time.Millisecond, takes: 1})
		r.sink("hung").set(behaviour{full: true})
		main := spooling(consumerOf("main", noStatuses, "slow", "hung", "well"))
		r.start(main)
		pass(0)
		r.publish(10)
		r.offer(5)
		began := time.Now()
		must(t, r.stop())
		if took := time.Since(began); took != drainWithin || !r.sink("slow").closed || !r.sink("hung").closed {
			t.Errorf("the stop took %v, or left a sink open", took)
		}
		r.wantGot("slow", record.TypeEnter, series(1, 3))
		r.wantGot("well", record.TypeFix, series(1, 5))
		r.wantSaid(record.WhatSink)

		r.sink("hung").set(behaviour{})
		r.start(main)
		pass(time.Minute)
		for _, name := range []string{"slow", "hung", "well"} {
			r.wantGot(name, record.TypeEnter, series(1, 10))
			r.wantGot(name, record.TypeFix, series(1, 5))
		}
	})
}

func TestASinkThatCannotOpenIsNamedAndTheOthersAreClosed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		s, err := store.OpenDisk(r.disk, "state")
		must(t, err)
		defer s.Close()
		_, err = Open(s, Options{
			Consumers: []config.Consumer{consumerOf("main", onlyEvents, "a", "b")},
			OpenSink: func(_ *config.Consumer, c config.Sink) (sink.Sink, error) {
				if c.Name == "b" {
					return nil, errRefused
				}
				return r.sink(c.Path), nil
			},
		})
		if err == nil || !strings.HasPrefix(err.Error(), "consumer main, sink b: ") || !r.sink("a").closed {
			t.Errorf("got %v", err)
		}
	})
}
