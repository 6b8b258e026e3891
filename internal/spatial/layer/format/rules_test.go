package format

import (
	"testing"

	"github.com/gnssd/gnssd/internal/spatial"
)

func TestZonesTakeUpTheSettingsThatWereLeftUnread(t *testing.T) {
	zones := []spatial.Zone{
		{Name: "site/pit", Properties: []byte(`{"Speed_Limit":"36 km/h"}`)},
		{Name: "site/pit", Properties: []byte(`{"approach_m":200}`)},
		{Name: "site/yard", Properties: []byte(`{"speed_limit":30}`)},
		{Name: "site/gate"},
	}
	wantError(t, ReadForEvents(zones, RuleTypes), `zone "site/yard": speed_limit 30 has no unit`)
	if zones[0].SpeedLimitMPS != 10 || zones[1].SpeedLimitMPS != 0 || zones[0].ApproachM != 200 || zones[1].ApproachM != 200 {
		t.Errorf("got %+v", zones)
	}
}
