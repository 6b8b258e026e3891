package input

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

type played struct {
	fixes   []gnss.Fix
	events  int
	dropped uint64
	notes   string
	err     error
}

func play(file io.Reader) (got played) {
	p := NewPlayer(time.Time{}, Handler{
		Fix:      func(f *gnss.Fix) { got.fixes = append(got.fixes, *f) },
		Event:    func(*record.Event) { got.events++ },
		Note:     func(format string, args ...any) { got.notes += fmt.Sprintf(format, args...) },
		Progress: func(int) error { return nil },
		Start:    func(Setup, map[string][]byte) {}, Rezone: func(Setup) {}, Dropped: func(fixes uint64) { got.dropped += fixes },
	})
	got.err = p.Play(&File{Path: "drive"}, file)
	p.Flush()
	return got
}

// seconds lists the fixes by the second of the minute.
func (p played) seconds() (seconds []int) {
	for _, f := range p.fixes {
		seconds = append(seconds, f.Time.Second())
	}
	return seconds
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func rmc(second int) string {
	return string(gnss.Sentence(fmt.Sprintf("GPRMC,1015%02d.00,A,4730.000,N,00815.000,E,0.0,,140327,,,A", second)))
}

func fixRecord(seq, second int) string {
	return fmt.Sprintf(`{"type":"fix","seq":%d,"time":"2027-03-14T10:15:%02d.000Z","lat":47.5,"lon":8.25}`, seq, second)
}

func trkpt(inside string) string { return `<trkpt lat="47.5" lon="8.25">` + inside + `</trkpt>` }

func timed(second int) string {
	return trkpt(fmt.Sprintf("<time>2027-03-14T10:15:%02dZ</time>", second))
}

func gpx(creator, points string) string {
	return `<?xml version='1.0' encoding='ISO-8859-1'?><!-- saved --><gpx creator="` + creator + `">` +
		`<metadata><time>2030-01-01T00:00:00Z</time></metadata><wpt lat="1" lon="1"><time>2030-01-01T00:00:00Z</time></wpt>` +
		"<trk><name>M\xfcller & Sons</name><trkseg>" + points + "</trkseg></trk></gpx>"
}

var sameDrive = map[string]string{
	"NMEA":            rmc(1) + rmc(2),
	"from gpspipe":    `{"class":"VERSION","release":"3.22"}` + "\r\n" + rmc(1) + rmc(2),
	"GPX":             gpx("phone", timed(1)+"</trkseg><trkseg>"+timed(1)+timed(2)),
	"GPX with offset": gpx("phone", trkpt("<time> 2027-03-14T11:15:01+01:00 </time>")+trkpt("<time>2027-03-14T10:15:02</time>")),
	"records":         fixRecord(1, 1) + "\n" + fixRecord(2, 2),
	"redelivered":     strings.Repeat(fixRecord(1, 1)+"\r\n"+fixRecord(2, 2)+"\r\n", 2),
	"without seq":     strings.Repeat(strings.ReplaceAll(fixRecord(0, 1)+"\n"+fixRecord(0, 2)+"\n", `"seq":0,`, ""), 2),
	"with the log":    `{"level":"info","msg":"started"}` + "\n" + fixRecord(1, 1) + "\n\n" + fixRecord(2, 2),
	"after topics":    "gnssd/a/fix " + fixRecord(1, 1) + "\ngnssd/a/fix " + fixRecord(2, 2) + "\n",
	"indented array":  strings.NewReplacer(",", ",\n    ", "{", "\n  {\n", `":`, `": `).Replace("[" + fixRecord(1, 1) + "," + fixRecord(2, 2) + "]"),
}

func TestEveryFormOfADriveGivesTheSameFixes(t *testing.T) {
	for name, text := range sameDrive {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ToValidUTF8(text, "?"))
		for form, file := range map[string]io.Reader{
			"plain": strings.NewReader(text), "gzip": strings.NewReader(zipped(text)), "UTF-16": strings.NewReader(utf16),
			"marked": strings.NewReader("\ufeff" + text), "trickled": iotest.OneByteReader(strings.NewReader(text)),
		} {
			got := play(file)
			if !slices.Equal(got.seconds(), []int{1, 2}) || got.err != nil || got.notes != "" {
				t.Fatalf("%s, %s: %+v", name, form, got)
			}
			f := got.fixes[0]
			if f.Lat != 47.5 || f.Lon != 8.25 || f.AccuracyM <= 0 || !f.Time.Equal(time.Date(2027, 3, 14, 10, 15, 1, 0, time.UTC)) {
				t.Errorf("%s, %s: %+v", name, form, f)
			}
		}
	}
}

func TestGPXFigures(t *testing.T) {
	for _, c := range []struct{ creator, inside, want string }{
		{"GPSLogger", "<ele>-3.5</ele><course>90</course><speed>2.5</speed><hdop>2</hdop>", "{-3.5 true} {2.5 true} {90 true} 6.6"},
		{
			"Garmin Connect", "<extensions><ns3:TrackPointExtension><ns3:hr>99</ns3:hr><ns3:speed>4</ns3:speed></ns3:TrackPointExtension></extensions>",
			"{0 false} {4 true} {0 false} 3.3",
		},
		{
			"OsmAnd~ 4.7", "<hdop>12</hdop><extensions><osmand:speed>1.5</osmand:speed><osmand:heading>10</osmand:heading></extensions>",
			"{0 false} {1.5 true} {0 false} 12",
		},
		{"GPSLogger", "<src>network</src><hdop>1</hdop>", "{0 false} {0 false} {0 false} 1000"},
		{"GPSLogger", "<src>network</src><extensions><hAcc>40</hAcc></extensions>", "{0 false} {0 false} {0 false} 40"},
		{"Apple Health Export", "<extensions><speed>-1</speed><course>-1</course><hAcc>4.5</hAcc></extensions>", "{0 false} {0 false} {0 false} 4.5"},
	} {
		f := play(strings.NewReader(gpx(c.creator, trkpt("<time>2027-03-14T10:15:01Z</time>"+c.inside)))).fixes[0]
		if got := fmt.Sprint(f.AltM, f.SpeedMPS, f.CourseDeg, f.AccuracyM); got != c.want {
			t.Errorf("%s: got %s, want %s", c.creator, got, c.want)
		}
	}
}

