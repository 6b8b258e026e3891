package daemon

import (
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/record"
)

const debugEvery = 10 * time.Second

// openDebugLog logs each event, and the figures now and then. Like all of the log, it holds no position.
func (d *Daemon) openDebugLog(context.Context) error {
	if !d.Log.Core().Enabled(zap.DebugLevel) {
		return nil
	}
	d.Log.Debug("opened", zap.String("state_dir", d.Config.StateDir), zap.Int("consumers", len(d.Config.Consumers)))
	d.onEvent.listen(func(e *record.Event) {
		d.Log.Debug("event "+string(e.Type), zap.String("id", e.ID), zap.String("zone", e.Zone), zap.String("cause", string(e.Cause)))
	})
	var due time.Time
	d.onTick = append(d.onTick, func(now time.Time) {
		if now.After(due) {
			due = now.Add(debugEvery)
			d.logFigures()
		}
	})
	return nil
}

func (d *Daemon) logFigures() {
	h := d.Health()
	r := h.Receiver
	d.Log.Debug("receiver", zap.String("state", string(r.State)), zap.Int("baud", r.Baud), zap.Float64("rate_hz", r.FixRateHz),
		zap.Uint64("fixes", r.Fixes), zap.Uint64("bad_sentences", r.BadSentences), zap.Uint64("noise_bytes", r.NoiseBytes))
	for _, name := range slices.Sorted(maps.Keys(h.Consumers)) {
		c := h.Consumers[name]
		d.Log.Debug("consumer", zap.String("consumer", name), zap.String("mode", string(c.Mode)),
			zap.Uint64("offered", c.Offered), zap.Uint64("shed", c.Shed), zap.Float64("age_p99_ms", c.AgeP99MS))
		for _, s := range c.Sinks {
			d.Log.Debug("sink", zap.String("consumer", name), zap.String("sink", s.Name),
				zap.Uint64("delivered", s.Delivered), zap.Uint64("failures", s.Failures), zap.Uint64("backlog", s.Backlog))
		}
	}
}
