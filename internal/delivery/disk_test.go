package delivery

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// In these tests a model tracker enters and leaves a few zones. An event's id is its run and its number, and the state
// holds the count and the open visits, so that a step which is undone and made again is a different one.

var (
	modelSinks = []string{"quick", "slow"}
	model      = consumerOf("main", onlyEvents, modelSinks...)
	// rare keeps a few records in segments that the others have left, so that those are thinned.
	rare = config.Consumer{Name: "rare", Types: onlyEnters, Zones: []string{"z0"}, Sinks: consumerOf("", 0, "away").Sinks}
)

func (r *rig) startModel(files map[string][]byte) {
	r.settings.MaxBytes = 1 << 16 // for short segments; no backlog here reaches it
	r.sink("away").set(behaviour{readyErr: errRefused})
	r.restartOn(files, model, rare)
}

func (r *rig) modelCount() int {
	count, _ := strconv.Atoi(string(r.TrackerState()["count"])) // 0 if there is none
	return count
}

func (r *rig) modelStep(run string, random *rand.Rand) {
	state, count := r.TrackerState(), r.modelCount()
	changes := map[string][]byte{}
	var events []record.Event
	for _, n := range random.Perm(6)[:1+random.IntN(2)] {
		count++
		e := eventIn(count, record.TypeEnter, fmt.Sprint("z", n))
		if e.ID, changes[e.Zone] = fmt.Sprint(run, "-", count), []byte("open"); state[e.Zone] != nil {
			e.Type, changes[e.Zone] = record.TypeExit, nil
		}
		events = append(events, e)
	}
	changes["count"] = []byte(strconv.Itoa(count))
	r.Publish(changes, events)
}

// runModel makes steps while one sink's link comes and goes.
func (r *rig) runModel(random *rand.Rand, steps int) {
	for range steps {
		if random.IntN(8) == 0 {
			r.sink("slow").set(behaviour{takes: 2, writeErr: []error{nil, errRefused}[random.IntN(2)]})
		}
		r.modelStep("a", random)
		pass(time.Duration(random.IntN(1500)) * time.Millisecond)
	}
}

// crash is what a disk and the sinks hold at one moment.
type crash struct {
	files map[string][]byte
	got   map[string][]string
}

func (r *rig) crashWith(files map[string][]byte) crash {
	c := crash{files: files, got: map[string][]string{}}
	for _, name := range modelSinks {
		c.got[name] = r.sink(name).lines()
	}
	return c
}

// carryOn starts a gateway after the crash, makes more steps, and checks what its sinks have had in all.
func (c crash) carryOn(t *testing.T, random *rand.Rand, lossless bool) {
	t.Helper()
	r := newRig(t)
	for name, lines := range c.got {
		r.sink(name).got = lines
	}
	r.startModel(c.files)
	for range 4 {
		r.modelStep("b", random)
	}
	pass(time.Second)
	for _, name := range modelSinks {
		if err := checkPromise(r.sink(name).records(""), r.modelCount(), lossless); err != nil {
			t.Fatalf("%s: %v in %s", name, err, r.story(name))
		}
	}
	must(t, r.stop())
}

// checkPromise checks that events came in order and alternate per zone, and that a gap stands wherever some are missing.
// If lossless, not even a gap excuses anything.
func checkPromise(got []fields, count int, lossless bool) error {
	seen, inside := map[string]fields{}, map[string]bool{}
	last, lost, gapped, everGapped := 0, 0, false, false
	for _, e := range got {
		if first, again := seen[e.ID]; again && first != e {
			return fmt.Errorf("two events have the id %s", e.ID)
		} else if again {
			continue
		}
		if seen[e.ID] = e; e.Type == "gap" {
			if !lossless {
				gapped, everGapped, lost = true, true, lost+e.Lost
				if clear(inside); e.Lost == 0 {
					lost = math.MaxInt32
				}
			}
			continue
		}
		n, _ := strconv.Atoi(e.ID[2:])
		if n != last+1 && (!gapped || n-last-1 > lost) {
			return fmt.Errorf("%s follows %d with no gap for the rest", e.ID, last)
		}
		if was, known := inside[e.Zone]; was == (e.Type == "enter") && (known || !everGapped) {
			return fmt.Errorf("%s is out of turn", e.ID)
		}
		inside[e.Zone], last, lost, gapped = e.Type == "enter", n, 0, false
	}
	if last != count {
		return fmt.Errorf("the last event is %d, not %d", last, count)
	}
	return nil
}

