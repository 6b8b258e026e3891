package record

import (
	"errors"
	"io"
	"math"
	"strings"
	"testing"
)

var ownRecords = []string{
	`{"type":"fix","consumer":"main","gateway":"truck7","seq":17,"time":"2027-01-01T12:00:14.020Z","date_assumed":true,"lat":52.5163,` +
		`"lon":-13.377700001,"alt_m":-0.4,"speed_mps":0,"course_deg":87,"quality":"rtk_fixed","satellites":11,"hdop":0.9,` +
		`"accuracy_m":0.03,"precision":"envelope","maybe":["a/3"],"zones":["a/1","a/\"2\""]}`,
	`{"type":"overspeed","id":"x-1","consumer":"main","zone":"a/é","state":"ok","time":"2027-01-01T12:00:14.020Z","lat":1,"lon":0,` +
		`"speed_mps":9.5,"course_deg":0,"accuracy_m":3.3,"since":"2027-01-01T11:00:14.020Z","limit_mps":10,"max_speed_mps":13,` +
		`"resent":true,"properties":{"a":[1,{"b":null}]}}`,
	`{"type":"gap","id":"x-2","time":"2027-01-01T12:00:14.020Z","cause":"no_fix","lost":7,"inside":[]}`,
	`{"type":"stop","id":"x-3","time":"2027-01-01T12:00:14.020Z","odometer_m":0}`,
	`{"type":"signal","id":"x-4","state":"lost","time":"2027-01-01T12:00:14.020Z","cause":"antenna","inside":["a/1"]}`,
	`{"type":"alarm","id":"x-5","zone":"a/1","state":"on","time":"2027-01-01T12:00:14.020Z","cause":"outside","distance_m":80.5,"properties":{}}`,
	`{"type":"cross","id":"x-6","zone":"a/1","side":"left","time":"2027-01-01T12:00:14.020Z","lat":1,"lon":2,"properties":{}}`,
	`{"type":"status","what":"rate","consumer":"main","state":"lowered","time":"2027-01-01T12:00:14.020Z","rate_hz":0.2,"detail":"a"}`,
	`{"type":"health","consumer":"main","time":"2027-01-01T12:00:14.020Z","status":"ok","reasons":[],"version":"1","uptime_s":7,` +
		`"signal":{"state":"ok","quality":"gps","satellites":9,"hdop":null,"accuracy_m":3.3},"config":"0a",` +
		`"layers":[{"name":"a","zones":2,"skipped":0,"digest":"1b"}]}`,
}

func encode(l Line) string {
	switch {
	case l.Fix != nil:
		return string(l.Fix.Append(nil))
	case l.Event != nil:
		return string(l.Event.Append(nil))
	case l.Health != nil:
		return string(l.Health.Line().JSON)
	default:
		return string(l.Status.Line().JSON)
	}
}

