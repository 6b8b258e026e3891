package nmea

import (
	"math"
	"time"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// Motion is a VTG. It has no time of its own.
type Motion struct {
	gonmea.BaseSentence
	epoch.Motion
}

// parseVTG reads: course, T, magnetic course, M, knots, N, km/h, K, mode.
func parseVTG(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	m := &Motion{BaseSentence: s}
	if status, _ := readStatus(gonmea.ValidRMC, f.text(8)); status != epoch.Valid {
		return m, nil
	}
	knots, kilometres := 4, 6
	if len(s.Fields) == 4 { // The oldest form has no unit letters.
		knots, kilometres = 2, 3
	}
	m.CourseDeg = f.course(0)
	m.SpeedMPS = f.speed(knots, knot)
	if !m.SpeedMPS.Valid {
		m.SpeedMPS = f.speed(kilometres, kilometrePerHour)
	}
	return m, nil
}

// Date is a ZDA.
type Date struct {
	gonmea.BaseSentence
	TimeOfDay time.Duration // or epoch.NoTime
	Date      time.Time     // midnight UTC, or zero
}

// parseZDA reads: time, day, month, year.
func parseZDA(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	d := &Date{BaseSentence: s, TimeOfDay: f.timeOfDay(0)}
	if year := f.whole(3, 2200); year != 0 {
		d.Date = midnight(year, f.whole(2, 12), f.whole(1, 31))
	}
	return d, nil
}

// Deviation is a GST: the receiver's own estimate of its error.
type Deviation struct {
	gonmea.BaseSentence
	epoch.Deviation
}

// parseGST reads: time, RMS of the ranges, the error ellipse's two axes and its direction, and the errors of latitude,
// longitude and height.
func parseGST(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	d := &Deviation{BaseSentence: s}
	d.TimeOfDay = f.timeOfDay(0)
	d.VerticalM = f.number(7, 0.0001, 10_000)
	// The ellipse's axes give the same sum of squares as latitude and longitude, so either pair will do.
	for _, i := range [...]int{5, 2} {
		a, b := f.number(i, 0, 10_000), f.number(i+1, 0, 10_000)
		if a.Valid && b.Valid {
			d.HorizontalM = math.Hypot(a.Value, b.Value)
			break
		}
	}
	return d, nil
}
