package format

import (
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestFeaturesThatShareAnIDOrAName(t *testing.T) {
	for _, c := range []struct{ properties, names, note string }{
		{`"Id":0,"name":"a" | "Id":0,"name":"b" | "Id":0 | "Id":1,"name":"c"`, "1|3|a|b", ""},
		{`"id":7,"name":"a" | "id":7,"name":"a" | "id":7`, "7", `merged, one zone for each name: "7" (3 features)`},
		{`"id":2 | "id":null`, "2|2#2", ""},
		{` | "name":"1"`, "1|1#2", ""},
		{`"name":"Untitled Polygon" | "name":"Untitled Polygon" | "name":"Untitled Polygon#2"`,
			"Untitled Polygon|Untitled Polygon#2|Untitled Polygon#3", "numbered"},
		{`"id":0,"name":"Polygone sans titre" | "id":0,"name":"Polygone sans titre"`, "Polygone sans titre|Polygone sans titre#2", "numbered"},
		{`"name":"Polygon 1" | "name":"Polygon 1" | "name":"無題のポリゴン" | "name":"無題のポリゴン"`,
			"Polygon 1|Polygon 1#2|無題のポリゴン|無題のポリゴン#2", "numbered"},
		{`"name":"Point Reyes" | "name":"Point Reyes"`, "Point Reyes", "merged"},
	} {
		var features []string
		for properties := range strings.SplitSeq(c.properties, "|") {
			features = append(features, featureOf(properties, square))
		}
		set := parse(t, "site.json", collectionOf(features...))
		notes := strings.Join(set.Notes, "")
		if namesOf(set) != c.names || set.Names != set.Index.Len() || !strings.HasPrefix(notes, c.note) {
			t.Errorf("%s: got %s and %+v", c.properties, namesOf(set), set.Layer)
		}
	}
}

func TestClosedLinesAreAreasOnlyAmongThemselves(t *testing.T) {
	loop := featureOf(`"name":"loop"`, `{"type":"LineString","coordinates":[[0,0],[2,0],[2,2],[0,0]]}`)
	set := parse(t, "site.json", collectionOf(loop, featureOf(`"name":"yard"`, square), loop))
	if l := set.Layer; namesOf(set) != "yard" || l.Skipped != 2 || !strings.Contains(l.Notes[0], `"loop"`) {
		t.Errorf("got %s and %+v", namesOf(set), l)
	}
}

func TestWatch(t *testing.T) {
	load := func(emit record.Type, values ...string) (*Layer, error) {
		var features []string
		for _, value := range values {
			features = append(features, featureOf(`"name":"bay","Watch":`+value, square))
		}
		return readWith(t, "site.json", collectionOf(features...), Options{Emit: record.TypesOf(emit), Room: allTheRoom})
	}
	for value, want := range map[string]time.Duration{`"1 min"`: time.Minute, `"1s"`: time.Second, `"None"`: 0, `0`: 0, `""`: 0} {
		layer, err := load(record.TypeAlarm, "null", value)
		must(t, err)
		if got := layer.Zones[0].Watch; got != want {
			t.Errorf("%s gave %v, want %v", value, got, want)
		}
	}
	for _, value := range []string{`60`, `true`, `"500ms"`, `"-1m"`, `"night"`} {
		_, err := load(record.TypeAlarm, value)
		wantError(t, err, `zone "bay": watch is `+value)
		_, err = load(record.TypeEnter, value)
		must(t, err)
	}
	_, err := load(record.TypeAlarm, `"1m"`, `"2m"`)
	wantError(t, err, "disagree on watch")
}

func TestRulePropertiesAreReadOnlyForTheirEvents(t *testing.T) {
	load := func(text string, types ...record.Type) (*Layer, error) {
		return readWith(t, "site.json", text, Options{Emit: record.TypesOf(types...), Room: allTheRoom})
	}
	bad := featureOf(`"name":"pit","speed_limit":30,"approach_m":"far"`, square)
	_, err := load(bad, record.TypeEnter)
	must(t, err)
	_, err = load(bad, record.TypeOverspeed)
	wantError(t, err, `zone "pit": speed_limit 30 has no unit`)
	_, err = load(bad, record.TypeApproach)
	wantError(t, err, `zone "pit": approach_m is "far"`)

	good := collectionOf(featureOf(`"name":"pit","Speed_Limit":"36 km/h"`, square), featureOf(`"name":"pit","approach_m":200`, square))
	layer, err := load(good, record.TypeOverspeed, record.TypeApproach)
	must(t, err)
	if got := layer.Zones; got[0].SpeedLimitMPS != 10 || got[1].SpeedLimitMPS != 0 || got[0].ApproachM != 200 {
		t.Errorf("got %+v", got)
	}
}
