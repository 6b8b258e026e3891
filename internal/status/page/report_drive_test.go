package page_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/status/page"
)

const metresADegree = 111_320

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// drive is what a receiver says on its way east along the equator, from 1 E.
type drive struct {
	nmea    []byte
	now     time.Time
	eastM   float64
	undated bool
}

func newDrive() *drive { return &drive{now: noon} }

// run gives a fix each second.
func (d *drive) run(seconds int, speedMPS float64) *drive {
	for range seconds {
		clock := d.now.Format("150405.00")
		place := fmt.Sprintf("0000.00000,N,001%08.5f,E", d.eastM/metresADegree*60)
		if !d.undated {
			d.say("GPRMC,%s,A,%s,%.3f,90,%s,,,A", clock, place, speedMPS*3600/1852, d.now.Format("020106"))
		}
		d.say("GPGGA,%s,%s,1,12,0.8,5,M,0,M,,", clock, place)
		d.skip(time.Second, speedMPS)
	}
	return d
}

// void gives epochs without a fix, as under a roof.
func (d *drive) void(seconds int) *drive {
	for range seconds {
		d.say("GPRMC,%s,V,,,,,,,%s,,,N", d.now.Format("150405.00"), d.now.Format("020106"))
		d.skip(time.Second, 0)
	}
	return d
}

// skip gives nothing for a time, in which the receiver goes some way.
func (d *drive) skip(lasts time.Duration, metres float64) *drive {
	d.now = d.now.Add(lasts)
	d.eastM += metres
	return d
}

func (d *drive) say(format string, args ...any) {
	d.nmea = append(d.nmea, gnss.Sentence(fmt.Sprintf(format, args...))...)
}

// zone is a feature that holds a stretch of the road. Its properties follow its name, each after a comma.
func zone(name string, fromM, toM float64, properties string) string {
	return fmt.Sprintf(`{"type":"Feature","properties":{"name":%q%s},"geometry":{"type":"Polygon","coordinates":`+
		`[[[%[3]f,-0.01],[%[4]f,-0.01],[%[4]f,0.01],[%[3]f,0.01],[%[3]f,-0.01]]]}}`, name, properties, 1+fromM/metresADegree, 1+toM/metresADegree)
}

func layerOf(t *testing.T, zones []string) []config.ZoneSource {
	if len(zones) == 0 {
		return nil
	}
	return []config.ZoneSource{{Path: rig.WriteLayer(t, filepath.Join(t.TempDir(), "site.geojson"), zones...)}}
}

// recorded returns the folder of a daemon that heard the drive, and emitted no overspeed.
func (d *drive) recorded(t *testing.T, gateway string, zones ...string) string {
	loaded, err := layer.Load(t.Context(), layer.Options{Layers: layerOf(t, zones)})
	rig.Check(t, err)
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		r := recorder.New(recorder.Options{
			Dir: dir, MaxBytes: 1 << 24, Gateway: gateway, Index: loaded.Index, Geofence: config.Default().Geofence,
			Stopping: func() bool { return false }, OnStatus: func(s record.Status) { t.Error(s.Detail) },
		})
		live := reader.NewDecoder(time.Time{}, reader.Handler{Bytes: r.Bytes, Fix: func(f *gnss.Fix) { r.Fix(f, loaded.Index) }})
		ctx, stop := context.WithCancel(t.Context())
		go r.Run(ctx) // the bubble waits for it
		for line := range bytes.Lines(d.nmea) {
			_, _ = live.Write(line)
			synctest.Wait()
		}
		stop()
	})
	return dir
}

// asked is what the user gives `gnssd replay --html`.
type asked struct {
	folder   string // in place of the drive
	zones    []string
	from, to time.Duration // after noon; 0 is not given
	timezone string
	gateway  string
}

// openReport replays a drive from a pipe, or a folder, and opens its report.
func openReport(t *testing.T, b page.Browser, d *drive, a asked) {
	t.Helper()
	o := replay.Options{
		Paths: []string{cmp.Or(a.folder, input.Stdin)}, Config: config.Default(),
		Stdin: bytes.NewReader(d.nmea), Stdout: io.Discard, Stderr: t.Output(),
	}
	o.Config.Gateway = a.gateway
	o.Config.Layers = layerOf(t, a.zones)
	if a.from != 0 {
		o.Period.From = noon.Add(a.from)
	}
	if a.to != 0 {
		o.Period.To = noon.Add(a.to)
	}
	location, err := time.LoadLocation(a.timezone)
	rig.Check(t, err)
	playback, err := replay.Open(o)
	rig.Check(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	rig.Check(t, playback.Export(t.Context(), replay.ExportOptions{Format: "json", ReportPath: path, Location: location}))
	b.Open(path)
}
