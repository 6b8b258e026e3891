package delivery

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

var onlyEnters = record.TypesOf(record.TypeEnter)

// refusing is a server that refuses the records which hold any of these.
func refusing(parts ...string) behaviour {
	return behaviour{refuses: func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(line, part) })
	}}
}

func id(n string) string { return `"id":"` + n + `"` }

// ask leaves a request as `gnssd resend` does.
func (r *rig) ask(discard bool) {
	_, err := r.disk.Create(Request{SinkName{"main", "a"}, discard}.file())
	must(r.t, err)
}

func TestAServerThatRefusesEverythingHasHadAnOutage(t *testing.T) {
	for _, types := range []record.Types{everything, onlyEvents, onlyEnters} {
		for _, before := range []int{0, 1} {
			bubble(t, func(t *testing.T, r *rig) {
				r.start(consumerOf("main", types, "a"))
				r.publish(before)
				pass(0)
				r.sink("a").set(refusing(""))
				r.publish(5 - before)
				pass(time.Hour)
				if _, writes := r.sink("a").calls(); !r.sinkReport(0).Down || writes > 2000 {
					t.Errorf("%d writes: %+v", writes, r.sinkReport(0))
				}
				r.sink("a").set(behaviour{})
				pass(lastDelay)
				r.wantStory("a", "1 2 3 4 5")
				r.wantSaid(record.WhatSink, "down", "ok")
			})
		}
	}
}

func TestRefusedRecordsAreSetAsideAndBlockNothing(t *testing.T) {
	for name, c := range map[string]struct {
		types record.Types
		sink  behaviour
		want  string
		aside uint64
	}{
		"one":                    {onlyEvents, refusing(id("3")), "1 2 4 gap:refused:1 5", 1},
		"the first":              {onlyEvents, refusing(id("1")), "2 gap:refused:1 3 4 5", 1},
		"the last but one":       {onlyEvents, refusing(id("4")), "1 2 3 5 gap:refused:1", 1},
		"a run":                  {onlyEvents, refusing(id("2"), id("3")), "1 4 gap:refused:2 5", 2},
		"a first run, no gaps":   {onlyEnters, refusing(id("1"), id("2"), id("3")), "4 5", 3},
		"gaps too":               {onlyEvents, refusing(id("1"), `"gap"`), "2 3 4 5", 1},
		"by a command":           {onlyEvents, behaviour{rejects: id("3")}, "1 2 gap:refused:1 4 5", 1},
		"by one that hates gaps": {onlyEvents, behaviour{rejects: `3","consumer`, refuses: refusing(`"gap"`).refuses}, "1 2 4 5", 1},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.sink("a").set(c.sink)
				r.start(consumerOf("main", c.types, "a"))
				r.publish(5)
				pass(15*time.Second + 45*time.Second*time.Duration(c.aside))
				r.wantStory("a", c.want)
				_, writes := r.sink("a").calls()
				pass(time.Hour)
				_, later := r.sink("a").calls()
				if s := r.sinkReport(0); s.SetAside != c.aside || s.SetAsideKept != c.aside || s.Backlog != 0 || later != writes {
					t.Errorf("%+v, and %d more writes", s, later-writes)
				}
			})
		})
	}
}

func TestALivePositionShowsThatALoneEventIsAtFault(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(refusing(id("1")))
		r.start(consumerOf("main", onlyFixes|onlyEnters, "a"))
		r.publish(1)
		pass(0)
		if sent, _ := r.drive(20 * time.Second); sent < 120 || r.sinkReport(0).SetAside != 1 {
			t.Errorf("sent %d: %+v", sent, r.sinkReport(0))
		}
	})
}

func TestABrokenCommandIsRunOnlyForNewEventsAndItsGapOutlivesARestart(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		r.sink("a").set(behaviour{rejects: "type"})
		r.start(main)
		r.publish(3)
		pass(time.Hour)
		if _, writes := r.sink("a").calls(); writes != 6 || !r.sinkReport(0).Down {
			t.Errorf("%d runs for three events, two gaps between them and one a minute later: %+v", writes, r.sinkReport(0))
		}
		r.sink("a").set(behaviour{})
		r.restartOn(r.disk.Files(), main)
		pass(gapPatience / 2)
		r.wantStory("a", "")
		r.publish(1)
		pass(0)
		r.wantStory("a", "gap:refused:3 4")
	})
}

