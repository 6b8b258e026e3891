package page

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial"
)

func (b *browser) openReport(r *Report, zones ...spatial.Zone) {
	b.t.Helper()
	file, err := os.Create(filepath.Join(b.t.TempDir(), "report.html"))
	b.must(err)
	b.must(r.WriteHTML(file, newIndex(b.t, zones...), About{Title: markup, Gateway: markup, Location: time.UTC, DistanceM: 1113}))
	b.must(file.Close())
	b.open("file://" + file.Name())
}

func reportStandsAlone(_ *testing.T, b *browser) {
	r := NewReport()
	b.openReport(r)
	b.awaitText("#map-notice", "holds no fix")

	for i := range 11 {
		show(r, fixAt(float64(i), nearLongitude(179.995+float64(i)/1000, 0), 0))
	}
	r.Event(&record.Event{Type: record.TypeEnter, Zone: markup, Time: noon, Lon: 179.998})
	r.Event(&record.Event{Type: record.TypeGap, Cause: record.CauseRestart, Time: noon})
	r.Visit(visits.Visit{Zone: markup, Entered: noon})
	b.openReport(r, box(markup, around(180, 0, 0.002, 0.002)))
	b.awaitText("#about", markup)
	b.awaitText("#figures", "1.1 km")
	b.awaitText("#events", "gnssd restarted")
	b.awaitText("#visits", markup)
	b.awaitTip(30, 30, markup)
	b.click("#events button")
	b.awaitText("#map-chosen", "enter "+markup)
	b.await(`document.images.length === 0 && document.scripts.length === 2`)
}

func reportShowsWhatHappened(t *testing.T, b *browser) {
	// Eastwards from -500 to 500 m, with a stray 100 m north of -250, and nothing seen from 100 to 300.
	r := NewReport()
	for second := 0.0; second <= 100; second++ {
		switch east := 10*second - 500; {
		case east == -250:
			show(r, judgedAt(second, east, 100, doubted))
		case east == 300:
			show(r, judgedAt(second, east, 0, gnss.Judgement{Way: gnss.AfterGap}))
		case east <= 100 || east > 300:
			show(r, judgedAt(second, east, 0, driving))
		}
	}
	enter, exit, gap := eventAt(record.TypeEnter, "site/yard", 5, -450), eventAt(record.TypeExit, "site/yard", 15, -350), eventAt(record.TypeGap, "", 80, 300)
	enter.Cause, exit.Cause, gap.Cause, gap.Since = record.CauseCrossed, record.CauseCrossed, record.CauseNoFix, noon.Add(60e9)
	events, texts := ruleEvents()
	for _, e := range append(events, enter, exit, gap, eventAt(record.TypeEnter, "site/end", 95, 450)) {
		r.Event(e)
	}
	r.Visit(visits.Visit{Zone: enter.Zone, Entered: enter.Time, Left: exit.Time, Certain: true})
	r.Visit(visits.Visit{Zone: "site/end", Entered: noon.Add(95e9)})
	b.openReport(r)
	scale := b.pixelsPerMetre()
	road := 50 * scale // the map's middle lies between the road and the stray
	if !b.painted("track", -250*scale, road) || b.painted("track", -255*scale, 0) || !b.painted("stray", -250*scale, -road) {
		t.Error("want the track straight, and the stray marked beside it")
	}
	if b.painted("track", 200*scale, road) || !b.painted("gap", 200*scale, road) {
		t.Error("want the gap dotted")
	}
	b.awaitTip(-250*scale, -road, "stray · not believed · 2026-06-01 12:00:25")
	for _, text := range texts {
		b.awaitText("#events", text)
	}
	b.awaitText("#visits", "site/yard\t2026-06-01 12:00:05\t2026-06-01 12:00:15\t0:00:10\tyes")
	b.awaitText("#visits", "site/end\t2026-06-01 12:01:35\t–\t–\tno")

	b.click("#key button")
	b.awaitText("#map-chosen", "stray · not believed")
	b.click("#events .gap")
	b.awaitText("#map-chosen", "gap · no fix, from 12:01:00 to 12:01:20, for 20 s")
	if !b.painted("accent", 0, 0) {
		t.Error("the chosen gap does not cross the middle of the map")
	}
	b.eval("{ const s = document.querySelector('#moment'); s.value = s.max / 2; s.dispatchEvent(new Event('input')) }")
	b.awaitText("#map-chosen", "36 km/h · 2026-06-01 12:00:50")
	b.checkLegible(1280)
	b.checkLegible(320)
}

