package format

import (
	"strings"
	"testing"
)

func TestNearMisses(t *testing.T) {
	for want, keys := range map[string]string{
		"approach_m":  "aproach_m|approach|Approach (m)|aproch_m|approach_km",
		"dwell":       "dwel|dewll|dwell_time|Dwell (min)",
		"watch":       "wach|wacth|WATCH_S",
		"speed_limit": "speedLimit|Speed limit|speed_limit_kmh|sped_limt",
		"radius_m":    "raduis_m|radus|radius_ft",
		"margin_m":    "margin|margn_m",
		"":            "surveyor|Dwell|radius|date|names|fid|match|batch|well|swell|water|width|dwellings|marina|class|speed|1|",
	} {
		for key := range strings.SplitSeq(keys, "|") {
			var got string
			if setting, ok := meantBy(key); ok {
				got = keyNames[setting]
			}
			if got != want {
				t.Errorf("%q is taken for %q, want %q", key, got, want)
			}
		}
	}
}

func TestProofreadingWarnsOnceOfEachProperty(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       []string
	}{
		{"site.json", collectionOf(
			featureOf(`"name":"a","dwel":"5m","margin":1,"margin_m":2`, square),
			featureOf(`"name":"b","dwel":"5m","watch":"1m"`, square),
			featureOf(`"name":"skipped","raduis_m":5`, point),
		), []string{`"a" has the property "dwel"`, `"b" has a watch`, `"skipped" has the property "raduis_m"`}},
		{"site.csv", "name,lat,lon,Radius (m),aproach_m\na,1,1,5,50\n", []string{"did you mean approach_m?"}},
	} {
		layer, err := readWith(t, c.file, c.text, Options{Proofread: true, Room: allTheRoom})
		must(t, err)
		if len(layer.Warnings) != len(c.want) {
			t.Fatalf("%s: got %q, want %q", c.file, layer.Warnings, c.want)
		}
		for i, want := range c.want {
			if !strings.Contains(layer.Warnings[i], want) {
				t.Errorf("%s: got %q, want %q", c.file, layer.Warnings[i], want)
			}
		}
	}
}
