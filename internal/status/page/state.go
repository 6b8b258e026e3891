package page

import (
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// State is the answer to GET /state.
type State struct {
	Alarms      []Alarm       `json:"alarms,omitempty"`
	Signal      status.Signal `json:"signal"`
	Fix         *Fix          `json:"fix"`   // the last believed one; nil until this run has one
	AgeS        *float64      `json:"age_s"` // since a fix last said that the receiver is there
	Stale       bool          `json:"stale"` // no fix to believe has come within expect_within, or three periods
	Moving      bool          `json:"moving"`
	OdometerM   float64       `json:"odometer_m"`
	RestRadiusM *float64      `json:"rest_radius_m"` // how far it could go and still count as at rest
	Inside      []Visit       `json:"inside"`
}

// Fresh says whether the position is current and from the sky, so that a zone may be drawn round it.
func (s State) Fresh() bool {
	return !s.Stale && !s.Signal.Blind() && s.Fix.Quality != gnss.QualityEstimated.String()
}

// Fix has the fields of a fix record that describe the position.
type Fix struct {
	Time        Time     `json:"time"`
	Lat         float64  `json:"lat"`
	Lon         float64  `json:"lon"`
	AccuracyM   float64  `json:"accuracy_m"`
	Quality     string   `json:"quality"`
	AltM        *float64 `json:"alt_m,omitempty"`
	SpeedMPS    float64  `json:"speed_mps"` // from the positions, if the receiver sends none
	CourseDeg   *float64 `json:"course_deg,omitempty"`
	HDOP        *float64 `json:"hdop,omitempty"`
	Satellites  *float64 `json:"satellites,omitempty"`
	DateAssumed bool     `json:"date_assumed,omitempty"`
}

// Visit is a zone that has been entered and not yet exited.
type Visit struct {
	Zone    string   `json:"zone"`
	Since   Time     `json:"since"`
	LastedS *float64 `json:"lasted_s"` // until the receiver was last known to be there; nil without a fix
}

// Alarm is one that is on.
type Alarm struct {
	Zone  string       `json:"zone"`
	Cause record.Cause `json:"cause"`
	Since Time         `json:"since"`
}

// Time is written as in records, so that a visit's since is the very text of its enter's time.
type Time struct{ time.Time }

// MarshalJSON always writes three decimals.
func (t Time) MarshalJSON() ([]byte, error) {
	return append(record.AppendTime([]byte{'"'}, t.Time), '"'), nil
}

func newState(s geofence.State, now time.Time, expectWithin time.Duration) State {
	state := State{Signal: s.Signal.Report(), Stale: true, Moving: s.Moving, OdometerM: rounded(s.OdometerM, 1), Inside: make([]Visit, len(s.Inside))}
	for _, alarm := range s.Alarms {
		state.Alarms = append(state.Alarms, Alarm{alarm.Zone, alarm.Cause, Time{alarm.Since}})
	}
	for i, visit := range s.Inside {
		state.Inside[i] = Visit{Zone: visit.Zone, Since: Time{visit.Since}}
		if s.Fix != nil {
			lasted := s.Fix.Time.Sub(visit.Since) - visit.Step
			state.Inside[i].LastedS = new(rounded(max(0, lasted.Seconds()), 3))
		}
	}
	if s.Fix != nil {
		age := max(0, now.Sub(s.Read))
		state.Fix = newFix(s.Fix)
		state.RestRadiusM = new(rounded(float64(s.Fix.RestRadiusM), 1))
		state.AgeS = new(rounded(age.Seconds(), 3))
		state.Stale = age > max(expectWithin, 3*s.Signal.Period)
	}
	return state
}

func newFix(f *gnss.Fix) *Fix {
	return &Fix{
		Time: Time{f.Time}, Lat: rounded(f.Lat, 9), Lon: rounded(f.Lon, 9), AccuracyM: rounded(f.AccuracyM, 3),
		Quality: f.Quality.String(), AltM: orNull(f.AltM), SpeedMPS: rounded(float64(f.GroundSpeedMPS), 3),
		CourseDeg: orNull(f.CourseDeg), HDOP: orNull(f.HDOP), Satellites: orNull(f.Satellites), DateAssumed: f.DateAssumed,
	}
}
