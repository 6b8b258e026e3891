package config

import (
	"testing"

	"github.com/gnssd/gnssd/internal/record"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, zone string
		want          bool
	}{
		{"site/gate*", "site/gate 2", true}, {"site/gate*", "other/gate", false}, {"site/*", "site/A/B", true},
		{"*/gate", "site/gate", true}, {"site/g[12]", "site/g2", true}, {"site/Dock [A]", "site/Dock [A]", true},
		{"site/gate", "site/gate2", false}, {"site/[", "site/a", false},
	} {
		if MatchesZone(c.pattern, c.zone) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestAConsumersEvents(t *testing.T) {
	c := mustLoad(t, "gateway: truck7\nconsumers: [{name: gate, emit: [enter, gap], zones: site/gate*}]").Consumers[0]
	equal(t, c.Wants(&record.Event{Type: record.TypeEnter, Zone: "site/gate1"}), true)
	equal(t, c.Wants(&record.Event{Type: record.TypeExit, Zone: "site/gate1"}), false)
	equal(t, c.Wants(&record.Event{Type: record.TypeEnter, Zone: "site/yard"}), false)

	shared := []string{"site/yard", "site/gate1"}
	gap := record.Event{Type: record.TypeGap, Inside: shared}
	equal(t, c.Wants(&gap), true)
	c.Address(&gap)
	equal(t, gap, record.Event{Type: record.TypeGap, Consumer: "gate", Gateway: "truck7", Inside: []string{"site/gate1"}})
	equal(t, shared, []string{"site/yard", "site/gate1"})
}
