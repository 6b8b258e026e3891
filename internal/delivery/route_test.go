package delivery

import (
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func eventIn(id int, kind record.Type, zone string) record.Event {
	e := enter(id)
	e.Type, e.Zone = kind, zone
	return e
}

func TestEachConsumerGetsItsTypesAndZonesUnderItsOwnName(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		gate := consumerOf("gate", record.TypesOf(record.TypeEnter, record.TypeStop, record.TypeStatus), "gate")
		gate.Zones, gate.Gateway = []string{"site/gate*"}, "truck7"
		r.start(consumerOf("main", onlyEvents, "all"), gate)
		r.Publish(nil, []record.Event{
			eventIn(1, record.TypeEnter, "site/yard"), eventIn(2, record.TypeEnter, "site/gate2"),
			eventIn(3, record.TypeExit, "site/gate2"), eventIn(4, record.TypeStop, ""),
		})
		r.Announce(record.Status{What: record.WhatReceiver, State: "ok"})
		pass(0)
		r.wantStory("all", "1 2 3")
		r.wantStory("gate", "2 4")
		for _, got := range r.sink("gate").records("") {
			if got.Consumer != "gate" || got.Gateway != "truck7" {
				t.Errorf("%+v", got)
			}
		}
	})
}

func TestAChangedFilterRewritesNoHistory(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		main.Zones = []string{"one"}
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main, consumerOf("other", onlyEvents, "b"))
		r.Publish(nil, []record.Event{eventIn(1, record.TypeDwell, "one"), eventIn(2, record.TypeDwell, "two")})
		main.Zones = []string{"two"}
		r.start(main)
		r.sink("a").set(behaviour{})
		pass(time.Minute)
		r.wantStory("a", "1")
	})
}

func TestASinkIsToldOfTheOpenVisitsThatItHasNotSeenBegin(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main, narrow := consumerOf("main", onlyEvents, "old"), consumerOf("narrow", onlyEvents, "widened")
		narrow.Zones = []string{"one"}
		r.start(main, narrow)
		r.Publish(nil, []record.Event{eventIn(1, record.TypeEnter, "one"), eventIn(2, record.TypeEnter, "two")})

		r.standing = []record.Event{eventIn(11, record.TypeEnter, "one"), eventIn(12, record.TypeEnter, "two")}
		main, narrow.Zones = consumerOf("main", onlyEvents, "old", "new"), nil
		for range 2 {
			r.start(main, narrow)
			pass(time.Second)
			r.wantStory("old", "1 2")
			r.wantStory("new", "11 12")
			r.wantStory("widened", "1 gap:restart:0 12")
		}
	})
}

func TestMaxAge(t *testing.T) {
	for name, c := range map[string]struct {
		boot int64
		step time.Duration
		want string
	}{
		"restart":             {1, 0, "gap:expired:2 3"},
		"clock set back":      {1, -time.Hour, "gap:expired:2 3"},
		"clock set forward":   {1, 57 * 365 * 24 * time.Hour, "gap:expired:2 3"},
		"boot, so age unsure": {2, 0, "gap:expired:2 gap:expired:1"},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				main := consumerOf("main", onlyEvents, "a")
				gate := consumerOf("gate", record.TypesOf(record.TypeEnter), "gate")
				main.MaxAge, gate.MaxAge = time.Minute, time.Minute
				r.sink("a").set(behaviour{readyErr: errRefused})
				r.sink("gate").set(behaviour{full: true})
				r.start(main, gate)
				r.publish(2)
				pass(70 * time.Second)
				r.publish(1)
				must(t, r.stop())

				r.clock = clockOf(c.boot, c.step)
				r.sink("a").set(behaviour{})
				r.start(main, gate)
				pass(2 * time.Minute)
				r.wantStory("a", c.want)
				r.sink("gate").set(behaviour{}) // the last event grew old while the sink hung
				pass(time.Second)
				if r.wantStory("gate", ""); r.Sinks("gate")[0].Expired != 1 {
					t.Errorf("%+v", r.Sinks("gate"))
				}
			})
		})
	}
}

func TestMaxAgeCountsTheTimeThatAFixWasHeld(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		gate := consumerOf("gate", onlyEvents, "gate")
		gate.MaxAge = 5 * time.Second
		r.start(gate, consumerOf("log", onlyEvents, "log"))
		events := []record.Event{enter(1), enter(2), enter(3)}
		events[1].Read = time.Now().Add(-6 * time.Second)
		events[2].Read = time.Now().Add(-4 * time.Second)
		r.Publish(nil, events)
		pass(time.Minute)
		r.wantStory("gate", "1 gap:expired:1 3")
		r.wantStory("log", "1 2 3")
	})
}

func TestTheSystemClockIsCertainWithinABoot(t *testing.T) {
	then := SystemClock()()
	if elapsed, certain := age(then, SystemClock()()); !certain || elapsed < 0 || elapsed > time.Minute {
		t.Errorf("%v, %v", elapsed, certain)
	}
}
