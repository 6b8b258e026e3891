package gnss

import "testing"

func TestQualitiesKeepTheNumbersThatSpoolsStore(t *testing.T) {
	for number, name := range []string{"gps", "dgps", "pps", "rtk_fixed", "rtk_float", "estimated"} {
		if got := Quality(number).String(); got != name {
			t.Errorf("a stored %s would be read as %s", name, got)
		}
	}
}
