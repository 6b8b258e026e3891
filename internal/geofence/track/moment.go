package track

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Evidence is what an event tells of the fix behind it. Gateways have this and Moment on disk.
type Evidence struct {
	SpeedMPS    float32 `json:"speed,omitempty"`    // negative if unknown
	CourseDeg   float32 `json:"course,omitempty"`   // the same
	AccuracyM   float32 `json:"accuracy,omitempty"` // 0 if none of the three is known
	DateAssumed bool    `json:"assumed,omitempty"`
}

// Moment is a time and a place on the believed track.
type Moment struct {
	UnixMilli int64 `json:"unix_ms"`
	gnss.Place
	Evidence
}

// Read makes m the moment of a believed point.
func (m *Moment) Read(p *gnss.Point) {
	m.UnixMilli = p.UnixMilli
	m.Place = gnss.Place{Lat: p.Lat, Lon: p.Lon}
	m.Evidence = Evidence{p.SpeedMPS, p.CourseDeg, p.AccuracyM, p.DateAssumed}
	if p.SpeedMPS == 0 && p.GroundSpeedMPS >= restMPS && !p.AtRest {
		m.SpeedMPS, m.CourseDeg = p.GroundSpeedMPS, -1 // the receiver's are stuck
	}
}

// Time returns the moment's time in UTC.
func (m *Moment) Time() time.Time { return time.UnixMilli(m.UnixMilli).UTC() }

// Event returns an event that happened at the moment.
func (m *Moment) Event(kind record.Type) record.Event {
	e := record.Event{Type: kind, Time: m.Time(), DateAssumed: m.DateAssumed, Lat: m.Lat, Lon: m.Lon}
	if m.AccuracyM > 0 {
		e.SpeedMPS = known(m.SpeedMPS)
		e.CourseDeg = known(m.CourseDeg)
		e.AccuracyM = known(m.AccuracyM)
	}
	return e
}

func known(figure float32) gnss.Optional {
	if figure < 0 {
		return gnss.Optional{}
	}
	return gnss.Some(float64(figure))
}

const (
	marginAccuracies = 3
	minMarginM       = 0.25 // some RTK receivers round positions to 0.2 m
	// maxShownMarginM bounds what the track's disagreement adds. A wider margin delays exits, and saves few.
	maxShownMarginM = 40
)

// MarginM returns how far beyond a line a point must be to have crossed it, rather than strayed over it.
func MarginM(accuracyM, statedAccuracyM float32) float64 {
	return float64(max(min(marginAccuracies*accuracyM, maxShownMarginM), marginAccuracies*statedAccuracyM, minMarginM))
}
