package page_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status/page"
)

const s = time.Second

func TestTheReportOfAReplay(t *testing.T) {
	b := page.NewBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, page.Browser)
	}{
		{"keeps to a period that has a hole at either end", keepsToItsPeriod},
		{"keeps to its time zone", keepsToItsTimeZone},
		{"shows no date that it was not given", knowsNoDate},
		{"tells an unseen move, and cuts a long gap", tellsWhatWasUnseen},
		{"keeps a name apart from the time", keepsANameApart},
		{"counts a recording's overspeeds once, in their unit", countsOverspeeds},
		{"leads with an open alarm, and has trips", leadsWithAnAlarm},
		{"names the vehicle, date and zone on each page", headsEachPage},
	} {
		b.Run(test.name, func(t *testing.T) { test.run(t, b) })
	}
}

// want fails unless a part of the page has each text. White space counts as one space.
func want(t *testing.T, b page.Browser, selector string, texts ...string) {
	t.Helper()
	shown := textOf(b, selector)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Errorf("%s lacks %q: %s", selector, text, shown)
		}
	}
}

func wantNo(t *testing.T, b page.Browser, selector string, texts ...string) {
	t.Helper()
	shown := textOf(b, selector)
	for _, text := range texts {
		if strings.Contains(shown, text) {
			t.Errorf("%s has %q: %s", selector, text, shown)
		}
	}
}

func textOf(b page.Browser, selector string) string {
	return strings.Join(strings.Fields(b.Eval("document.querySelector(%q).innerText", selector)), " ")
}

// wantShaded checks from where to where the chart is shaded, in per cent of its width.
func wantShaded(t *testing.T, b page.Browser, ends string) {
	t.Helper()
	got := b.Eval("{ const { x, width } = document.querySelector('.unseen').getBBox(); `${Math.round(x / 6)} ${Math.round((x + width) / 6)}` }")
	if got != ends {
		t.Errorf("the chart is shaded over %s, want %s", got, ends)
	}
}

func keepsToItsPeriod(t *testing.T, b page.Browser) {
	// It drives 1 km until 12:01:40, and 2 km more unseen. From 12:05:00 it stands.
	d := newDrive().run(101, 10).skip(199*s, 1990).run(100, 0)
	const hole = "no fix, from 12:01:40 to 12:05:00, for 3 min 20 s"

	openReport(t, b, d, asked{from: 280 * s, to: 320 * s})
	want(t, b, "#figures", "Duration 40 s", "Unseen 20 s", "Distance 0 m", "Gaps 1")
	want(t, b, "#caveats", "Nothing was seen before 2026-06-01 12:05:00")
	want(t, b, "#events", hole)
	wantShaded(t, b, "0 50")

	openReport(t, b, d, asked{from: 50 * s, to: 150 * s})
	want(t, b, "#figures", "Unseen 50 s", "Distance 500 m", "Gaps 1")
	want(t, b, "#events", hole)
	wantShaded(t, b, "50 100")

	openReport(t, b, d, asked{from: 120 * s, to: 180 * s})
	want(t, b, "body", "2026-06-01 12:02:00 to 12:03:00", "Nothing was seen in this period", "Unseen 60 s", "Distance –", "Gaps 1", hole)
	wantShaded(t, b, "0 100")

	openReport(t, b, d, asked{from: 10*s + s/2, to: 100 * s})
	want(t, b, "#figures", "Unseen 0 s", "Gaps 0")
	wantShaded(t, b, "0 0")

	openReport(t, b, d, asked{})
	want(t, b, "body", "Distance 3 km", "2 km of the way is straight lines across gaps")

	openReport(t, b, d, asked{from: time.Hour})
	want(t, b, "body", "from 2026-06-01 13:00:00", "Nothing was seen in this period", "Gaps 0")
}

