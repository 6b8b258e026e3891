package outbox

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/store"
)

func TestAHealthySinkWaitsForNoCommitAndNoOtherSink(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("hung").set(behaviour{full: true})
		r.sink("down").set(behaviour{writeErr: errRefused})
		r.start(consumerOf("main", onlyEvents, "hung", "down", "well"))
		pass(time.Minute)
		commits := r.store.Report().Commits
		r.post(40)
		pass(0)
		r.wantGot("well", record.TypeEnter, series(1, 40))
		if r.store.Report().Commits != commits {
			t.Error("there was a commit")
		}
		if got, want := r.sink("well").lines()[0], string(enter(1, "main").JSON); got != want {
			t.Errorf("got %s, not %s", got, want)
		}
	})
}

func TestEventsOutlastAnOutageAndARestart(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		r.start(main)
		if r.TrackerState() != nil {
			t.Errorf("the first start has the state %q", r.TrackerState())
		}
		r.post(3)
		pass(0)
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.post(1000)
		pass(time.Hour)
		r.wantSaid(record.WhatSink, "down")

		r.start(main)
		pass(time.Hour)
		if s := r.sinkReport(0); !s.Down || s.Error != errRefused.Error() || s.Backlog != 1000 || s.BacklogAgeS != 7200 {
			t.Errorf("%+v", s)
		}
		if string(r.TrackerState()) != "1003" {
			t.Errorf("the state is %q", r.TrackerState())
		}
		r.sink("a").set(behaviour{takes: 7})
		r.post(2)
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
				r.post(1)
				pass(2*time.Minute + time.Duration(outage)*1300*time.Millisecond)
				if _, writes := r.sink("a").calls(); writes-before > 45 {
					t.Errorf("%d attempts in two minutes", writes-before)
				}
				r.sink("a").set(behaviour{})
				pass(10 * time.Second)
				r.wantGot("a", record.TypeEnter, series(1, r.posted))
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{writeErr: &sink.BusyError{Reason: "429", RetryAfter: time.Minute}})
		r.start(consumerOf("main", everything, "a"))
		r.post(1)
		pass(0)
		r.sink("a").set(behaviour{})
		r.post(1)
		r.drive(59 * time.Second)
		if _, writes := r.sink("a").calls(); writes != 1 {
			t.Errorf("%d attempts", writes)
		}
		pass(time.Second)
		r.wantGot("a", record.TypeEnter, series(1, 2))
	})
}

func TestARejectedRecordIsSetAsideAndTheRestGoOn(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{rejects: `"id":"3"`})
		r.start(consumerOf("main", onlyEvents, "a"))
		r.post(5)
		pass(time.Second)
		r.wantGot("a", record.TypeEnter, []int{1, 2, 4, 5})
		if s := r.sinkReport(0); s.Down || s.SetAside != 1 || s.Backlog != 0 {
			t.Errorf("%+v", s)
		}
		data, err := os.ReadFile(filepath.Join(r.dir, "set-aside.jsonl"))
		must(t, err)
		var kept struct {
			Consumer, Sink, Reason string
			Record                 json.RawMessage
		}
		must(t, json.Unmarshal(data, &kept))
		if kept.Consumer != "main" || kept.Sink != "a" || kept.Reason != "400 Bad Request" || string(kept.Record)+"\n" != string(enter(3, "main").JSON) {
			t.Errorf("kept %s", data)
		}
	})
}