func TestParsingGivesTheSameBytesBack(t *testing.T) {
	var p Parser
	for _, line := range ownRecords {
		if l, err := p.Parse([]byte(line)); err != nil || encode(l) != line+"\n" {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestParsingWhatOtherToolsWrote(t *testing.T) {
	var p Parser
	l, err := p.Parse([]byte(` { "zone": "a\u002f1", "new": {}, "lost": null, "time": "2027-01-01T13:00:00+01:00", "type": "exit" }` + "\r\n"))
	if want := `{"type":"exit","zone":"a/1","time":"2027-01-01T12:00:00.000Z","properties":{}}` + "\n"; err != nil || encode(l) != want {
		t.Fatalf("%+v, %v", l, err)
	}
	l, err = p.Parse([]byte(`{"type":"gap","time":"2027-01-01 12:00:00.5+0000","lat":"1.5","lon":2,"since":"2027-01-01 12:00:00+01","lost":17.0}`))
	if want := `{"type":"gap","time":"2027-01-01T12:00:00.500Z","lat":1.5,"lon":2,"since":"2027-01-01T11:00:00.000Z","lost":17}` + "\n"; err != nil || encode(l) != want {
		t.Fatalf("%+v, %v", l, err)
	}
	if _, err := p.Parse([]byte(`{"class":"TPV"}`)); !errors.Is(err, ErrUnknownType) {
		t.Error(err)
	}
	for line, says := range map[string]string{
		`{"type":"fix","lat":"north"}`: `"lat"`, `{"type":"fix","lat":1e300}`: `"lat"`, `[1]`: "object",
		`{"type":"exit"}{"type":"exit"}`: "more than one", `{"type":"exit","zo`: "EOF",
	} {
		if _, err := p.Parse([]byte(line)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestTheTypeIsTheOutermostOne(t *testing.T) {
	var p Parser
	for line, want := range map[string]Type{
		ownRecords[2]: TypeGap, `{ "properties": {"type":"fix"}, "type": "exit" }`: TypeExit, `{"type":"new"}`: "", `[1]`: "",
	} {
		if l, err := p.Parse([]byte(line)); l.Type != want || (err != nil) != (want == "") {
			t.Errorf("%s is of type %q: %v", line, l.Type, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range ownRecords {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var p Parser
		l, err := p.Parse(line)
		if err != nil {
			return
		}
		if again, err := p.Parse([]byte(encode(l))); err != nil || again.Type != l.Type {
			t.Fatalf("%s became %s: %v", line, encode(l), err)
		}
	})
}

func TestFieldsAsTextAndLeftOut(t *testing.T) {
	if len(Fields) > 64 {
		t.Fatal("a FieldSet cannot hold every field")
	}
	var p Parser
	l, _ := p.Parse([]byte(ownRecords[0]))
	got := map[string]string{}
	for i := range Fields {
		text, _ := Fields[i].AppendText([]byte("="), &l)
		got[Fields[i].Name] = string(text)
	}
	if got["gateway"] != "=truck7" || got["lon"] != "=-13.377700001" || got["maybe"] != `=["a/3"]` || got["zone"] != "=" {
		t.Error(got)
	}
	if l.Fix.Omit = ^FieldsOf("type", "lat"); encode(l) != `{"type":"fix","lat":52.5163}`+"\n" {
		t.Error(encode(l))
	}
}

func TestSpeeds(t *testing.T) {
	for text, want := range map[string]float64{"36 km/h": 10, "36KM/H": 10, " 10 mph": 4.4704, "3.6 kn": 1.852, "8.5 m/s": 8.5} {
		if got, err := ParseSpeed(text); err != nil || math.Abs(got-want) > 1e-9 {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"30", "", "km/h", "30 km", "-5 mph", "0 kn", "nan mph", "inf mph", "3,5 m/s"} {
		if got, err := ParseSpeed(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

const everyKindOfValue = `{ "type" : "gap", "a":[true,false,null,-0.5e+3,1E-2,10,{},[ ]],` + "\r\n\t" + `"b\"\\\/\b\f\n\r\t\u00eF":{"c":"é"} }`

func TestARecordThatIsCutAnywhereWantsMore(t *testing.T) {
	var p Parser
	for cut := 1; cut < len(everyKindOfValue); cut++ {
		_, length, err := p.ParseFirst([]byte(everyKindOfValue[:cut]))
		if length != 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s has length %d: %v", everyKindOfValue[:cut], length, err)
		}
	}
	l, length, err := p.ParseFirst([]byte(everyKindOfValue + ",{"))
	if err != nil || length != len(everyKindOfValue) || l.Type != TypeGap {
		t.Errorf("the whole is a %q of length %d: %v", l.Type, length, err)
	}
}

func TestAParsedEventOutlastsTheNext(t *testing.T) {
	var p Parser
	first, _ := p.Parse([]byte(ownRecords[1]))
	_, _ = p.Parse([]byte(ownRecords[2]))
	if got := encode(first); got != ownRecords[1]+"\n" {
		t.Errorf("it became %s", got)
	}
}

func TestSkippedFieldsAreLeftUnreadButMustBeJSON(t *testing.T) {
	p := Parser{Skip: FieldsOf("lat", "lon")}
	l, err := p.Parse([]byte(`{"type":"stop","lat":1,"lon":2,"odometer_m":7}`))
	if err != nil || encode(l) != `{"type":"stop","odometer_m":7}`+"\n" {
		t.Errorf("%+v, %v", l.Event, err)
	}
	if _, err := p.Parse([]byte(`{"type":"stop","lat":1..2}`)); err == nil {
		t.Error("a damaged record was read")
	}
}
