package daemon

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/rig"
)

func TestReplacedZonesAreLetGo(t *testing.T) {
	dir, line, cfg := t.TempDir(), rig.NewLine(t), config.Default()
	layer := rig.WriteLayer(t, filepath.Join(dir, "site.geojson"), rig.Box("old", -9, -9, 9, 9))
	cfg.Receiver.Device, cfg.Receiver.Baud = line.Path, 115200
	cfg.StateDir, cfg.HTTP.Listen = filepath.Join(dir, "state"), "127.0.0.1:0"
	cfg.Layers = []config.ZoneSource{{Path: layer}}
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	rig.Check(t, err)
	defer stdout.Close()
	log, err := NewLog(io.Discard, "info")
	rig.Check(t, err)
	defer log.Close()
	d, err := New(t.Context(), Options{Config: cfg, Stdout: stdout, Log: log, OpenSink: sink.Open})
	rig.Check(t, err)
	defer start(func(ctx context.Context) {
		if err := d.Run(ctx); err != nil {
			t.Error(err)
		}
	})()

	drive, sent := rig.NewDrive(0, rig.At(0, 0)), 0
	driveUntil := func(what string, holds func() bool) {
		rig.Until(t, what, func() bool {
			line.Send(drive.Epochs(sent, sent+1, time.Second))
			sent++
			return holds()
		})
	}
	driveUntil("the enter", func() bool { return d.Health().Tracker.Enters == 1 })
	first := weak.Make(d.flow.Index())
	rig.WriteLayer(t, layer, rig.Box("new", -9, -9, 9, 9))
	driveUntil("the first index to be collected", func() bool {
		runtime.GC()
		return first.Value() == nil
	})
}
