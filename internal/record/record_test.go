package record

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

var noon = time.Date(2027, 1, 1, 12, 0, 14, 20e6, time.UTC)

func TestRecords(t *testing.T) {
	bare := &gnss.Fix{Seq: 1, Time: noon, Lat: -0.5, Lon: 179.9999999996, AccuracyM: 3.3, DateAssumed: true}
	whole := &gnss.Fix{
		Seq: 17, Time: noon, Read: noon, Lat: 52.5163, Lon: 13.377700001, AccuracyM: 0.03, Quality: gnss.QualityRTKFixed,
		AltM: gnss.Some(-0.4), SpeedMPS: gnss.Some(0), CourseDeg: gnss.Some(87), Satellites: gnss.Some(11), HDOP: gnss.Some(0.9),
	}
	for _, c := range []struct {
		got  []byte
		want string
	}{
		{
			(&Fix{Consumer: "main", Fix: bare, Verdict: &Verdict{}}).Append(nil),
			`{"type":"fix","consumer":"main","seq":1,"time":"2027-01-01T12:00:14.020Z","date_assumed":true,"lat":-0.5,"lon":180,` +
				`"quality":"gps","accuracy_m":3.3,"precision":"exact","zones":[]}`,
		},
		{
			(&Fix{
				Consumer: "main", Fix: whole, Now: noon.Add(210 * time.Microsecond),
				Verdict: &Verdict{Zones: []string{"a/1", "a/2"}, Maybe: []string{"a/3"}, Envelope: true},
			}).Append(nil),
			`{"type":"fix","consumer":"main","seq":17,"time":"2027-01-01T12:00:14.020Z","lat":52.5163,"lon":13.377700001,` +
				`"alt_m":-0.4,"speed_mps":0,"course_deg":87,"quality":"rtk_fixed","satellites":11,"hdop":0.9,"accuracy_m":0.03,` +
				`"precision":"envelope","maybe":["a/3"],"zones":["a/1","a/2"],"age_ms":0.21}`,
		},
		{
			(&Event{Type: TypeEnter, ID: "x-1", Consumer: "main", Zone: "a/1", Time: noon, Lat: 1, Cause: CauseStart}).Append(nil),
			`{"type":"enter","id":"x-1","consumer":"main","zone":"a/1","time":"2027-01-01T12:00:14.020Z","lat":1,"lon":0,` +
				`"cause":"start","properties":{}}`,
		},
		{
			(&Event{Type: TypeGap, ID: "x-2", Consumer: "main", Time: noon, Since: noon.Add(-time.Hour), Cause: CauseOutbox, Lost: 7}).Append(nil),
			`{"type":"gap","id":"x-2","consumer":"main","time":"2027-01-01T12:00:14.020Z","cause":"outbox",` +
				`"since":"2027-01-01T11:00:14.020Z","lost":7}`,
		},
		{
			Status{What: WhatRate, Consumer: "main", State: "lowered", Time: noon.In(time.FixedZone("", 3600)), RateHz: 0.2}.Line().JSON,
			`{"type":"status","what":"rate","consumer":"main","state":"lowered","time":"2027-01-01T12:00:14.020Z","rate_hz":0.2}`,
		},
	} {
		if string(c.got) != c.want+"\n" {
			t.Errorf("got  %swant %s", c.got, c.want)
		}
	}
}

func TestDecimalsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		value, places := (random.Float64()-0.5)*math.Pow10(random.IntN(10)-5), random.IntN(10)
		text := string(AppendDecimal(nil, value, places))
		back, err := strconv.ParseFloat(text, 64)
		if err != nil || !json.Valid([]byte(text)) || text == "-0" || math.Abs(back-value) > 0.51/math.Pow10(places) {
			t.Fatalf("%v to %d places gave %s", value, places, text)
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"yard", "a\"b\\c\n\x00", "é\u2028", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := appendString(nil, text)
		var back string
		if err := json.Unmarshal(quoted, &back); err != nil || back != string([]rune(text)) || strings.Contains(string(quoted), "\n") {
			t.Fatalf("%q became %s: %v", text, quoted, err)
		}
	})
}

func BenchmarkFix(b *testing.B) {
	r := Fix{Consumer: "main", Verdict: &Verdict{Zones: []string{"site/yard"}}, Fix: &gnss.Fix{
		Seq: 12345, Time: noon, Lat: 52.516312345, Lon: 13.377712345, AccuracyM: 3.3, AltM: gnss.Some(34.1),
		SpeedMPS: gnss.Some(13.912), CourseDeg: gnss.Some(87.25), Satellites: gnss.Some(11), HDOP: gnss.Some(0.9),
	}}
	var line []byte
	for b.Loop() {
		line = r.Append(line[:0])
	}
}
