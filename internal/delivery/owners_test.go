package delivery

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

// ownersIn reads a list of consumer/sink/URL. A name that begins with "webhook" is a default one.
func ownersIn(list string) (all []owner) {
	for each := range strings.FieldsSeq(list) {
		parts := strings.SplitN(each, "/", 3)
		all = append(all, newOwner(ofEvents, parts[0], webhookAt(parts[1], parts[2])))
	}
	return all
}

func webhookAt(name, address string) config.Sink {
	return config.Sink{
		Type: config.Webhook, Name: name, DefaultName: strings.HasPrefix(name, "webhook"), URL: config.Secret("https://" + address), Batch: 16,
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		what, former, present string
		want                  []int
	}{
		{"reordered", "m/a/1 m/b/2", "m/b/2 m/a/1", []int{1, 0}},
		{"sink renamed", "m/a/1", "m/z/1", []int{0}},
		{"consumer renamed", "m/a/1 m/b/2", "n/a/1 n/b/2", []int{0, 1}},
		{"both renamed", "m/a/1", "n/z/1", []int{0}},
		{"address corrected", "m/a/1", "m/a/2", []int{0}},
		{"default names shift", "m/webhook/1 m/webhook-2/2", "m/webhook/2", []int{1}},
		{"sink added in front", "m/webhook/1", "m/webhook/2 m/webhook-2/1", []int{-1, 0}},
		{"replaced by another", "m/webhook/1", "m/exec/2", []int{-1}},
		{"another consumer with the same kind of sink", "m/webhook/1", "n/webhook/2", []int{-1}},
		{"token renewed, newcomer in front", "m/webhook/a/old", "m/webhook/b m/webhook-2/A:443/new", []int{-1, 0}},
		{"and on another port", "m/webhook/a/old", "m/webhook/a:8443/old m/webhook-2/a/new", []int{-1, 0}},
		{"and on the same server", "m/webhook/u:old@a/in?old", "m/webhook/a/other m/webhook-2/u:new@a/in?new", []int{-1, 0}},
		{"and nothing tells the two apart", "m/webhook/a/old", "m/webhook/a/other m/webhook-2/a/new", []int{-1, -1}},
		{"token renewed, the sink in front removed", "m/webhook/a m/webhook-2/b/old", "m/webhook/b/new", []int{1}},
		{"tokens renewed, order changed", "m/webhook/a/1 m/webhook-2/b/1", "m/webhook/b/2 m/webhook-2/a/2", []int{1, 0}},
		{"tokens renewed on one server", "m/webhook/a/1 m/webhook-2/a/2", "m/webhook/a/3 m/webhook-2/a/4", []int{0, 1}},
		{"one of those two replaced", "m/webhook/a/1 m/webhook-2/a/2", "m/webhook/b m/webhook-2/a/3", []int{-1, 1}},
		{"token renewed, consumer renamed", "m/webhook/a/old", "n/webhook/a/new", []int{0}},
		{"a typed name comes before the server", "m/office/a/old", "m/office/b m/webhook/a/new", []int{0, -1}},
		{"host corrected", "m/webhook/a m/webhook-2/b", "m/webhook/c m/webhook-2/b", []int{0, 1}},
		{"host corrected, newcomer in front", "m/webhook/a", "m/webhook/b m/webhook-2/c", []int{-1, -1}},
		{"host corrected, the sink in front removed", "m/webhook/a m/webhook-2/b", "m/webhook/c", []int{-1}},
		{"two could be the same", "m/a/1", "n/a/1 o/a/1", []int{-1, -1}},
		{"one of two that share a destination is renamed", "m/a/1 n/a/1", "m/a/1 o/a/1", []int{0, 1}},
	} {
		former := ownersIn(c.former)
		for i, o := range former {
			former[i] = ownerOf(o.label())
		}
		if got := match(former, ownersIn(c.present)); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, not %v", c.what, got, c.want)
		}
	}
}

