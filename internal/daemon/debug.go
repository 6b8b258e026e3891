package daemon

import (
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/record"
)

const debugEvery = 10 * time.Second

// debugging reports whether the log takes each event, and the figures now and then. Like all of the log, those lines
// hold no position.
func (d *Daemon) debugging() bool { return d.Log.Core().Enabled(zap.DebugLevel) }

func (d *Daemon) logEvent(e *record.Event) {
	d.Log.Debug("event "+string(e.Type), zap.String("id", e.ID), zap.String("zone", e.Zone), zap.String("cause", string(e.Cause)))
}

func (d *Daemon) logFiguresIfDue(now time.Time) {
	if !now.After(d.figuresDueAt) {
		return
	}
	d.figuresDueAt = now.Add(debugEvery)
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
