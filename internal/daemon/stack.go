package daemon

import (
	"context"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/receiver/ntrip"
	"github.com/gnssd/gnssd/internal/serve/chrony"
	"github.com/gnssd/gnssd/internal/serve/gpsd"
	"github.com/gnssd/gnssd/internal/serve/nmea"
	"github.com/gnssd/gnssd/internal/status"
)

// openStack opens what stands in for gpsd: the servers for its clients and for NMEA's, time and corrections.
func (d *Daemon) openStack(context.Context) error {
	for _, open := range []func() error{d.openGPSD, d.openNMEA, d.openChrony, d.openNTRIP} {
		if err := open(); err != nil {
			return err
		}
	}
	return nil
}

func (d *Daemon) openGPSD() error {
	if d.Config.GPSD.Listen == "" {
		return nil
	}
	server, err := gpsd.Listen(d.Config.GPSD.Listen, d.Config.Receiver.Device, d.reader.Baud)
	if err != nil {
		return err
	}
	d.onFix.listen(server.Fix) // after the pipeline, whose judge may widen the accuracy
	d.onEpoch.listen(server.Epoch)
	d.onSky.listen(server.Sky)
	d.onLink.listen(server.Link)
	d.wantsSky = append(d.wantsSky, server.WantsSky)
	d.reports = append(d.reports, func(_ time.Time, h *status.Health) { h.GPSD = new(server.Report()) })
	d.serveClients(server)
	return nil
}

func (d *Daemon) openNMEA() error {
	if d.Config.NMEA.Listen == "" {
		return nil
	}
	server, err := nmea.Listen(d.Config.NMEA.Listen)
	if err != nil {
		return err
	}
	d.reports = append(d.reports, func(_ time.Time, h *status.Health) { h.NMEA = new(server.Report()) })
	d.serveClients(server)
	return nil
}

type clientServer interface {
	Run(context.Context)
	Frame(gnss.Frame)
	Made(encode func(dst []byte) []byte)
	Report() status.Clients
}

// serveClients gives a server the receiver's sentences and those made for it. While it has a client, the receiver
// keeps its normal rate.
func (d *Daemon) serveClients(server clientServer) {
	maker := nmea.NewMaker(server.Made)
	d.services = append(d.services, server.Run)
	d.onFrame.listen(maker.Frame)
	d.onFrame.listen(server.Frame)
	d.onEpoch.listen(maker.Epoch)
	d.onFix.listen(maker.Fix)
	d.holdRate(math.Inf(1), func() bool { return server.Report().Clients > 0 })
}

// holdRate keeps the receiver from being slowed below hz while a condition holds.
func (d *Daemon) holdRate(hz float64, while func() bool) {
	d.demands = append(d.demands, func(time.Time) []receiver.Demand {
		if !while() {
			return nil
		}
		return []receiver.Demand{receiver.Floor(hz)}
	})
}

func (d *Daemon) openChrony() error {
	if d.Config.Chrony.Socket == "" {
		return nil
	}
	feed, err := chrony.New(d.Config.Chrony.Socket, d.onStatus)
	if err != nil {
		return err
	}
	d.services = append(d.services, func(ctx context.Context) {
		<-ctx.Done()
		feed.Close()
	})
	d.onFix.listen(feed.Fix)
	d.holdRate(chrony.SampleHz, func() bool { return true })
	d.reports = append(d.reports, func(now time.Time, h *status.Health) { h.Chrony = new(feed.Report(now)) })
	return nil
}

func (d *Daemon) openNTRIP() error {
	c := d.Config.NTRIP
	if c.URL == "" {
		return nil
	}
	if err := checkCorrectable(d.Config, d.reader); err != nil {
		return err
	}
	client, err := ntrip.New(ntrip.Options{
		URL: c.URL.Reveal(), SendPosition: c.SendPosition, Version: d.Version, Inject: d.reader.Inject, OnStatus: d.onStatus,
	})
	if err != nil {
		return err
	}
	d.services = append(d.services, client.Run)
	d.onFix.listen(client.Fix)
	d.reports = append(d.reports, func(now time.Time, h *status.Health) { h.Corrections = new(client.Report(now)) })
	return nil
}
