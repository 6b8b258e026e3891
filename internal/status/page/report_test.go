package page

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

func TestAThinnedTrackKeepsItsCornersStaysAndGaps(t *testing.T) {
	r := NewReport()
	r.maxPoints = 500
	var wanted []trackPoint
	x, y, second := 0.0, 0.0, 0.0
	drive := func(east, north float64, j gnss.Judgement) {
		for range 2000 {
			x, y, second = x+east, y+north, second+1
			f := fixAt(second, nearLongitude(179.9+x*metre, 0), y*metre)
			f.Judgement, j.Way = j, gnss.Travelled
			show(r, f)
		}
		r.tracer.endStay()
		wanted = append(wanted, r.track[len(r.track)-1])
	}
	drive(10, 0, driving)
	drive(0, 0, resting) // on a straight road
	drive(10, 0, driving)
	drive(0, 10, driving)
	second += 3600
	drive(0, 10, gnss.Judgement{Way: gnss.AfterGap})
	drive(-10, 0, driving)

	if len(r.track) > r.maxPoints {
		t.Errorf("the track has %d points", len(r.track))
	}
	for _, p := range wanted {
		if !slices.Contains(r.track, p) {
			t.Errorf("%v is gone", p)
		}
	}
	if gaps := slices.DeleteFunc(slices.Clone(r.track[1:]), func(p trackPoint) bool { return p.way == gnss.Travelled }); len(gaps) != 1 {
		t.Errorf("gaps end at %v, want one", gaps)
	}
}

func TestAReportOfNothingButTroubleIsBounded(t *testing.T) {
	r := NewReport()
	r.maxPoints = 1000
	const rounds = reportEvents + 10
	for i := range rounds {
		show(r, judgedAt(float64(60*i), 0, 0, gnss.Judgement{Way: gnss.AfterGap}))
		show(r, judgedAt(float64(60*i+1), float64(i%2)*100, 500, doubted))
		r.Event(&record.Event{Type: record.TypeExit, Zone: "site/yard"})
		r.Visit(visits.Visit{Zone: "site/yard"})
	}
	if len(r.track) > r.maxPoints || len(r.strays) != reportStrays || len(r.events) != reportEvents || len(r.visits) != reportEvents {
		t.Errorf("%d points, %d strays, %d events, %d visits", len(r.track), len(r.strays), len(r.events), len(r.visits))
	}
	if r.totals.Happened[record.TypeExit] != rounds || r.totals.Visits != rounds {
		t.Errorf("the totals are %+v", r.totals)
	}
}

func TestAReportPrefersTheZonesThatWereVisited(t *testing.T) {
	r := NewReport()
	show(r, fixAt(0, 9.94, 49.94))
	show(r, fixAt(1, 10.059, 50.059))
	r.Event(&record.Event{Type: record.TypeEnter, Zone: "grid/59,59", Lon: 10.059 - 3e-4, Lat: 50.059})
	ix := newIndex(t, grid(120)...)
	var first, second strings.Builder
	for _, page := range []*strings.Builder{&first, &second} {
		if err := r.WriteHTML(page, ix, About{Location: time.UTC}); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(first.String(), `"name":"grid/59,59"`) || !strings.Contains(first.String(), `"crowded":true`) {
		t.Error("the visited zone is missing, or the map does not say that it is crowded")
	}
	if first.String() != second.String() {
		t.Error("the same recording gave two different reports")
	}
}

func TestAZoneTooLargeForTheReportStaysExactNearTheTrack(t *testing.T) {
	if testing.Short() {
		t.Skip("draws a very large zone")
	}
	land, r := coast(reportVertices+50_000), NewReport()
	shore := land.Polygons[0][0][:500]
	for i, vertex := range shore {
		show(r, fixAt(float64(i), vertex[0], vertex[1]))
	}
	d := r.drawZones(newIndex(t, land))
	drawn := d.Zones[0].Polygons[0][0]
	if len(drawn) > reportVertices || !d.Coarsened || !drawn.Bound().Pad(1e-3).Contains(land.Polygons[0].Bound().Min) {
		t.Fatalf("%d vertices in %v, coarsened %v", len(drawn), drawn.Bound(), d.Coarsened)
	}
	for i, vertex := range shore {
		if !vertex.Bound().Pad(finestDetail).Contains(drawn[i]) {
			t.Fatalf("vertex %d is drawn at %v, not %v", i, drawn[i], vertex)
		}
	}
}

// driveAWeek never rests, at 1 Hz on winding roads within 20 km.
func driveAWeek(r *Report) {
	for second := range 7 * 86400 {
		s := float64(second)
		at := orb.Point{9000*math.Sin(s/1100) + 300*math.Sin(s/47), 9000*math.Sin(s/1730) + 300*math.Cos(s/61)}
		show(r, judgedAt(s, at[0], at[1], driving))
	}
}

func BenchmarkReportOfAWeek(b *testing.B) {
	ix := newIndex(b)
	b.ReportAllocs()
	for b.Loop() {
		r := NewReport()
		driveAWeek(r)
		if err := r.WriteHTML(io.Discard, ix, About{Location: time.UTC}); err != nil {
			b.Fatal(err)
		}
	}
}