func reportOfManyDays(t *testing.T, b *browser) {
	r := NewReport()
	const hours = 240
	for hour := range hours {
		second := 3600 * float64(hour)
		show(r, judgedAt(second, float64(hour), float64(hour%2)*100, driving))
		r.Event(eventAt(record.TypeEnter, "site/"+strconv.Itoa(hour), second, float64(hour)))
		r.Event(eventAt(record.TypeStop, "", second-60, float64(hour))) // dated back
		r.Visit(visits.Visit{Zone: "site/" + strconv.Itoa(hour), Entered: noon.Add(time.Duration(hour) * time.Hour)})
	}
	b.emulate(1280, 800, "dark")
	b.openReport(r)
	b.awaitText("#ticks", "2026-06-0")
	b.await(`document.querySelector('#events').textContent.startsWith('2026-06-01stop11:59:00entersite/012:00:00stop12:59:00')`)
	b.await(`document.querySelector('#events').textContent.includes('23:59:002026-06-02enter')`)

	b.eval(`addEventListener('beforeprint', () => {
		const whole = (id) => document.getElementById(id).scrollHeight === document.getElementById(id).clientHeight;
		const canvas = document.querySelector('#map');
		window.printed = [document.querySelectorAll('.event').length, document.querySelectorAll('#visit-rows tr').length, whole('events'), whole('visits'),
			canvas.ariaBusy, canvas.width / canvas.height === canvas.clientWidth / canvas.clientHeight, getComputedStyle(document.body).backgroundColor].join(' ');
	})`)
	var pdf struct{ Data []byte }
	b.call("Page.printToPDF", params{}, &pdf)
	if got, want := b.eval("printed"), "480 240 true true false true rgb(255, 255, 255)"; got != want {
		t.Errorf("events, visits, both lists whole, map busy, map undistorted, paper: got %s, want %s", got, want)
	}
	if pages := strings.Count(string(pdf.Data), "/Type /Page\n"); pages < 15 {
		t.Errorf("720 rows on %d pages", pages)
	}
}

func reportKeepsDetail(t *testing.T, b *browser) {
	// 200 km eastwards, with a turn 4 m aside in the middle; and a zone in two parts, whose border passes 10 m south.
	r := NewReport()
	for second := -10000.0; second <= 10000; second++ {
		show(r, judgedAt(second, 10*second, 4*max(0, 1-second*second), driving))
	}
	part := func(west, east float64) orb.Polygon {
		return orb.Bound{Min: orb.Point{west, -10 * metre}, Max: orb.Point{east, 40}}.ToPolygon()
	}
	b.openReport(r, spatial.Zone{Name: "land/large", Polygons: []orb.Polygon{part(-30, 10+15*metre), part(10+15*metre, 50)}})
	b.awaitPainted()
	for range 12 {
		b.click("#zoom-in")
	}
	scale := b.pixelsPerMetre()
	// The map's middle is 2 m north of the road.
	if !b.painted("track", 0, -2*scale) || b.painted("track", 0, 2*scale) {
		t.Error("the turn is gone")
	}
	if !b.painted("zone", 5*scale, 12*scale) || b.painted("zone", 15*scale, -5*scale) {
		t.Error("want the zone's real border, and none between its parts")
	}
}
