package nmea

import (
	"fmt"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	knotsPerMPS = 3600.0 / 1852

	// The decimals of a minute: 0.2 mm, and 2 cm.
	fineDecimals, casterDecimals = 7, 5
)

// qualities holds each quality's digit in GGA and its letter in RMC.
var qualities = [...]struct{ gga, rmc byte }{
	gnss.QualityGPS:       {'1', 'A'},
	gnss.QualityDGPS:      {'2', 'D'},
	gnss.QualityPPS:       {'3', 'A'},
	gnss.QualityRTKFixed:  {'4', 'D'}, // RMC's R and F came with NMEA 4.10, and older clients reject them
	gnss.QualityRTKFloat:  {'5', 'D'},
	gnss.QualityEstimated: {'6', 'E'},
}

// GGA returns a fix as a whole line. Its talker is GP, which every client knows.
func GGA(f *gnss.Fix) []byte {
	return gnss.Sentence(fmt.Sprintf("GPGGA,%s,%s,%c,%s,%s,%s,M,%s,M,,", timeOfDay(f.Time), position(f, fineDecimals),
		qualities[f.Quality].gga, figure("%02.0f", f.Satellites), figure("%.2f", f.HDOP),
		figure("%.3f", f.AltM), figure("%.3f", f.GeoidM)))
}

// CasterGGA returns a fix as a line that tells a caster where to make corrections for. Some networks ignore a GGA that
// lacks a figure, has few satellites or passes NMEA's 82 bytes. So each figure is bounded, and has a stand-in.
func CasterGGA(f *gnss.Fix) []byte {
	bounded := func(o gnss.Optional, standIn, least, most float64) float64 {
		if !o.Valid {
			return standIn
		}
		return min(max(o.Value, least), most)
	}
	return gnss.Sentence(fmt.Sprintf("GPGGA,%s,%s,%c,%02.0f,%.1f,%.1f,M,%.1f,M,,",
		f.Time.Format("150405.00"), position(f, casterDecimals), qualities[f.Quality].gga, bounded(f.Satellites, 10, 5, 99),
		bounded(f.HDOP, 1, 0.1, 99.9), bounded(f.AltM, 0, -9999, 99_999), bounded(f.GeoidM, 0, -999, 999)))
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
	return gnss.Sentence(fmt.Sprintf("GPRMC,%s,A,%s,%s,%s,%s,,,%c", timeOfDay(f.Time), position(f, fineDecimals),
		figure("%.3f", knots), figure("%.2f", course), date, qualities[f.Quality].rmc))
}

func voidGGA(t time.Time) []byte {
	return gnss.Sentence("GPGGA," + timeOfDay(t) + ",,,,,0,00,,,M,,M,,")
}

func voidRMC(t time.Time) []byte { return gnss.Sentence("GPRMC," + timeOfDay(t) + ",V,,,,,,,,,,N") }

func timeOfDay(t time.Time) string { return t.Format("150405.000") }

func position(f *gnss.Fix, decimals int) string {
	return angle(f.Lat, 2, decimals, "NS") + "," + angle(f.Lon, 3, decimals, "EW")
}

// angle rounds first, so that the minutes never read 60.
func angle(degrees float64, width, decimals int, sides string) string {
	minute := int64(math.Pow10(decimals))
	side := sides[0]
	if degrees < 0 {
		side = sides[1]
	}
	units := int64(math.Round(math.Abs(degrees) * 60 * float64(minute)))
	return fmt.Sprintf("%0*d%02d.%0*d,%c", width, units/(60*minute), units/minute%60, decimals, units%minute, side)
}

func figure(format string, o gnss.Optional) string {
	if !o.Valid {
		return ""
	}
	return fmt.Sprintf(format, o.Value)
}
