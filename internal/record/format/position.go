package format

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// position is what the formats of other systems take from a fix or an event.
type position struct {
	time     time.Time
	known    bool
	lat, lon float64
	zones    []string // of a fix; they last only as long as its line

	accuracyM, altM, speedMPS, courseDeg, hdop, satellites gnss.Optional
}

// These are the fields that a consumer can leave out of those formats. The formats cannot do without the others.
var (
	altField        = record.FieldsOf("alt_m")
	speedField      = record.FieldsOf("speed_mps")
	courseField     = record.FieldsOf("course_deg")
	hdopField       = record.FieldsOf("hdop")
	satellitesField = record.FieldsOf("satellites")
	zonesField      = record.FieldsOf("zones")
)

func (p *position) takeFix(r *record.Fix) {
	kept := func(field record.FieldSet, value gnss.Optional) gnss.Optional {
		value.Valid = value.Valid && r.Omit&field == 0
		return value
	}
	f := r.Fix
	*p = position{
		time: f.Time, known: true, lat: f.Lat, lon: f.Lon, accuracyM: gnss.Some(f.AccuracyM),
		altM: kept(altField, f.AltM), speedMPS: kept(speedField, f.SpeedMPS), courseDeg: kept(courseField, f.CourseDeg),
		hdop: kept(hdopField, f.HDOP), satellites: kept(satellitesField, f.Satellites),
	}
	if r.Omit&zonesField == 0 {
		p.zones = r.Verdict.Zones
	}
}

// longestLag is how far an event can be dated before a record that has gone ahead of it. Fixes may be doubted for
// 15 minutes before they give their events.
const longestLag = 20 * time.Minute

// takeEvent does not turn the time back, since a crossing is dated between two fixes and the later may have gone
// already. A time that is further ahead than that can explain was a wrong date, and is dropped.
func (p *position) takeEvent(e *record.Event) {
	if e.Time.After(p.time) || p.time.Sub(e.Time) > longestLag {
		p.time = e.Time
	}
	if e.HasPosition() {
		*p = position{
			time: p.time, known: true, lat: e.Lat, lon: e.Lon,
			accuracyM: e.AccuracyM, speedMPS: e.SpeedMPS, courseDeg: e.CourseDeg,
		}
	}
}
