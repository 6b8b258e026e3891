package daemon

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/spatial"
)

func TestTheRecorderNotesTheZonesThatAFixMet(t *testing.T) {
	dir, line, cfg := t.TempDir(), rig.NewLine(t), config.Default()
	cfg.Receiver.Device, cfg.Receiver.Baud = line.Path, 115200
	cfg.StateDir, cfg.HTTP.Listen = filepath.Join(dir, "state"), "127.0.0.1:0"
	cfg.Recorder.Dir = filepath.Join(dir, "tape")
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	rig.Check(t, err)
	defer stdout.Close()
	log, err := NewLog(io.Discard, "info")
	rig.Check(t, err)
	defer log.Close()
	d, err := New(t.Context(), Options{Config: cfg, Stdout: stdout, Log: log, OpenSink: sink.Open})
	rig.Check(t, err)

	// The reload falls after the pipeline has taken a fix, and before the recorder has.
	const lastWithOldZones = 3
	reloaded, err := spatial.NewIndex(nil, "late")
	rig.Check(t, err)
	handler := d.readerHandler()
	handler.Fix = func(f *gnss.Fix) {
		d.flow.Offer(f)
		if f.Seq == lastWithOldZones {
			d.onZones(reloaded)
		}
		d.onJudgedFix(f)
	}
	d.reader, err = reader.New(d.readerOptions(), handler)
	rig.Check(t, err)
	stop := start(func(ctx context.Context) {
		if err := d.Run(ctx); err != nil {
			t.Error(err)
		}
	})
	defer stop()
	rig.Until(t, "the port to be opened and flushed", func() bool { return d.Health().Receiver.Baud > 0 })
	drive := rig.NewDrive(0, rig.At(0, 0))
	line.Pour(drive.Epochs(0, 2, time.Second))
	rig.Until(t, "the bytes of a first segment", func() bool { return d.Health().Receiver.Fixes == 2 })
	line.Pour(drive.Epochs(2, 8, time.Second))
	rig.Until(t, "the fixes", func() bool { return d.Health().Receiver.Fixes == 8 })
	stop()

	segments, _ := filepath.Glob(filepath.Join(cfg.Recorder.Dir, "*-"+recorder.Fingerprint(reloaded)+".rec"))
	if len(segments) == 0 {
		t.Fatal("nothing was recorded with the new zones")
	}
	file, err := os.Open(segments[0])
	rig.Check(t, err)
	defer file.Close()
	first, err := recorder.NewScanner(bufio.NewReader(file)).Next()
	rig.Check(t, err)
	if first.Bookmark == nil {
		t.Error("the second segment has no bookmark")
	}
	if got := int(first.FixesBefore) + first.ZonesAfter; got != lastWithOldZones {
		t.Errorf("%d fixes are recorded as having met the old zones, and %d did", got, lastWithOldZones)
	}
}
