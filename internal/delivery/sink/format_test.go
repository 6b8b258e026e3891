package sink

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

func wholeFix(omit ...string) record.Line {
	fix := gnss.Fix{
		Seq: 7, Time: noon, Lat: 52.5163, Lon: -13.3777, AccuracyM: 0.02,
		AltM: gnss.Some(34.6), SpeedMPS: gnss.Some(10), CourseDeg: gnss.Some(0), Satellites: gnss.Some(11), HDOP: gnss.Some(0.9),
	}
	return lineOf(&record.Fix{Consumer: "main", Fix: &fix, Verdict: &record.Verdict{Zones: []string{"a/b"}}, Omit: record.FieldsOf(omit...)})
}

// crossing is dated a second before wholeFix.
func crossing(kind record.Type, zone string) record.Line {
	return (&record.Event{Type: kind, ID: "e1", Zone: zone, Time: noon.Add(-time.Second), Lat: 1, Lon: 2, AccuracyM: gnss.Some(3.3)}).Line()
}

func TestWhatEachFormatPosts(t *testing.T) {
	t.Parallel()
	const exit = `{"type":"exit","id":"e1","zone":"a/é =1","time":"2027-01-01T11:59:59.000Z","lat":1,"lon":2,"accuracy_m":3.3,"properties":{}}`
	for name, want := range map[format.Name][]string{
		format.JSON: {`/ application/json [` + strings.TrimSpace(text(wholeFix())) + `,` + exit + `]`},
		format.Traccar: {
			"/ application/x-www-form-urlencoded accuracy=0.02&altitude=34.6&bearing=0&hdop=0.9&id=truck7&lat=52.5163&lon=-13.3777" +
				"&sat=11&speed=19.44&timestamp=1798804800000",
			"/ application/x-www-form-urlencoded accuracy=3.3&alarm=geofenceExit&event=exit&eventId=e1&eventTime=2027-01-01T11%3A59%3A59.000Z" +
				"&id=truck7&lat=1&lon=2&timestamp=1798804800000&zone=a%2F%C3%A9+%3D1",
		},
		format.OwnTracks: {
			`/pub application/json gnssd truck7 {"_type":"location","tst":1798804800,"tid":"k7","lat":52.5163,"lon":-13.3777,"acc":1,` +
				`"alt":35,"vel":36,"cog":0,"inregions":["a/b"]}`,
			`/pub application/json gnssd truck7 {"_type":"transition","tst":1798804799,"tid":"k7","lat":1,"lon":2,"acc":4,` +
				`"event":"leave","desc":"a/é =1","wtst":1798804799,"t":"c"}`,
		},
		format.ThingsBoard: {
			`/ application/json [{"ts":1798804800000,"values":{"accuracy_m":0.02,"alt_m":34.6,"course_deg":0,"hdop":0.9,"latitude":52.5163,` +
				`"longitude":-13.3777,"precision":"exact","quality":"gps","satellites":11,"seq":7,"speed_mps":10,"zones":["a/b"]}},` +
				`{"ts":1798804799000,"values":{"exit:a/é =1":` + exit + `}}]`,
		},
	} {
		c := newCollector(t)
		settings := webhookSettings("http://" + serve(t, func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			heading := strings.Fields(fmt.Sprintln(r.URL, r.Header.Get("Content-Type"), r.Header.Get("X-Limit-U"), r.Header.Get("X-Limit-D")))
			fmt.Fprintf(c, "%s %s\n", strings.Join(heading, " "), body)
		}))
		settings.Format = name
		s, err := Open(settings, Environment{GatewayID: "gw1", Gateway: "truck7"})
		check(t, err)
		deliver(t, s, wholeFix(), crossing(record.TypeExit, "a/é =1"))
		if check(t, s.Close()); c.String() != strings.Join(want, "\n")+"\n" {
			t.Errorf("%s posted\n%swant\n%s", name, c, strings.Join(want, "\n"))
		}
	}
}

func TestRefusedRecordDoesNotRestampABacklog(t *testing.T) {
	t.Parallel()
	stamps := make(chan string, 1)
	settings := webhookSettings("http://" + serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("alarm") == "" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		stamps <- r.FormValue("timestamp")
	}))
	settings.Format = format.Traccar
	s := open(t, settings)
	_, err := attempt(t.Context(), s, wholeFix())
	wantError(t, err, "a device with the identifier gw1")
	deliver(t, s, crossing(record.TypeEnter, "a/b"))
	if got := <-stamps; got != "1798804799000" {
		t.Errorf("the alarm is stamped %s, and not with its own time", got)
	}
}

func encoded(name format.Name, lines ...record.Line) string {
	return (&destination{settings: config.Sink{Format: name}}).text(lines...)
}

