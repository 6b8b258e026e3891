package reader

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/sim"
)

// at maps offsets in a payload to the values there, whose types give their sizes.
type at map[int]any

// navigation builds a NAV message for so many seconds after 10:15:00 UTC on 2025-03-14, at 47.205 N 8.41 E. The layers
// overwrite its fields.
func navigation(name string, second int, layers ...at) []byte {
	const friday, leap, gpsWeek = 5 * 86400, 18, int16(2357)
	tow := uint32(friday+10*3600+15*60+leap+second) * 1000
	utc := []byte{0xE9, 0x07, 3, 14, 10, 15, byte(second)}
	place := []int32{84100000, 472050000, 167500, 120500, 1500, 2500}
	m := map[string]struct {
		id     byte
		size   int
		fields at
	}{
		"pvt": {0x07, 92, at{0: tow, 4: utc, 11: byte(7), 16: int32(-120000), 20: []byte{3, 1, 0, 14}, 24: place,
			56: []int32{-500, 4000, 9000000, 300}}},
		"pvat": {0x17, 116, at{0: tow, 5: byte(7), 6: utc, 24: []byte{3, 1, 0, 14}, 28: place,
			60: []int32{-500, 4000, 300}, 80: []int32{27407000, 9000000}}},
		"hp": {0x14, 36, at{4: tow, 8: place[:4], 24: []int8{12, -34, 0, 5}, 28: []uint32{141, 200}}},
		// The earth-centred position is that of the others, and the velocity is 4 m/s east.
		"sol": {0x06, 52, at{0: tow, 8: gpsWeek, 10: []byte{3, 0xD}, 12: earthCentred(47.205, 8.41, 167.5), 24: uint32(283),
			28: []int32{-59, 396, 0, 30}, 47: byte(8)}},
		"status":  {0x03, 16, at{0: tow, 4: []byte{3, 0xD}}},
		"llh":     {0x02, 28, at{0: tow, 4: place}},
		"vel":     {0x12, 36, at{0: tow, 12: []int32{-50, 403, 400, 9000000, 30}}},
		"dop":     {0x04, 18, at{0: tow, 4: []uint16{200, 180, 90, 150, 110}}},
		"timegps": {0x20, 16, at{0: tow, 8: gpsWeek, 10: []byte{leap, 7}}},
		"timeutc": {0x21, 20, at{0: tow, 12: utc, 19: byte(7)}},
		"svinfo":  {0x30, 32, at{0: tow, 4: byte(2), 9: []byte{5, 1, 0, 44, 30, 90}, 21: []byte{212, 0, 0, 0, 0xA5}}},
	}[name]
	payload := make([]byte, m.size)
	for _, layer := range append([]at{m.fields}, layers...) {
		for offset, value := range layer {
			must(binary.Encode(payload[offset:], binary.LittleEndian, value))
		}
	}
	return gnss.UBXFrame(1, m.id, payload)
}

func earthCentred(lat, lon, height float64) []int32 {
	sinLat, cosLat := math.Sincos(lat * math.Pi / 180)
	sinLon, cosLon := math.Sincos(lon * math.Pi / 180)
	const eccentricity = 6.69437999014e-3
	normal := 6378137 / math.Sqrt(1-eccentricity*sinLat*sinLat)
	cm := func(metres float64) int32 { return int32(math.Round(metres * 100)) }
	return []int32{cm((normal + height) * cosLat * cosLon), cm((normal + height) * cosLat * sinLon), cm((normal*(1-eccentricity) + height) * sinLat)}
}

// navigate repeats a cycle of NAV messages and sentences once a second.
func navigate(n int, cycle string, changes map[string]at) (stream []byte) {
	for second := range n {
		for name := range strings.FieldsSeq(cycle) {
			if name == "rmc" || name == "gga" || name == "gsv" {
				stream = append(stream, wire(fmt.Sprintf("%s:1015%02d", name, second))...)
			} else {
				stream = append(stream, navigation(name, second, changes[name])...)
			}
		}
	}
	return stream
}

