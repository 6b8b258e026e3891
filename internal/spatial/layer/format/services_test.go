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
