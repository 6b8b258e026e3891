package delivery

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

func TestSendWritesWhatTheSinkTakes(t *testing.T) {
	for _, sinks := range [][]string{{"a"}, {"a", "b"}} {
		bubble(t, func(t *testing.T, r *rig) {
			r.sink("a").set(behaviour{takes: 5})
			r.start(consumerOf("main", onlyFixes, sinks...))
			if sent, err := r.send(100); sent != 100 || err != nil {
				t.Errorf("sent %d: %v", sent, err)
			}
			if sent, err := r.Outlet("main").Send(t.Context(), func(int) []record.Line { return nil }); sent != 0 || err != nil {
				t.Errorf("of nothing, sent %d: %v", sent, err)
			}
			pass(time.Minute)
			for i, name := range sinks {
				r.wantGot(name, record.TypeFix, series(1, 100))
				if s := r.sinkReport(i); s.Delivered != 100 || s.Missed != 0 {
					t.Errorf("%+v", s)
				}
			}
		})
	}
}

func TestPositionsAreRefusedAtOnceWhileAllSinksFailAndNeverRetried(t *testing.T) {
	for _, fault := range []behaviour{{writeErr: errRefused}, {readyErr: errRefused}} {
		for _, sinks := range [][]string{{"a"}, {"a", "b"}} {
			bubble(t, func(t *testing.T, r *rig) {
				for _, name := range sinks {
					r.sink(name).set(fault)
				}
				r.start(consumerOf("main", onlyFixes, sinks...))
				sent, longest := r.drive(time.Minute)
				if _, writes := r.sink("a").calls(); sent != 0 || longest != 0 || writes > 25 {
					t.Errorf("sent %d in %d attempts, waiting up to %v", sent, writes, longest)
				}
				r.wantSaid(record.WhatSink, slices.Repeat([]string{"down"}, len(sinks))...)

				r.sink("a").set(behaviour{})
				sent, _ = r.drive(10 * time.Second)
				if sent < 45 || r.sinkReport(0).Down {
					t.Errorf("then sent %d: %+v", sent, r.sinkReport(0))
				}
				r.wantGot("a", record.TypeFix, series(r.offered-sent+1, r.offered))
			})
		}
	}
}

func TestEventsGoFirstButDoNotStarvePositions(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{cost: 10 * time.Millisecond, takes: 1})
		r.start(consumerOf("main", noStatuses, "a"))
		r.publish(1000)
		pass(0)
		sent, err := r.send(100)
		if events := len(r.sink("a").records(record.TypeEnter)); sent != 100 || err != nil || events < 400 || events > 600 {
			t.Errorf("%d events went with %d positions: %v", events, sent, err)
		}
		pass(time.Minute)
		r.wantGot("a", record.TypeEnter, series(1, 1000))
	})
}

func TestASlowSinkAmongSeveralMakesSendSlow(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("slow").set(behaviour{cost: 250 * time.Millisecond})
		r.start(consumerOf("main", onlyFixes, "slow", "well"))
		sent, longest := r.drive(10 * time.Second)
		if sent > 42 || longest != 250*time.Millisecond {
			t.Errorf("sent %d, waiting up to %v", sent, longest)
		}
		pass(time.Second)
		r.wantGot("slow", record.TypeFix, series(1, sent))
		r.wantGot("well", record.TypeFix, series(1, sent))
	})
}

func TestAHungOrDownSinkKeepsNothingFromTheOthers(t *testing.T) {
	for _, fault := range []behaviour{{full: true}, {writeErr: errRefused}, {writeErr: errRefused, cost: 10 * time.Second}} {
		bubble(t, func(t *testing.T, r *rig) {
			r.start(consumerOf("main", onlyFixes, "ill", "well"))
			r.drive(time.Second)
			r.sink("ill").set(fault)
			sent, longest := r.drive(time.Minute)
			if ill := r.sinkReport(0); sent < 590 || longest > 500*time.Millisecond || !ill.Down || int(ill.Missed) < sent-1 {
				t.Errorf("%+v: sent %d, waiting up to %v: %+v", fault, sent, longest, ill)
			}
			r.sink("ill").set(behaviour{})
			recovered := r.offered
			r.drive(20 * time.Second)
			r.wantGot("well", record.TypeFix, series(1, r.offered))
			r.wantSaid(record.WhatSink, "down", "ok")
			got := r.sink("ill").numbers(record.TypeFix)
			if got[10] <= recovered || len(got)+int(r.sinkReport(0).Missed) != r.offered {
				t.Errorf("%+v: after %d it got %d, and %d in all: %+v", fault, recovered, got[10], len(got), r.sinkReport(0))
			}
		})
	}
}

func TestSendWaitsWhileAllSinksAreFull(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{full: true})
		r.sink("b").set(behaviour{full: true})
		r.start(consumerOf("main", onlyFixes, "a", "b"))
		time.AfterFunc(time.Hour, func() { r.sink("b").set(behaviour{}) })
		if sent, err := r.send(1); sent != 1 || err != nil {
			t.Errorf("sent %d: %v", sent, err)
		}
		r.wantGot("b", record.TypeFix, []int{1})
	})
}

func TestASinkThatFailedStaysDownUntilItTakesSomething(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.start(consumerOf("main", onlyFixes, "a"))
		r.drive(time.Second)
		r.sink("a").set(behaviour{})
		pass(time.Hour)
		r.wantSaid(record.WhatSink, "down")
		r.drive(time.Second)
		r.wantSaid(record.WhatSink, "down", "ok")
	})
}

func TestNoPositionOvertakesEventsForASinkThatGoesByTime(t *testing.T) {
	for _, outage := range []behaviour{refusing(""), {writeErr: errRefused}} {
		bubble(t, func(t *testing.T, r *rig) {
			main := consumerOf("main", noStatuses, "a")
			main.Sinks[0].Type, main.Sinks[0].Format = config.Webhook, format.Traccar
			r.sink("a").set(outage)
			r.start(main)
			r.publish(8)
			pass(time.Minute)
			r.sink("a").set(behaviour{takes: 1, cost: time.Second})
			r.drive(time.Minute)
			if story := r.story("a"); !strings.HasPrefix(story, "1 2 3 4 5 6 7 8 fix") {
				t.Errorf("%.60s", story)
			}
		})
	}
}

func TestTheWaitThatMaxRateAsksForIsNoFault(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		main.Sinks[0].MaxRate = 0.1
		r.sink("a").set(behaviour{full: true})
		r.start(main)
		r.publish(1)
		pass(10 * time.Second)
		r.wantSaid(record.WhatSink)
		pass(overdueAfter)
		r.wantSaid(record.WhatSink, "down")
	})
}