func TestAPowerCutAtEveryWriteUndoesNothingThatASinkHasSeen(t *testing.T) {
	for seed := range fewerIfShort(3) {
		bubble(t, func(t *testing.T, r *rig) {
			var mu sync.Mutex
			var crashes []crash
			random, cuts := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
			r.settings.MaxBytes = 1 << 16
			r.sink("away").set(behaviour{readyErr: errRefused})
			r.disk.SetSyncTime(time.Millisecond) // in which a sender that did not wait would deliver
			r.disk.OnChange = func() {
				mu.Lock()
				defer mu.Unlock()
				if c := r.crashWith(nil); len(crashes) < 1000 {
					c.files = r.disk.Cut(cuts)
					crashes = append(crashes, c)
				}
			}
			for range 2 {
				r.start(model, rare)
				r.runModel(random, 30)
			}
			must(t, r.stop())
			for _, c := range crashes {
				c.carryOn(t, random, true)
			}
			t.Logf("%d cuts", len(crashes))
		})
	}
}

func TestAKillUndoesNothingEvenWithSyncAfter(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(3, 3))
		r.settings.Sync = config.SyncAfter
		r.startModel(nil)
		r.disk.SetSyncTime(5 * time.Millisecond)
		pass(time.Second)
		for range 20 {
			r.modelStep("a", random)
			pass(0)
			if got := len(r.sink("quick").lines()); got != r.modelCount() {
				t.Fatalf("%d of %d events left before the sync", got, r.modelCount())
			}
			r.crashWith(r.disk.Files()).carryOn(t, random, true)
		}
		if s := r.Store(); s.Unjournaled != 0 || len(s.Warnings) != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestADiskThatFillsAtAnyByte(t *testing.T) {
	for seed := range fewerIfShort(120) {
		bubble(t, func(t *testing.T, r *rig) {
			random := rand.New(rand.NewPCG(seed, 4))
			r.startModel(nil)
			r.runModel(random, 1+random.IntN(8))
			r.disk.SetRoom(random.IntN(3000))
			r.runModel(random, 20)
			if got := len(r.sink("quick").lines()); got != r.modelCount() || r.Store().Error == "" {
				t.Fatalf("%d of %d events came: %+v", got, r.modelCount(), r.Store())
			}
			pass(retryWithin)
			mended := seed%2 == 0
			if mended {
				r.disk.SetRoom(math.MaxInt)
				pass(retryWithin)
				r.wantSaid(record.WhatStore, "failed", "ok")
			}
			if err := r.stop(); (err == nil) != mended {
				t.Fatalf("the stop gave %v", err)
			}
			r.crashWith(r.disk.Files()).carryOn(t, random, mended)
		})
	}
}

const retryWithin = 6 * time.Second

func TestAStopOnAFullDiskCountsWhatIsLost(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(main)
		r.publish(2)
		pass(time.Second)
		r.disk.SetRoom(0)
		r.publish(3)
		r.offer(4)
		if err := r.stop(); err == nil || !strings.Contains(err.Error(), "3 undelivered events and 4 spooled fixes are lost") {
			t.Errorf("the stop gave %v", err)
		}
		r.sink("a").set(behaviour{})
		r.restartOn(r.disk.Files(), main)
		pass(time.Second)
		r.wantStory("a", "1 2 gap:outbox:0")
	})
}

func TestMemoryIsBoundedWhileTheDiskIsFull(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{readyErr: errRefused})
		r.start(consumerOf("main", onlyEvents, "a"))
		r.publish(2)
		pass(time.Second)
		r.disk.SetRoom(0)
		r.publish(1)
		pass(0)
		r.publish(20_000)
		lost := int(r.sinkReport(0).Lost)
		r.disk.SetRoom(math.MaxInt)
		pass(retryWithin)
		r.start(consumerOf("main", onlyEvents, "a"))
		r.sink("a").set(behaviour{})
		pass(time.Minute)
		want := fmt.Sprintf("1 2 gap:outbox:%d %d ", lost, lost+3)
		if story := r.story("a"); lost == 0 || !strings.HasPrefix(story, want) || !strings.HasSuffix(story, " 20003") {
			t.Errorf("got %.60s..., not %s...", story, want)
		}
	})
}

