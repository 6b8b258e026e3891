package delivery

import (
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestOnlyTheLatestHealthWaitsAndNoFloodOfStatusesPushesItOut(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.sink("a").set(behaviour{writeErr: errRefused})
		r.start(consumerOf("main", record.TypesOf(record.TypeHealth, record.TypeStatus), "a"), consumerOf("usual", everything, "b"))
		for _, version := range []string{"old", "older", "latest"} {
			r.AnnounceHealth(record.Health{Version: version})
			pass(time.Minute)
		}
		for range 2 * maxStatuses {
			r.Announce(record.Status{What: record.WhatLadder, State: "full"})
		}
		r.sink("a").set(behaviour{})
		pass(time.Minute)
		got := r.sink("a").records(record.TypeHealth)
		if len(got) != 1 || got[0].Consumer != "main" || !strings.Contains(r.sink("a").lines()[0], `"version":"latest"`) {
			t.Errorf("got %+v", got)
		}
		r.wantGot("b", record.TypeHealth, nil)
	})
}