func TestFieldsThatAreLeftOutStayOut(t *testing.T) {
	for _, f := range format.All {
		name := f.Name
		got := encoded(name, wholeFix("zones", "alt_m", "hdop"))
		if strings.Contains(got, "a/b") || strings.Contains(got, "alt") || strings.Contains(got, "hdop") || !strings.Contains(got, "52.5163") {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestEventWithNoPositionIsPlacedAtTheLast(t *testing.T) {
	nowhere := (&record.Event{Type: record.TypeExit, ID: "e1", Zone: "a/b", Time: noon, Cause: record.CauseZones}).Line()
	for _, name := range []format.Name{format.Traccar, format.OwnTracks} {
		if got := encoded(name, wholeFix(), nowhere); strings.Count(got, "52.5163") != 2 {
			t.Errorf("%s gave %s", name, got)
		}
		if got := encoded(name, nowhere); strings.Contains(got, "lat") {
			t.Errorf("%s made a position up: %s", name, got)
		}
	}
}

func TestWrongDateStampsNoLaterAlarm(t *testing.T) {
	for _, ahead := range []time.Duration{time.Hour, 24 * time.Hour, 1024 * 7 * 24 * time.Hour} {
		wrong := (&record.Event{Type: record.TypeEnter, ID: "e0", Zone: "a/b", Time: noon.Add(ahead), Lat: 1, Lon: 2}).Line()
		if got := encoded(format.Traccar, wrong, crossing(record.TypeExit, "a/b")); !strings.Contains(got, "timestamp=1798804799000") {
			t.Errorf("after a date %v ahead: %s", ahead, got)
		}
	}
}

func TestTraccarsAlarms(t *testing.T) {
	for want, e := range map[string]record.Event{
		"alarm=overspeed&event=overspeed&state=over":                {Type: record.TypeOverspeed, State: record.StateOver},
		"event=overspeed&state=ok":                                  {Type: record.TypeOverspeed, State: record.StateOK},
		"alarm=geofenceExit&cause=zones&event=exit":                 {Type: record.TypeExit, Cause: record.CauseZones},
		"alarm=geofence&event=cross&side=left":                      {Type: record.TypeCross, Side: record.SideLeft},
		"alarm=gpsAntennaCut&cause=antenna&event=signal&state=lost": {Type: record.TypeSignal, State: record.StateLost, Cause: record.CauseAntenna},
		"alarm=jamming&cause=jamming&event=signal&state=lost":       {Type: record.TypeSignal, State: record.StateLost, Cause: record.CauseJamming},
		"alarm=fault&cause=silent&event=signal&state=lost":          {Type: record.TypeSignal, State: record.StateLost, Cause: record.CauseSilent},
		"alarm=tampering&cause=spoofing&event=signal&state=suspect": {Type: record.TypeSignal, State: record.StateSuspect, Cause: record.CauseSpoofing},
		"event=signal&state=degraded":                               {Type: record.TypeSignal, State: record.StateDegraded},
		"event=signal&state=ok":                                     {Type: record.TypeSignal, State: record.StateOK},
		"alarm=general&event=alarm&state=on&zoneDistance=80":        {Type: record.TypeAlarm, State: record.StateOn, DistanceM: gnss.Some(80)},
		"event=alarm&state=off":                                     {Type: record.TypeAlarm, State: record.StateOff},
	} {
		form, err := url.ParseQuery(strings.TrimSpace(encoded(format.Traccar, e.Line())))
		check(t, err)
		for _, always := range []string{"id", "timestamp", "eventId", "eventTime"} {
			form.Del(always)
		}
		if got := form.Encode(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLostSignalReachesEachBackEnd(t *testing.T) {
	lost := (&record.Event{Type: record.TypeSignal, State: record.StateLost, Cause: record.CauseNoFix, Time: noon, Lat: 1, Lon: 2}).Line()
	for name, parts := range map[format.Name][]string{
		format.OwnTracks:   {`{"_type":"location","tst":1798804800,`, `"lat":1,"lon":2,`, ` has lost its signal: no fix (`},
		format.ThingsBoard: {`"values":{"signal":"lost","signal:lost":{"type":"signal",`},
	} {
		for _, part := range parts {
			if got := encoded(name, lost); !strings.Contains(got, part) {
				t.Errorf("%s gave %s, which lacks %s", name, got, part)
			}
		}
	}
}

func FuzzZoneNameStaysText(f *testing.F) {
	f.Add("a&lat=0#%\"\\\n\x00é")
	f.Add(strings.Repeat("é", 300))
	f.Fuzz(func(t *testing.T, name string) {
		zone := "a/" + strings.ToValidUTF8(name, "")
		line := crossing(record.TypeEnter, zone)
		if form, err := url.ParseQuery(strings.TrimSpace(encoded(format.Traccar, line))); err != nil || form.Get("zone") != zone {
			t.Errorf("Traccar gets %v, %v", form, err)
		}
		var transition struct{ Desc string }
		if err := json.Unmarshal([]byte(encoded(format.OwnTracks, line)), &transition); err != nil || transition.Desc != zone {
			t.Errorf("OwnTracks gets %q, %v", transition.Desc, err)
		}
		var stored struct {
			Values map[string]struct{ Zone string }
		}
		err := json.Unmarshal([]byte(encoded(format.ThingsBoard, line)), &stored)
		if key := fmt.Sprintf("enter:%.240s", zone); err != nil || stored.Values[key].Zone != zone {
			t.Errorf("ThingsBoard gets %v, %v", stored, err)
		}
	})
}

func TestThingsBoardKeepsHealthUnderOneKey(t *testing.T) {
	got := encoded(format.ThingsBoard, record.Health{Time: noon, Status: "ok"}.Line())
	if want := `"values":{"health":{"type":"health",`; !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}