func TestALabelWithNoServerGoesToNoSinkThatMayBeAnother(t *testing.T) {
	released := ownerOf(`"events" "m" "webhook" "b9356edd2c037155"`) // as gnssd wrote it for https://a/old before it stored servers
	for present, want := range map[string][]int{
		"m/webhook/b m/webhook-2/a/old": {-1, 0},
		"m/webhook/a/new":               {0},
		"m/webhook/b m/webhook-2/a/new": {-1, -1},
	} {
		if got := match([]owner{released}, ownersIn(present)); !slices.Equal(got, want) {
			t.Errorf("%s: %v, not %v", present, got, want)
		}
	}
}

// A setter gives a sink one of the keys that pick an account or a topic at its destination.
type setter func(c *config.Sink, value string)

var recipientKeys = map[string]setter{
	"username":  func(c *config.Sink, value string) { c.Username = value },
	"client_id": func(c *config.Sink, value string) { c.ClientID = value },
	"cert_file": func(c *config.Sink, value string) { c.CertFile = value },
	"format":    func(c *config.Sink, value string) { c.Format = format.Name(value) },
	"headers": func(c *config.Sink, value string) {
		c.Headers = []config.Header{{Name: "Authorization", Value: config.Secret(value)}}
	},
	"body": func(c *config.Sink, value string) {
		c.Body = &format.Body{}
		c.Body.AddText(value)
		for _, name := range format.BlankNames() {
			c.Body.AddBlank(name)
		}
	},
}

// atOneURL reads a list of consumer/value, for unnamed sinks that differ only in what set does with the value.
func atOneURL(list string, set setter) (all []owner) {
	listed := map[string]int{}
	for each := range strings.FieldsSeq(list) {
		consumer, value, _ := strings.Cut(each, "/")
		listed[consumer]++
		c := webhookAt("webhook", "a")
		if listed[consumer] > 1 {
			c.Name = fmt.Sprint("webhook-", listed[consumer])
		}
		set(&c, value)
		all = append(all, newOwner(ofEvents, consumer, c))
	}
	return all
}

func TestSinksAtOneURLKeepTheirOwnBacklogs(t *testing.T) {
	for _, c := range []struct {
		what, former, present string
		want                  []int
	}{
		{"newcomer in front", "m/old", "m/new m/old", []int{-1, 0}},
		{"and the consumer renamed", "m/old", "n/new n/old", []int{-1, 0}},
		{"moved to another consumer, newcomer in its place", "m/old", "m/new n/other n/old", []int{-1, -1, 0}},
		{"reordered", "m/1 m/2", "m/2 m/1", []int{1, 0}},
		{"the sink in front removed", "m/1 m/2", "m/2", []int{1}},
		{"token renewed", "m/old", "m/renewed", []int{0}},
		{"both tokens renewed", "m/1 m/2", "m/3 m/4", []int{0, 1}},
		{"token renewed, newcomer in front", "m/old", "m/new m/renewed", []int{-1, -1}},
	} {
		for key, set := range recipientKeys {
			former := atOneURL(c.former, set)
			for i, o := range former {
				former[i] = ownerOf(o.label())
			}
			if got := match(former, atOneURL(c.present, set)); !slices.Equal(got, c.want) {
				t.Errorf("%s, by %s: %v, not %v", c.what, key, got, c.want)
			}
		}
	}
}

