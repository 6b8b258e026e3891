package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim/loadtest"
)

func TestLoadtestUsesRealSinksOnlyWhenTold(t *testing.T) {
	config := tempFile(t, "gnssd.yaml", "consumers: [{name: a, latency_budget: 30s, emit: [fix], sinks: [{type: file, path: out}]}]")
	out, load := filepath.Join(filepath.Dir(config), "out"), []string{"loadtest", "--config", config, "--rate", "20", "--for", "200ms"}
	got := gnssd(t, nil, load...)
	if _, err := os.Stat(out); err == nil || !strings.Contains(got.stdout, "offered 4 = full 4") {
		t.Errorf("with stand-ins: %v, %+v", err, got)
	}
	if got := gnssd(t, nil, append(load, "--real-sinks")...); len(rig.Read(t, out)) != 4 {
		t.Errorf("with real sinks: %+v", got)
	}
}

func TestLoadtestFailsItsGate(t *testing.T) {
	got := gnssd(t, nil, "loadtest", "--rate", "200", "--burst", "100", "--for", "500ms", "--service", "100ms", "--json")
	var result loadtest.Result
	rig.Check(t, json.Unmarshal([]byte(got.stdout), &result))
	if c := result.Consumers[0]; got.code != 1 || result.Passed || c.Offered != 100 || c.ShedFraction < 0.5 || c.FirstShedS == nil {
		t.Errorf("%+v", got)
	}
}
