package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

const awkward = `=site/Müller, "Söhne" <&>`

var everything = Options{Types: record.TypesOf(record.TypeFix) | record.CrossingTypes}

// drive writes so many fixes, with a break before the fourth, an enter, and a gap that has no position.
func drive(t *testing.T, format string, o Options, fixes int) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := New(&out, format, o)
	if err != nil {
		t.Fatal(err)
	}
	start := time.Date(2027, 3, 14, 10, 15, 0, 0, time.UTC)
	var believed track.Track
	for i := range fixes {
		f := gnss.Fix{Time: start.Add(time.Duration(i) * time.Second), Lat: -33.5, Lon: -70 + float64(i)/1e4, SpeedMPS: gnss.Some(9.5)}
		if i == 3 {
			f.Way = gnss.AfterGap
			w.Event(&record.Event{Type: record.TypeEnter, Zone: awkward, Time: f.Time, Lat: f.Lat, Lon: f.Lon, Properties: []byte(`{"a":"b"}`)})
			w.Event(&record.Event{Type: record.TypeGap, Time: f.Time})
		}
		believed.Add(&f, w.Followers())
		w.Fix(&record.Fix{Fix: &f, Verdict: &record.Verdict{Zones: []string{awkward}}})
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestCSVHasTheFieldsOfTheRecords(t *testing.T) {
	text, marked := bytes.CutPrefix(drive(t, "csv", everything, 5), []byte(ByteOrderMark))
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || !marked || len(rows) != 1+5+2 {
		t.Fatalf("%v: %s", err, text)
	}
	for _, c := range []struct {
		row         int
		field, want string
	}{
		{1, "type", "fix"}, {1, "lat", "-33.5"}, {2, "lon", "-69.9999"}, {2, "time", "2027-03-14T10:15:01.000Z"}, {1, "zone", ""},
		{1, "zones", `["=site/Müller, \"Söhne\" <&>"]`}, {4, "zone", "'" + awkward}, {4, "properties", `{"a":"b"}`}, {5, "lat", ""},
	} {
		cells := map[string]string{}
		for i, name := range rows[0] {
			cells[name] = rows[c.row][i]
		}
		if got, present := cells[c.field]; got != c.want || !present {
			t.Errorf("row %d has %s %q, want %q", c.row, c.field, got, c.want)
		}
	}
}

func TestSidesStatesAndDistancesAreExported(t *testing.T) {
	events := []record.Event{
		{Type: record.TypeCross, Lat: 1, Side: record.SideLeft},
		{Type: record.TypeAlarm, Lat: 1, State: record.StateOn, Cause: record.CauseOutside, DistanceM: gnss.Some(80.5)},
		{Type: record.TypeSignal, State: record.StateLost},
	}
	for format, wants := range map[string][]string{
		"csv":     {",state,side,", ",distance_m,", ",left,", ",80.5,", ",lost,"},
		"gpx":     {"<desc>left</desc>", "<desc>on outside</desc>"},
		"geojson": {`"side":"left"`, `"distance_m":80.5`, `"geometry":null,"properties":{"type":"signal"`},
	} {
		var out bytes.Buffer
		w, err := New(&out, format, Options{Types: record.TypesOf(record.TypeCross, record.TypeAlarm, record.TypeSignal)})
		if err != nil {
			t.Fatal(err)
		}
		for i := range events {
			w.Event(&events[i])
		}
		err = w.Close()
		for _, want := range wants {
			if err != nil || !strings.Contains(out.String(), want) {
				t.Errorf("%s: %v, or no %s in\n%s", format, err, want, &out)
			}
		}
	}
	if table := string(drive(t, "csv", everything, 1)); strings.Contains(table, ",side,") || strings.Contains(table, "distance_m") {
		t.Errorf("a table of other types has their columns: %s", table)
	}
}

func TestACellStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"site/yard": "site/yard", "=1+1": `"'=1+1"`, "+1": `"'+1"`, "-x": `"'-x"`, "@SUM(A1)": `"'@SUM(A1)"`, "a; =1": `"a;' =1"`,
		"\t=1": "\"\t'=1\"", "a;=1": `"a;'=1"`, "a\n=1": "\"a\n'=1\"", `a"b`: `"a""b"`, "a-b": "a-b", "2027/3": "'2027/3", "7": "7", "": "",
	} {
		if got := string(AppendCell(nil, []byte(text))); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestGDALReadsGPXAndGeoJSON(t *testing.T) {
	rig.NeedsProgram(t)
	for format, wants := range map[string][]string{
		"gpx": {
			"MULTILINESTRING ((-70 -33.5,-69.9999 -33.5,-69.9998 -33.5),(-69.9997 -33.5,-69.9996 -33.5))",
			"name (String) = enter " + awkward, "gnssd_speed (Real) = 9.5", "time (DateTime) = 2027/03/14 10:15:04+00",
		},
		"geojson": {
			"Feature Count: 9", "LINESTRING (-70 -33.5,-69.9999 -33.5,-69.9998 -33.5)", "LINESTRING (-69.9997 -33.5,-69.9996 -33.5)",
			"zone (String) = " + awkward, "speed_mps (Real) = 9.5",
		},
	} {
		for fixes, wants := range map[int][]string{5: wants, 0: {"Feature Count: 0"}} {
			path := filepath.Join(t.TempDir(), "drive."+format)
			if err := os.WriteFile(path, drive(t, format, everything, fixes), 0o600); err != nil {
				t.Fatal(err)
			}
			said, err := exec.CommandContext(t.Context(), "ogrinfo", "-ro", "-al", path).CombinedOutput()
			for _, want := range wants {
				if err != nil || !strings.Contains(string(said), want) || strings.Contains(string(said), "Warning") {
					t.Fatalf("%s: %v, or no %q in\n%s", format, err, want, said)
				}
			}
		}
	}
}

func TestTheTrackIsTheBelievedFixes(t *testing.T) {
	doubted, prevails := gnss.Judgement{Belief: gnss.Doubted, Challenges: true}, gnss.Judgement{Prevails: true}
	afterGap := gnss.Judgement{Belief: gnss.Doubted, Challenges: true, Way: gnss.AfterGap}
	judgements := []gnss.Judgement{afterGap, prevails, doubted, {}, doubted, prevails, doubted, afterGap, prevails, {}, doubted}
	for name, c := range map[string]struct {
		written func(i int) []int // once fix i is judged
		want    string
	}{
		"all":        {func(i int) []int { return []int{i} }, "|01345|789"},
		"sampled":    {func(i int) []int { return []int{i}[:(i+1)%2] }, "|04|8"},
		"simplified": {func(i int) []int { return map[int][]int{1: {0}, 5: {5}, 8: {7, 8}}[i] }, "|05|78"},
	} {
		var got strings.Builder
		var believed track.Track
		tr := lines{draw: func(f *gnss.Fix, newLine bool) {
			if newLine {
				got.WriteString("|")
			}
			fmt.Fprint(&got, f.Time.Unix())
		}}
		fix := func(i int) *gnss.Fix { return &gnss.Fix{Time: time.Unix(int64(i), 0), Judgement: judgements[i]} }
		for i := range judgements {
			believed.Add(fix(i), &tr)
			for _, written := range c.written(i) {
				tr.written(fix(written))
			}
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", name, &got, c.want)
		}
	}
}

func TestALongTrackIsWhole(t *testing.T) {
	const fixes = linePoints + 10
	gpx := string(drive(t, "gpx", everything, fixes))
	if strings.Count(gpx, "<trkpt") != fixes || strings.Index(gpx, "<wpt") > strings.Index(gpx, "<trk>") {
		t.Errorf("GPX begins %.600s", gpx)
	}
	var collection struct {
		Features []struct {
			Geometry struct {
				Type        string
				Coordinates []json.RawMessage
			}
		}
	}
	if err := json.Unmarshal(drive(t, "geojson", everything, fixes), &collection); err != nil {
		t.Fatal(err)
	}
	steps := 0
	for _, f := range collection.Features {
		if f.Geometry.Type == "LineString" {
			steps += len(f.Geometry.Coordinates) - 1
		}
	}
	if steps != fixes-2 {
		t.Errorf("the lines have %d steps", steps)
	}
}
