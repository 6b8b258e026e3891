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

// entersValue names the stored map from the id of each cursor that gets enters to its zone patterns.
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
		additions = o.route(additions, e, func(*sender) bool { return true })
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
			additions = append(additions, store.Addition{Data: own.Line().JSON, To: to})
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
		additions = o.route(additions, uncountedGap(record.CauseOutbox), func(*sender) bool { return true })
	}

	var before map[uint64][]string
	_ = json.Unmarshal(values[entersValue], &before) // format 1 has none
	isOld := func(s *sender) bool { return s.events.Stats().Next > 0 }
	untold := map[*sender]bool{}
	var enters []store.Addition
	for _, e := range standing {
		enters = o.route(enters, e, func(s *sender) bool {
			patterns, gotEnters := before[s.events.ID()]
			told := gotEnters && (&config.Consumer{Zones: patterns}).WantsZone(e.Zone) || before == nil && isOld(s)
			untold[s] = untold[s] || !told
			return !told
		})
	}
	// An old sink may have had an enter for the same zone, and missed its exit.
	additions = o.route(additions, uncountedGap(record.CauseRestart), func(s *sender) bool { return untold[s] && isOld(s) })

	now := map[uint64][]string{}
	for _, s := range o.senders {
		if s.types.Has(record.TypeEnter) {
			now[s.events.ID()] = s.consumer.Zones
		}
	}
	encoded, _ := json.Marshal(now) // strings and numbers cannot fail
	o.store.Events.Append(o.options.Clock(), map[string][]byte{entersValue: encoded, store.DamageValue: nil}, append(additions, enters...)...)
}

func uncountedGap(cause record.Cause) record.Event {
	return record.Event{Type: record.TypeGap, ID: "outbox-" + strings.ToLower(rand.Text()[:20]), Time: time.Now(), Cause: cause}
}

// Announce queues a status record for the consumer that it names, or for all of them. It never waits.
func (o *Outbox) Announce(status record.Status) {
	for _, s := range o.senders {
		if s.types.Has(record.TypeStatus) && (status.Consumer == "" || status.Consumer == s.consumer.Name) {
			own := status
			own.Consumer, own.Gateway = s.consumer.Name, s.consumer.Gateway
			s.notify(own.Line())
		}
	}
}