func TestPastTheBoundAGapTakesThePlaceOfTheOldest(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.maxBytes = 64 << 10
		r.sink("a").set(behaviour{writeErr: errRefused})
		main := consumerOf("main", onlyEvents, "a", "well")
		r.start(main)
		for range 10 {
			r.post(100)
			pass(time.Second)
		}
		s := r.sinkReport(0)
		if s.Lost == 0 || s.Lost+s.Backlog != 1000 || s.Backlog < 250 {
			t.Fatalf("%+v", s)
		}
		r.wantSaid(record.WhatSink, "down", "overflowing")
		r.wantGot("well", record.TypeEnter, series(1, 1000))

		r.stop()
		before := t.TempDir()
		must(t, os.CopyFS(before, os.DirFS(r.dir)))
		r.sink("a").set(behaviour{})
		r.start(main)
		pass(time.Minute)
		if gap := r.sink("a").records("")[0]; gap.Type != "gap" || gap.Cause != "outbox" || gap.Lost != int(s.Lost) || gap.ID == "" {
			t.Errorf("first came %+v", gap)
		}
		r.wantGot("a", record.TypeEnter, series(int(s.Lost)+1, 1000))

		first := r.sink("a").lines()
		r.dir = before // as if the acknowledgements had been lost
		r.start(main)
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
	for _, send := range []func(*rig){func(r *rig) { r.post(1) }, func(r *rig) { _, _ = r.send(1) }} {
		bubble(t, func(t *testing.T, r *rig) {
			r.sink("a").set(behaviour{full: true})
			r.start(consumerOf("main", noStatuses, "a"))
			pass(time.Hour)
			go send(r)
			pass(unansweredAfter - time.Millisecond)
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
			r.post(1)
			r.Notify("main", record.Status{What: record.WhatLadder, State: "after " + strconv.Itoa(n)}.Line())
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
		r.Notify("main", record.Status{What: record.WhatReceiver, State: "ok"}.Line())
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
		r.post(10)
		r.offer(5)
		began := time.Now()
		r.stop()
		if took := time.Since(began); took != drainWithin || !r.sink("slow").closed || !r.sink("hung").closed {
			t.Errorf("the stop took %v, or left a sink open", took)
		}
		r.wantGot("slow", record.TypeEnter, series(1, 3))
		r.wantGot("well", record.TypeFix, series(1, 5))
		r.wantSaid(record.WhatSink)
		if _, err := r.send(1); err == nil {
			t.Error("a closed sink took a position")
		}

		r.sink("hung").set(behaviour{})
		r.start(main)
		pass(time.Minute)
		for _, name := range []string{"slow", "hung", "well"} {
			r.wantGot(name, record.TypeEnter, series(1, 10))
			r.wantGot(name, record.TypeFix, series(1, 5))
		}
	})
}

func TestAFailingDiskIsAnnouncedAndStopsNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		obstacle := filepath.Join(r.dir, "gateway-id.new")
		must(t, os.Mkdir(obstacle, 0o700))
		r.start(spooling(consumerOf("main", noStatuses, "a")))
		pass(time.Minute)
		r.post(3)
		r.offer(3)
		pass(0)
		r.wantGot("a", record.TypeEnter, series(1, 3))
		r.wantGot("a", record.TypeFix, series(1, 3))
		must(t, os.Remove(obstacle))
		pass(10 * time.Second)
		r.wantSaid(record.WhatStore, "failed", "ok")
	})
}

func TestADamagedStoreAfterACrashGivesAGap(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.start(main)
		r.post(5)
		pass(time.Minute)
		r.post(1)
		pass(0)
		image := t.TempDir()
		must(t, os.CopyFS(image, os.DirFS(r.dir)))
		must(t, os.WriteFile(filepath.Join(image, "gnssd.db"), []byte("damaged"), 0o600))
		r.stop()

		r.dir = image
		r.sink("a").set(behaviour{})
		r.start(main)
		pass(time.Minute)
		if got := r.sink("a").records(""); len(got) != 2 || got[0].Lost != 5 || got[1].ID != "6" || string(r.TrackerState()) != "6" {
			t.Errorf("got %+v and the state %q", got, r.TrackerState())
		}
		r.wantSaid(record.WhatStore, "warning")
	})
}

func TestASinkThatCannotOpenIsNamedAndTheOthersAreClosed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		s, err := store.Open(r.dir)
		must(t, err)
		defer s.Close()
		_, err = Open(s, Options{
			Consumers: []config.Consumer{consumerOf("main", onlyEvents, "a", "b")},
			OpenSink: func(_ string, c config.Sink) (sink.Sink, error) {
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
