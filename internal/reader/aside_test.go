package reader

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

func frameOf(class, id byte, size int, fields at) []byte {
	payload := make([]byte, size)
	for offset, value := range fields {
		must(binary.Encode(payload[offset:], binary.LittleEndian, value))
	}
	return gnss.UBXFrame(class, id, payload)
}

func headingOf(f gnss.Fix) string {
	if !f.HeadingDeg.Valid {
		return "-"
	}
	return fmt.Sprint(f.HeadingDeg.Value)
}

// epochsWith gives each second a cycle of NAV messages or sentences, and then what follows for that second.
func epochsWith(cycle string, follow ...[]byte) (stream []byte) {
	for second, extra := range follow {
		sent := len(navigate(second, cycle, nil))
		stream = slices.Concat(stream, navigate(second+1, cycle, nil)[sent:], extra)
	}
	return stream
}

func described(stream []byte, describe func(gnss.Fix) string) string {
	fixes, _ := decode(stream)
	var all []string
	for _, f := range fixes {
		all = append(all, describe(f))
	}
	return strings.Join(all, " ")
}

func TestHeadingFromSentences(t *testing.T) {
	for _, c := range [][3]string{
		{"once it is usual, a fix waits for its own", "GPHDT,1,T|GPHDT,2,T|GPHDT,3,T|GPHDT,4,T|GPHDT,5,T", "- 1 2 4 5"},
		{"north is a heading", "HEHDT,0.0,T|", "- 0"},
		{"an empty one ends it", "GPHDT,9,T|GPHDT,,T|", "- 9 -"},
		{"but not another talker's", "HEHDT,9,T GPHDT,,T|", "- 9"},
		{"it lapses", "GPHDT,9,T|||", "- 9 9 -"},
		{"THS, measured or not", "GNTHS,1,A|GNTHS,2,E|GNTHS,3,V|GNTHS,4,M|GNTHS,5,S", "- 1 2 - -"},
		{"magnetic, impossible or malformed", "HCHDM,9,M|GPHDT,9,M|GPHDT,361,T|GPHDT,NaN,T|GPHDT,9|", "- - - - - -"},
	} {
		var follow [][]byte
		for script := range strings.SplitSeq(c[1], "|") {
			follow = append(follow, wire(script))
		}
		stream := epochsWith("rmc gga", follow...)
		if got := described(stream, headingOf); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[2])
		}
		if _, d := decode(stream); d.Report().BadSentences > 0 {
			t.Errorf("%s: %+v", c[0], d.Report())
		}
	}
}

func TestHeadingFromAMovingBase(t *testing.T) {
	const moving = 0x137
	for flags, want := range map[uint32]string{
		moving: "- 10 11 13 14", moving &^ 0x20: "- - - - -", moving &^ 0x100: "- - - - -", moving &^ 1: "- - - - -",
	} {
		var follow [][]byte
		for second := range 5 {
			tow := navigation("pvt", second)[6:10]
			follow = append(follow, frameOf(1, 0x3C, 64, at{0: byte(1), 4: tow, 24: int32(10+second) * 1e5, 60: flags}))
		}
		if got := described(epochsWith("pvt", follow...), headingOf); got != want {
			t.Errorf("flags %#x: got %s, want %s", flags, got, want)
		}
	}
}

func TestPVATIsAWholeFix(t *testing.T) {
	const figures = "250314T101502 47.205000 8.410000 rtk_fixed 3D ±1.5 a120.5 s4.0 c90.0 ^0.5 n14.0"
	for flags, heading := range map[byte]string{0xA1: "274.07", 0x81: "-"} {
		fixes, _ := decode(navigate(3, "pvat", map[string]at{"pvat": {25: flags}}))
		if len(fixes) != 3 || figuresOf(fixes[2]) != figures || headingOf(fixes[0]) != heading {
			t.Errorf("flags %#x: %+v", flags, fixes)
		}
	}
}