func figuresOf(f gnss.Fix) string {
	text := fmt.Sprintf("%s %.6f %.6f %v %dD ±%.2g", f.Time.Format("060102T150405.999"), f.Lat, f.Lon, f.Quality, f.Mode, f.AccuracyM)
	for i, v := range []gnss.Optional{f.AltM, f.EllipsoidM, f.SpeedMPS, f.CourseDeg, f.ClimbMPS, f.HDOP, f.Satellites} {
		if v.Valid {
			text += fmt.Sprintf(" %c%.1f", "aesc^hn"[i], math.Abs(v.Value))
		}
	}
	return text + map[bool]string{false: " unsure"}[f.TimeSure]
}

func TestUBXGivesOneFixAnEpoch(t *testing.T) {
	const last = "250314T101519 47.205000 8.410000 "
	for _, c := range []struct {
		name, cycle string
		changes     map[string]at
		fixes       int
		want        string
	}{
		{"generation 8 and later", "pvt dop timegps", nil, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 h1.1 n14.0"},
		{"as gpsd leaves a u-blox 6", "sol svinfo dop timegps", nil, 20, "gps 3D ±2 e167.5 s4.0 c90.0 ^0.0 h1.1 n8.0"},
		{"SOL alone", "sol", nil, 8, "gps 3D ±2 e167.5 s4.0 c90.0 ^0.0 n8.0 unsure"},
		{"the verdict and the time come last", "llh vel status timeutc", nil, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5"},
		{"everything", "sol pvt status llh vel timegps timeutc", nil, 20, "gps 3D ±1.5 a120.5 e167.5 s4.0 c90.0 ^0.5 n8.0"},
		{"before NMEA", "pvt rmc gga", nil, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 h2.0 n14.0"},
		{"3 ms from NMEA", "rmc gga pvt", map[string]at{"pvt": {16: int32(3e6)}}, 20, "gps 0D ±6.6 a120.5 s4.6 c45.0 h2.0 n9.0"},
		{"RTK", "pvt hp", map[string]at{"pvt": {21: byte(0x83)}}, 20, "rtk_fixed 3D ±0.014 a120.5 s4.0 c90.0 ^0.5 n14.0"},
		{"2D", "pvt", map[string]at{"pvt": {20: []byte{2, 3}}}, 20, "dgps 2D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0"},
		{"dead reckoning", "pvt", map[string]at{"pvt": {20: byte(1)}}, 20, "estimated 0D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0 unsure"},
		{"leap seconds guessed", "timegps pvt", map[string]at{"timegps": {11: byte(3)}}, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0 unsure"},
		{"time not resolved", "pvt", map[string]at{"pvt": {11: byte(3)}}, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0 unsure"},
		{"confirmed, on GLONASS", "timegps pvt timeutc", map[string]at{"timegps": {11: byte(3)}, "pvt": {11: byte(3), 22: byte(0xE0)}}, 20,
			"gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0"},
		{"only the date confirmed", "pvt", map[string]at{"pvt": {11: byte(3), 22: byte(0x60)}}, 20, "gps 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0 unsure"},
		{"no fix-OK", "pvt hp", map[string]at{"pvt": {21: byte(0)}}, 0, "fix-OK"},
		{"marked invalid", "pvt", map[string]at{"pvt": {78: byte(1)}}, 0, "no position"},
		{"no verdict", "llh timeutc", nil, 0, "NAV-STATUS"},
		{"no time", "status llh", nil, 0, "no time"},
		{"no position", "timegps dop", nil, 0, "NAV-PVT"},
	} {
		fixes, d := decode(navigate(20, c.cycle, c.changes))
		got := d.Report().Detail
		if len(fixes) > 0 {
			got = figuresOf(fixes[len(fixes)-1])
		}
		if len(fixes) != c.fixes || (c.fixes > 0 && got != last+c.want) || !strings.Contains(got, c.want) || d.Report().StrayEpochs > 0 {
			t.Errorf("%s: %d fixes, %+v\n got %s\nwant %s", c.name, len(fixes), d.Report(), got, last+c.want)
		}
	}
}

func TestHighPrecisionIsWaitedFor(t *testing.T) {
	fixes, _ := decode(navigate(5, "pvt dop hp", nil))
	if f := fixes[4]; f.Lon != 8.410000012 || f.Lat != 47.204999966 || f.AltM.Value != 120.5005 || f.AltAccuracyM.Value != 0.02 {
		t.Errorf("%+v", f)
	}
}

func TestUBXCrossesTheWeekAndALeapSecond(t *testing.T) {
	stream := navigate(1, "timegps", map[string]at{"timegps": {0: uint32(604799_000)}})
	for _, tow := range []uint32{604799_000, 0, 1000} {
		stream = slices.Concat(stream, navigation("status", 0, at{0: tow}), navigation("llh", 0, at{0: tow}))
	}
	for i, utc := range [][]byte{{12, 31, 23, 59, 59}, {12, 31, 23, 59, 60}, {1, 1, 0, 0, 0}} {
		stream = append(stream, navigation("pvt", i, at{4: uint16(2026 + i/2), 6: utc})...)
	}
	fixes, _ := decode(stream)
	var got []string
	for _, f := range fixes {
		got = append(got, f.Time.Format("060102T150405.999"))
	}
	if want := "250315T235941 250315T235942 250315T235943 261231T235959 261231T235959.999 270101T000000"; strings.Join(got, " ") != want {
		t.Errorf("got %v", got)
	}
}

func TestUBXSky(t *testing.T) {
	for name, c := range map[string]struct {
		stream []byte
		want   string
	}{
		"SVINFO":         {navigate(1, "dop svinfo", nil), "1.8: 0/5=44@30u 2/2=0@0"},
		"SAT":            {sim.AppendBinaryEpoch(nil, time.Now(), 8, 47, 0, 0, true), "0/22=35@16u 6/67=42@37u"},
		"GSV goes first": {navigate(2, "rmc gsv svinfo", nil), "0: 0/2=44@41 0/5=0@62\n0: 0/2"},
	} {
		var got string
		feed(NewDecoder(time.Time{}, Handler{Sky: func(s *gnss.Sky) {
			got += fmt.Sprint(s.PDOP.Value, ":")
			for _, sat := range s.Satellites {
				got += fmt.Sprint(" ", sat.System, "/", sat.PRN, "=", sat.SignalDBHz.Value, "@", sat.ElevationDeg.Value, map[bool]string{true: "u"}[sat.Used])
			}
			got += "\n"
		}}), append(c.stream, wire("rmc:101502")...))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// The fuzzer writes each frame as its id, length and payload, so that it gets past the checksum.
func FuzzUBX(f *testing.F) {
	for _, cycle := range []string{"pvt hp dop", "pvat status", "sol svinfo timegps", "llh vel status timeutc"} {
		var seed []byte
		for name := range strings.FieldsSeq(cycle + " " + cycle) {
			frame := navigation(name, len(seed)/200)
			seed = append(append(seed, frame[3], frame[4]), frame[6:len(frame)-2]...)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script []byte) {
		d := NewDecoder(time.Time{}, Handler{Sky: func(*gnss.Sky) {}, Fix: func(f *gnss.Fix) {
			text := fmt.Sprint(*f)
			if strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || math.Abs(f.Lat) > 90 || math.Abs(f.Lon) > 180 ||
				!(f.AccuracyM > 0) || f.SpeedMPS.Value < 0 || f.CourseDeg.Value > 360 || f.Time.Year() < 1979 || f.Time.Year() > 2300 {
				t.Fatal(text)
			}
		}})
		for len(script) >= 2 {
			end := min(2+int(script[1]), len(script))
			feed(d, gnss.UBXFrame(1, script[0], script[2:end]))
			script = script[end:]
		}
		d.Flush()
	})
}

func BenchmarkDecodeUBX(b *testing.B) {
	var stream []byte
	for n := range 1000 {
		stream = sim.AppendBinaryEpoch(stream, time.Unix(18e8, int64(n)*1e8), 8.41, 47.2, 12, 45, true)
	}
	d := NewDecoder(time.Time{}, Handler{})
	b.ReportAllocs()
	for b.Loop() {
		feed(d, stream)
		d.Flush()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(d.Report().Fixes), "ns/epoch")
}
