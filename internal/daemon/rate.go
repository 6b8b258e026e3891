package daemon

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// zoneTypes are the events that a receiver could miss by passing a zone between two fixes.
var zoneTypes = record.TypesOf(record.TypeEnter, record.TypeExit, record.TypeDwell, record.TypeApproach, record.TypeOverspeed)

type ratePart struct{ controller *receiver.Controller }

func (d *Daemon) openRate(context.Context) (err error) {
	c := d.Config.Receiver
	o := receiver.Options{
		Device: c.Device, Protocol: c.Protocol, RateHz: c.RateHz, RestoreAfter: d.Config.Ladder.RestoreAfter,
		Memory: d.receiverMemory(), OnStatus: d.onStatus,
	}
	if d.reader.Writable() {
		o.Port = port{d.reader}
	}
	if d.controller, err = receiver.New(o); err != nil {
		return err
	}
	if d.Config.Emitted()&zoneTypes != 0 {
		d.holdRate(d.Config.Geofence.MinRateHz, func() bool { return d.zones.Report().Count > 0 })
	}
	d.onEpoch.listen(d.controller.Epoch)
	d.onFrame.listen(d.controller.Frame)
	d.onLink.listen(d.controller.Link)
	d.onTick = append(d.onTick, d.steer)
	d.reports = append(d.reports, func(_ time.Time, h *status.Health) { h.Rate = d.controller.Report() })
	return nil
}

func (d *Daemon) steer(now time.Time) {
	var all []receiver.Demand
	for _, demands := range d.demands {
		all = append(all, demands(now)...)
	}
	d.controller.Steer(now, all)
}

type port struct{ reader *reader.Reader }

func (p port) Write(command []byte) (int, error) {
	if err := p.reader.Write(command); err != nil {
		return 0, err
	}
	return len(command), nil
}