func TestSpoofedFixesAreMarked(t *testing.T) {
	spoofed := func(f gnss.Fix) string { return fmt.Sprint(f.Spoofed)[:1] }
	statuses := func(states ...byte) (all [][]byte) {
		for second, state := range states {
			all = append(all, navigation("status", second, at{7: state << 3}))
		}
		return all
	}
	seen := frameOf(0x27, 9, 4, at{0: []byte{2, 2 << 4}})
	for _, c := range []struct {
		name   string
		stream []byte
		want   string
	}{
		{"after PVT", epochsWith("pvt", statuses(1, 1, 1, 2, 3, 1)...), "f f f t t f"},
		{"before NMEA", navigate(2, "status rmc gga", map[string]at{"status": {7: byte(2 << 3)}}), "t t"},
		{"SEC-SIG 1", epochsWith("pvt", frameOf(0x27, 9, 12, at{0: byte(1), 8: byte(2 << 1)}), nil), "f t"},
		{"SEC-SIG 2 beside a silent STATUS", epochsWith("status pvt", seen, frameOf(0x27, 9, 4, at{0: []byte{2, 1 << 4}}), nil), "f t f"},
		{"it lapses", epochsWith("pvt", append([][]byte{seen}, make([][]byte, 12)...)...), "f t t t t t t t t t t t f"},
	} {
		if got := described(c.stream, spoofed); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheReceiversWordIsToldOnEachChange(t *testing.T) {
	hardware := func(size int, antenna, jamming byte) []byte {
		return frameOf(0x0A, 9, size, at{20: antenna, 22: jamming << 2})
	}
	for _, c := range []struct {
		stream []byte
		want   string
	}{
		{wire("txt:ANTSTATUS=OK txt:ANTSTATUS=OK txt:ANTSUPERV=SD txt:ANTSTATUS=SHORT"), "{ok false}{short false}"},
		{gnss.Sentence("GPTXT,01,01,01,ANTENNA OPEN"), "{open false}"},
		{wire("PMTKSPF,3 PMTKSPF,1 PAIRSPF,2 PAIRSPF,0"), "{unknown true}{unknown false}{unknown true}"},
		{slices.Concat(hardware(60, 2, 1), hardware(56, 3, 1), hardware(68, 4, 3)), "{ok false}{open true}"},
		{frameOf(0x0A, 0x38, 52, at{1: byte(2), 5: []byte{1, 2}, 29: []byte{2, 2}}), "{ok true}"},
		{frameOf(0x0A, 0x38, 24, at{1: byte(1), 5: []byte{3, 2}}), "{short false}"},
		{slices.Concat(frameOf(0x27, 9, 4, at{0: []byte{2, 3 << 1}}), hardware(60, 2, 0)), "{unknown true}{ok true}"},
	} {
		var got string
		d := NewDecoder(time.Time{}, Handler{Radio: func(r gnss.Radio) { got += fmt.Sprint(r) }})
		feed(d, c.stream)
		d.Flush()
		if got != c.want+"{unknown false}" {
			t.Errorf("%.40q: got %s, want %s and then nothing known", c.stream, got, c.want)
		}
	}
}

func TestEpochsWithoutAFixAreDatedAndInOrder(t *testing.T) {
	for script, want := range map[string]string{
		"rmc:235958 void:235959 void:000000 rmc:000001:150325": "250314T235958 -250314T235959 -250315T000000 250315T000001",
		"void:000001 void:000002":                              "-990822T000001",
		"gga:000001:0 gga:000002:0":                            "-010101T000000",
		"gga:000001 gga:000002:0 rmc:000003":                   "250314T000001 -250314T000002 250314T000003",
	} {
		const layout = "060102T150405"
		var got []string
		d := NewDecoder(time.Time{}, Handler{
			Fix:   func(f *gnss.Fix) { got = append(got, f.Time.Format(layout)) },
			NoFix: func(at time.Time) { got = append(got, "-"+at.Format(layout)) },
		})
		feed(d, wire(script))
		d.Flush()
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", script, got, want)
		}
	}
}

func FuzzAnyUBXClass(f *testing.F) {
	f.Add(byte(0x0A), byte(0x09), make([]byte, 60))
	f.Add(byte(0x0A), byte(0x38), append([]byte{0, 2}, make([]byte, 50)...))
	f.Add(byte(0x27), byte(0x09), []byte{2, 0x26, 0, 0})
	f.Add(byte(0x01), byte(0x3C), frameOf(1, 0x3C, 64, at{0: byte(1), 24: int32(-1), 60: uint32(0x137)})[6:70])
	f.Fuzz(func(t *testing.T, class, id byte, payload []byte) {
		fixes, _ := decode(epochsWith("pvt", gnss.UBXFrame(class, id, payload), nil))
		for _, f := range fixes {
			if !(f.HeadingDeg.Value >= 0 && f.HeadingDeg.Value <= 360) {
				t.Fatalf("%+v", f)
			}
		}
	})
}