func TestAFlippedByteAnywhereCostsAGapAtMost(t *testing.T) {
	stride := 40
	if testing.Short() {
		stride = 400
	}
	for _, clean := range []bool{true, false} {
		bubble(t, func(t *testing.T, r *rig) {
			random := rand.New(rand.NewPCG(5, 5))
			r.startModel(nil)
			r.runModel(random, 5)
			for range 15 {
				r.sink("slow").set(behaviour{writeErr: errRefused})
				r.modelStep("a", random)
				pass(time.Duration(random.IntN(1200)) * time.Millisecond)
			}
			if clean {
				must(t, r.stop())
			}
			sound := r.crashWith(r.disk.Files())
			for _, name := range slices.Sorted(maps.Keys(sound.files)) {
				for at := 0; at < len(sound.files[name]) && name != "gateway-id"; at += 1 + random.IntN(stride) {
					c := crash{files: maps.Clone(sound.files), got: map[string][]string{}}
					for sink, lines := range sound.got {
						c.got[sink] = slices.Clone(lines)
					}
					c.files[name] = slices.Clone(c.files[name])
					c.files[name][at] ^= 1 << random.IntN(8)
					c.carryOn(t, random, false)
				}
			}
		})
	}
}

func TestASlowDiskHoldsUpNoEventForLong(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.start(consumerOf("main", onlyEvents, "a"))
		pass(time.Second)
		r.disk.SetSyncTime(time.Minute)
		r.publish(1)
		pass(249 * time.Millisecond)
		r.wantStory("a", "")
		pass(time.Millisecond)
		r.wantStory("a", "1")
		r.publish(1)
		pass(0)
		if r.wantStory("a", "1 2"); r.Store().Unjournaled != 2 || len(r.Store().Warnings) != 1 {
			t.Errorf("%+v", r.Store())
		}
		r.disk.SetSyncTime(0)
		pass(2 * time.Minute)
		if r.wantSaid(record.WhatStore, "warning", "failed", "ok"); len(r.Store().Warnings) != 0 {
			t.Errorf("%+v", r.Store())
		}
	})
}

func TestADeletedFolderIsMadeAgainAndItsBacklogGetsAGap(t *testing.T) {
	for _, idle := range []time.Duration{0, time.Minute} {
		bubble(t, func(t *testing.T, r *rig) {
			main := consumerOf("main", onlyEvents, "well", "away")
			r.dir = t.TempDir()
			r.sink("away").set(behaviour{full: true})
			r.start(main)
			r.publish(2)
			pass(time.Second)
			gateway := r.store.GatewayID()
			must(t, os.RemoveAll(r.dir))
			if pass(idle); idle > 0 && len(r.Store().Warnings) != 1 {
				t.Errorf("%+v", r.Store())
			}
			r.publish(1)
			pass(time.Second)
			r.wantStory("well", "1 2 3")

			r.start(main)
			r.sink("away").set(behaviour{})
			pass(time.Second)
			if r.wantStory("away", "gap:outbox:2 3"); r.modelCount() != 3 || r.store.GatewayID() != gateway {
				t.Errorf("the state is %q", r.TrackerState())
			}
		})
	}
}

func TestABacklogThatIsLeftBehindKeepsLittleMoreThanItself(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.settings.MaxBytes = 1 << 18
		r.sink("away").set(behaviour{readyErr: errRefused})
		r.sink("removed").set(behaviour{readyErr: errRefused})
		r.start(consumerOf("main", onlyEvents, "well", "removed"), rare)
		r.publish(3)
		r.start(consumerOf("main", onlyEvents, "well"), rare)
		var want []int
		for range 40 {
			r.Publish(nil, []record.Event{eventIn(-r.published, record.TypeEnter, "z0")})
			want = append(want, -r.published)
			r.publish(100)
			pass(time.Second)
		}
		if size := r.Store().Bytes; size > 100<<10 {
			t.Errorf("43 events keep %d bytes", size)
		}
		r.start(consumerOf("main", onlyEvents, "well", "removed"), rare)
		r.sink("away").set(behaviour{})
		r.sink("removed").set(behaviour{})
		pass(time.Minute)
		r.wantGot("away", record.TypeEnter, want)
		r.wantStory("removed", "1 2 3")
	})
}
