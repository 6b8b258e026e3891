package recorder

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Recordings hold these types, so their keys and units never change. They are apart from the types that the daemon
// works with, which may.

// Geofence is the settings as a batch stores them.
type Geofence struct {
	MarginM       *float64 `json:"MarginM"` // null is auto
	DwellNS       int64    `json:"Dwell"`   // 0 is none
	MaxGapNS      int64    `json:"MaxGap"`
	MinRateHz     float64  `json:"MinRateHz"`
	SpeedLimitMPS float64  `json:"SpeedLimitMPS"` // 0 is none
	StopAfterNS   int64    `json:"StopAfter"`
	LostAfterNS   int64    `json:"LostAfter,omitempty"`  // 0 is the default
	MinQuality    uint8    `json:"MinQuality,omitempty"` // a gnss.Quality
}

func storeGeofence(g config.Geofence) Geofence {
	return Geofence{
		MarginM:       g.MarginM,
		DwellNS:       g.Dwell.Nanoseconds(),
		MaxGapNS:      g.MaxGap.Nanoseconds(),
		MinRateHz:     g.MinRateHz,
		SpeedLimitMPS: g.SpeedLimitMPS,
		StopAfterNS:   g.StopAfter.Nanoseconds(),
		LostAfterNS:   g.Signal.LostAfter.Nanoseconds(),
		MinQuality:    uint8(g.Signal.MinQuality),
	}
}

// Settings returns the settings that were stored.
func (g Geofence) Settings() config.Geofence {
	return config.Geofence{
		MarginM:       g.MarginM,
		Dwell:         time.Duration(g.DwellNS),
		MaxGap:        time.Duration(g.MaxGapNS),
		MinRateHz:     g.MinRateHz,
		SpeedLimitMPS: g.SpeedLimitMPS,
		StopAfter:     time.Duration(g.StopAfterNS),
		Signal: config.Signal{
			LostAfter:  cmp.Or(time.Duration(g.LostAfterNS), config.DefaultLostAfter),
			MinQuality: gnss.Quality(g.MinQuality),
		},
	}
}

// storedZone is a line of a copy of the zones. A fingerprint is a hash of such lines, so the order of the keys is
// fixed too, and a new key must be left out wherever it is not set.
type storedZone struct {
	Name          string           `json:"Name"`
	Properties    json.RawMessage  `json:"Properties"`    // null is none
	MarginM       *float64         `json:"MarginM"`       // null is the overall setting
	DwellNS       int64            `json:"Dwell"`         // 0 is the overall setting, and a negative one is none
	SpeedLimitMPS float64          `json:"SpeedLimitMPS"` // 0 is none
	ApproachM     float64          `json:"ApproachM"`     // 0 is none
	Polygons      []orb.Polygon    `json:"Polygons"`      // as GeoJSON's coordinates
	Circles       []storedCircle   `json:"Circles"`
	WatchNS       int64            `json:"Watch,omitempty"`
	Cross         spatial.Cross    `json:"Cross,omitempty"`
	Lines         []orb.LineString `json:"Lines,omitempty"`
}

type storedCircle struct {
	Centre  orb.Point `json:"Centre"`
	RadiusM float64   `json:"RadiusM"`
}

func storeZone(z spatial.Zone) storedZone {
	stored := storedZone{
		Name:          z.Name,
		Properties:    z.Properties,
		MarginM:       z.MarginM,
		DwellNS:       z.Dwell.Nanoseconds(),
		SpeedLimitMPS: z.SpeedLimitMPS,
		ApproachM:     z.ApproachM,
		WatchNS:       z.Watch.Nanoseconds(),
		Polygons:      z.Polygons,
		Cross:         z.Cross,
		Lines:         z.Lines,
	}
	for _, c := range z.Circles {
		stored.Circles = append(stored.Circles, storedCircle{Centre: c.Centre, RadiusM: c.RadiusM})
	}
	return stored
}

func (s storedZone) zone() spatial.Zone {
	z := spatial.Zone{
		Name:          s.Name,
		Properties:    s.Properties,
		MarginM:       s.MarginM,
		Dwell:         time.Duration(s.DwellNS),
		SpeedLimitMPS: s.SpeedLimitMPS,
		ApproachM:     s.ApproachM,
		Watch:         time.Duration(s.WatchNS),
		Polygons:      s.Polygons,
		Cross:         s.Cross,
		Lines:         s.Lines,
	}
	if string(s.Properties) == "null" { // A RawMessage keeps a null as text.
		z.Properties = nil
	}
	for _, c := range s.Circles {
		z.Circles = append(z.Circles, spatial.Circle{Centre: c.Centre, RadiusM: c.RadiusM})
	}
	return z
}