func TestALabelWithNoRecipientGoesToNoSinkThatMayBeAnother(t *testing.T) {
	for _, c := range []struct {
		former, present string
		want            []int
	}{
		{"m/old", "m/old", []int{0}},
		{"m/old", "n/old", []int{0}},
		{"m/1 m/2 n/1 n/2", "m/1 m/2 n/1 n/2", []int{0, 1, 2, 3}},
		{"m/old", "m/new m/old", []int{-1, -1}},
	} {
		former := atOneURL(c.former, recipientKeys["body"])
		for i, o := range former {
			former[i] = ownerOf(fmt.Sprintf("%q %q %q %q %q %q false", o.reads, o.consumer, o.sink, o.destination, o.endpoint, o.server))
		}
		if got := match(former, atOneURL(c.present, recipientKeys["body"])); !slices.Equal(got, c.want) {
			t.Errorf("%s, then %s: %v, not %v", c.former, c.present, got, c.want)
		}
	}
}

func TestAPasswordLeavesNoTraceAndLetsNoNewcomerIn(t *testing.T) {
	password := func(c *config.Sink, value string) { c.Password = config.Secret(value) }
	former := atOneURL("m/old", password)
	present := atOneURL("m/new m/old", password)
	if former[0].label() != present[0].label() {
		t.Errorf("the label depends on the password: %s, %s", former[0].label(), present[0].label())
	}
	if got := match(former, present); !slices.Equal(got, []int{-1, -1}) {
		t.Errorf("matched %v", got)
	}
}

func TestALabelHoldsNoSecret(t *testing.T) {
	c := webhookAt("webhook", "secret:secret@secret/secret?secret")
	for _, set := range recipientKeys {
		set(&c, "secret")
	}
	if label := newOwner(ofEvents, "m", c).label(); strings.Contains(label, "secret") {
		t.Error(label)
	}
}

func TestANewcomerNeverGetsABacklogByItsDefaultName(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.openSink = func(_ *config.Consumer, c config.Sink) (sink.Sink, error) {
			return r.sink(strings.TrimPrefix(c.URL.Reveal(), "https://")), nil
		}
		start := func(sinks ...config.Sink) {
			main := consumerOf("main", onlyEvents)
			main.Sinks = sinks
			r.start(main)
			pass(time.Minute)
		}
		r.sink("old").set(behaviour{writeErr: errRefused})
		start(webhookAt("webhook", "old"))
		r.publish(3)

		start(webhookAt("office", "other"))
		for range 2 {
			start(webhookAt("office", "other"), webhookAt("webhook", "newcomer"))
			if warnings := r.store.Report().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "name: webhook-removed ") {
				t.Errorf("warnings: %q", warnings)
			}
		}

		advised := webhookAt("webhook-removed", "rescue")
		advised.DefaultName = false
		start(webhookAt("office", "other"), webhookAt("webhook", "newcomer"), advised)
		r.wantGot("newcomer", record.TypeEnter, nil)
		r.wantGot("rescue", record.TypeEnter, series(1, 3))
	})
}

func TestRequestsFollowSinksThatExchangeNames(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.dir = t.TempDir()
		before := consumerOf("main", onlyEvents, "a", "b")
		r.start(before)
		a, b := SinkName{"main", "a"}, SinkName{"main", "b"}
		must(t, r.stop())
		var file bytes.Buffer
		for i, name := range []SinkName{a, b} {
			event := enter(i + 1)
			must(t, setAsideLine{SinkName: name, Record: event.Append(nil), Queued: r.clock()}.writeTo(&file))
			_, err := Request{SinkName: name, Discard: name == b}.Leave(r.dir)
			must(t, err)
		}
		must(t, os.WriteFile(filepath.Join(r.dir, store.SetAsideFile), file.Bytes(), 0o600))

		after := consumerOf("main", onlyEvents, "a", "b")
		after.Sinks[0].Name, after.Sinks[1].Name = "b", "a"
		if got := RenamedIn(r.dir, []config.Consumer{after}); got[a] != b || got[b] != a {
			t.Errorf("renamed: %v", got)
		}
		r.start(after)
		pass(time.Minute)
		r.wantStory("a", "1:resent")
		r.wantStory("b", "")
		if kept := r.setAside.kept(); len(kept) != 0 {
			t.Errorf("kept: %v", kept)
		}
	})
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
