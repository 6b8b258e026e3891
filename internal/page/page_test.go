package page

import (
	"math"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// markup would break out of the report's data, or become elements, or be taken for a marker, if it were not kept as text.
const markup = `site/</script><!--<script><img src=x> {{script}} & "q"`

func TestPage(t *testing.T) {
	b := newBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *browser)
	}{
		{"shows the daemon, with names as text", pageShowsTheDaemon},
		{"tells each kind of trouble", pageTellsTrouble},
		{"is true at the antimeridian and far north", pageIsTrueEverywhere},
		{"closes in on a crowded map", pageClosesIn},
		{"stops asking while hidden", pageRestsWhileHidden},
		{"works with the token", pageTakesTheToken},
		{"report stands alone", reportStandsAlone},
	} {
		b.run(test.name, func(t *testing.T) { test.run(t, b) })
	}
}

func pageShowsTheDaemon(t *testing.T, b *browser) {
	r := newRig(t, "", box(markup, around(13.4, 52.5, 0.001, 0.001)))
	r.view.Fix(fixAt(0, 13.4, 52.5))
	r.view.Event(&record.Event{Type: record.TypeEnter, Zone: markup, Time: noon, Lon: 13.399, Lat: 52.5})
	for i := range uint64(3) {
		ledger := figures.Ledger{Full: 6 * i, Degraded: 3 * i, Shed: i}
		r.view.Sample(r.view.start.Add(time.Duration(i)*time.Second-2*time.Second), map[string]figures.Consumer{markup: {Mode: figures.Degraded, Ledger: ledger}})
	}
	r.set(func(h *figures.Health) {
		h.Consumers[markup] = figures.Consumer{
			Mode: figures.Degraded, Pressure: 0.75, Spool: &figures.Spool{Backlog: 1234, MaxBytes: 1 << 20},
			Sinks: []figures.Sink{{Name: markup, Down: true, Error: markup, Backlog: 14}},
		}
	})
	b.open(r.URL())
	b.awaitText("#position", "52.500000, 13.400000")
	r.view.Sky(&gnss.Sky{Satellites: []gnss.Satellite{{PRN: 17, Used: true, AzimuthDeg: gnss.Some(90), ElevationDeg: gnss.Some(0)}, {PRN: 3}}})
	for _, selector := range []string{"#reasons", "#inside", "#events", "#consumers"} {
		b.awaitText(selector, markup)
	}
	for _, text := range []string{"75%", "full 60%", "degraded 30%", "shed 10%", "14 waiting", "1,234 waiting"} {
		b.awaitText("#consumers", text)
	}
	b.awaitTip(0, 30, markup)
	b.awaitText("#sky-count", "1 used of 2")
	b.await(`document.querySelector('.satellite').getAttribute('transform').startsWith('translate(96.0,')`) // due east, on the rim
	b.await(`document.images.length === 0 && document.scripts.length === 2`)

	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(background)
	b.emulate(340, 700, "dark")
	b.await("%s !== %q", background, light)
	b.await("document.documentElement.scrollWidth === 340")
}

func pageTellsTrouble(t *testing.T, b *browser) {
	r := newRig(t, "")
	r.set(func(h *figures.Health) { h.Receiver.State = figures.ReceiverDisconnected })
	b.open(r.URL())
	b.awaitText("#map-notice", "No receiver. No position yet.")
	b.awaitText("#verdict", "fail")

	r.view.Fix(fixAt(0, 13.4, 52.5))
	r.set(func(h *figures.Health) { h.Receiver.State = figures.ReceiverNoFix })
	b.awaitText("#map-notice", "No fix. Last seen here")
	b.awaitText("#position", "No position")

	r.stop()
	b.awaitText("#verdict", "no answer")

	options := r.options
	options.Listen, r.page.View = strings.TrimPrefix(r.URL(), "http://"), NewView()
	r.page.View.Fix(fixAt(0, 1, 2))
	r.set(func(*figures.Health) {})
	r.start(t, options)
	b.awaitText("#position", "2.000000, 1.000000")
}

