package nmea

import (
	"fmt"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const knotsPerMPS = 3600.0 / 1852

// qualities holds each quality's digit in GGA and its letter in RMC.
var qualities = [...]struct{ gga, rmc byte }{
	gnss.QualityGPS:       {'1', 'A'},
	gnss.QualityDGPS:      {'2', 'D'},
	gnss.QualityPPS:       {'3', 'A'},
	gnss.QualityRTKFixed:  {'4', 'D'}, // RMC's R and F came with NMEA 4.10, and older clients reject them
	gnss.QualityRTKFloat:  {'5', 'D'},
	gnss.QualityEstimated: {'6', 'E'},
}

// GGA returns a fix as a whole line. Its talker is GP, which every client and caster knows.
func GGA(f *gnss.Fix) []byte {
	return gnss.Sentence(fmt.Sprintf("GPGGA,%s,%s,%c,%s,%s,%s,M,%s,M,,", timeOfDay(f.Time), position(f),
		qualities[f.Quality].gga, figure("%02.0f", f.Satellites), figure("%.2f", f.HDOP),
		figure("%.3f", f.AltM), figure("%.3f", f.GeoidM)))
}

// RMC returns a fix as a whole line. A date that gnssd assumed is left out.
func RMC(f *gnss.Fix) []byte {
	var date string
	if !f.DateAssumed {
		date = f.Time.Format("020106")
	}
	knots, course := f.SpeedMPS, f.CourseDeg
	knots.Value *= knotsPerMPS
	course.Value = math.Mod(math.Round(course.Value*100)/100, 360)
	return gnss.Sentence(fmt.Sprintf("GPRMC,%s,A,%s,%s,%s,%s,,,%c", timeOfDay(f.Time), position(f),
		figure("%.3f", knots), figure("%.2f", course), date, qualities[f.Quality].rmc))
}

func voidGGA(t time.Time) []byte {
	return gnss.Sentence("GPGGA," + timeOfDay(t) + ",,,,,0,00,,,M,,M,,")
}

func voidRMC(t time.Time) []byte { return gnss.Sentence("GPRMC," + timeOfDay(t) + ",V,,,,,,,,,,N") }

func timeOfDay(t time.Time) string { return t.Format("150405.000") }

func position(f *gnss.Fix) string { return angle(f.Lat, 2, "NS") + "," + angle(f.Lon, 3, "EW") }

// angle rounds first, so that the minutes never read 60.
func angle(degrees float64, width int, sides string) string {
	const minute = 10_000_000
	side := sides[0]
	if degrees < 0 {
		side = sides[1]
	}
	units := int64(math.Round(math.Abs(degrees) * 60 * minute))
	return fmt.Sprintf("%0*d%02d.%07d,%c", width, units/(60*minute), units/minute%60, units%minute, side)
}

func figure(format string, o gnss.Optional) string {
	if !o.Valid {
		return ""
	}
	return fmt.Sprintf(format, o.Value)
}
