package daemon

import (
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Everything here runs on the reader's goroutine, and never waits.

func (d *Daemon) onFix(f *gnss.Fix) {
	if d.gpsd != nil {
		d.gpsd.Fix(f)
	}
	d.view.Fix(f)
	d.flow.Offer(f)
}

func (d *Daemon) onFrame(f gnss.Frame) {
	d.controller.Frame(f)
	if d.gpsd != nil {
		d.gpsd.Frame(f)
	}
}

func (d *Daemon) onSky(sky *gnss.Sky) {
	d.view.Sky(sky)
	if d.gpsd != nil {
		d.gpsd.Sky(sky)
	}
}

func (d *Daemon) onReceiverState(state figures.ReceiverState, detail string) {
	d.controller.Link(state)
	if d.gpsd != nil {
		d.gpsd.Link(state)
	}
	d.onStatus(record.Status{
		What: record.WhatReceiver, State: string(state), Time: time.Now(), Detail: detail,
		Trouble: state != figures.ReceiverOK,
	})
}
