package nmea

import (
	"math"
	"time"

	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// Motion is a VTG. It has no time of its own.
type Motion struct {
	nmea.BaseSentence
	epoch.Motion
}

func (m *Motion) parse(s nmea.BaseSentence) (nmea.Sentence, error) {
	*m = Motion{BaseSentence: s}
	f := fields(s.Fields)
	if status, _ := readStatus(nmea.ValidRMC, f.text(8)); status != epoch.Valid {
		return m, nil
	}
	knots, kilometres := 4, 6
	if len(f) == 4 { // the oldest form has no unit letters
		knots, kilometres = 2, 3
	}
	m.CourseDeg = f.course(0)
	if m.SpeedMPS = f.speed(knots, knot); !m.SpeedMPS.Valid {
		m.SpeedMPS = f.speed(kilometres, kilometrePerHour)
	}
	return m, nil
}

// Date is a ZDA.
type Date struct {
	nmea.BaseSentence
	TimeOfDay time.Duration // or epoch.NoTime
	Date      time.Time     // midnight UTC, or zero
}

func (d *Date) parse(s nmea.BaseSentence) (nmea.Sentence, error) {
	*d = Date{BaseSentence: s}
	f := fields(s.Fields)
	d.TimeOfDay = f.timeOfDay(0)
	if year := f.whole(3, 2200); year != 0 {
		d.Date = midnight(year, f.whole(2, 12), f.whole(1, 31))
	}
	return d, nil
}

// Deviation is a GST: the receiver's own estimate of its error.
type Deviation struct {
	nmea.BaseSentence
	epoch.Deviation
}

func (d *Deviation) parse(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := fields(s.Fields)
	d.BaseSentence, d.Deviation = s, epoch.Deviation{TimeOfDay: f.timeOfDay(0), VerticalM: f.number(7, 0.0001, 10_000)}
	// Latitude and longitude, or else the axes of the error ellipse: both pairs give the same sum of squares.
	for _, i := range [...]int{5, 2} {
		if a, b := f.number(i, 0, 10_000), f.number(i+1, 0, 10_000); a.Valid && b.Valid {
			d.HorizontalM = math.Hypot(a.Value, b.Value)
			break
		}
	}
	return d, nil
}
