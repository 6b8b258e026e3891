package delivery

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

// failingWith is a server that gives every request the same answer.
func failingWith(blame sink.Blame, unanswered bool) behaviour {
	return behaviour{writeErr: &sink.WriteError{Reason: "no", Blame: blame, Among: 1, Unanswered: unanswered}}
}

func TestAConflictIsADeliveryOnlyIfTheRecordMayHaveArrived(t *testing.T) {
	for name, c := range map[string]struct {
		unanswered, crash bool
		want              uint64
	}{
		"after an orderly stop":           {want: 0},
		"after a lost answer, and a stop": {unanswered: true, want: 1},
		"after a crash":                   {crash: true, want: 3},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				main := consumerOf("main", onlyEvents, "a")
				r.sink("a").set(failingWith(sink.NoBlame, c.unanswered))
				r.start(main)
				r.publish(3)
				pass(time.Minute)
				r.start(main)
				pass(time.Minute)
				files := r.disk.Files()
				must(t, r.stop())
				if !c.crash {
					files = r.disk.Files()
				}
				r.sink("a").set(failingWith(sink.Conflicts, false))
				r.restartOn(files, main)
				pass(time.Hour)
				if s := r.sinkReport(0); s.AlreadyHad != c.want || s.Backlog != 3-c.want || s.SetAside != 0 {
					t.Errorf("%+v", s)
				}
			})
		})
	}
}

func TestASecondGapLeavesOutWhatTheFirstMayHaveTold(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		main := consumerOf("main", onlyEvents, "a")
		main.MaxAge = time.Second
		r.sink("a").set(failingWith(sink.NoBlame, true))
		r.start(main)
		for _, n := range []int{2, 3, 4} {
			r.publish(n)
			pass(time.Minute)
		}
		r.sink("a").set(behaviour{})
		pass(time.Minute)
		r.wantStory("a", "gap:expired:2 gap:expired:7")
	})
}

func TestTheGapForALastRecordComesAfterAMinute(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.sink("a").set(behaviour{rejects: id("2")})
		r.start(consumerOf("main", onlyEvents, "a"))
		r.publish(2)
		pass(gapPatience - time.Second)
		r.wantStory("a", "1")
		pass(time.Second)
		r.wantStory("a", "1 gap:refused:1")
	})
}

func TestWhatABrokerTookBehindARefusalIsNotSentAgain(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(consumerOf("main", onlyEnters, "a"))
		r.publish(4)
		pass(time.Second)
		pipelined := refusing(id("2"))
		pipelined.pipelines = true
		r.sink("a").set(pipelined)
		pass(20 * time.Second)
		r.wantStory("a", "1 3 4")
		if s := r.sinkReport(0); s.SetAside != 1 || s.Backlog != 0 || s.Delivered != 3 {
			t.Errorf("%+v", s)
		}
	})
}

func TestARestartRepeatsNothingThatWasTakenBehindARefusal(t *testing.T) {
	for _, crash := range []bool{false, true} {
		bubble(t, func(t *testing.T, r *rig) {
			main := consumerOf("main", onlyEnters, "a")
			r.sink("a").set(behaviour{readyErr: errRefused})
			r.start(main)
			r.publish(4)
			pass(time.Second)
			pipelined := refusing(id("2"))
			pipelined.pipelines = true
			r.sink("a").set(pipelined)
			pass(4 * time.Second)
			r.wantStory("a", "1 3 4")

			files := r.disk.Files()
			must(t, r.stop())
			if !crash {
				files = r.disk.Files()
			}
			r.sink("a").set(behaviour{})
			r.restartOn(files, main)
			r.publish(1)
			pass(time.Minute)
			r.wantStory("a", "1 3 4 2 5")
			if left := r.store.Events.Values()[doneEarlyValue(r.senders[0].events)]; left != nil {
				t.Errorf("%s is still stored", left)
			}
		})
	}
}

