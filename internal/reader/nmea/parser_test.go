package nmea

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

func figures(values ...gnss.Optional) (text string) {
	for _, v := range values {
		if v.Valid {
			text += fmt.Sprintf(" %.4g", v.Value)
		} else {
			text += " -"
		}
	}
	return text
}

func day(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.DateOnly)
}

func describePart(s *epoch.Part) string {
	if s.Status != epoch.Valid {
		return [...]string{epoch.Void: "void", epoch.Invented: "invented"}[s.Status]
	}
	text := fmt.Sprintf("%v %.9f %.9f %v", s.TimeOfDay, s.Lat, s.Lon, s.Quality)
	if Kind(s.Kind) == RMC {
		return text + " " + day(s.Date) + figures(s.SpeedMPS, s.CourseDeg)
	}
	return text + figures(s.Satellites, s.HDOP, s.AltM, s.GeoidM)
}

func describe(parsed gonmea.Sentence, err error) string {
	if err != nil {
		return "error"
	}
	satellites := func(list []gnss.Satellite) (text string) {
		for _, s := range list {
			text += fmt.Sprintf("%c%d ", "GSEC?JRI"[s.System], s.PRN)
		}
		return text
	}
	switch s := parsed.(type) {
	case *Position:
		return describePart(&s.Part)
	case *Motion:
		return "motion" + figures(s.SpeedMPS, s.CourseDeg)
	case *Date:
		return fmt.Sprint(s.TimeOfDay, " ", day(s.Date))
	case *Deviation:
		return fmt.Sprint(s.HorizontalM, " m")
	case *InUse:
		return satellites(s.Satellites) + "dop" + figures(s.PDOP, s.HDOP, s.VDOP)
	case *InView:
		return fmt.Sprint(satellites(s.Satellites), s.Page, "/", s.Pages)
	}
	return "unknown"
}

var samples = []struct{ body, want string }{
	{"GPRMC,101500.25,A,4712.30,N,00824.60,E,9.0,45.0,140325,,,A", "10h15m0.25s 47.205000000 8.410000000 gps 2025-03-14 4.63 45"},
	{"GNRMC,101500,A,3347.12,S,07031.44,W,,,140399,,", "10h15m0s -33.785333333 -70.524000000 gps 1999-03-14 - -"},
	{"GNRMC,000000.1239,A,4712.308123456,N,17824.611654321,E,0.0,0.0,290224,,,R,V", "124ms 47.205135391 178.410194239 rtk_fixed 2024-02-29 0 0"},
	{"GPRMC,235959.9996,A,4712.30,N,00824.60,E,,,140325", "23h59m59.999s 47.205000000 8.410000000 gps 2025-03-14 - -"},
	{"GPRMC,235960,A,0030.00,S,00000.00,E,NaN,-90,141325", "24h0m0s -0.500000000 0.000000000 gps - - 270"},
	{"GPRMC,101500,A,4760.00,N,18000.00,W,Inf,361,300225,,,E", "10h15m0s 48.000000000 -180.000000000 estimated - - -"},
	{"GPRMC,101500,V,36000.0000,N,72000.0000,E,0.0,,260120,,", "void"},
	{"GPRMC,101500,D,4712.30,N,00824.60,E,,,140325,,", "10h15m0s 47.205000000 8.410000000 dgps 2025-03-14 - -"},
	{"GPRMC,101500,D,4712.30,N,00824.60,E,,,140325,,,N", "void"},
	{"GPRMC,101500,A,-4712.30,S,00824.60,E,,,140325,,", "error"},
	{"GPRMC,,V,,,,,,,,,,N", "void"},
	{"GPRMC,101500,A,4712.30,N,00824.60,E,9,45,140325,,,N", "void"},
	{"GPRMC,101500,A,0000.00,N,00000.00,E,0,0,140325,,", "void"},
	{"GPRMC,101500,A,,,,,0,0,140325,,", "void"},
	{"GPRMC,101500,A,4712.30,N,00824.60,E,9,45,140325,,,S", "invented"},
	{"GPRMC,999999,A,,,,,,,,,,", "error"},
	{"GPRMC,101500,A,4712.30,N,00824.60,E,,,,,,A", "10h15m0s 47.205000000 8.410000000 gps - - -"},
	{"GPRMC,101500,A,4775.00,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,4760.01,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,47e2,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,4712.30,N,00861,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,9000.01,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,NaN,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101500,A,4712.30,E,00824.60,N,9,45,140325,,,A", "error"},
	{"GPRMC,241500,A,4712.30,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPRMC,101560,A,4712.30,N,00824.60,E,9,45,140325,,,A", "error"},
	{"GPGGA,101500,4712.30,N,00824.60,E,1,09,0.9,-0.4,M,47.0,M,,", "10h15m0s 47.205000000 8.410000000 gps 9 0.9 -0.4 47"},
	{"GPGGA,101500,4712.30,N,00824.60,E,9,,,,,,,", "10h15m0s 47.205000000 8.410000000 dgps - - - -"},
	{"GPGGA,101500,4712.30,N,00824.60,E,5,9,1, 12.5", "10h15m0s 47.205000000 8.410000000 rtk_float 9 1 12.5 -"},
	{"GPGGA,101500,4712.30,N,00824.60,E,0,09,0.9,1,M,47.0,M,,", "void"},
	{"GPGGA,101500,4712.30,N,00824.60,E,,09,0.9,1,M,47.0,M,,", "void"},
	{"GPGGA,101500,4712.30,N,00824.60,E,7,09,0.9,1,M,47.0,M,,", "invented"},
	{"GPGGA,101500,4712.30,N,00824.60,E,8,09,0.9,1,M,47.0,M,,", "invented"},
	{"GNGNS,101500,4712.30,N,00824.60,E,NADN,12,0.9,120.5,47.0,,,V", "10h15m0s 47.205000000 8.410000000 dgps 12 0.9 120.5 47"},
	{"GNGNS,101500,4712.30,N,00824.60,E,NNNN,12,0.9,120.5,47.0,,,V", "void"},
	{"GNGNS,101500,4712.30,N,00824.60,E,SSNN,12,0.9,120.5,47.0,,,V", "invented"},
	{"ECGLL,4712.30,N,00824.60,E,101500,A,D", "10h15m0s 47.205000000 8.410000000 dgps - - - -"},
	{"GPGLL,4712.30,N,00824.60,E", "void"},
	{"GPVTG,45.0,T,,M,9.0,N,16.7,K,A", "motion 4.63 45"},
	{"GPVTG,,T,1.7,M,,N,36,K", "motion 10 -"},
	{"GPVTG,45.0,43.0,9.0,16.7", "motion 4.63 45"},
	{"GPVTG,0.0,T,,M,0.0,N,0.0,K,N", "motion - -"},
	{"GPZDA,101500.00,14,03,2025,+00,00", "10h15m0s 2025-03-14"},
	{"GPZDA,101500.00,,,,00,00", "10h15m0s -"},
	{"GNGST,101500.00,198705,,,,3,4,4.2", "5 m"},
	{"GNGST,101500.00,1,8,6,20,,,", "10 m"},
	{"GNGST,101500.00,,,,,,,", "0 m"},
	{"GNGSA,A,3,02,40,66,,,,,,,,,,1.8,1.0,1.5", "G2 S40 R66 dop 1.8 1 1.5"},
	{"GNGSA,A,3,02,,,,,,,,,,,,1.8,1.0,1.5,3", "E2 dop 1.8 1 1.5"},
	{"PQGSA,A,3,12,,,,,,,,,,,,1.2,0.9,0.9,4", "C12 dop 1.2 0.9 0.9"},
	{"GPGSA,A,3,02,,,,,,,,,,,,5.1,1.8,1.0,1.5", "G2 dop 5.1 1.8 1"}, // A fourth DOP is no satellite.
	{"GPGSA,A,1", "dop - - -"},
	{"GBGSV,2,1,05,02,41,083,44,05,,,,B", "C2 C5 1/2"},
	{"GPGSV,1,1,04,194,1,2,3,305,1,2,3,405,1,2,3,,,,", "J194 E305 C405 1/1"},
	{"PQGSV,1,1,01,23,09,350,,0,4", "C23 1/1"},
	{"GLGSV,1,1,00", "1/1"},
}