func keepsToItsTimeZone(t *testing.T, b page.Browser) {
	// The visit lasts 9.2 s, from 5.9 s after the start.
	yard := []string{zone("yard", 59, 151, "")}
	openReport(t, b, newDrive().run(40, 10), asked{zones: yard, timezone: "Pacific/Auckland"})
	want(t, b, "#visits", "2026-06-02 00:00:05 2026-06-02 00:00:15 0:00:10 yes")
	want(t, b, "#events", "2026-06-02 enter site/yard 00:00:05")
	want(t, b, "#time-zone", "Pacific/Auckland (UTC+12:00)")
	b.AwaitText("#ticks", "2026-06-02")

	autumn := &drive{now: time.Date(2026, 10, 25, 0, 59, 50, 0, time.UTC)}
	openReport(t, b, autumn.run(40, 10), asked{zones: yard, timezone: "Europe/Berlin"})
	want(t, b, "#visits", "02:59:55 UTC+02:00 2026-10-25 02:00:05 UTC+01:00 0:00:10")
	want(t, b, "#time-zone", "UTC+02:00, then UTC+01:00")
}

func knowsNoDate(t *testing.T, b page.Browser) {
	yard := []string{zone("yard", 55, 755, "")}
	d := newDrive()
	d.undated = true
	openReport(t, b, d.run(60, 10), asked{zones: yard})
	want(t, b, "#period", "date unknown 12:00:00 to 12:00:59")
	wantNo(t, b, "body", "1970")

	// A daemon cannot wait for the date, so its recording goes on from one that the host assumed.
	d.undated = false
	openReport(t, b, d, asked{folder: d.run(31, 10).recorded(t, "", yard...)})
	want(t, b, "body", "Duration 89 s", "Unseen 0 s", "it is unknown or assumed", "date unknown 12:00:00 to 2026-06-01 12:01:30")
	want(t, b, "#visits", "date unknown 12:00:05 2026-06-01 12:01:15 –")
	wantNo(t, b, "body", "days", "1999", "2000")
}

func tellsWhatWasUnseen(t *testing.T, b page.Browser) {
	d := newDrive().run(60, 10).run(400, 0).skip(122*time.Hour, 55_000).run(300, 10)
	openReport(t, b, d, asked{})
	want(t, b, "#events", "move unseen, at some time in the 5.1 days since the stop", "from 2026-06-01 12:07:39 to 2026-06-06 14:07:40")
	wantNo(t, b, "#events", "at rest")
	want(t, b, "#speed-range", "time cut")
	b.AwaitText("#ticks", "2026-06-06")
	sides := b.Eval(`{
		const cut = document.querySelector('.cut').getBoundingClientRect();
		[...document.querySelectorAll('#ticks b')].map((day) => day.textContent + (day.getBoundingClientRect().left > cut.right ? ' after' : ' before')).join();
	}`)
	if sides != "2026-06-01 before,2026-06-06 after" {
		t.Errorf("the dates stand %s the cut", sides)
	}

	// The judge takes this for a step of the clock, but it may have been a halt under a roof.
	openReport(t, b, newDrive().run(30, 10).skip(40*s, 0).run(30, 10), asked{})
	want(t, b, "body", "Unseen 41 s", "Gaps 1")
	wantNo(t, b, "#speed-range", "time cut")
}

func keepsANameApart(t *testing.T, b page.Browser) {
	for _, name := range []string{"ميناء جدة", "נמל חיפה"} {
		openReport(t, b, newDrive().run(30, 10), asked{zones: []string{zone(name, 55, 155, "")}})
		b.Click("#events .enter")
		b.AwaitText("#map-chosen", name+" · 2026-06-01 12:00:05")
		inOrder := b.Eval(`{
			const caption = document.querySelector('#map-chosen span');
			const lefts = [...caption.lastChild.data].map((_, i) => {
				const letter = new Range();
				letter.setStart(caption.lastChild, i);
				letter.setEnd(caption.lastChild, i + 1);
				return letter.getBoundingClientRect().left;
			});
			lefts.every((left, i) => left > (lefts[i - 1] ?? caption.querySelector('bdi').getBoundingClientRect().right - 1));
		}`)
		if inOrder != "true" {
			t.Errorf("the time after %s does not read from left to right", name)
		}
	}
}

