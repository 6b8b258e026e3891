package daemon

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gpsd"
)

func (d *Daemon) openStack(context.Context) error {
	if d.Config.GPSD.Listen == "" {
		return nil
	}
	server, err := gpsd.Listen(d.Config.GPSD.Listen, d.Config.Receiver.Device)
	if err != nil {
		return err
	}
	d.services = append(d.services, server.Run)
	d.onFix.listen(server.Fix)
	d.onFrame.listen(server.Frame)
	d.onSky.listen(server.Sky)
	d.onLink.listen(server.Link)
	d.wantsSky = append(d.wantsSky, server.WantsSky)
	d.reports = append(d.reports, func(_ time.Time, h *figures.Health) { h.GPSD = new(server.Report()) })
	return nil
}
