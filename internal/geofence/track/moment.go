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

// read makes p the point of a judged fix.
func (p *Point) read(f *gnss.Fix) {
	p.Fix = *f
	p.Way = f.Way
	p.StepMilli = 0
	p.UnixMilli = f.Time.UnixMilli()
	p.Place = f.Place()
	p.Evidence = Evidence{orNegative(f.SpeedMPS), orNegative(f.CourseDeg), f.ShownAccuracyM, f.DateAssumed}
	if f.SpeedMPS.Valid && !f.SpeedReported {
		// The positions deny the receiver's speed, and its course comes from the same velocity.
		p.SpeedMPS = f.GroundSpeedMPS
		p.CourseDeg = -1
	}
}

func orNegative(o gnss.Optional) float32 {
	if !o.Valid {
		return -1
	}
	return float32(o.Value)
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

// MarginM returns how far beyond a line a point must be to have crossed it, rather than strayed over it.
func MarginM(accuracyM, statedAccuracyM float32) float64 {
	return float64(max(min(marginAccuracies*accuracyM, maxShownMarginM), marginAccuracies*statedAccuracyM, minMarginM))
}

// MarginM returns the point's automatic margin.
func (p *Point) MarginM() float64 { return MarginM(p.AccuracyM, p.Fix.StatedAccuracyM) }

// DepthM returns how far inside a zone the point must be to have entered it, which is 0 for a good fix. An error that
// changes smoothly is left out: waiting for that would only trade false visits for missed ones.
func (p *Point) DepthM() float64 {
	return clamp(float64(max(p.Fix.JitterM-jitterFreeM, (p.Fix.StatedAccuracyM-statedFreeM)/2)), 0, mostDepthM)
}
