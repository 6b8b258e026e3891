package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestVisitsAreTheSameFromEveryKindOfInput(t *testing.T) {
	t.Parallel()
	drive := throughTheYard()
	drive.Start = time.Date(2027, 3, 31, 22, 30, 0, 0, time.UTC)
	layer, nmea := rig.WriteLayer(t, t.TempDir()+"/site.geojson", yard), drive.Epochs(0, 20, time.Second)
	replayed := func(args ...string) []byte {
		return []byte(gnssd(t, nmea, append([]string{"replay", "-", "--zones", layer}, args...)...).stdout)
	}
	visits := func(input []byte, args ...string) outcome {
		return gnssd(t, input, append([]string{"visits", "-", "--timezone", "Europe/Berlin"}, args...)...)
	}
	want := visits(nmea, "--zones", layer, "--from", "2027-04-01", "--to", "2027-04-01")
	if !strings.Contains(want.stdout, "site/yard,2027-04-01T00:30:05.") || !strings.HasSuffix(want.stdout, "+02:00,10,yes\r\n") || want.stderr != "" {
		t.Fatalf("%+v", want)
	}
	events := replayed("--emit", "event")
	early := tempFile(t, "a.nmea", string(drive.Epochs(0, 18, time.Second)))
	late := tempFile(t, "b.gpx", string(replayed("--format", "gpx", "--from", "2027-03-31T22:30:08")))
	overlapping := gnssd(t, nil, "visits", late, early, "--zones", layer, "--timezone", "Europe/Berlin")
	if overlapping.stdout != want.stdout || !strings.Contains(overlapping.stderr, "cover their time") {
		t.Errorf("from files that overlap: %+v", overlapping)
	}
	for name, got := range map[string]outcome{
		"events, twice":       visits(append(events, events...)),
		"events and zones":    visits(events, "--zones", layer),
		"all records":         visits(replayed()),
		"all records, anew":   visits(replayed(), "--zones", layer),
		"GPX that gnssd made": visits(replayed("--format", "gpx"), "--zones", layer),
	} {
		if got != want {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if march := visits(events, "--to", "2027-03-31"); strings.Count(march.stdout, "\n") != 1 {
		t.Errorf("in March: %+v", march)
	}
	if got := visits(nmea); got.code != 2 || got.stdout != "" || !strings.Contains(got.stderr, "give --zones") {
		t.Errorf("without zones: %+v", got)
	}
}

func TestTripsAreTheSameFromATrackAndFromItsEvents(t *testing.T) {
	t.Parallel()
	drive := throughTheYard()
	drive.Start = time.Date(2027, 3, 31, 22, 30, 0, 0, time.UTC)
	road := drive.Track
	const parked, driven = 100 * time.Second, 10 * time.Second
	drive.Track = func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64) {
		lon, lat, speedMPS, courseDeg = road(min(max(elapsed-parked, 0), driven))
		if elapsed <= parked || elapsed >= parked+driven {
			speedMPS = 0
		}
		return lon, lat, speedMPS, courseDeg
	}
	layer, nmea := rig.WriteLayer(t, t.TempDir()+"/site.geojson", yard), drive.Epochs(0, 220, time.Second)
	trips := func(input []byte, args ...string) outcome {
		return gnssd(t, input, append([]string{"trips", "-", "--spreadsheet", "LibreOffice", "--timezone", "Europe/Berlin"}, args...)...)
	}
	events := func(emit string) []byte {
		return []byte(gnssd(t, nmea, "replay", "-", "--zones", layer, "--emit", emit).stdout)
	}
	want := trips(nmea, "--zones", layer)
	if !strings.Contains(want.stdout, "\n2027-04-01T00:31:4") || !strings.HasSuffix(want.stdout, ",,site/yard,yes\r\n") || want.stderr != "" {
		t.Fatalf("%+v", want)
	}
	if got := trips(events("event,stop,move")); got != want {
		t.Errorf("from events: %+v", got)
	}
	report := t.TempDir() + "/report.html"
	gnssd(t, nmea, "replay", "-", "--zones", layer, "--html", report)
	if page, err := os.ReadFile(report); err != nil || !strings.Contains(string(page), `"to":"site/yard","certain":true`) {
		t.Errorf("the report lacks the trip: %v", err)
	}
	if got := trips(nmea); got.stdout != strings.Replace(want.stdout, "site/yard", "", 1) {
		t.Errorf("without zones: %+v", got)
	}
	if got := trips(nmea, "--spreadsheet", "lotus"); got.code != 2 || got.stdout != "" {
		t.Errorf("for an unknown spreadsheet: %+v", got)
	}
	if got := trips(events("event")); !strings.Contains(got.stderr, "must emit stop and move") {
		t.Errorf("without moves: %+v", got)
	}
}

func TestATripThatIsUnderWayAtFirstIsListedByItsEnd(t *testing.T) {
	t.Parallel()
	drive := rig.NewDrive(10, rig.At(0, 0), rig.At(5000, 0))
	drive.Start = time.Date(2027, 3, 31, 23, 59, 0, 0, time.UTC)
	road := drive.Track
	const driven = 95 * time.Second
	drive.Track = func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64) {
		lon, lat, speedMPS, courseDeg = road(min(elapsed, driven))
		if elapsed >= driven {
			speedMPS = 0
		}
		return lon, lat, speedMPS, courseDeg
	}
	nmea := drive.Epochs(0, 200, time.Second)
	april := gnssd(t, nmea, "trips", "-", "--from", "2027-04-01")
	if !strings.Contains(april.stdout, "\n,2027-04-01T00:00:3") || !strings.HasSuffix(april.stdout, "Z,,,,,no\r\n") {
		t.Errorf("in April: %+v", april)
	}
	if march := gnssd(t, nmea, "trips", "-", "--to", "2027-03-31"); strings.Count(march.stdout, "\n") != 1 {
		t.Errorf("in March: %+v", march)
	}
	if parked := gnssd(t, drive.Epochs(100, 200, time.Second), "trips", "-"); strings.Count(parked.stdout, "\n") != 1 {
		t.Errorf("for a receiver that never moved: %+v", parked)
	}
}

func TestAVisitWithAGapIsNotCertainThoughNoGapIsEmitted(t *testing.T) {
	t.Parallel()
	drive := throughTheYard()
	layer := rig.WriteLayer(t, t.TempDir()+"/site.geojson", yard)
	// The receiver creeps through the yard, and then again with half a minute missing.
	road := drive.Track
	drive.Track = func(elapsed time.Duration) (lon, lat, speedMPS, courseDeg float64) {
		lon, lat, speedMPS, courseDeg = road(elapsed / 8)
		return lon, lat, speedMPS / 8, courseDeg
	}
	for certain, nmea := range map[string][]byte{
		"yes": drive.Epochs(0, 160, time.Second),
		"no":  append(drive.Epochs(0, 60, time.Second), drive.Epochs(90, 160, time.Second)...),
	} {
		events := gnssd(t, nmea, "replay", "-", "--zones", layer, "--emit", "enter,exit").stdout
		if got := gnssd(t, []byte(events), "visits", "-"); !strings.HasSuffix(got.stdout, ",80,"+certain+"\r\n") {
			t.Errorf("wanted %s, but got %+v from %s", certain, got, events)
		}
	}
}