func TestParse(t *testing.T) {
	p := newParser()
	for _, s := range samples {
		line := gnss.Sentence(s.body)
		if got := describe(p.Parse(string(line))); got != s.want || KindOf(line) == Other {
			t.Errorf("%s\n got %s\nwant %s", s.body, got, s.want)
		}
	}
}

func TestLookalikesAreOther(t *testing.T) {
	for _, line := range []string{"$PGRMC,A,,100", "$PQRMC,1", "$GPRMCX,1", "!AIGGA,1", "$GPTXT,01", "$GPRMC"} {
		if kind := KindOf([]byte(line)); kind != Other {
			t.Errorf("%s is of kind %d", line, kind)
		}
	}
}

func TestABadNumberIsAbsentAndSpoilsNoOther(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1e3", "0x1p4", "NaN", "1.2.3", "--1", "1-", "1 2", "12345678901234567890123"} {
		f := fields{gonmea.NewParser(gonmea.BaseSentence{Fields: []string{text, "4712.30000000000000000000001"}})}
		if got := f.number(0, -10_000, 10_000); got.Valid {
			t.Errorf("%q gave %v", text, got)
		}
		if got := f.number(1, 0, 10_000); got != gnss.Some(4712.3) {
			t.Errorf("the field after %q gave %v", text, got)
		}
	}
}

func FuzzFiguresAreInRange(f *testing.F) {
	for _, s := range samples {
		f.Add("$" + s.body)
	}
	p := newParser()
	f.Fuzz(func(t *testing.T, line string) {
		if KindOf([]byte(line)) == Other {
			return
		}
		parsed, err := p.Parse(line)
		if text := describe(parsed, err); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
			t.Fatal(text)
		}
		if position, ok := parsed.(*Position); ok && position.Part.Status == epoch.Valid {
			if s := position.Part; math.Abs(s.Lat) > 90 || math.Abs(s.Lon) > 180 || (s.Lat == 0 && s.Lon == 0) ||
				s.TimeOfDay < 0 || s.TimeOfDay >= epoch.Day+time.Second || s.SpeedMPS.Value < 0 || s.CourseDeg.Value < 0 {
				t.Fatalf("%+v", s)
			}
		}
	})
}
