package daemon

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/status"
)

type flowPart struct {
	store *store.Store
	flow  *Flow
}

func (d *Daemon) openStore() (err error) {
	dir := d.Config.StateDir
	d.store, err = store.Open(dir)
	if err != nil || d.ThrowawayState {
		return err
	}
	switch medium := store.MediumOf(dir); medium {
	case store.Memory:
		d.store.Warn(medium.Caution(dir))
	case store.Overlay: // many last, as on OpenWrt, so health stays ok
		d.Log.Info(medium.Caution(dir))
	}
	return nil
}

func (d *Daemon) receiverMemory() receiver.Memory { return d.store.Setting("receiver") }

func (d *Daemon) openFlow(context.Context) (err error) {
	d.flow, err = NewFlow(FlowOptions{
		Config: d.Config, Store: d.store, Watch: d.Config.StateDir, Stdout: d.Stdout, OpenSink: d.OpenSink,
		OnStatus: d.onStatus, OnEvent: d.onEvent.send, Log: d.Log.Logger,
	}, d.firstIndex)
	d.firstIndex = nil // or these zones would be kept once they are replaced
	if err != nil {
		return err
	}
	d.onFix.listen(d.flow.Offer)
	d.onZones.listen(d.flow.SetIndex)
	d.demands = append(d.demands, d.flow.Demands)
	d.reports = append(d.reports, func(now time.Time, h *status.Health) {
		h.Tracker, h.Consumers, h.Store = d.flow.Tracker(), d.flow.Report(now), d.flow.outbox.Store()
	})
	return nil
}

// abandonFlow releases the sinks and the store after a failed start.
func (d *Daemon) abandonFlow() {
	if d.flow != nil {
		d.flow.outbox.Close()
	}
	_ = d.store.Close() // it has written nothing
}

func (d *Daemon) closeStore() error { return d.store.Close() }
