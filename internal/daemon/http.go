package daemon

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/status/page"
)

type httpPart struct{ http *health.Server } // nil unless configured

func (d *Daemon) openHTTP(context.Context) (err error) {
	c := d.Config.HTTP
	if c.Listen == "" {
		return nil
	}
	view := page.NewView()
	pages := page.Page{View: view, Snapshot: d.Health, Index: d.flow.Index, State: d.flow.State, ExpectWithin: d.Config.Receiver.ExpectWithin}
	d.http, err = health.Listen(health.Options{
		Listen: c.Listen, Token: c.Token, Snapshot: d.Health, Guarded: pages.Routes(),
		ErrorLog: zap.NewStdLog(d.Log.Logger),
	})
	if err != nil {
		return err
	}
	d.services = append(d.services, d.http.Run)
	d.onFix.listen(view.Fix)
	d.onSky.listen(view.Sky)
	d.onEvent.listen(view.Event)
	d.wantsSky = append(d.wantsSky, view.WantsSky)
	d.onTick = append(d.onTick, func(now time.Time) { view.Sample(now, d.flow.Report(now)) })
	return nil
}

// URL is the address of the status page, or empty if there is none.
func (d *Daemon) URL() string {
	if d.http == nil {
		return ""
	}
	return d.http.URL()
}
