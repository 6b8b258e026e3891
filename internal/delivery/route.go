package delivery

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

// entersValue names the value that stores the last run's enterFilters.
const entersValue = "enters"

// TrackerState returns what has been published of the tracker's state, in this run or before.
func (o *Outbox) TrackerState() map[string][]byte {
	state := map[string][]byte{}
	for name, value := range o.store.Events.Values() {
		if key, ok := strings.CutPrefix(name, store.TrackerPrefix); ok {
			state[key] = value
		}
	}
	return state
}

// Publish stores changes to the tracker's state together with the events that led to them, and queues each event for the
// sinks that want it. It never waits. It keeps the changes' bytes, but no event.
func (o *Outbox) Publish(changes map[string][]byte, events []record.Event) {
	values := make(map[string][]byte, len(changes))
	for key, value := range changes {
		values[store.TrackerPrefix+key] = value
	}
	var additions []store.Addition
	for _, e := range events {
		additions = o.route(additions, e, everySender)
	}
	o.store.Events.Append(o.options.Clock(), values, additions...)
}

// route adds a record for each consumer that wants the event, addressed to those of its chosen sinks that can carry it.
func (o *Outbox) route(additions []store.Addition, e record.Event, chosen func(*sender) bool) []store.Addition {
	for _, c := range o.consumers {
		if !c.Wants(&e) {
			continue
		}
		var to []*store.Cursor
		for _, s := range c.senders {
			if s.types.Has(e.Type) && chosen(s) {
				to = append(to, s.events)
			}
		}
		if len(to) > 0 {
			own := e
			c.Address(&own)
			additions = append(additions, store.Addition{Data: own.Line().JSON, To: to, Age: heldSince(e.Read)})
		}
	}
	return additions
}

// Resume tells the sinks what they cannot know at this start. All get a gap if the log ended in damage. One that is new,
// or whose filter has widened, gets the standing enters that it has not had, so that it never sees an exit first.
// Call it once, before Run.
func (o *Outbox) Resume(standing []record.Event) {
	values := o.store.Events.Values()
	var additions []store.Addition
	if o.store.Events.Damaged() || values[store.DamageValue] != nil {
		o.options.OnStatus(record.Status{
			What: record.WhatStore, State: "warning", Time: time.Now(), Trouble: true,
			Detail: "the last run's events were not all stored whole, as after a power cut or a full disk; a gap stands for any that are lost",
		})
		additions = o.route(additions, uncountedGap(record.CauseOutbox), everySender)
	}

	var before enterFilters
	_ = json.Unmarshal(values[entersValue], &before) // Format 1 stored none.
	getsEnters := map[*sender]bool{}
	var enters []store.Addition
	for _, e := range standing {
		enters = o.route(enters, e, func(s *sender) bool {
			if before.passed(s, e.Zone) {
				return false
			}
			getsEnters[s] = true
			return true
		})
	}
	// A sink that is not new may once have had an enter for the same zone and missed its exit, so a gap comes first.
	additions = o.route(additions, uncountedGap(record.CauseRestart), func(s *sender) bool { return getsEnters[s] && s.hasHadEvents() })
	additions = append(additions, enters...)

	filters, _ := json.Marshal(o.enterFilters()) // Strings and numbers cannot fail.
	o.store.Events.Append(o.options.Clock(), map[string][]byte{entersValue: filters, store.DamageValue: nil}, additions...)
}

// enterFilters maps the id of each cursor that gets enters to the zone patterns of its consumer.
type enterFilters map[uint64][]string

func (o *Outbox) enterFilters() enterFilters {
	filters := enterFilters{}
	for _, s := range o.senders {
		if s.types.Has(record.TypeEnter) {
			filters[s.events.ID()] = s.consumer.Zones
		}
	}
	return filters
}

// passed reports whether these filters let the enters of a zone through to a sender. Where none were stored, that is
// assumed of every sender that is not new.
func (f enterFilters) passed(s *sender, zone string) bool {
	if f == nil {
		return s.hasHadEvents()
	}
	patterns, gotEnters := f[s.events.ID()]
	filter := config.Consumer{Zones: patterns}
	return gotEnters && filter.WantsZone(zone)
}

func (s *sender) hasHadEvents() bool { return s.events.Stats().Next > 0 }

func everySender(*sender) bool { return true }

// uncountedGap returns a gap that does not say how many events it stands for.
func uncountedGap(cause record.Cause) record.Event {
	return record.Event{Type: record.TypeGap, ID: "outbox-" + strings.ToLower(rand.Text()[:20]), Time: time.Now(), Cause: cause}
}

// Announce queues a status record for the consumer that it names, or for all of them. It never waits.
func (o *Outbox) Announce(status record.Status) {
	for _, s := range o.senders {
		if s.types.Has(record.TypeStatus) && (status.Consumer == "" || status.Consumer == s.consumer.Name) {
			own := status
			own.Consumer = s.consumer.Name
			own.Gateway = s.consumer.Gateway
			s.notify(own.Line())
		}
	}
}

// AnnounceHealth queues a health record for the consumers that emit it, in place of any that still waits. It never waits.
func (o *Outbox) AnnounceHealth(health record.Health) {
	for _, s := range o.senders {
		if s.types.Has(record.TypeHealth) {
			health.Consumer = s.consumer.Name
			health.Gateway = s.consumer.Gateway
			s.notify(health.Line())
		}
	}
}
