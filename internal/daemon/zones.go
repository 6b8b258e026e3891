package daemon

import (
	"context"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/status"
)

type zonesPart struct {
	zones      *layer.Watcher
	firstIndex *spatial.Index // until the flow has taken it
}

func (d *Daemon) openZones(ctx context.Context) (err error) {
	swap := func(index *spatial.Index) {
		if d.flow == nil {
			d.firstIndex = index
		} else {
			d.onZones.send(index)
		}
	}
	sources := layer.Options{
		Layers: d.Config.Layers, Emit: d.Config.Emitted(), OnLoad: d.logLayer,
		CacheDir: filepath.Join(d.Config.StateDir, "layers"), Refresh: d.Config.ZonesRefresh,
	}
	if d.zones, err = layer.NewWatcher(ctx, sources, swap, d.onStatus); err != nil {
		return err
	}
	d.services = append(d.services, d.zones.Run)
	d.reports = append(d.reports, func(_ time.Time, h *status.Health) { h.Zones = d.zones.Report() })
	return nil
}

// logLayer tells of a layer that gave fewer zones than it has features.
func (d *Daemon) logLayer(l layer.Summary) {
	log := d.Log.Info
	if l.Skipped > 0 {
		log = d.Log.Warn
	}
	if len(l.Notes) > 0 {
		log("layer loaded", zap.String("layer", l.Name), zap.Int("zones", l.Zones), zap.Int("skipped", l.Skipped),
			zap.Strings("notes", l.Notes))
	}
}

// ReloadZones loads the layers again, beside the running ones.
func (d *Daemon) ReloadZones() { d.zones.Reload() }
