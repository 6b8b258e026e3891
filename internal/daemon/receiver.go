package daemon

import (
	"context"
	"time"

	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

type receiverPart struct {
	reader *reader.Reader
	onCue  signal[reader.Cue]
}

func (d *Daemon) openReceiver(context.Context) (err error) {
	c := d.Config.Receiver
	o := reader.Options{
		Device: c.Device, Baud: c.Baud, ExpectWithin: c.ExpectWithin, Start: c.Start,
		TimeArrivals: d.Config.Chrony.Socket != "",
	}
	d.reader, err = reader.New(o, reader.Handler{
		Bytes:    d.onBytes.send,
		Cue:      d.onCue.send,
		Fix:      d.passFix,
		Epoch:    d.onEpoch.send,
		Frame:    d.onFrame.send,
		Sky:      d.onSky.send,
		WantsSky: d.skyWanted,
		State:    d.onReceiverState,
	})
	d.reports = append(d.reports, func(now time.Time, h *status.Health) { h.Receiver = d.reader.Report(now) })
	return err
}

func (d *Daemon) onReceiverState(state status.ReceiverState, detail string) {
	d.onLink.send(state)
	d.onStatus(record.Status{
		What: record.WhatReceiver, State: string(state), Time: time.Now(), Detail: detail,
		Trouble: state != status.ReceiverOK || detail != "",
	})
}
