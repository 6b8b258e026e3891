package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

// This file has the live page in the hands of somebody who must rely on it, and on a phone.

func (b *browser) awaitTexts(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.awaitText(selector, text)
	}
}

// askNow has the page ask at once, as it does when it comes into view.
func (b *browser) askNow() { b.eval("document.dispatchEvent(new Event('visibilitychange'))") }

// swipe moves fingers that lie 60 pixels apart, from the middle of the map.
func (b *browser) swipe(fingers int, dx, dy float64) {
	b.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(b.eval("{ const r = document.querySelector('#map').getBoundingClientRect(); `${r.x + r.width / 2} ${r.y + r.height / 2}` }"), &x, &y)
	b.must(err)
	const steps = 8
	for step := range steps + 1 {
		part := float64(step) / steps
		var points []params
		for finger := range fingers {
			points = append(points, params{"id": finger, "x": x - 60*float64(finger) + part*dx, "y": y + part*dy})
		}
		action := "touchMove"
		if step == 0 {
			action = "touchStart"
		}
		b.call("Input.dispatchTouchEvent", params{"type": action, "touchPoints": points}, nil)
	}
	b.call("Input.dispatchTouchEvent", params{"type": "touchEnd", "touchPoints": []params{}}, nil)
}

func pageZoomsOnACrowdedMap(t *testing.T, b *browser) {
	r := newRig(t, "", grid(50)...)
	r.fix(fixAt(0, 10, 50))
	b.open(r.URL())
	near := b.pixelsPerMetre()
	for range 6 {
		b.click("#zoom-out")
	}
	b.await("!document.querySelector('#crowded').hidden")
	for range 6 {
		b.click("#zoom-in")
	}
	b.await("document.querySelector('#crowded').hidden")
	if again := b.pixelsPerMetre(); again != near {
		t.Errorf("the zoom went from %v to %v", near, again)
	}
}

func pageSuitsAPhone(t *testing.T, b *browser) {
	r := newRig(t, "")
	r.view.Event(eventAt(record.TypeEnter, "site/yard", 0, 0))
	r.fix(judgedAt(0, 0, 0, driving))
	b.emulate(390, 700, "light")
	b.call("Emulation.setTouchEmulationEnabled", params{"enabled": true, "maxTouchPoints": 2}, nil)
	defer b.call("Emulation.setTouchEmulationEnabled", params{"enabled": false}, nil)
	b.open(r.URL())

	// It drives towards the buttons, and could park at any of these places.
	for step := 1.0; step <= 10; step++ {
		f := judgedAt(4*step, 30*step, 30*step, driving)
		r.fix(f)
		b.askNow()
		b.awaitText("#position", fmt.Sprintf("%.6f", f.Lon))
		b.awaitPainted()
		if b.isPositionByButtons() {
			t.Fatalf("after %v m the position is under the buttons", 30*step)
		}
	}

	const small = `[...document.querySelectorAll('a, button')].filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44)`
	if names := b.eval("%s.map((e) => e.id || e.innerText).join()", small); names != "" {
		t.Errorf("too small for a finger: %s", names)
	}

	const following = "document.querySelector('#follow').ariaPressed === '%v'"
	b.swipe(2, 0, -80)
	b.await(following+" && scrollY === 0", false)
	b.click("#follow")
	b.await(following, true)
	b.swipe(1, 80, 0)
	b.await(following+" && scrollY === 0", false)
	b.click("#follow")
	b.swipe(1, 0, -120)
	b.await(following+" && scrollY > 50", true)
}

// isPositionByButtons tells whether any of the position's arrow lies in the column of the map's buttons.
func (b *browser) isPositionByButtons() bool {
	return b.eval(`{
		const canvas = document.querySelector('#map');
		const want = getComputedStyle(canvas).getPropertyValue('--accent').match(/\w\w/g).map((hex) => parseInt(hex, 16));
		const { data } = canvas.getContext('2d').getImageData(document.querySelector('#map-buttons').offsetLeft, 0, canvas.width, canvas.height);
		data.some((alpha, i) => i %% 4 === 3 && alpha > 200 && want.every((value, c) => Math.abs(data[i - 3 + c] - value) < 8));
	}`) != "false"
}

