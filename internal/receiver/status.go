package receiver

import (
	"cmp"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/report"
)

// outcome is where the jobs so far have left the receiver.
func (c *Controller) outcome() report.Rate {
	normalMS := cmp.Or(c.configuredMS, c.normal.intervalMS())
	if c.debt != nil {
		normalMS = c.debt.Normal.intervalMS()
	}
	r := report.Rate{
		State:    report.RateUntouched,
		NormalHz: hertz(normalMS),
		TargetHz: hertz(cmp.Or(c.wantedMS, normalMS)),
		Changes:  c.counts.changes,
		Failures: c.counts.failures,
	}
	if c.driver != nil {
		r.Protocol = c.driver.protocol
	}
	switch {
	case c.wantedMS != 0 && c.wantedMS == c.heldMS:
		r.State = report.RateLowered
		r.Detail = "the receiver was slowed from " + spoken(normalMS) + " to " + spoken(c.heldMS) + " for a slow consumer"
	case c.problem != nil:
		r.State, r.Detail = report.RateUnsupported, c.problem.Error()
	case c.debt != nil || c.wantedMS != 0 || c.configuredMS != 0 && c.heldMS == 0 && c.counts.changes == 0:
		r.State = report.RateChanging
	case c.configuredMS != 0 || c.counts.changes > 0:
		r.State, r.Detail = report.RateNormal, "the receiver is at its normal "+spoken(normalMS)
	}
	return r
}

// announce sends a status if the state or the rate differs from the last one sent.
func (c *Controller) announce() {
	var r report.Rate
	c.update(func() { r = c.outcome() })
	status := record.Status{
		What:    record.WhatRate,
		State:   string(r.State),
		Trouble: r.State == report.RateLowered || r.State == report.RateUnsupported,
	}
	if r.State == report.RateLowered || r.State == report.RateNormal {
		status.RateHz = r.TargetHz
	}
	nothingToEnd := r.State == report.RateUntouched && !c.announced.Trouble
	if status == c.announced || r.State == report.RateChanging || nothingToEnd || c.options.OnStatus == nil {
		return
	}
	c.announced = status
	status.Time, status.Detail = time.Now(), r.Detail
	c.options.OnStatus(status)
}
