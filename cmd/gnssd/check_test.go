package main

import (
	"os"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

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
