package page

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestALongRecordingKeepsItsCornersAndGaps(t *testing.T) {
	const leg, step = 20000, 1e-5
	r := NewReport("long")
	var corners []trackPoint
	// East, north, back west, and then straight back east, across the antimeridian; each leg's end must stay.
	x, y, second := 0.0, 0.0, 0.0
	for i, direction := range [][2]float64{{1, 0}, {0, 1}, {-1, 0}, {1, 0}, {1, 0}, {0, 1}} {
		if i == 4 {
			second += 3600
		}
		for range leg {
			x, y, second = x+direction[0], y+direction[1], second+0.1
			r.Fix(fixAt(second, nearLongitude(179.9+x*step, 0), y*step))
		}
		corners = append(corners, r.track[len(r.track)-1])
	}
	if len(r.track) > reportTrackPoints {
		t.Errorf("the track has %d points", len(r.track))
	}
	for _, corner := range corners {
		if !slices.Contains(r.track, corner) {
			t.Errorf("the corner %v is gone", corner)
		}
	}
	if gaps := slices.DeleteFunc(slices.Clone(r.track[1:]), func(p trackPoint) bool { return !p.Gap }); len(gaps) != 1 {
		t.Errorf("gaps end at %v, want one", gaps)
	}
	if want := 6 * leg * step * metresPerDegree; math.Abs(r.summary.DistanceM/want-1) > 0.01 {
		t.Errorf("the distance is %.0f m, want %.0f", r.summary.DistanceM, want)
	}
}

func TestARecordingOfNothingButGapsAndEventsIsBounded(t *testing.T) {
	r := NewReport("sparse")
	for i := range 3 * reportTrackPoints {
		r.Fix(fixAt(float64(i/2*60+i%2), 10, 50))
		r.Event(&record.Event{Type: record.TypeGap})
	}
	if len(r.track) > reportTrackPoints || len(r.events) != reportEvents || r.summary.Counts[record.TypeGap] != 3*reportTrackPoints {
		t.Errorf("%d points, %d events, counts %v", len(r.track), len(r.events), r.summary.Counts)
	}
}

func TestAReportPrefersTheZonesThatWereVisited(t *testing.T) {
	r := NewReport("crowded")
	r.Fix(fixAt(0, 9.96, 49.96))
	r.Fix(fixAt(1, 10.039, 50.039))
	r.Event(&record.Event{Type: record.TypeEnter, Zone: "grid/39,39", Lon: 10.039 - 3e-4, Lat: 50.039})
	ix := newIndex(t, grid(80)...)
	var first, second strings.Builder
	for _, page := range []*strings.Builder{&first, &second} {
		if err := r.WriteHTML(page, ix); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(first.String(), `"name":"grid/39,39"`) || !strings.Contains(first.String(), `"crowded":true`) {
		t.Error("the visited zone is missing, or the map does not say that it is crowded")
	}
	if first.String() != second.String() {
		t.Error("the same recording gave two different reports")
	}
}

func BenchmarkRecordingFix(b *testing.B) {
	r, f, angle := NewReport(""), fixAt(0, 0, 0), 0.0
	b.ReportAllocs()
	for b.Loop() {
		angle += 1e-3
		f.Time, f.Lon, f.Lat = f.Time.Add(100*time.Millisecond), 10+0.01*math.Cos(angle), 50+0.01*math.Sin(angle)
		r.Fix(f)
	}
}
