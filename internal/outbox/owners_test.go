package outbox

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestMatch(t *testing.T) {
	owners := func(list string) (all []owner) {
		for each := range strings.FieldsSeq(list) {
			parts := strings.Split(each, "/")
			all = append(all, ownerOf(owner{ofEvents, parts[0], parts[1], parts[2]}.label()))
		}
		return all
	}
	for _, c := range []struct {
		what, former, present string // consumer/sink/destination
		want                  []int
	}{
		{"reordered", "m/a/1 m/b/2", "m/b/2 m/a/1", []int{1, 0}},
		{"sink renamed", "m/a/1", "m/z/1", []int{0}},
		{"consumer renamed", "m/a/1 m/b/2", "n/a/1 n/b/2", []int{0, 1}},
		{"both renamed", "m/a/1", "n/z/1", []int{0}},
		{"address corrected", "m/a/1", "m/a/2", []int{0}},
		{"default names shift", "m/file/1 m/file-2/2", "m/file/2", []int{1}},
		{"sink added in front", "m/file/1", "m/file/2 m/file-2/1", []int{-1, 0}},
		{"replaced by another", "m/webhook/1", "m/exec/2", []int{-1}},
		{"another consumer with the same kind of sink", "m/exec/1", "n/exec/2", []int{-1}},
		{"two could be the same", "m/a/1", "n/a/1 o/a/1", []int{-1, -1}},
		{"one of two that share a destination is renamed", "m/a/1 n/a/1", "m/a/1 o/a/1", []int{0, 1}},
	} {
		if got := match(owners(c.former), owners(c.present)); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, not %v", c.what, got, c.want)
		}
	}
}

func TestARenamedConsumerKeepsItsBacklogAndIsNotNew(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.start(spooling(consumerOf("main", noStatuses, "a")))
		r.publish(3)
		r.offer(3)
		must(t, r.stop())
		r.standing = []record.Event{enter(99)}

		r.sink("a").set(behaviour{})
		r.start(spooling(consumerOf("fleet", noStatuses, "a")), consumerOf("added", onlyEvents, "b"), consumerOf("map", onlyFixes, "c"))
		r.publish(1)
		pass(time.Second)
		r.wantGot("a", record.TypeEnter, series(1, 4))
		r.wantGot("a", record.TypeFix, series(1, 3))
		r.wantGot("b", record.TypeEnter, []int{99, 4})
		r.wantGot("c", record.TypeEnter, nil)
		r.wantSaid(record.WhatStore)
	})
}

func TestABacklogIsKeptUntilASinkClaimsIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("gone").set(behaviour{writeErr: errRefused})
		r.start(spooling(consumerOf("main", noStatuses, "gone", "drained")))
		r.publish(3)
		r.offer(4)

		for range 2 {
			r.start(consumerOf("main", noStatuses, "other"))
			r.publish(1)
			pass(time.Minute)
			warnings := r.store.Report().Warnings
			slices.Sort(warnings)
			if len(warnings) != 2 || !strings.Contains(warnings[0], "events (3) is kept for sink gone of consumer main") ||
				!strings.Contains(warnings[1], "fixes (4)") || !strings.Contains(warnings[1], "policy: spool") {
				t.Errorf("warnings: %q", warnings)
			}
		}

		cured := spooling(consumerOf("main", noStatuses, "other", "gone"))
		cured.Sinks[1].Path = "rescue"
		r.start(cured)
		pass(time.Minute)
		r.wantGot("rescue", record.TypeEnter, series(1, 3))
		r.wantGot("rescue", record.TypeFix, series(1, 4))
		r.wantGot("other", record.TypeEnter, series(4, 5))
		if warnings := r.store.Report().Warnings; len(warnings) != 0 {
			t.Errorf("warnings: %q", warnings)
		}
	})
}