func countsOverspeeds(t *testing.T, b page.Browser) {
	d := newDrive()
	for range 13 {
		d.run(10, 3).run(10, 6)
	}
	folder := d.run(10, 3).recorded(t, "van7", zone("yard", -100, 5000, `,"speed_limit":"10 mph"`))
	openReport(t, b, d, asked{folder: folder, gateway: "office"})
	want(t, b, "#figures", "Overspeeds 13")
	want(t, b, "#events", "top 13.4 mph, limit 10 mph")
	want(t, b, "#about", "van7")

	// A limit that cannot be read costs only the overspeeds.
	openReport(t, b, d, asked{zones: []string{zone("yard", -100, 5000, `,"speed_limit":"walk"`)}})
	want(t, b, "#visits", "site/yard")
}

func leadsWithAnAlarm(t *testing.T, b page.Browser) {
	gate := `{"type":"Feature","properties":{"name":"gate","cross":"any"},"geometry":{"type":"LineString","coordinates":[[1.004,-0.001],[1.004,0.001]]}}`
	zones := []string{zone("berth", -100, 100, `,"watch":"1m"`), zone("quay", 900, 1100, ""), gate}
	d := newDrive().run(400, 0).run(100, 10).run(400, 0).void(60).run(30, 0)
	openReport(t, b, d, asked{zones: zones})
	want(t, b, "#alarms", "Still on at the end: alarm site/berth")
	want(t, b, "#figures", "Alarms 1", "Signal faults 1", "Crossings 1")
	want(t, b, "#events", "on, 900 m outside", "site/gate to its right side", "signal lost, no fix", "signal ok again")
	want(t, b, "#trips", "site/berth → site/quay 2026-06-01 12:06:", "0:01:40", " m yes")
	b.Click("#trips button")
	b.AwaitText("#map-chosen", "move")
	b.CheckLegible(1280)
	b.CheckLegible(320)
	small := b.Eval("[...document.querySelectorAll('td button')].some((button) => button.offsetHeight < 44)")
	if small != "false" {
		t.Error("a row is too small for a finger")
	}

	// The alarm is on throughout this period, though it is not repeated within it.
	openReport(t, b, d, asked{zones: zones, from: 600 * s, to: 610 * s})
	want(t, b, "body", "Still on at the end", "Alarms 1", "No events")
	openReport(t, b, d, asked{zones: zones, to: 300 * s})
	wantNo(t, b, "body", "Still on", "Alarms")
}

func headsEachPage(t *testing.T, b page.Browser) {
	var zones []string
	for i := range 50 {
		zones = append(zones, zone(fmt.Sprint("plot", i), float64(100*i+25), float64(100*i+75), ""))
	}
	openReport(t, b, newDrive().run(510, 10), asked{zones: zones, gateway: "van7", timezone: "Asia/Kathmandu"})
	read := exec.CommandContext(t.Context(), "pdftotext", "-layout", "-", "-") // from poppler-utils
	read.Stdin = bytes.NewReader(b.Print())
	text, err := read.Output()
	rig.Check(t, err)
	pages := strings.Split(strings.TrimSuffix(string(text), "\f"), "\f")
	if len(pages) < 4 {
		t.Errorf("150 rows on %d pages", len(pages))
	}
	const head = "van7 · standard input · 2026-06-01 17:45:00 to 17:53:29 · Asia/Kathmandu (UTC+05:45)"
	for i, page := range pages {
		if words := strings.Join(strings.Fields(page), " "); !strings.HasPrefix(words, head) {
			t.Errorf("page %d begins %.120s", i+1, words)
		}
	}
}