func TestWhatCannotBeUsedIsSaid(t *testing.T) {
	whole, packed := gpx("phone", timed(1)+timed(2)), zipped(rmc(1)+rmc(2))
	for _, c := range []struct {
		text  string
		fixes int
		fails bool
		says  string
	}{
		{whole[:len(whole)-40], 1, false, "cut short"},
		{whole[:len(whole)-len("</gpx>")], 2, false, "cut short"},
		{packed[:len(packed)-4], 2, false, "cut short"},
		{gpx("phone", timed(1)+trkpt("")), 1, false, "no time skipped: 1 of 2, the first on line 1"},
		{gpx("phone", ""), 0, false, "no track"},
		{gpx("phone", trkpt("")), 0, true, "no times"},
		{gpx("phone", "\n"+`<trkpt lat="47,5" lon="8"/>`), 0, true, `line 2: lat="47,5"`},
		{gpx("phone", trkpt("<time>03/04/2027 10:15</time>")), 0, true, "03/04/2027"},
		{fixRecord(1, 1) + "\n" + fixRecord(2, 2)[:30] + "\n" + fixRecord(3, 3), 2, false, "damaged records skipped: 1, the first near line 2"},
		{fixRecord(1, 1)[:22] + "\n" + fixRecord(3, 3) + "\n" + fixRecord(4, 4)[:50], 1, false, "damaged records skipped: 2"},
		{strings.Repeat(`{"type":"enter","time":"soon"}`+"\n", 3), 0, true, `3 of 3 records cannot be read, the first near line 1: the field "time"`},
		{`{"type":"fix","lat":1,"lon":2}`, 0, true, "needs time, lat and lon"},
		{strings.Replace(fixRecord(1, 1), "47.5", "147.5", 1), 0, true, "147.5"},
		{`{"gateway":"a",` + fixRecord(1, 1)[1:] + `{"gateway":"b",` + fixRecord(2, 2)[1:], 1, true, "one gateway at a time"},
	} {
		got := play(strings.NewReader(c.text))
		if len(got.fixes) != c.fixes || (got.err != nil) != c.fails || !strings.Contains(fmt.Sprint(got.notes, got.err), c.says) {
			t.Errorf("%q: %d fixes, %q, %v; want %q", c.text, len(got.fixes), got.notes, got.err, c.says)
		}
	}
}

func TestAFolderIsReadInOrderOfTime(t *testing.T) {
	undated := string(gnss.Sentence("GPGGA,101500.00,4712.3,N,00824.6,E,1,09,0.9,120.5,M,47.0,M,,"))
	dir := t.TempDir()
	for name, text := range map[string]string{
		"out.jsonl": fixRecord(3, 30), "out.jsonl.1": fixRecord(2, 20), "out.jsonl.2.gz": zipped(fixRecord(1, 10)), "phone.gpx": gpx("phone", timed(15)),
		"log-10": undated, "log-9": undated, "site.geojson": `{"type":"FeatureCollection"}`, ".hidden": rmc(1), "empty": "",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var notes, names []string
	files, err := List([]string{dir}, func(_ string, args ...any) { notes = append(notes, filepath.Base(args[0].(string))) })
	for _, f := range files {
		names = append(names, filepath.Base(f.Path))
	}
	if got := fmt.Sprint(names, notes, err); got != "[log-9 log-10 out.jsonl.2.gz phone.gpx out.jsonl.1 out.jsonl] [site.geojson] <nil>" {
		t.Error(got)
	}
}

func TestCopiesOfARecordersFolderAreReadAsOne(t *testing.T) {
	older, newer := t.TempDir(), t.TempDir()
	name := func(dir string, n int) string { return fmt.Sprintf("%s/%08d-20270314T101500Z-%016d.rec", dir, n, 0) }
	want := []string{name(older, 1), name(newer, 2), name(newer, 3)}
	for path, text := range map[string]string{want[0]: "whole", name(older, 2): "part", want[1]: "whole", want[2]: "part"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	files, err := List([]string{older, newer}, t.Errorf)
	if err != nil || !slices.EqualFunc(files, want, func(f File, path string) bool { return f.Path == path }) {
		t.Errorf("%v, %v", files, err)
	}
}

func TestADayIsTheWholeOfIt(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"2027-03-28":                "27 23:00:00 28 21:59:59", // of 23 hours
		"2027-03-28 12:30":          "28 10:30:00 28 10:30:00",
		"2027-03-28T12:30:15.5Z":    "28 12:30:15 28 12:30:15",
		"2027-03-28T12:30:00-03:00": "28 15:30:00 28 15:30:00",
	} {
		first, last, err := ParseTime(text, berlin)
		if got := first.UTC().Format("02 15:04:05") + last.UTC().Format(" 02 15:04:05"); got != want || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func FuzzPlay(f *testing.F) {
	for _, text := range sameDrive {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, fix := range play(strings.NewReader(text)).fixes {
			if !(math.Abs(fix.Lat) <= 90 && math.Abs(fix.Lon) <= 180 && fix.AccuracyM > 0) || fix.Time.IsZero() {
				t.Errorf("%+v", fix)
			}
		}
	})
}
