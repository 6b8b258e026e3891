package page

import (
	"math"
	"strings"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// This file has what the page draws, in the form that its scripts read.

const (
	metresPerDegree = orb.EarthRadius * math.Pi / 180

	// trackGap is the longest pause across which the track is drawn solid.
	trackGap = 15 * time.Second
	// maxNameBytes keeps a layer with whole documents for names from swelling the page.
	maxNameBytes = 200
)

type trackPoint struct {
	Lon float64 `json:"lon"`
	Lat float64 `json:"lat"`
	Gap bool    `json:"gap,omitempty"` // the way here was not seen
}

func newTrackPoint(f *gnss.Fix, previous time.Time) trackPoint {
	pause := f.Time.Sub(previous)
	return trackPoint{Lon: rounded(f.Lon), Lat: rounded(f.Lat), Gap: pause < 0 || pause > trackGap}
}

// offsetM returns how far east and north of p a nearby point lies, the short way round.
func (p trackPoint) offsetM(to trackPoint) orb.Point {
	east := (nearLongitude(to.Lon, p.Lon) - p.Lon) * math.Cos((p.Lat+to.Lat)/2*math.Pi/180)
	return orb.Point{east * metresPerDegree, (to.Lat - p.Lat) * metresPerDegree}
}

func (p trackPoint) distanceM(to trackPoint) float64 {
	offset := p.offsetM(to)
	return math.Hypot(offset[0], offset[1])
}

// nearLongitude moves lon by whole turns to within 180 degrees of near.
func nearLongitude(lon, near float64) float64 { return lon - 360*math.Round((lon-near)/360) }

// rounded keeps about a millimetre of a coordinate, which halves its length in JSON.
func rounded(degrees float64) float64 { return math.Round(degrees*1e8) / 1e8 }

type fixJSON struct {
	UnixMilli  int64    `json:"time"`
	Lon        float64  `json:"lon"`
	Lat        float64  `json:"lat"`
	AccuracyM  float64  `json:"accuracy_m"`
	Quality    string   `json:"quality"`
	AltM       *float64 `json:"alt_m"`
	SpeedMPS   *float64 `json:"speed_mps"`
	CourseDeg  *float64 `json:"course_deg"`
	HDOP       *float64 `json:"hdop"`
	Satellites *float64 `json:"satellites"`
}

func newFixJSON(f gnss.Fix) *fixJSON {
	return &fixJSON{
		UnixMilli: f.Time.UnixMilli(), Lon: f.Lon, Lat: f.Lat, AccuracyM: f.AccuracyM, Quality: f.Quality.String(),
		AltM: orNull(f.AltM), SpeedMPS: orNull(f.SpeedMPS), CourseDeg: orNull(f.CourseDeg),
		HDOP: orNull(f.HDOP), Satellites: orNull(f.Satellites),
	}
}

type eventJSON struct {
	Type      record.Type  `json:"type"`
	Zone      string       `json:"zone,omitempty"`
	Cause     record.Cause `json:"cause,omitempty"`
	UnixMilli int64        `json:"time"`
	Lon       float64      `json:"lon,omitempty"` // both absent where no position is known
	Lat       float64      `json:"lat,omitempty"`
	LastedS   float64      `json:"lasted_s,omitempty"` // the visit or the gap
}

func newEventJSON(e *record.Event) eventJSON {
	mark := eventJSON{Type: e.Type, Zone: shortName(e.Zone), Cause: e.Cause, UnixMilli: e.Time.UnixMilli(), Lon: rounded(e.Lon), Lat: rounded(e.Lat)}
	if !e.Since.IsZero() {
		mark.LastedS = max(0, e.Time.Sub(e.Since).Seconds())
	}
	return mark
}

type satelliteJSON struct {
	System       gnss.System `json:"system"`
	PRN          int         `json:"prn"`
	ElevationDeg *float64    `json:"elevation_deg"`
	AzimuthDeg   *float64    `json:"azimuth_deg"`
	SignalDBHz   *float64    `json:"signal_dbhz"`
	Used         bool        `json:"used"`
}

func newSatelliteJSON(s gnss.Satellite) satelliteJSON {
	return satelliteJSON{s.System, s.PRN, orNull(s.ElevationDeg), orNull(s.AzimuthDeg), orNull(s.SignalDBHz), s.Used}
}

func orNull(o gnss.Optional) *float64 {
	if !o.Valid {
		return nil
	}
	return &o.Value
}

func shortName(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	return strings.ToValidUTF8(name[:maxNameBytes], "") + "…"
}
