package main

import (
	"os"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

func TestCheckWarnsOfWhatHasNoEffect(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	site := rig.WriteLayer(t, folder+"/site.geojson",
		rig.With(rig.Box("bay", 0, 0, 9, 9), `"watch":"1m"`), rig.With(rig.Box("gate", 20, 0, 29, 9), `"aproach_m":50`))
	for _, c := range []struct{ zones, yaml, want string }{
		{site, "consumers: [{emit: [event, alarm]}]", ""},
		{site, "consumers: [{emit: [event]}]", "has a watch"},
		{site, "consumers: [{emit: [alarm], zones: [site/gate]}]", "emits alarm"},
		{site, "consumers: [{emit: [alarm, approach]}]", "emits approach"},
		{folder, "consumers: [{emit: [alarm, approach]}]", ""},
		{site, "consumers: [{emit: [alarm, dwell, overspeed]}]\ngeofence: {dwell: 5m}", "emits overspeed"},
		{site, "consumers: [{emit: [alarm, dwell, overspeed]}]\ngeofence: {speed_limit: 9 kn}", "emits dwell"},
	} {
		got := gnssd(t, nil, "check", "--config", tempFile(t, "gnssd.yaml", c.yaml), "--zones", c.zones)
		others := strings.Replace(got.stdout, `warning: layer site: zone "gate" has the property "aproach_m"`, "", 1)
		if got.code != 0 || others == got.stdout || !strings.Contains(others, c.want) || strings.Count(others, "warning") != min(1, len(c.want)) {
			t.Errorf("%q: %+v; want %q", c.yaml, got, c.want)
		}
	}
}

func TestCheckSaysWhereRecordsGo(t *testing.T) {
	t.Parallel()
	config := tempFile(t, "gnssd.yaml", `consumers: [{sample: 10s, sinks: [{type: webhook, url: "http://u:hush@127.0.0.1:1/hush?hush"}]}]`)
	got := gnssd(t, nil, "check", "--config", config)
	if !strings.Contains(got.stdout, "to webhook (127.0.0.1:1)") || strings.Contains(got.stdout, "hush") || strings.Contains(got.stdout, "capacity") {
		t.Errorf("%+v", got)
	}
	if got := gnssd(t, nil, "check", "--config", config, "--verbose"); !strings.Contains(got.stdout, "capacity") {
		t.Errorf("%+v", got)
	}
}

func TestStateInMemoryIsWarnedOf(t *testing.T) {
	t.Parallel()
	memory, err := os.MkdirTemp("/dev/shm", "gnssd-test-") //nolint:usetesting // it must be in memory
	rig.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(memory) })
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	rig.Check(t, os.Symlink(memory, d.Path("state")))

	got := gnssd(t, nil, "check", "--config", d.Path("gnssd.yaml"))
	if got.code != 0 || !strings.Contains(got.stderr, "warning: state_dir") || !strings.HasSuffix(got.stdout, "ok\n") {
		t.Errorf("check: %+v", got)
	}
	d.Start()
	rig.Until(t, "health and the log to warn", func() bool {
		h := d.Health()
		return h.Status == status.Warn && strings.Contains(strings.Join(h.Reasons, " "), "in memory") && strings.Contains(d.Log(), "in memory")
	})
	d.Stop()
}