func pageIsTrueEverywhere(t *testing.T, b *browser) {
	// Zones 20 m across, 100 m from the receiver: one to the east, beyond the antimeridian, and one to the north.
	const lat, degree = 82.0, 1 / metresPerDegree
	eastward := degree / math.Cos(lat*math.Pi/180)
	lon := 180 - 30*eastward
	place := func(name string, eastM, northM float64) spatial.Zone {
		return box(name, around(nearLongitude(lon+eastM*eastward, 0), lat+northM*degree, 10*eastward, 10*degree))
	}
	r := newRig(t, "", place("ice/east", 100, 0), place("ice/north", 0, 100), place("ice/far", 1000, 0))
	r.view.Fix(fixAt(0, lon, lat))
	b.open(r.URL())
	scale := b.pixelsPerMetre()
	b.awaitTip(100*scale, 0, "ice/east")
	b.awaitTip(115*scale, 0, "")
	b.awaitTip(0, -100*scale, "ice/north")

	// Drag the map until the far zone, not yet fetched, lies in the middle; then zoom in on it.
	for range 10 {
		b.mouse("mousePressed", 0, 0, params{"button": "left"})
		b.mouse("mouseMoved", -100*scale, 0, params{"button": "left"})
		b.mouse("mouseReleased", -100*scale, 0, params{"button": "left"})
	}
	b.awaitTip(0, 0, "ice/far")
	b.awaitTip(30*scale, 0, "")
	b.mouse("mouseWheel", 0, 0, params{"deltaX": 0, "deltaY": -500})
	b.awaitTip(30*scale, 0, "ice/far")

	b.eval("document.querySelector('#follow').click()")
	b.awaitTip(100*scale, 0, "ice/east")
}

func pageClosesIn(t *testing.T, b *browser) {
	r := newRig(t, "", grid(50)...)
	for i := range 41 {
		r.view.Fix(fixAt(float64(i), 9.98+float64(i)/1000, 50))
	}
	b.open(r.URL())
	// The whole track would need more zones than a view has, and a scale bar of 500 m.
	b.await(`['20 m', '50 m', '100 m', '200 m'].includes(document.querySelector('#scale').textContent) && document.querySelector('#crowded').hidden`)
}

func pageRestsWhileHidden(t *testing.T, b *browser) {
	r := newRig(t, "")
	b.open(r.URL())
	b.awaitText("#verdict", "ok")
	var other struct{ TargetID string }
	b.call("Target.createTarget", params{"url": "about:blank"}, &other)
	b.await("document.hidden")
	before := r.snapshots.Load()
	time.Sleep(2500 * time.Millisecond)                  // nothing to wait on: the point is that nothing happens
	if asked := r.snapshots.Load() - before; asked > 1 { // one may have been on its way
		t.Errorf("a hidden page asked %d times", asked)
	}
	r.set(func(h *figures.Health) { h.Receiver.State = figures.ReceiverSilent })
	b.call("Page.bringToFront", nil, nil)
	b.awaitText("#map-notice", "silent")
}

func pageTakesTheToken(t *testing.T, b *browser) {
	r := newRig(t, "s3cret")
	r.view.Fix(fixAt(0, 13.4, 52.5))
	// Through a proxy the browser counts as another machine.
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(r.URL(), "http://")}))
	defer proxy.Close()
	b.open(strings.Replace(proxy.URL, "//", "//me:s3cret@", 1))
	b.awaitText("#position", "52.500000")
}

func reportStandsAlone(t *testing.T, b *browser) {
	open := func(r *Report, zones ...spatial.Zone) {
		file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
		b.must(err)
		b.must(r.WriteHTML(file, newIndex(t, zones...)))
		b.must(file.Close())
		b.open("file://" + file.Name())
	}
	r := NewReport(markup)
	open(r)
	b.awaitText("#map-notice", "holds no fix")

	for i := range 11 {
		r.Fix(fixAt(float64(i), nearLongitude(179.995+float64(i)/1000, 0), 0))
	}
	r.Event(&record.Event{Type: record.TypeEnter, Zone: markup, Time: noon, Lon: 179.998})
	r.Event(&record.Event{Type: record.TypeGap, Cause: record.CauseRestart, Time: noon.AddDate(0, 0, 1)})
	open(r, box(markup, around(180, 0, 0.002, 0.002)))
	b.awaitText("#about", markup)
	b.awaitText("#figures", "1.1 km")
	b.awaitText("#events", "gnssd was not running")
	b.awaitText("#events", "2026-06-02")
	b.awaitTip(30, 30, markup)
	b.eval("document.querySelector('#events button').click()")
	b.awaitTip(0, 0, "12:00:00 enter "+markup)
	b.await(`document.images.length === 0 && document.scripts.length === 2`)
}
