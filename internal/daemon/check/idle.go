package check

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// A need is what a type of event cannot come without.
type need struct {
	of     record.Type
	isMet  func(zone spatial.Zone) bool
	always bool // it is met whatever the zones are
	cure   string
}

func needsOf(g config.Geofence) []need {
	isArea := func(z spatial.Zone) bool { return len(z.Polygons)+len(z.Circles) > 0 }
	hasDwell := func(z spatial.Zone) bool { return isArea(z) && cmp.Or(z.Dwell, g.Dwell) > 0 }
	return []need{
		{of: record.TypeEnter, isMet: isArea, cure: "add a layer to zones"},
		{of: record.TypeExit, isMet: isArea, cure: "add a layer to zones"},
		{of: record.TypeDwell, isMet: hasDwell, cure: "set geofence.dwell, or give a zone the property dwell"},
		{
			of: record.TypeApproach, isMet: func(z spatial.Zone) bool { return z.ApproachM > 0 },
			cure: "give a zone the property approach_m",
		},
		{
			of: record.TypeOverspeed, isMet: func(z spatial.Zone) bool { return z.SpeedLimitMPS > 0 }, always: g.SpeedLimitMPS > 0,
			cure: "set geofence.speed_limit, or give a zone the property speed_limit",
		},
		{of: record.TypeAlarm, isMet: func(z spatial.Zone) bool { return z.Watch > 0 }, cure: "give a zone the property watch"},
		{of: record.TypeCross, isMet: func(z spatial.Zone) bool { return z.Cross != "" }, cure: "draw a line with the property cross"},
	}
}

// warnOfIdleTypes warns of each type that a consumer's emit names, and that none of its zones can give.
func warnOfIdleTypes(w io.Writer, cfg *config.Config, zones []spatial.Zone) {
	for _, c := range cfg.Consumers {
		named := c.Named
		if named&record.CrossingTypes == record.CrossingTypes {
			named &^= record.TypesOf(record.TypeDwell) // Whoever writes "event" need not mean dwell.
		}
		for _, n := range needsOf(cfg.Geofence) {
			if !named.Has(n.of) || n.always {
				continue
			}
			if !slices.ContainsFunc(zones, func(z spatial.Zone) bool { return n.isMet(z) && c.WantsZone(z.Name) }) {
				fmt.Fprintf(w, "warning: consumer %s emits %s, which none of its zones can give; %s\n", c.Name, n.of, n.cure)
			}
		}
	}
}