func TestABadRecordBehindARateLimitBlocksNothing(t *testing.T) {
	for burst := 1; burst <= 3; burst++ {
		for _, events := range []int{1, 5} { // Only a live position can get behind a lone event.
			bubble(t, func(t *testing.T, r *rig) {
				server := refusing(id("1"))
				var fullAt time.Time // The server allows one request a second, and has its whole burst again by then.
				server.throttles = func() bool {
					owed := max(0, time.Until(fullAt))
					if owed > time.Duration(burst-1)*time.Second {
						return true
					}
					fullAt = time.Now().Add(owed + time.Second)
					return false
				}
				r.sink("a").set(server)
				r.start(consumerOf("main", onlyFixes|onlyEnters, "a"))
				r.publish(events)
				if events == 1 {
					r.drive(time.Minute)
				} else {
					pass(time.Minute)
				}
				r.wantGot("a", record.TypeEnter, series(2, events))
				if s := r.sinkReport(0); s.SetAside != 1 || s.Backlog != 0 {
					t.Errorf("burst %d, %d events: %+v", burst, events, s)
				}
			})
		}
	}
}

func TestARateLimitSetsNothingAsideAndStarvesNoFix(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var freeAt time.Time
		r.sink("a").set(behaviour{breaks: func(string) bool {
			if time.Now().Before(freeAt) {
				return true
			}
			freeAt = time.Now().Add(time.Minute)
			return false
		}})
		r.start(spooling(consumerOf("main", everything, "a")))
		r.offer(17)
		pass(3 * time.Hour)
		r.wantGot("a", record.TypeFix, series(1, 17))
		if s := r.sinkReport(0); s.SetAside != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestASoleSinkCountsEveryPositionThatItMissed(t *testing.T) {
	for _, fault := range []behaviour{{writeErr: errRefused}, {readyErr: errRefused}} {
		bubble(t, func(t *testing.T, r *rig) {
			r.sink("a").set(fault)
			r.start(consumerOf("main", onlyFixes, "a"))
			r.drive(time.Minute)
			if missed := r.sinkReport(0).Missed; missed != 600 {
				t.Errorf("it missed %d of 600", missed)
			}
		})
	}
}

// TestSkip uses a real folder, which is deleted first to show that its successor is watched too.
func TestSkip(t *testing.T) {
	dir, name := t.TempDir()+"/state", SinkName{"main", "a"}
	r := newRig(t)
	r.dir = dir
	r.watch = dir
	r.start(consumerOf("main", onlyEvents, "a"))
	if err := Skip(dir, name, sinktest.Patience); !errors.Is(err, ErrNotStuck) {
		t.Fatalf("of a sink that is well: %v", err)
	}
	sinktest.Until(t, "the folder to go", func() bool { return os.RemoveAll(dir) == nil })
	sinktest.Until(t, "the folder to be made again", func() bool {
		_, err := os.Stat(dir + "/gateway-id")
		return err == nil
	})

	r.sink("a").set(behaviour{breaks: func(line string) bool { return strings.Contains(line, id("1")) }})
	r.publish(2)
	sinktest.Until(t, "the sink to be down", func() bool { return r.sinkReport(0).Down })
	must(t, Skip(dir, name, sinktest.Patience))
	sinktest.Until(t, "the next event", func() bool { return r.story("a") == "gap:refused:1 2" })
	if kept, err := KeptIn(dir); err != nil || kept[name] != 1 {
		t.Errorf("%v are kept: %v", kept, err)
	}

	must(t, r.stop())
	if err := Skip(dir, name, time.Millisecond); !errors.Is(err, ErrNoAnswer) {
		t.Fatalf("with no daemon: %v", err)
	}
}

func TestTheGapForALastRecordThatAServerRefusesNeedsNoLaterEvent(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(refusing(id("1")))
		r.start(consumerOf("main", noStatuses, "a"))
		r.publish(1)
		r.drive(gapPatience)
		if got := r.sink("a").records(record.TypeGap); len(got) != 1 || !strings.Contains(r.story("a"), "gap:refused:1") {
			t.Errorf("the gaps are %+v", got)
		}
	})
}
