package format

import (
	"strings"
	"testing"
)

func TestAnswersThatAreNoLayer(t *testing.T) {
	const zone = `{"identifier":"Z1","type":"COMMON","geometry":[{"horizontalProjection":` + square + `}]}`
	with := func(member string) string { return strings.Replace(squares("a", "b"), "{", "{"+member+",", 1) }
	for text, want := range map[string]string{
		with(`"numberMatched":3`):                            "2 features, where",
		with(`"totalFeatures":"3","numberReturned":3`):       "totalFeatures is 3",
		`{"error":{"code":498,"message":"Invalid token."}}`:  `error 498, "Invalid token."`,
		`{"title":"UAS zones","features":[` + zone + `]}`:    "ED-269",
		`{"formatVersion":"1","UASZoneList":[` + zone + `]}`: "ED-269",
		`[` + zone + `]`: "ED-269",
	} {
		_, err := read(t, "a.json", text)
		wantError(t, err, want)
	}
	for _, member := range []string{`"totalFeatures":"unknown"`, `"totalFeatures":2`} {
		if got := namesOf(parse(t, "a.json", with(member))); got != "a|b" {
			t.Errorf("%s: got %s", member, got)
		}
	}
}

func TestZoneGoesByWhatLasts(t *testing.T) {
	const passing = "site.fid--3a5c9e1f_18c2b7d40a1_-7ff0"
	withID := func(id, properties string) string {
		return `{"id":"` + id + `",` + featureOf(properties, square)[1:]
	}
	for text, want := range map[string]string{
		withID(passing, `"name":"yard"`):                               "yard",
		withID(passing, `"id":7,"name":"yard"`):                        "7",
		withID("site.7", `"name":"yard"`):                              "site.7",
		withID("0", `"identifier":"Z1","variant":"COMMON"`):            "Z1",
		featureOf(`"identifier":"Z1","name":[{"text":"Fen"}]`, square): "Z1",
		featureOf(`"identifier":"Z1","name":"yard"`, square):           "yard",
	} {
		if got := namesOf(parse(t, "a.json", collectionOf(text))); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
	placemark := `<Placemark id="` + passing + `"><name>` + passing + `</name>` + kmlSquare + `</Placemark>`
	if got := namesOf(parse(t, "a.kml", kmlOf(placemark))); got != "1" {
		t.Errorf("in KML: got %s", got)
	}
}
