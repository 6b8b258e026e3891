package page

import (
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/status/health"
)

// Text lays the state out for a person at a terminal.
func (s State) Text() string {
	t := health.NewTable()
	for _, alarm := range s.Alarms {
		t.Row("ALARM", fmt.Sprintf("%s (%s), since %v", alarm.Zone, alarm.Cause, alarm.Since))
	}
	t.Signal(s.Signal)
	if s.Fix == nil {
		t.Row("Position", "none yet")
	} else {
		t.Row("Position", fmt.Sprintf("%.6f, %.6f, within %s", s.Fix.Lat, s.Fix.Lon, metres(s.Fix.AccuracyM)))
		t.Row("Age", s.ageText())
		t.Row("Speed", s.speedText())
	}
	t.Row("Odometer", metres(s.OdometerM))
	if len(s.Inside) == 0 {
		t.Row("Inside", "no zone")
	}
	for _, visit := range s.Inside {
		t.Row("Inside", visit.Zone, visit.text())
	}
	return t.String()
}

func (s State) ageText() string {
	age := time.Duration(*s.AgeS * float64(time.Second))
	if s.Stale {
		return fmt.Sprintf("%v, STALE: last seen at %v", age.Round(time.Second), s.Fix.Time)
	}
	return fmt.Sprintf("%.1fs, at %v", age.Seconds(), s.Fix.Time)
}

func (s State) speedText() string {
	switch {
	case s.Stale:
		return "unknown"
	case !s.Moving:
		return "at rest"
	case s.Fix.CourseDeg == nil:
		return fmt.Sprintf("%.1f km/h", s.Fix.SpeedMPS*3.6)
	default:
		return fmt.Sprintf("%.1f km/h, course %.0f°", s.Fix.SpeedMPS*3.6, *s.Fix.CourseDeg)
	}
}

func (v Visit) text() string {
	if v.LastedS == nil {
		return fmt.Sprint("since ", v.Since)
	}
	return fmt.Sprintf("for %v, since %v", time.Duration(*v.LastedS)*time.Second, v.Since)
}

func (t Time) String() string { return t.UTC().Format(time.DateTime + " MST") }

func metres(m float64) string {
	if m >= 999.5 {
		return fmt.Sprintf("%.1f km", m/1000)
	}
	return fmt.Sprintf("%.3g m", m)
}