func pageLeadsWithAlarmAndSignal(t *testing.T, b *browser) {
	r := newRig(t, "")
	var five []geofence.Visit
	for name := range strings.FieldsSeq("a b c d e") {
		five = append(five, geofence.Visit{Zone: "site/" + name, Since: noon})
	}
	// A receiver at 0.2 Hz, late in its period, in five zones.
	slow := geofence.State{Fix: fixAt(600, 13.4, 52.5), Inside: five}
	r.page.ExpectWithin = 3 * time.Second
	r.page.State = func() geofence.State {
		s := *r.state.Load()
		s.Read = time.Now().Add(-4 * time.Second)
		s.Signal.Period = 5 * time.Second
		return s
	}
	r.state.Store(&slow)
	r.Set(func(h *status.Health) {
		h.Signal = status.Signal{State: status.SignalDegraded, Cause: status.CauseQuality, Quality: "rtk_float", Satellites: new(14.0), HDOP: new(0.7), AccuracyM: new(0.25)}
	})
	b.emulate(390, 700, "light")
	b.open(r.URL())
	b.awaitText("h1", "van-7")
	b.awaitText("#position", "52.500000")
	b.awaitTexts(".signal-card", "degraded", "below min_quality", "RTK float", "14", "0.7", "±0.25 m")
	b.awaitTexts("#inside", "site/a", "site/d", "site/e", "inside for 10 min")

	// gnssd has restarted with the receiver unplugged, so no event of this run tells of the alarm or the visit.
	r.state.Store(&geofence.State{Inside: five[:1], Alarms: []rules.Alarm{{Zone: markup, Cause: record.CauseSignal, Since: noon}}})
	r.Set(func(h *status.Health) {
		h.Receiver.State = status.ReceiverDisconnected
		h.Signal = status.Signal{State: status.SignalLost, Cause: status.CauseDisconnected, Quality: status.NoQuality}
	})
	b.askNow()
	b.awaitTexts("header + .card", "Alarm", markup, "no position to believe · on since 2026-06-01 12:00:00 UTC")
	b.await("document.title === 'ALARM · van-7'")
	b.awaitTexts(".signal-card", "lost", "disconnected")
	b.awaitTexts("#inside", "site/a", "open since 2026-06-01 12:00:00 UTC")
	b.checkLegible(320)

	r.state.Store(&geofence.State{Fix: slow.Fix})
	r.Set(func(*status.Health) {})
	b.askNow()
	b.awaitText("#inside", "Inside no zone")
	b.awaitText(".receiver", "36 km/h")
	b.await("document.querySelector('#alarm-card').hidden")

	r.Stop()
	b.askNow()
	b.await(`[...document.querySelectorAll('.card h2')].every((heading) => / old$/.test(heading.textContent))`)
	b.await(`!/ok|km\/h/.test(document.querySelector('.receiver').innerText + document.querySelector('.signal-card').innerText)`)
	b.awaitText("#map-notice", "No answer. Last seen here")
}

func pageTellsWhatIsBroken(t *testing.T, b *browser) {
	r := newRig(t, "")
	fault := strings.Repeat("/etc/gnssd/zones/a/long/way/down ", 12) + "site.json: line 7: the end"
	r.Set(func(h *status.Health) {
		h.Zones.Error = fault
		h.Zones.Broken = []status.BrokenLayer{{Name: "new", Error: "new.kml: no zones"}, {Name: "site", Error: fault}}
		statustest.ChangeMain(h, func(c *status.Consumer) {
			c.Sinks = []status.Sink{{Name: "mqtt", Down: true, Backlog: 4, SpoolBacklog: 454}}
		})
	})
	r.view.start = time.Now().Add(-9 * time.Minute)
	for i := range uint64(3) {
		c := status.Consumer{Mode: status.Overloaded, Ledger: status.Ledger{Degraded: 10 * i, Conflated: 9 * i}}
		r.view.Sample(time.Now().Add(time.Duration(i)*time.Second-2*time.Second), map[string]status.Consumer{"main": c})
	}
	gap := eventAt(record.TypeGap, "", 600, 0)
	gap.Cause = record.CauseRestart
	gap.Since = noon
	r.view.Event(gap)
	b.emulate(390, 700, "light")
	b.open(r.URL())
	b.awaitText("#events", "for 10 min, of which 1 min before it started and 9 min running with no fix")
	b.awaitTexts("#reasons", "with 4 events and 454 fixes waiting", "line 7: the end")
	b.await("{ const r = document.querySelector('#reasons'); r.scrollHeight <= r.clientHeight }")
	b.awaitTexts("#services li:nth-child(1)", "new", "broken", "no zones in force")
	b.awaitTexts("#services li:nth-child(2)", "site", "broken", "2 zones of its last good version", "line 7: the end")
	b.awaitTexts(".outcomes + .legend", "degraded 10%", "skipped (conflated) 90%", "shed 0%")
	b.awaitTexts(".modes + .legend", "full", "degraded", "overloaded")
}

func pageHoldsItsListStill(t *testing.T, b *browser) {
	r := newRig(t, "")
	for second := range 30 {
		r.view.Event(eventAt(record.TypeEnter, fmt.Sprint("site/", second), float64(second), 0))
	}
	b.open(r.URL())
	b.awaitText("#events", "site/29")
	const place = "document.activeElement.innerText + document.activeElement.getBoundingClientRect().top"
	b.eval("document.querySelectorAll('.event')[1].focus()")
	before := b.eval(place)
	r.view.Event(eventAt(record.TypeExit, "site/late", 40, 0))
	b.askNow()
	b.awaitText("#new-events", "Show 1 new event")
	if after := b.eval(place); after != before {
		t.Errorf("the focus went from %q to %q", before, after)
	}
	b.click("#new-events")
	b.awaitText("#events .event", "site/late")
}
