package daemon

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/status"
)

func (d *Daemon) openRecorder(context.Context) error {
	c := d.Config.Recorder
	if c.Dir == "" {
		return nil
	}
	r := recorder.New(recorder.Options{
		Dir: c.Dir, MaxBytes: c.MaxBytes, Geofence: d.Config.Geofence, Index: d.flow.Index(),
		State: d.flow.RestoredState(), Stopping: d.stopping.Load, OnStatus: d.onStatus,
	})
	d.onFix.listen(func(f *gnss.Fix) { r.Fix(f, d.flow.OfferedIndex()) })
	d.onBytes.listen(r.Bytes)
	d.onCue.listen(r.Cue)
	d.onEvent.listen(func(*record.Event) { r.Event() })
	d.services = append(d.services, r.Run)
	d.reports = append(d.reports, func(_ time.Time, h *status.Health) { h.Recorder = new(r.Report()) })
	return nil
}