func TestResend(t *testing.T) {
	for _, c := range []struct {
		running, discard bool
		maxAge           time.Duration
		event, fix       string
	}{
		{running: true, event: " 2:resent", fix: " fix2:resent"},
		{running: false, event: " 2:resent", fix: " fix2:resent"},
		{running: true, discard: true},
		{running: true, maxAge: 30 * time.Second, event: " gap:expired:1", fix: " fix2:resent"},
	} {
		bubble(t, func(t *testing.T, r *rig) {
			main := spooling(consumerOf("main", noStatuses, "a", "b"))
			main.MaxAge = c.maxAge
			r.sink("a").set(refusing(id("2"), `"seq":2,`))
			r.sink("b").set(refusing(id("1")))
			r.start(main)
			r.publish(3)
			pass(0)
			r.offer(3)
			pass(time.Minute)
			const before = "1 3 gap:refused:1 fix1 fix3"
			if r.wantStory("a", before); len(r.Store().Warnings) != 2 {
				t.Errorf("%q", r.Store().Warnings)
			}

			r.sink("a").set(behaviour{})
			if c.running {
				r.ask(c.discard)
			} else {
				must(t, r.stop())
				r.ask(c.discard)
				r.start(main)
			}
			pass(time.Minute)
			// Events and fixes go back into logs of their own, and either may be synced first.
			if got := r.story("a"); got != before+c.event+c.fix && got != before+c.fix+c.event {
				t.Errorf("got %q, not %q and then %q and %q", got, before, c.event, c.fix)
			}
			if l, _ := r.ledger(); l.Pending != 0 || len(r.Store().Warnings) != 1 || r.sinkReport(1).SetAsideKept != 1 {
				t.Errorf("%+v: %q", l, r.Store().Warnings)
			}
		})
	}
}

func TestTheSetAsideFileKeepsRecordsAsTheyWereWithinItsBound(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxBytes = 4 << 10
		r.sink("a").set(behaviour{rejects: "type"})
		r.restartOn(map[string][]byte{store.SetAsideFile: []byte(`{"time":"torn by a power c`)}, consumerOf("main", onlyEnters, "a"))
		e := eventIn(1, record.TypeEnter, "<gate> & yard")
		for range 20 {
			r.Publish(nil, []record.Event{e})
			pass(time.Second)
		}
		file := r.disk.Files()[store.SetAsideFile]
		var line setAsideLine
		must(t, json.Unmarshal([]byte(strings.Split(string(file), "\n")[1]), &line))
		if e.Consumer = "main"; line.String() != "main/a" || line.Reason != "400 Bad Request" || string(line.Record)+"\n" != string(e.Line().JSON) {
			t.Errorf("%+v", line)
		}
		if kept, dropped := r.sinkReport(0).SetAsideKept, r.Store().SetAsideDropped; len(file) > 4<<10 || kept < 5 || kept+dropped != 20 {
			t.Errorf("%d bytes hold %d, and %d were dropped", len(file), kept, dropped)
		}
		must(t, r.disk.Remove(store.SetAsideFile))
		if pass(time.Second); len(r.Store().Warnings) > 0 {
			t.Errorf("%q", r.Store().Warnings)
		}
	})
}

func TestAnOutageCostsNoEventAndAGapTellsOfABrokenOrder(t *testing.T) {
	for outage := range 45 {
		bubble(t, func(t *testing.T, r *rig) {
			refusals := outage
			r.sink("a").set(behaviour{refuses: func(string) bool { refusals--; return refusals >= 0 }})
			r.start(consumerOf("main", onlyEvents, "a"))
			r.publish(8)
			pass(5 * time.Minute)
			got, gaps := r.sink("a").numbers(record.TypeEnter), r.sink("a").records(record.TypeGap)
			if !slices.Equal(slices.Sorted(slices.Values(got)), series(1, 8)) || slices.IsSorted(got) != (len(gaps) == 0) {
				t.Errorf("after %d refusals: %s", outage, r.story("a"))
			}
		})
	}
}

func TestACrashDoesNotBringBackAnEventThatLaterOnesHavePassed(t *testing.T) {
	for _, refusal := range []behaviour{{rejects: id("1")}, refusing(id("1"))} {
		bubble(t, func(t *testing.T, r *rig) {
			main := consumerOf("main", onlyEnters, "a")
			r.sink("a").set(behaviour{readyErr: errRefused})
			r.start(main)
			r.publish(2)
			pass(time.Minute)
			r.sink("a").set(refusal)
			for r.story("a") == "" {
				pass(10 * time.Millisecond)
			}
			r.sink("a").set(behaviour{})
			r.restartOn(r.disk.Files(), main)
			pass(time.Minute)
			if story := r.story("a"); story != "2" && story != "2 2" { // The crash may come before its answer is stored.
				t.Errorf("got %q", story)
			}
		})
	}
}

func TestSetAsideRecordsFollowTheirSinkAndNotItsName(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{rejects: id("1")})
		r.sink("b").set(behaviour{rejects: id("2")})
		r.start(consumerOf("main", onlyEnters, "a", "b"))
		r.publish(2)
		pass(time.Minute)
		r.sink("b").set(behaviour{})
		shifted := consumerOf("main", onlyEnters, "b")
		shifted.Sinks[0].Name = "a" // as a default name does when the sink before it goes
		r.start(shifted)
		r.ask(false)
		pass(time.Minute)
		r.wantStory("b", "1 2:resent")
		if kept := r.setAside.kept(); len(kept) != 1 || kept[SinkName{"main", "a-removed"}] != 1 {
			t.Errorf("%v", kept)
		}
	})
}

func TestAnEventThatGrowsTooOldWhileItIsRefusedIsNotOfferedAgain(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main, refusals := consumerOf("main", onlyEvents, "a"), 2
		main.MaxAge = 3 * time.Second
		r.sink("a").set(behaviour{cost: 2 * time.Second, refuses: func(string) bool { refusals--; return refusals >= 0 }})
		r.start(main)
		r.publish(1)
		pass(time.Minute)
		r.wantGot("a", record.TypeEnter, nil)
	})
}
