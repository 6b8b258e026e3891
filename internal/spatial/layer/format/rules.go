package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// RuleTypes are the events whose settings are read from a zone's properties only if they are asked for.
var RuleTypes = record.TypesOf(record.TypeOverspeed, record.TypeApproach, record.TypeAlarm)

// ReadForEvents gives zones, which were loaded for other events, the settings that their properties hold for these.
// A zone with a bad value stays as it was, and the first such fault is returned.
func ReadForEvents(zones []spatial.Zone, emit record.Types) (fault error) {
	var scanner jsontext.Decoder
	approachM := map[string]float64{} // The features of a zone share it.
	for i, zone := range zones {
		props, err := readProperties(&scanner, jsontext.Value(slices.Clone(zone.Properties)), "")
		var read spatial.Zone
		if err == nil {
			err = props.readSettings(&read, emit)
		}
		if err != nil {
			fault = cmp.Or(fault, fmt.Errorf("zone %.80q: %w", zone.Name, err))
			continue
		}
		zones[i].SpeedLimitMPS = cmp.Or(zone.SpeedLimitMPS, read.SpeedLimitMPS)
		zones[i].Watch = cmp.Or(zone.Watch, read.Watch)
		approachM[zone.Name] = cmp.Or(approachM[zone.Name], zone.ApproachM, read.ApproachM)
	}
	for i := range zones {
		zones[i].ApproachM = cmp.Or(approachM[zones[i].Name], zones[i].ApproachM)
	}
	return fault
}
