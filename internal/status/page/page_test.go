package page

import (
	"math"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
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
		{"zooms in again from a crowded map", pageZoomsOnACrowdedMap},
		{"leads with an alarm and the signal", pageLeadsWithAlarmAndSignal},
		{"tells what is broken, and what waits", pageTellsWhatIsBroken},
		{"holds its list still while it is read", pageHoldsItsListStill},
		{"suits a phone", pageSuitsAPhone},
		{"stops asking while hidden", pageRestsWhileHidden},
		{"works with the token", pageTakesTheToken},
		{"shows the zones before the first fix", pageShowsZonesFirst},
		{"follows when zoomed in, and draws no stray", pageFollows},
		{"shows every part, legibly on a phone", pageShowsEveryPart},
		{"report stands alone", reportStandsAlone},
		{"report shows strays, gaps and visits", reportShowsWhatHappened},
		{"report has dates, and prints whole", reportOfManyDays},
		{"report keeps detail close up", reportKeepsDetail},
	} {
		b.run(test.name, func(t *testing.T) { test.run(t, b) })
	}
}

func pageShowsTheDaemon(t *testing.T, b *browser) {
	r := newRig(t, "", box(markup, around(13.4, 52.5, 0.001, 0.001)))
	r.fix(fixAt(0, 13.4, 52.5), geofence.Visit{Zone: markup, Since: noon})
	r.view.Event(&record.Event{Type: record.TypeEnter, Zone: markup, Time: noon, Lon: 13.399, Lat: 52.5})
	for i := range uint64(3) {
		ledger := status.Ledger{Full: 6 * i, Degraded: 3 * i, Shed: i}
		r.view.Sample(r.view.start.Add(time.Duration(i)*time.Second-2*time.Second), map[string]status.Consumer{markup: {Mode: status.Degraded, Ledger: ledger}})
	}
	r.Set(func(h *status.Health) {
		h.Consumers[markup] = status.Consumer{
			Mode: status.Degraded, Pressure: 0.75, Spool: &status.Spool{Backlog: 1234, MaxBytes: 1 << 20},
			Sinks: []status.Sink{{Name: markup, Down: true, Error: markup, Backlog: 14}},
		}
	})
	b.open(r.URL())
	b.awaitText("#position", "52.500000, 13.400000")
	r.view.Sky(&gnss.Sky{Satellites: []gnss.Satellite{{PRN: 17, Used: true, AzimuthDeg: gnss.Some(90), ElevationDeg: gnss.Some(0)}, {PRN: 3}}})
	for _, selector := range []string{"#reasons", "#inside", "#events", "#consumers"} {
		b.awaitText(selector, markup)
	}
	for _, text := range []string{"75%", "full 60%", "degraded 30%", "shed 10%", "14 events waiting", "1,234 fixes waiting"} {
		b.awaitText("#consumers", text)
	}
	b.awaitTip(0, 30, markup)
	b.awaitText("#sky-count", "1 used of 2")
	b.await(`document.querySelector('.satellite').getAttribute('transform').startsWith('translate(96.0,')`) // due east, on the rim
	b.await(`document.images.length === 0 && document.scripts.length === 2`)

	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(background)
	b.checkLegible(340)
	b.await("%s !== %q", background, light)
}

func pageTellsTrouble(t *testing.T, b *browser) {
	r := newRig(t, "")
	r.Set(func(h *status.Health) { h.Receiver.State = status.ReceiverDisconnected })
	b.open(r.URL())
	b.awaitText("#map-notice", "No receiver. No position yet.")
	b.awaitText("#verdict", "fail")

	r.fix(fixAt(0, 13.4, 52.5))
	r.Set(func(h *status.Health) { h.Receiver.State = status.ReceiverNoFix })
	b.awaitText("#map-notice", "No fix. Last seen here")
	b.awaitText("#position", "No position")

	r.Stop()
	b.awaitText("#verdict", "no answer")

	options := r.options
	r.view = NewView()
	options.Listen, r.page.View = strings.TrimPrefix(r.URL(), "http://"), r.view
	r.fix(fixAt(0, 1, 2))
	r.Set(func(*status.Health) {})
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
	r.fix(fixAt(0, lon, lat))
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
		r.fix(fixAt(float64(i), 9.98+float64(i)/1000, 50))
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
	before := r.Snapshots.Load()
	time.Sleep(2200 * time.Millisecond)                  // nothing to wait on: the point is that nothing happens
	if asked := r.Snapshots.Load() - before; asked > 1 { // one may have been on its way
		t.Errorf("a hidden page asked %d times", asked)
	}
	r.Set(func(h *status.Health) { h.Receiver.State = status.ReceiverSilent })
	b.call("Page.bringToFront", nil, nil)
	b.awaitText("#map-notice", "silent")
}

func pageTakesTheToken(t *testing.T, b *browser) {
	r := newRig(t, "s3cret")
	r.fix(fixAt(0, 13.4, 52.5))
	// Through a proxy the browser counts as another machine.
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(r.URL(), "http://")}))
	defer proxy.Close()
	b.open(strings.Replace(proxy.URL, "//", "//me:s3cret@", 1))
	b.awaitText("#position", "52.500000")
}

func pageShowsZonesFirst(t *testing.T, b *browser) {
	r := newRig(t, "", box("sea/west", around(179.99, -17, 0.004, 0.004)), box("sea/east", around(-179.99, -17, 0.004, 0.004)))
	b.open(r.URL())
	b.awaitText("#map-notice", "Waiting for the first fix")
	b.awaitTip(-200, 0, "sea/west")
	b.awaitTip(200, 0, "sea/east")
}

func pageFollows(t *testing.T, b *browser) {
	r := newRig(t, "", box("road/far", around(10+2000*metre, 0, 10*metre, 10*metre)))
	r.fix(judgedAt(0, 0, 0, driving))
	b.open(r.URL())
	b.awaitText("#position", "0.000000")
	b.awaitPainted()
	b.click("#zoom-in")
	b.mouse("mouseWheel", 100, 50, params{"deltaX": 0, "deltaY": -200})
	b.await("['10 m', '20 m'].includes(document.querySelector('#scale').textContent)")
	scale := b.pixelsPerMetre()

	r.fix(judgedAt(198, 1980, 0, driving))
	r.fix(judgedAt(199, 1980, 30, doubted))
	r.fix(judgedAt(200, 2000, 0, driving))
	b.awaitTip(0, 20, "road/far")
	if now := b.pixelsPerMetre(); now != scale {
		t.Errorf("the zoom went from %v to %v", scale, now)
	}
	if !b.painted("track", -20*scale, 0) || b.painted("track", -20*scale, -15*scale) || !b.painted("stray", -20*scale, -30*scale) {
		t.Error("want the track straight, and the stray marked beside it")
	}
}

// ruleEvents has each type that a rule makes, with what the list should say of it.
func ruleEvents() (events []*record.Event, texts []string) {
	over, ended := eventAt(record.TypeOverspeed, "site/yard", 2, 20), eventAt(record.TypeOverspeed, "site/yard", 9, 90)
	over.State, over.LimitMPS = record.StateOver, gnss.Some(5)
	ended.State, ended.LimitMPS, ended.MaxSpeedMPS, ended.Since = record.StateOK, gnss.Some(5), gnss.Some(10), over.Time
	stop, move := eventAt(record.TypeStop, "", 10, 100), eventAt(record.TypeMove, "", 310, 100)
	move.Since = stop.Time
	return []*record.Event{eventAt(record.TypeApproach, "site/yard", 1, 10), over, ended, stop, move},
		[]string{"approach", "ended after 7 s, top 36 km/h, limit 18 km/h", "stop", "after 5 min at rest"}
}

func pageShowsEveryPart(t *testing.T, b *browser) {
	r := newRig(t, "")
	long := geofence.Visit{Zone: "site/" + strings.Repeat("long name ", 9), Since: noon}
	r.fix(judgedAt(600, 0, 0, resting), long, long, long, long)
	events, texts := ruleEvents()
	for _, e := range events {
		r.view.Event(e)
	}
	r.Set(func(h *status.Health) {
		h.Zones.Layers[0].Skipped, h.Receiver.Detail = 3, "the baud is too low"
		h.Corrections = &status.Corrections{State: status.CorrectionsOK, BytesPerS: 612, AgeS: new(0.8)}
		h.Chrony, h.NMEA = &status.Chrony{State: status.ChronyDown, Detail: "no socket"}, &status.Clients{Clients: 2}
		h.Recorder = &status.Recorder{DiskBytes: 3 << 20, MaxBytes: 256 << 20, DroppedBytes: 2048}
		statustest.ChangeMain(h, func(c *status.Consumer) {
			c.Mode, c.Shedding, c.Bottleneck, c.Offered, c.Shed = status.Degraded, true, status.BottleneckSink, 1234567890, 123456789
			c.Spool = &status.Spool{Backlog: 900, BacklogAgeS: 600, Bytes: 1 << 20, MaxBytes: 1 << 30}
			c.Sinks = []status.Sink{{Name: "mqtt", Down: true, Missed: 41, SetAsideKept: 2, SpoolBacklog: 900, SpoolBacklogAgeS: 600}}
		})
	})
	b.open(r.URL())
	for selector, texts := range map[string][]string{
		"#events":                  texts,
		"#reasons":                 {"baud is too low"},
		"#receiver-state":          {"warn"},
		"#inside":                  {"10 min"},
		"#motion":                  {"at rest · odometer 18.2 km"},
		"#services":                {"3 features skipped", "612 B/s · 0.8 s old", "3 MiB of 256 MiB · 2 KiB dropped", "no socket", "2 clients"},
		"#consumers li:last-child": {"41 missed", "2 set aside", "900 fixes waiting, oldest 10 min"},
	} {
		for _, text := range texts {
			b.awaitText(selector, text)
		}
	}
	b.awaitPainted()
	b.click("#events .approach")
	b.awaitText("#map-chosen", "approach site/yard · 2026-06-01 12:00:01")
	b.awaitText("#events [aria-pressed=true]", "approach")
	if !b.painted("accent", 13, 0) {
		t.Error("the chosen event has no ring")
	}
	b.checkLegible(1280)
	b.checkLegible(320)
	r.Stop()
	b.awaitText("#verdict", "no answer")
	b.checkLegible(320)
}
